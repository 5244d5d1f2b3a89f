"""JSON schemas in the plain form that every client accepts: no `$ref`, no titles, all typed."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from pydantic import BaseModel, GetJsonSchemaHandler, TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode
from pydantic_core import CoreSchema

Schema = dict[str, Any]

ANY_TYPE = ["string", "number", "boolean", "array", "object", "null"]
RECURSION = "x-mcp-host-recursion"
"""Where a type contains itself, this unlisted key holds a function that gives its schema."""
_BRIEF = "x-mcp-host-brief"
_BRANCHES = ("anyOf", "oneOf", "allOf", "prefixItems")
# A result that the budget has cut may be shorter than these say.
_NOT_IN_OUTPUT = (
    "description",
    "default",
    "minItems",
    "minLength",
    "maxLength",
    "pattern",
    RECURSION,
)


@dataclass(frozen=True)
class Brief:
    """Lists an argument by its type and this description alone, to keep the tool list small.

    It is still validated in full: `options: Annotated[Options, Brief("As in inspect_csv.")]`.
    """

    description: str

    def __get_pydantic_json_schema__(self, core: CoreSchema, handler: GetJsonSchemaHandler) -> Any:
        return {**handler(core), _BRIEF: self.description}


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def encode_default(self, dft: Any) -> Any:
        # pydantic would build a serializer for each default, at every start.
        return dft if dft is None or type(dft) in (str, int, bool) else super().encode_default(dft)

    def sort(self, value: Any, parent_key: str | None = None) -> Any:
        return value


def derive(adapter: TypeAdapter[Any], mode: JsonSchemaMode) -> Schema:
    """A type's schema, with references inlined and unions merged where they can be."""
    schema = adapter.json_schema(mode=mode, schema_generator=_Untitled)
    return _inline(schema, schema.pop("$defs", {}), ())


def form_schema(form: type[BaseModel]) -> Schema:
    return for_input(derive(TypeAdapter(form), "validation"))


def for_input(schema: Schema, *, optional: bool = False) -> Schema:
    """What clients are shown of an argument. An optional one may be left out, so needs no null."""
    listed = {key: value for key, value in schema.items() if (key, value) != ("default", None)}
    listed.pop(RECURSION, None)
    types = types_of(schema) or ANY_TYPE
    if optional and len(types) > 1:
        types = [name for name in types if name != "null"]
        if "enum" in listed:
            listed["enum"] = [value for value in listed["enum"] if value is not None]
    listed["type"] = types[0] if len(types) == 1 else types
    if _BRIEF in listed:
        return _brief(listed)
    if "properties" in listed:
        required = listed.get("required", ())
        listed["properties"] = {
            name: for_input(part, optional=name not in required)
            for name, part in listed["properties"].items()
        }
        # The host refuses unknown names itself, with a better message than a client would.
        if listed.get("additionalProperties") is False:
            del listed["additionalProperties"]
    for key in ("items", "additionalProperties"):
        if isinstance(listed.get(key), dict):
            listed[key] = for_input(listed[key])
    if "array" in types:
        listed.setdefault("items", {"type": [name for name in ANY_TYPE if name != "array"]})
    return listed | {key: [*map(for_input, listed[key])] for key in _BRANCHES if key in listed}


def _brief(schema: Schema) -> Schema:
    listed = {"type": schema["type"]}
    if "items" in schema:
        listed["items"] = {"type": for_input(schema["items"])["type"]}
    return listed | {"description": schema[_BRIEF]}


def for_output(schema: Schema) -> Schema:
    """A result's schema without prose, and open to the note that the budget may add."""
    listed = {key: value for key, value in schema.items() if key not in _NOT_IN_OUTPUT}
    if "properties" in listed:
        listed["properties"] = {name: for_output(p) for name, p in listed["properties"].items()}
    if isinstance(listed.get("additionalProperties"), bool):
        del listed["additionalProperties"]
    for key in ("items", "additionalProperties"):
        if key in listed:
            listed[key] = for_output(listed[key])
    return listed | {key: [*map(for_output, listed[key])] for key in _BRANCHES if key in listed}


