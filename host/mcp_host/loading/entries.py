"""The catalog's entries: a contribution with its owner, its signature and its listing."""

import re
from typing import Any, Generic, TypedDict, TypeVar
from urllib.parse import quote, unquote

from pydantic_core import from_json

from mcp_host.context import Context
from mcp_host.contributions import Contribution, Prompt, Resource, Result, Tool
from mcp_host.schema.json_schema import Schema, without_booleans
from mcp_host.schema.json_values import encode
from mcp_host.schema.signatures import Signature

C = TypeVar("C", bound=Contribution)

WRITES_WITH = "mcp-host/writes_with"
"""The `_meta` key that tells a client which arguments make a tool write."""

_VARIABLE = re.compile(r"\{\+?(\w+)\}")


class Schemas(TypedDict):
    """As an earlier launch derived them."""

    input: Schema
    output: Schema | None


class Entry(Generic[C]):
    def __init__(self, owner: str, item: C, key: str, known: Schemas | None) -> None:
        self.owner = owner
        self.item = item
        self.key = key
        """What a client asks for: a name, or a resource's URI."""
        listed = known["input"] if known else None
        try:
            if item.input_schema is None:
                self.signature = Signature.of(item.function, Context, listed)
            else:
                self.signature = Signature(item.function, Context, item.input_schema)
        except Exception as error:
            raise TypeError(f'the arguments of "{item.name}" have no schema: {error}') from error

    def _describe(self, **fields: Any) -> dict[str, Any]:
        fields = {"name": self.item.name, "description": self.item.description, **fields}
        given = {key: value for key, value in fields.items() if value is not None}
        listed: dict[str, Any] = from_json(encode(given))
        for key in ("name", "description", "title", "mimeType"):
            if not isinstance(listed.get(key, ""), str):
                raise TypeError(f'the {key} of "{self.key}" must be a string')
        if not isinstance(listed.get("_meta", {}), dict):
            raise TypeError(f'the meta of "{self.key}" must be a dict')
        return listed


class ToolEntry(Entry[Tool]):
    def __init__(self, owner: str, tool: Tool, known: Schemas | None) -> None:
        super().__init__(owner, tool, tool.name, known)
        self.signature.is_strict = not (tool.checks_own_arguments and tool.input_schema)
        self._listing = self._describe(
            title=tool.title,
            inputSchema=self.signature.input_schema,
            outputSchema=self._output_schema(known),
            _meta=self._meta(),
        )
        for key in ("inputSchema", "outputSchema"):
            if key in self._listing and not _is_object_schema(self._listing[key]):
                raise ValueError(f'the {key} of "{tool.name}" must be a schema of "type": "object"')

    def shorten(self) -> None:
        """List only the top-level keys of its result, which a model will see whole anyway."""
        if schema := self._listing.get("outputSchema"):
            for name, part in schema.get("properties", {}).items():
                schema["properties"][name] = {"type": part["type"]} if "type" in part else {}

    def _meta(self) -> dict[str, Any] | None:
        meta = dict(self.item.meta or {})
        if self.item.widget:
            meta["ui"] = {**meta.get("ui", {}), "resourceUri": self.item.widget}
        return meta or None

    def _output_schema(self, known: Schemas | None) -> dict[str, Any] | None:
        if self.item.output_schema:
            schema = without_booleans(dict(self.item.output_schema))
            schema.pop("additionalProperties", None)  # the host may add `truncation` and `undo`
            return schema
        return known["output"] if known else self.signature.output_schema(Result)

    def listing(self, description: str, writable: bool) -> dict[str, Any]:
        tool = self.item
        may_write = writable and bool(tool.writes_with)
        hints = {
            "readOnlyHint": bool(tool.read_only) and not may_write and not tool.changes_session
        }
        if not hints["readOnlyHint"]:
            hints["destructiveHint"] = bool(tool.destructive)
            if tool.idempotent:
                hints["idempotentHint"] = True
        if tool.open_world is not None:
            hints["openWorldHint"] = bool(tool.open_world)
        listing = self._listing | {"description": description, "annotations": hints}
        if may_write and tool.read_only:
            listing["_meta"] = {
                **self._listing.get("_meta", {}),
                WRITES_WITH: sorted(tool.writes_with),
            }
        return listing


class ResourceEntry(Entry[Resource]):
    def __init__(self, owner: str, resource: Resource, known: Schemas | None) -> None:
        super().__init__(owner, resource, resource.uri, known)
        parts = _VARIABLE.split(resource.uri)
        self.variables = parts[1::2]
        self.fixed_length = len("".join(parts[::2]))
        schema = self.signature.input_schema
        required, parameters = set(schema.get("required", ())), set(schema["properties"])
        has_stray_brace = "{" in "".join(parts[::2])
        if has_stray_brace or not required <= set(self.variables) <= parameters:
            raise ValueError(
                f'each {{variable}} in "{resource.uri}" must be a parameter of {resource.name}, '
                "and each required parameter a variable"
            )
        # A variable may hold slashes: clients often leave them unescaped in a file's name.
        self._pattern = re.compile("(.+)".join(map(re.escape, parts[::2])), re.DOTALL)
        address = {"uriTemplate" if self.variables else "uri": resource.uri}
        meta = dict(resource.meta) if resource.meta else None
        self.listing = self._describe(mimeType=resource.mime_type, _meta=meta, **address)
        self.shared = {k: v for k, v in self.listing.items() if k in ("mimeType", "_meta")}
        """What its instances and its content repeat of the listing."""

    def expand(self, values: dict[str, Any]) -> str:
        return _VARIABLE.sub(lambda found: quote(str(values.get(found[1], ""))), self.key)

    def match(self, uri: str) -> dict[str, str] | None:
        match = self._pattern.fullmatch(uri) if len(uri) < 4096 else None
        return match and dict(zip(self.variables, map(unquote, match.groups()), strict=True))


class PromptEntry(Entry[Prompt]):
    def __init__(self, owner: str, prompt: Prompt, known: Schemas | None) -> None:
        super().__init__(owner, prompt, prompt.name, known)
        schema = self.signature.input_schema
        arguments = []
        for name, part in schema["properties"].items():
            argument = {"name": name, "required": name in schema.get("required", ())}
            if "description" in part:
                argument["description"] = part["description"]
            arguments.append(argument)
        self.listing = self._describe(arguments=arguments)


def _is_object_schema(schema: Any) -> bool:
    """One malformed schema would make the SDK refuse the whole tool list."""
    if not isinstance(schema, dict) or schema.get("type") != "object":
        return False
    properties, required = schema.get("properties", {}), schema.get("required", [])
    return (
        isinstance(properties, dict)
        and all(isinstance(part, dict) for part in properties.values())
        and isinstance(required, list)
        and all(isinstance(name, str) for name in required)
    )
