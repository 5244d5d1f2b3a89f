"""JSON as the qsv tools read it: a row for each record, and a column `a.b` for each nested key."""

import csv
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mcp_host import Context, ToolError


def write_records(file: Path, target: Path, context: Context, *, as_lines: bool) -> None:
    """`qsv jsonl` drops every key that the first record lacks, so this is done here."""
    names = {name: None for record in _records(file, as_lines, context) for name in record}
    with target.open("w", encoding="utf-8", errors="replace", newline="") as stream:
        writer = csv.DictWriter(stream, list(names))
        writer.writeheader()
        writer.writerows(_records(file, as_lines, context))


def _records(file: Path, as_lines: bool, context: Context) -> Iterator[dict[str, str]]:
    try:
        for record in _json_values(file, as_lines):
            context.check_cancelled()
            if not isinstance(record, dict):
                raise ValueError("it is not a list of objects")
            cells = list(_cells(record, ""))
            if len(dict(cells)) < len(cells):
                raise ValueError("a key with a dot collides with a nested one")
            yield dict(cells)
    except (ValueError, RecursionError) as error:
        raise ToolError(
            f"{file.name} cannot be read as a table: {error}. It must be strict JSON. "
            f'{file.name}#key, or the command "json" with "jaq", picks a table out of it.'
        ) from None


class _Number(str):
    """A JSON number with the digits that it was written with."""


def _json_values(file: Path, as_lines: bool) -> Iterator[Any]:
    decode = json.JSONDecoder(parse_float=_Number, parse_int=_Number, parse_constant=_Number).decode
    with file.open("rb") as head:
        encoding = json.detect_encoding(head.read(4))
    with file.open(encoding=encoding) as stream:
        if not as_lines:
            value = decode(stream.read())
            # An API's answer often wraps its one list of records: {"data": [...]}.
            if isinstance(value, dict) and len(value) == 1:
                [inner] = value.values()
                if isinstance(inner, list):
                    value = inner
            yield from value if isinstance(value, list) else [value]
            return
        for number, line in enumerate(stream, 1):
            try:
                if line.strip():
                    yield decode(line)
            except json.JSONDecodeError as error:
                raise ValueError(f"line {number}: {error.msg}") from None


def _cells(record: dict[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        if isinstance(value, dict) and value:
            yield from _cells(value, f"{prefix}{key}.")
        elif value is None:
            yield prefix + key, ""
        elif isinstance(value, str):
            yield prefix + key, value
        else:
            yield prefix + key, _json(value)


def _json(value: Any) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_json, value))}]"
    if isinstance(value, dict):
        members = [f"{_json(key)}:{_json(item)}" for key, item in value.items()]
        return "{" + ",".join(members) + "}"
    return value if isinstance(value, _Number) else json.dumps(value, ensure_ascii=False)