def without_booleans(schema: Schema) -> Schema:
    """The same schema with `true` and `false` properties spelt as objects, which MCP requires."""
    properties = schema.get("properties")
    if not isinstance(properties, dict):
        return schema
    spelt = {}
    for name, part in properties.items():
        if part is True:
            spelt[name] = for_input({})
        elif part is not False:  # a property that may never be given is not listed
            spelt[name] = part
    return schema | {"properties": spelt}


def types_of(schema: Mapping[str, Any] | bool) -> list[str]:
    """The JSON types that a schema allows; none when it does not say."""
    if isinstance(schema, bool):
        return []
    if "type" in schema:
        named = [schema["type"]] if isinstance(schema["type"], str) else list(schema["type"])
        return [*named, "null"] if schema.get("nullable") is True else named  # as in OpenAPI
    branches = [types_of(branch) for branch in schema.get("anyOf") or schema.get("oneOf") or ()]
    return list(dict.fromkeys(t for b in branches for t in b)) if all(branches) else []


def lint(schema: Mapping[str, Any], where: str = "") -> Iterator[str]:
    """What some client is known to refuse in an input schema."""
    if not where:
        yield from (f"top-level {key}" for key in ("oneOf", "anyOf", "allOf") if key in schema)
        if schema.get("type") != "object":
            yield "the top level is not an object"
    if "$ref" in schema:
        yield f"{where} uses $ref"
    elif "type" not in schema:
        yield f"{where} has no type"
    if "array" in types_of(schema) and "items" not in schema:
        yield f"{where} is an array without items"
    for name, part in schema.get("properties", {}).items():
        yield from lint(part, f"{where}.{name}".lstrip("."))
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            yield from lint(schema[key], f"{where}[]")


def _inline(
    schema: Schema, definitions: Mapping[str, Schema], open_refs: tuple[str, ...]
) -> Schema:
    node = {key: value for key, value in schema.items() if key not in ("title", "discriminator")}
    if "$ref" in node:
        name = node.pop("$ref").rpartition("/")[2]
        if name in open_refs:
            unfold = partial(_inline, definitions[name], definitions, (name,))
            return {"type": types_of(definitions[name]) or ANY_TYPE, **node, RECURSION: unfold}
        return _inline({**definitions[name], **node}, definitions, (*open_refs, name))

    def inline(part: Schema) -> Schema:
        return _inline(part, definitions, open_refs)

    if "properties" in node:
        node["properties"] = {name: inline(part) for name, part in node["properties"].items()}
    for key in ("items", "additionalProperties", "propertyNames"):
        if isinstance(node.get(key), dict):
            node[key] = inline(node[key])
    for key in _BRANCHES:
        if key in node:
            node[key] = [inline(part) for part in node[key]]
    return _merge_union(node) if "anyOf" in node else node


def _merge_union(node: Schema) -> Schema:
    """Turn branches of different types into one schema with a list of types."""
    branches = node["anyOf"]
    types = [name for branch in branches for name in types_of(branch)]
    keywords = [key for branch in branches for key in branch if key != "type"]
    lists_values = {"enum", "const"} & set(keywords)
    if (
        not all(map(types_of, branches))
        or len(set(types)) < len(types)
        or len(set(keywords)) < len(keywords)
        or (lists_values and len(set(types) - {"null"}) > 1)
    ):
        return node
    merged = {key: value for part in (*branches, node) for key, value in part.items()}
    del merged["anyOf"]
    if "const" in merged:
        merged["enum"] = [merged.pop("const")]
    if lists_values and "null" in types:
        merged["enum"] = [*merged["enum"], None]
    merged["type"] = [name for name in types if name != "integer" or "number" not in types]
    return merged
