"""A tool's schema without a union at its top, for which some clients refuse every request.

The result allows more than the original. The server judges its own arguments.
"""

from typing import Any

Json = dict[str, Any]

UNIONS = ("allOf", "anyOf", "oneOf")
_REFUSED_AT_THE_TOP = (*UNIONS, "$ref", "not", "enum", "if", "then", "else")


def as_one_object(schema: Json) -> Json:
    if not schema.keys() & _REFUSED_AT_THE_TOP:
        return schema
    variants, required = _arguments(schema, schema)
    properties = {}
    for name, parts in variants.items():
        properties[name] = parts[0] if len(parts) == 1 else {"anyOf": parts}
    kept = {key: value for key, value in schema.items() if key not in _REFUSED_AT_THE_TOP}
    return {"type": "object"} | kept | {"properties": properties, "required": sorted(required)}


def _arguments(schema: Json, root: Json) -> tuple[dict[str, list[Any]], set[str]]:
    """The schemas that each argument has in any branch, and the arguments always needed."""
    variants = {name: [part] for name, part in schema.get("properties", {}).items()}
    required = set(schema.get("required", ()))
    unions = {union: schema.get(union, []) for union in UNIONS}
    if schema.get("$ref", "").startswith("#/"):
        unions["allOf"] = [*unions["allOf"], _target(schema["$ref"], root)]
    for union, branches in unions.items():
        needs = []
        for branch in branches:
            found, needed = _arguments(branch, root)
            needs.append(needed)
            for name, parts in found.items():
                known = variants.setdefault(name, [])
                known += [part for part in parts if part not in known]
        if needs:
            required |= set.union(*needs) if union == "allOf" else set.intersection(*needs)
    return variants, required


def _target(reference: str, root: Json) -> Json:
    for step in reference.split("/")[1:]:
        root = root[step]
    return root
