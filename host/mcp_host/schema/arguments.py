"""Checking a call's arguments, with messages that a model can act on."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from decimal import Decimal
from functools import partial
from typing import Any

from pydantic import TypeAdapter, ValidationError

from mcp_host.errors import ToolError, did_you_mean
from mcp_host.schema.json_schema import RECURSION, Schema, types_of

_Path = tuple[str | int, ...]
_MOST_PROBLEMS = 8
_JSON_TYPES = {
    type(None): "null",
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
}


class ArgumentError(ToolError):
    def __init__(self, problems: Iterable[str]) -> None:
        listed = list(dict.fromkeys(problems))
        message = " ".join(listed[:_MOST_PROBLEMS])
        if len(listed) > _MOST_PROBLEMS:
            message += f" And {len(listed) - _MOST_PROBLEMS} more."
        super().__init__(message)


def check(decoded: dict[str, Any], schema: Schema, adapter: TypeAdapter[Any] | None) -> Any:
    """Check the values against the adapter if there is one, and otherwise against the schema."""
    if adapter is None:
        if problems := list(_schema_problems(decoded, schema)):
            raise ArgumentError(problems)
        return decoded
    try:
        return adapter.validate_json(json.dumps(decoded), strict=True)
    except ValidationError as error:
        raise ArgumentError(
            f"Argument {_name(problem['loc'])}: {problem['msg'].removeprefix('Value error, ')}."
            for problem in error.errors()
        ) from None


def decode(given: Mapping[str, Any], schema: Schema, *, strict: bool = True) -> dict[str, Any]:
    """The arguments as plain JSON values of the right names and types.

    Unless `strict`, one that does not fit the schema stays as it was given.
    """
    if not strict:
        return _decode_leniently(given, schema.get("properties", {}))
    problems: list[str] = []
    decoded: dict[str, Any] = _decode(dict(given), schema, (), problems)
    if problems:
        raise ArgumentError(problems)
    return decoded


def _decode_leniently(given: Mapping[str, Any], properties: Schema) -> dict[str, Any]:
    decoded: dict[str, Any] = {}
    for name, value in given.items():
        try:
            decoded |= decode({name: value}, {"properties": {name: properties.get(name, True)}})
        except (ArgumentError, TypeError, AttributeError):  # or the schema is of an old draft
            decoded[name] = value
    return decoded


def _decode(value: Any, schema: Any, path: _Path, problems: list[str]) -> Any:
    """Undo what clients do to arguments, and note every wrong name and type on the way."""
    if not isinstance(schema, dict):
        return value
    if RECURSION in schema and value is not None:
        schema = schema[RECURSION]()
    types, original = types_of(schema), value
    if isinstance(value, str) and types and "string" not in types:
        with suppress(ValueError, RecursionError):
            value = json.loads(value, parse_float=partial(_exact_float, path, problems))
    wants_integer = "integer" in types and "number" not in types
    if wants_integer and isinstance(value, float) and value.is_integer():
        value = int(value)
    kind = _JSON_TYPES.get(type(value))
    if types and kind not in types and not (kind == "integer" and "number" in types):
        wanted = " or ".join(name for name in types if name != "null") or "null"
        problems.append(f"Argument {_name(path)} must be of type {wanted}, not {_show(original)}.")
    elif value not in (allowed := schema.get("enum") or [schema.get("const", value)]):
        choices = [str(choice) for choice in allowed if choice is not None]
        problems.append(
            f"Argument {_name(path)} cannot be {_show(value)}."
            f"{did_you_mean(str(value), choices)} Choices: {', '.join(choices)}."
        )
    elif "properties" not in schema and (branches := schema.get("anyOf") or schema.get("oneOf")):
        return _decode_union(value, branches, path, problems)
    elif isinstance(value, list):
        items = schema.get("items")
        return [_decode(item, items, (*path, at), problems) for at, item in enumerate(value)]
    elif isinstance(value, dict):
        return _decode_object(value, schema, path, problems)
    return value


def _exact_float(path: _Path, problems: list[str], text: str) -> float:
    """A number in JSON text, unless it has digits that a double would lose."""
    written, number = Decimal(text), float(text)
    is_long = len(written.as_tuple().digits) > 17 or written == written.to_integral_value()
    if is_long and written != Decimal(repr(number)):
        problems.append(f"Argument {_name(path)}: {text[:60]} would be rounded. Put it in quotes.")
    return number


def _decode_union(value: Any, branches: list[Any], path: _Path, problems: list[str]) -> Any:
    """As the branch that fits, or else with the problems of the one that comes nearest."""
    kind = _JSON_TYPES.get(type(value))
    attempts = []
    for branch in branches:
        found: list[str] = []
        decoded = _decode(value, branch, path, found)
        other_type = isinstance(branch, dict) and kind not in types_of(branch)
        attempts.append((bool(found), other_type, len(found), found, decoded))
    *_, found, decoded = min(attempts, key=lambda attempt: attempt[:3])
    problems += found
    return decoded


def _decode_object(
    value: dict[str, Any], schema: Schema, path: _Path, problems: list[str]
) -> dict[str, Any]:
    known = schema.get("properties", {})
    required = schema.get("required", ())
    is_open = "properties" not in schema or "patternProperties" in schema
    others = schema.get("additionalProperties", is_open)
    decoded = {}
    for name, item in value.items():
        if name not in known and others is False:
            problems.append(
                f"Unknown argument {_name((*path, name))}.{did_you_mean(name, known)} "
                f"Known: {', '.join(known) or 'none'}."
            )
            continue
        part = known.get(name, others)
        # Models send null for "not given".
        skipped = item is None and name in known and name not in required and not _nullable(part)
        if not skipped:
            decoded[name] = _decode(item, part, (*path, name), problems)
    problems.extend(f"Missing argument {_name((*path, n))}." for n in required if n not in value)
    return decoded


def _nullable(schema: Any) -> bool:
    if isinstance(schema, bool):
        return schema
    return isinstance(schema, dict) and "null" in (types_of(schema) or ["null"])


def _schema_problems(value: Any, schema: Schema) -> Iterator[str]:
    from jsonschema import Draft202012Validator
    from jsonschema.validators import validator_for
    from referencing import Registry

    validator = validator_for(schema, default=Draft202012Validator)
    # An empty registry keeps a remote $ref from being fetched.
    for problem in validator(schema, registry=Registry()).iter_errors(value):
        yield f"Argument {_name(tuple(problem.absolute_path))}: {problem.message[:200]}."


def _name(path: _Path) -> str:
    dotted = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)
    return f'"{dotted.removeprefix(".")[:200]}"' if path else "list"


def _show(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, default=repr)
    return text if len(text) <= 60 else f"{text[:57]}..."
