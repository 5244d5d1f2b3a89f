"""JSON Schema as Python types. What a schema leaves open, or Python cannot say, is `Any`."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import unquote

from mcp_host_devtools.stubs.source import Names, camel, docstring, is_plain, quoted

Schema = dict[str, Any]
Union = tuple[str, ...]

_ANY: Union = ("Any",)
_MAX_DEPTH = 40
_SCALARS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}


class Annotator:
    """Translates one schema, and adds the classes that it needs to `classes`, inner ones first."""

    def __init__(self, root: Any, names: Names, classes: list[str]) -> None:
        self._root = root
        self._names = names
        self._classes = classes
        self._references: dict[str, Union] = {}
        self._shapes: dict[str, str] = {}
        self._unfinished: set[str] = set()
        self._depth = 0

    def annotation(self, name: str, extra: Mapping[str, str] | None = None) -> str:
        """The whole schema's type. `extra` has further optional keys, with their types."""
        self._references["#"] = _ANY
        schema = self._merge(self._root)
        if _object(schema, "properties"):
            return self._typed_dict(schema, name, "#", extra or {})
        return " | ".join(self._union(schema, name))

    def _union(self, schema: Any, name: str, reference: str = "") -> Union:
        if self._depth > _MAX_DEPTH:
            return _ANY
        self._depth += 1
        members = tuple(dict.fromkeys(self._members(self._flatten(schema), name, reference)))
        self._depth -= 1
        return _ANY if not members or "Any" in members else members

    def _members(self, schema: Schema, name: str, reference: str) -> Iterable[str]:
        if isinstance(target := schema.get("$ref"), str):
            return self._follow(target, name)
        if "const" in schema:
            return _literals([schema["const"]])
        if values := _array(schema, "enum"):
            return _literals(values)
        branches = _array(schema, "anyOf") or _array(schema, "oneOf")
        if branches and "properties" not in schema:
            shared = {key: schema[key] for key in ("type", "items") if key in schema}
            members: list[str] = []
            for branch in branches:
                members += self._union(shared | branch, name) if isinstance(branch, dict) else _ANY
            return members
        implied = "object" if "properties" in schema else "any"
        kinds = _array(schema, "type") or [schema.get("type", implied)]
        return [self._single(str(kind), schema, name, reference) for kind in kinds]

    def _single(self, kind: str, schema: Schema, name: str, reference: str) -> str:
        if kind == "array":
            parts = _array(schema, "prefixItems") or _array(schema, "items")
            if _object(schema, "items"):
                parts = [*parts, schema["items"]]
            return f"list[{' | '.join(self._union({'anyOf': parts}, f'{name}Item'))}]"
        if kind == "object" and _object(schema, "properties"):
            return self._typed_dict(schema, name, reference, {})
        if kind == "object":
            values = self._union(schema.get("additionalProperties"), f"{name}Value")
            return f"dict[str, {' | '.join(values)}]"
        return _SCALARS.get(kind, "Any")

    def _follow(self, reference: str, name: str) -> Union:
        if reference not in self._references:
            self._references[reference] = _ANY  # in case it holds itself and is no object
            self._references[reference] = self._union(self._resolve(reference), name, reference)
        return self._references[reference]

    def _resolve(self, reference: Any) -> Any:
        """Only pointers into this schema are followed; nothing is fetched."""
        start, *steps = unquote(str(reference)).split("/")
        node = self._root if start == "#" else None
        for step in steps:
            if isinstance(node, list):
                node = {str(index): item for index, item in enumerate(node)}
            key = step.replace("~1", "/").replace("~0", "~")
            node = node.get(key) if isinstance(node, dict) else None
        return node

    def _flatten(self, schema: Any) -> Schema:
        """As `_merge`, but a lone reference stays one, so that its users share a class."""
        if not isinstance(schema, dict):
            return {}
        parts = _array(schema, "allOf")
        has_several_parts = len(parts) > 1 or (parts and "$ref" in schema)
        if "properties" in schema or has_several_parts:
            return self._merge(schema)
        rest = {key: value for key, value in schema.items() if key != "allOf"}
        return self._flatten(parts[0]) | rest if parts else rest

    def _merge(self, schema: Any) -> Schema:
        """One schema with the keywords, properties and required names of all its parts."""
        parts = self._parts(schema, ("allOf",))
        merged: Schema = {}
        for part in parts:
            merged |= part
        merged.pop("allOf", None)
        merged.pop("$ref", None)
        if "properties" not in merged:
            return merged
        # Beside properties, alternatives add keys that may be given.
        properties: Schema = {}
        for part in self._parts(schema, ("allOf", "anyOf", "oneOf")):
            for key, value in _object(part, "properties").items():
                properties.setdefault(key, {"anyOf": []})["anyOf"].append(value)
        required = []
        for part in parts:
            properties |= _object(part, "properties")
            required += _array(part, "required")
        return merged | {"properties": properties, "required": required}

    def _parts(self, schema: Any, keywords: Iterable[str]) -> list[Schema]:
        """Each schema that is reached by `$ref` and these keywords, once, and then this one."""
        waiting, seen = [schema], {id(schema)}
        for part in waiting:  # which grows
            if isinstance(part, dict):
                inner = []
                for keyword in keywords:
                    inner += _array(part, keyword)
                for one in (*reversed(inner), self._resolve(part.get("$ref"))):
                    if id(one) not in seen:
                        seen.add(id(one))
                        waiting.append(one)
        return [part for part in reversed(waiting) if isinstance(part, dict)]

    def _typed_dict(
        self, schema: Schema, wanted: str, reference: str, extra: Mapping[str, str]
    ) -> str:
        # One class a shape: a schema that extends itself would otherwise be spelt out without end.
        shape = json.dumps([schema["properties"], schema["required"]], sort_keys=True)
        if shape in self._shapes:
            return self._shapes[shape]
        name = self._shapes[shape] = self._names.claim(wanted)
        if reference:
            self._references[reference] = (name,)
        self._unfinished.add(name)
        properties = schema["properties"]
        fields = {key: f"NotRequired[{kind}]" for key, kind in extra.items()}
        for key in sorted(properties):
            kind = " | ".join(self._union(properties[key], name + camel(key)))
            if self._unfinished.intersection(re.findall(r"\w+", kind)):
                kind = quoted(kind)  # a forward reference
            fields[key] = kind if key in schema["required"] else f"NotRequired[{kind}]"
        self._unfinished.remove(name)
        self._classes.append(_definition(name, fields, properties))
        return name


