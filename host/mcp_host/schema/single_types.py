"""Schemas with one type for each property, for the models that refuse a list of types."""

import json
from contextlib import suppress
from decimal import Decimal
from typing import Any

from mcp_host.schema.json_schema import ANY_TYPE, Schema, types_of

_BRANCHES = ("anyOf", "oneOf")
_INDIRECT = (*_BRANCHES, "allOf", "$ref", "$defs", "definitions")
_KEYWORDS_OF = {"array": ("items",), "object": ("properties", "required", "additionalProperties")}
_AS_JSON = "Write a list or an object as JSON."


def with_single_types(schema: Schema) -> Schema:
    """Text stands for any choice that includes it, since all else can be written as text."""
    types = [name for name in types_of(schema) or ANY_TYPE if name != "null"] or ["null"]
    chosen = next((name for name in ("string", "number") if name in types), types[0])
    single = {key: value for key, value in schema.items() if key not in _INDIRECT}
    single = _branch_of_type(schema, chosen) | single | {"type": chosen}
    for other, keywords in _KEYWORDS_OF.items():
        if other != chosen:
            single = {key: value for key, value in single.items() if key not in keywords}
    if chosen == "string" and _KEYWORDS_OF.keys() & types:
        single["description"] = f"{single.get('description', '')} {_AS_JSON}".strip()
    if isinstance(single.get("properties"), dict):
        properties = single["properties"].items()
        single["properties"] = {name: _part(part) for name, part in properties}
    if chosen == "array":
        single["items"] = _part(single.get("items"))
    if isinstance(single.get("additionalProperties"), dict):
        single["additionalProperties"] = _part(single["additionalProperties"])
    return single


def with_lists_restored(value: Any, schema: Any) -> Any:
    """Decode the JSON that a model wrote where `with_single_types` had asked it for text."""
    if not isinstance(schema, dict):
        return value
    types = types_of(schema) or ANY_TYPE
    if isinstance(value, str) and {"[": "array", "{": "object"}.get(value.lstrip()[:1]) in types:
        with suppress(ValueError, RecursionError):
            value = json.loads(value, parse_float=_number_or_text)
    if isinstance(value, list):
        items = (_branch_of_type(schema, "array") | schema).get("items")
        return [with_lists_restored(item, items) for item in value]
    if isinstance(value, dict):
        shape = _branch_of_type(schema, "object") | schema
        known, others = shape.get("properties", {}), shape.get("additionalProperties")
        return {key: with_lists_restored(v, known.get(key, others)) for key, v in value.items()}
    return value


def _number_or_text(text: str) -> float | str:
    """A number stays text if a double would lose some of its digits."""
    return float(text) if Decimal(text) == Decimal(repr(float(text))) else text


def _part(schema: Any) -> Schema:
    return with_single_types(schema if isinstance(schema, dict) else {})


def _branch_of_type(schema: Schema, name: str) -> Schema:
    """The one branch of this type. Of several, none speaks for the others."""
    branches = [branch for key in _BRANCHES for branch in schema.get(key, ())]
    fitting = [b for b in branches if isinstance(b, dict) and name in types_of(b)]
    if len(fitting) != 1:
        return {}
    return {key: value for key, value in fitting[0].items() if key not in _INDIRECT}
