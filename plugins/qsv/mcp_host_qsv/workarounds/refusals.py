"""Refusing a call that qsv would get wrong on these inputs, and saying what to do instead."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Any

from mcp_host import ToolError
from mcp_host.tabular import Use
from mcp_host_qsv.commands.calls import Call
from mcp_host_qsv.commands.uses import mentions
from mcp_host_qsv.inputs.columns import ColumnInfo
from mcp_host_qsv.inputs.rows import read_records, read_rows
from mcp_host_qsv.workarounds.corrections import selected
from mcp_host_qsv.workarounds.number_doubts import is_a_float

_LOCAL_DATE = re.compile(r"'\d\d?[-./]\d\d?[-./]\d\d[^']{0,20}'")
_ONLY_PRINTED = re.compile(r"\{\{\s*\w+\s*\}\}")
_WHOLE_JSON = 'select, with the selection "1-", reads all of it.'


def check_values(
    call: Call, arguments: str, columns: Sequence[ColumnInfo], uses: Mapping[str, Use]
) -> None:
    """For a command that computes."""
    used = [column for column in columns if column.name in uses]
    local_date = _LOCAL_DATE.search(arguments)
    if local_date and any(c.date_format and mentions(arguments, c.name) for c in used):
        raise ToolError(f"Dates are ISO text here: write {local_date[0]} as in '2024-01-31'.")
    for column in used:
        is_text = column.kind == "string" and not (column.mostly or column.sorts_as_text)
        if is_text and Use.ORDER in uses[column.name] and call.command == "sqlp":
            raise ToolError(
                f'qsv would order "{column.name}" as text, which is not the order of time. Use '
                f'query_files, or pass read_options.column_types={{"{column.name}": "string"}}.'
            )


def check_local_numbers(call: Call, arguments: str, columns: Sequence[ColumnInfo]) -> None:
    """For a command that gets cells as they are written, and may take 1.200 for 1.2."""
    code = _ONLY_PRINTED.sub("", arguments)
    for name in (one.name for one in columns if one.is_local and mentions(code, one.name)):
        raise ToolError(
            f'{call.command} would get "{name}" as it is written, not as plain numbers. For those, '
            'start a pipeline with sqlp and "SELECT * FROM _t_1". For the text, pass '
            f'read_options.column_types={{"{name}": "string"}}.'
        )


def check_not_numbers(call: Call, columns: Sequence[ColumnInfo]) -> None:
    """datefmt takes any number for a Unix time."""
    for column in selected(call.text("column"), columns):
        if column.mostly == "numbers":
            raise ToolError(
                f'{column.name} holds numbers, not dates. For Unix times pass ts_resolution="sec". '
                'For dates such as 20240131 pass read_options.date_formats, with "%Y%m%d". '
                "For Excel's days, add them to 1899-12-30 in SQL."
            )


def check_same_columns(headers: Sequence[list[str]]) -> None:
    """For stacking by position."""
    for header in headers[1:]:
        for first, other in zip(headers[0], header, strict=False):
            if first.strip().casefold() != other.strip().casefold():
                raise ToolError(
                    f'"rows" stacks by position, so "{other}" would go under "{first}". Use '
                    '"rowskey", which goes by name, or give all files the same names with '
                    "read_options.column_names."
                )


def check_row_exists(call: Call, row_count: int) -> None:
    row = call.text("row")
    last_row = row_count if call.has("no_headers") else row_count - 1
    if row.isdecimal() and int(row) > last_row:
        raise ToolError(f"There is no row {row}: the file has {row_count:,}, counted from 0.")


def check_one_column(call: Call) -> None:
    if not call.text("select").isdecimal():
        raise ToolError(
            "extdedup takes one column. It runs the cells of several together, and would drop "
            '"12,3" as a repeat of "1,23". Use dedup.'
        )


def check_rows_are_lines(call: Call, file: Path) -> None:
    if any("\n" in "".join(row) for row in read_rows(file)):
        raise ToolError(
            f"{call.command} works on lines, and would tear a cell that has a line break. "
            f"Use {call.command.removeprefix('ext')}."
        )


def check_hashes(cells: Path) -> None:
    """enum runs a row's cells together before it hashes them."""
    seen: dict[int, int] = {}
    for row in read_rows(cells):
        if seen.setdefault(hash("".join(row)), hash(tuple(row))) != hash(tuple(row)):
            raise ToolError(
                f'"{",".join(row)[:60]}" would get the hash of a different row, since enum runs '
                "cells together. Join them with a separator first, and hash that column."
            )


