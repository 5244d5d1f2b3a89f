"""Trino's JSON values in the forms that the embedded engine gives."""

import base64
import json
import re
from collections.abc import Callable
from typing import Any

Conversion = Callable[[Any], Any]

_TYPE_TOKEN = re.compile(r'(?:"[^"]*")+|[(),]|[^(),"]+')
_ESCAPED = re.compile(r"""[^ -~]|["'\\]""")


def row_encoder(types: list[str]) -> Callable[[list[Any]], str]:
    """Turns a row as Trino sends it into a JSON array. Decimals and times are already text."""
    conversions = [_conversion(type_) for type_ in types]

    def encode(row: list[Any]) -> str:
        cells = [convert(value) for convert, value in zip(conversions, row, strict=True)]
        return json.dumps(cells, ensure_ascii=False, separators=(",", ":"))

    return encode


def _conversion(type_: str) -> Conversion:
    kind = type_.partition("(")[0].strip()
    if kind == "varbinary":
        convert: Conversion = _blob
    elif kind == "array":
        convert = _array(*_arguments(type_))
    elif kind == "map":
        convert = _map(*_arguments(type_))
    elif kind == "row":
        convert = _row(_arguments(type_))
    else:
        return lambda value: value
    return lambda value: None if value is None else convert(value)


def _blob(encoded: str) -> str:
    text = base64.b64decode(encoded).decode("latin-1")
    return _ESCAPED.sub(lambda match: f"\\x{ord(match[0]):02X}", text)


def _array(element: str) -> Conversion:
    convert = _conversion(element)
    return lambda items: [convert(item) for item in items]


def _map(key_type: str, value_type: str) -> Conversion:
    key = _blob if key_type == "varbinary" else str
    value = _conversion(value_type)
    return lambda entries: {key(name): value(item) for name, item in entries.items()}


def _row(fields: list[str]) -> Conversion:
    """An object if its fields have names of their own, else an array."""
    names, types = zip(*map(_field, fields), strict=True)
    conversions = [_conversion(type_) for type_ in types]

    def convert(row: list[Any]) -> Any:
        values = [convert(value) for convert, value in zip(conversions, row, strict=True)]
        named = all(names) and len(set(names)) == len(names)
        return dict(zip(names, values, strict=True)) if named else values

    return convert


def _field(text: str) -> tuple[str, str]:
    if quoted := re.fullmatch(r'"((?:[^"]|"")*)" (.+)', text, re.DOTALL):
        return quoted[1].replace('""', '"'), quoted[2]
    named = re.fullmatch(r"(\w+) (.+)", text, re.DOTALL)
    # These types have a space of their own.
    if named and not re.match(r"with(out)? time zone|(day|year) to ", named[2]):
        return named[1], named[2]
    return "", text


def _arguments(type_: str) -> list[str]:
    """What stands between the outer brackets, split at the commas of that depth."""
    parts, depth = [""], 0
    for token in _TYPE_TOKEN.findall(type_[type_.index("(") + 1 : type_.rindex(")")]):
        if token == "(":
            depth += 1
        elif token == ")":
            depth -= 1
        if token == "," and not depth:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts]