def _definition(name: str, fields: Mapping[str, str], properties: Schema) -> str:
    if not all(map(is_plain, fields)):
        pairs = "".join(f"    {quoted(key)}: {fields[key]},\n" for key in sorted(fields))
        return f'{name} = TypedDict("{name}", {{\n{pairs}}})'
    lines = [f"class {name}(TypedDict):"]
    for key in sorted(fields):
        lines.append(f"    {key}: {fields[key]}")
        about = _object(properties, key).get("description")
        if isinstance(about, str) and about.strip():
            lines.append(docstring(about, "    "))
    return "\n".join(lines)


def _literals(values: list[Any]) -> Iterable[str]:
    literals, others = set(), []
    for value in values:
        if isinstance(value, str):
            literals.add(quoted(value))
        elif isinstance(value, int):
            literals.add(str(value))
        elif isinstance(value, float):
            others.append("float")
        elif value is None:
            others.append("None")
        else:
            others.append("Any")
    if literals:
        yield f"Literal[{', '.join(sorted(literals))}]"
    yield from others


def _array(schema: Schema, key: str) -> list[Any]:
    value = schema.get(key)
    return value if isinstance(value, list) else []


def _object(schema: Schema, key: str) -> Schema:
    value = schema.get(key)
    return value if isinstance(value, dict) else {}