def check_empty_keys(call: Call, left: Path, right: Path) -> None:
    """A full join keeps both sides, so no filter can stop empty keys from matching."""

    def has_empty_key(file: Path, option: str) -> bool:
        keys = call.text(option).split(",")
        return any(record.get(key) == "" for record in read_records(file) for key in keys)

    if has_empty_key(left, "columns1") and has_empty_key(right, "columns2"):
        raise ToolError(
            "Both files have empty keys, which a full joinp would pair with each other. "
            'Pass nulls=true for that, or use "join", which leaves them unmatched.'
        )


def check_json(call: Call, file: Path) -> None:
    """Both commands read numbers as floats, and jsonl takes its columns from the first record."""
    decode = json.JSONDecoder(parse_float=_checked_float, parse_int=_checked_integer).decode
    columns: set[str] | None = None
    with file.open(encoding="utf-8-sig", errors="replace") as stream:
        for text in stream if call.command == "jsonl" else [stream.read()]:
            with suppress(ValueError, RecursionError):  # qsv says what is wrong with it
                values = dict(_leaves(decode(text)))
                columns = columns or set(values)
                for key in (key for key in values.keys() - columns if values[key] is not None):
                    raise ToolError(
                        f'jsonl would drop "{key}", which the first record lacks. {_WHOLE_JSON}'
                    )


def _checked_float(text: str) -> str:
    if not is_a_float(Decimal(text)):
        raise ToolError(f"qsv would round {text[:60]}. {_WHOLE_JSON}")
    return text


def _checked_integer(text: str) -> str:
    return text if -(2**63) <= Decimal(text) < 2**64 else _checked_float(text)


def _leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    if not isinstance(value, dict):
        yield path[1:], value
        return
    for key, inner in value.items():
        yield from _leaves(inner, f"{path}.{key}")


def check_diff(call: Call, left: Path, right: Path) -> None:
    """diff keeps one row for each key and runs cells together, so it can miss changes."""
    hashes: dict[str, dict[str, tuple[int, int]]] = {"left": {}, "right": {}}
    for side, file in (("left", left), ("right", right)):
        for key, row in _keyed_rows(call, file, side):
            joined = "".join(key)
            if joined in hashes[side]:
                raise ToolError(
                    f'The key "{",".join(key)[:60]}" repeats in the {side} file, so diff would '
                    'miss or invent changes. Pass "key" with columns that identify a row.'
                )
            text, cells = hash("".join(row)), hash(tuple(row))
            hashes[side][joined] = text, cells
            other_text, other_cells = hashes["left"].get(joined, (text, cells))
            if text == other_text and cells != other_cells:
                raise ToolError(
                    f'In the row "{",".join(key)[:60]}", text moved from one cell to the next. '
                    "diff misses all such changes; exclude on every column finds them."
                )


def _keyed_rows(call: Call, file: Path, side: str) -> Iterator[tuple[list[str], list[str]]]:
    rows = read_rows(file)
    header = [] if call.has(f"no_headers_{side}") else next(rows, [])
    keys = (call.text("key") or "0").split(",")
    if all(key.isdecimal() or key in header for key in keys):
        indexes = [int(key) if key.isdecimal() else header.index(key) for key in keys]
        for row in rows:
            yield [row[index] for index in indexes if index < len(row)], row
