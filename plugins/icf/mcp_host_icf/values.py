"""From icfpy's nodes to plain data, and from plain data to a summary or a label."""

from collections.abc import Iterator, Mapping
from typing import Any

from icfpy import IcfArray, IcfNode, IcfObject, IcfSchemas, SchemaNode

from mcp_host_icf.words import one_line

MAX_DEPTH = 50
"""JSON encoders and clients give up at a few times this."""

_FIRST_VALUES = 6
_LABEL_ENDINGS = ("label", "name", "title")


def plain(node: IcfNode, room: int = MAX_DEPTH) -> Any:
    """Dicts, lists, strings and None, with `!overrides` applied.

    Raises `RecursionError` past `MAX_DEPTH`.
    """
    if room < 0:
        raise RecursionError
    if type(node) is IcfObject:
        fields = node.fields().items()
        data = {name: child.text_value or plain(child, room - 1) for name, child in fields}
        return data | node.overrides() if node.has_row_annotations() else data
    if type(node) is IcfArray:
        return [plain(element, room - 1) for element in node.elements()]
    return node.text_value


def find(data: Any, path: tuple[str, ...]) -> dict[str, Any] | list[Any] | None:
    """The object or collection at a path, if there is one."""
    for name in path:
        data = data.get(name) if isinstance(data, dict) else None
    return data if isinstance(data, dict | list) else None


def texts(data: dict[str, Any] | list[Any]) -> list[str]:
    """Every value that is not empty, in the file's order."""
    found = []
    for item in data.values() if isinstance(data, dict) else data:
        if item and type(item) is str:
            found.append(item)
        elif item:
            found += texts(item)
    return found


def stated_summary(attributes: Mapping[str, str], data: dict[str, Any]) -> str:
    """The `summary` attribute, else a field or object of that name outside collections."""
    for name, value in (*attributes.items(), *data.items()):
        if name.lower() == "summary" and (found := texts([value])):
            return " | ".join(found)
        if isinstance(value, dict) and (summary := stated_summary({}, value)):
            return summary
    return ""


def first_values(values: list[str]) -> str:
    return one_line(" | ".join(values[:_FIRST_VALUES]), 160)


def label(row: dict[str, str | None]) -> str:
    """What a master row is called: its name, label or title, else the value after its key."""
    filled = [(name.lower(), value) for name, value in list(row.items())[1:] if value]
    named = [value for name, value in filled if name.endswith(_LABEL_ENDINGS)]
    candidates = named or [value for _, value in filled]
    return one_line(candidates[0], 160) if candidates else ""


def schema_nodes(schemas: IcfSchemas) -> Iterator[tuple[str, tuple[str, ...], SchemaNode]]:
    """Each declared object in the file's order, with its schema's id and its path."""
    for schema_id, schema in schemas.as_map().items():
        stack: list[tuple[tuple[str, ...], SchemaNode]] = [((), schema.root)]
        while stack:
            path, node = stack.pop()
            if path:
                yield schema_id, path, node
            if len(path) < MAX_DEPTH:
                stack += [((*path, name), child) for name, child in node.children.items()][::-1]
