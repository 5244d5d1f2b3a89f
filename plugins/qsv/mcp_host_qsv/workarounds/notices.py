"""What a caller should hear of a result, and refusing one that qsv would get wrong."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from mcp_host import ToolError
from mcp_host.tabular import Use
from mcp_host_qsv.commands.calls import Call
from mcp_host_qsv.commands.reviewed import unreviewed_parts
from mcp_host_qsv.commands.traits import input_mode
from mcp_host_qsv.commands.uses import mentions
from mcp_host_qsv.inputs.columns import ColumnInfo
from mcp_host_qsv.workarounds.corrections import selected

_USUAL_ROUNDING = 4
_SQL_SUM = re.compile(r"(?i)\bsum\s*\(")
_SQL_EXACT = re.compile(r"(?i)\bround\s*\(\s*sum\b|\b(decimal|numeric)\s*\(")
_LOCAL_DATE = re.compile(r"'\d\d?[-./]\d\d?[-./]\d\d[^']{0,20}'")


def about_unreviewed(call: Call) -> list[str]:
    parts = ", ".join(f'"{part}"' for part in unreviewed_parts(call))
    if not parts:
        return []
    given = "a plain copy of the table's rows (UTF-8, commas), not the file's own bytes"
    if input_mode(call) in ("bytes", "text"):
        given = "the file as it is"
    return [f"Not reviewed for this server: {parts}. qsv was given {given}. Check the result."]


def about_aggregates(call: Call, arguments: str, columns: Sequence[ColumnInfo]) -> list[str]:
    """`columns` are those of every input."""
    decimals = [column for column in columns if column.kind == "decimal"]
    named = [column for column in decimals if mentions(arguments, column.name)]
    if call.command == "pivotp" and call.text("agg").lower() == "sum":
        summed = named if call.has("values") else decimals
        fix = "Round the results to {scale} decimals."
    elif call.command == "sqlp" and _SQL_SUM.search(arguments) and not _SQL_EXACT.search(arguments):
        summed = named
        fix = "For an exact sum, write sum(CAST(x AS DECIMAL(38, {scale})))."
    else:
        return []
    if not summed:
        return []
    return [
        f"qsv adds decimals as floats, so the last digits of a sum of {_names(summed)} may be "
        f"wrong. {fix.format(scale=max(column.scale for column in summed))}"
    ]


def about_values(
    call: Call, arguments: str, columns: Sequence[ColumnInfo], uses: Mapping[str, Use]
) -> list[str]:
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
    notes = [note for column in used for note in column.notes]
    if rewritten := _names(column for column in used if column.rewritten):
        notes.append(
            f"Read with plain numbers, ISO dates and empty cells for missing values: {rewritten}."
        )
    return notes


def about_call(
    call: Call, headers: Sequence[list[str]], columns: Sequence[ColumnInfo], row_count: int | None
) -> list[str]:
    """`columns` and `row_count` are the first input's. Columns are selected by position by now."""
    if call.command == "edit" and row_count is not None:
        _check_row_exists(call, row_count)
    if call.label == "cat rows" and any(header != headers[0] for header in headers):
        return _about_stacking(headers)
    if call.command in ("stats", "moarstats"):
        return list(_about_statistics(call, columns))
    local = [column for column in columns if column.mostly == "numbers" and column.rewritten]
    if local and call.command in ("validate", "template", "luau", "py"):
        return [
            f"{call.command} got these columns as they are written, not as plain numbers: "
            f"{_names(local)}. In a pipeline, sqlp first makes them plain."
        ]
    if call.command == "datefmt" and not call.has("ts_resolution"):
        chosen = selected(call.text("column"), columns)
        if numbers := _names(column for column in chosen if column.mostly == "numbers"):
            raise ToolError(
                f'{numbers} holds numbers, not dates. For Unix times pass ts_resolution="sec". For '
                'dates such as 20240131 pass read_options.date_formats, with "%Y%m%d". '
                "For Excel's days, add them to 1899-12-30 in SQL."
            )
    return _about_shortcuts(call)


def _about_stacking(headers: Sequence[list[str]]) -> list[str]:
    places = {name: at for at, name in enumerate(headers[0])}
    for header in headers:
        if moved := [name for at, name in enumerate(header) if places.get(name, at) != at]:
            raise ToolError(
                f'The files have "{moved[0]}" in different places, and "rows" stacks by position. '
                'Use "rowskey", which goes by name.'
            )
    return ['The files\' columns differ, and were stacked by position. "rowskey" goes by name.']


def _check_row_exists(call: Call, row_count: int) -> None:
    row = call.text("row")
    last_row = row_count if call.has("no_headers") else row_count - 1
    if row.isdecimal() and int(row) > last_row:
        raise ToolError(f"There is no row {row}: the file has {row_count:,}, counted from 0.")


def _about_shortcuts(call: Call) -> list[str]:
    """Where qsv's way of working is wrong for some files."""
    if call.command == "jsonl":
        return ["jsonl drops keys that the first record lacks. Other commands read them all."]
    if call.command in ("extsort", "extdedup") and not call.has("select"):
        return ["This worked on lines, so a cell with a line break is torn. select works on rows."]
    if call.command == "extdedup" and not call.text("select").isdecimal():
        raise ToolError(
            "extdedup takes one column. It runs the cells of several together, and would drop "
            '"12,3" as a repeat of "1,23". Use dedup.'
        )
    if call.command == "enum" and call.has("hash") and not call.text("hash").isdecimal():
        return ['Cells are run together before hashing, so "1,23" and "12,3" get the same hash.']
    return []


def _about_statistics(call: Call, columns: Sequence[ColumnInfo]) -> Iterator[str]:
    finer = [column for column in columns if column.scale > _USUAL_ROUNDING]
    if finer and not call.has("round"):
        yield (
            f"Results are rounded to {_USUAL_ROUNDING} decimals, and these columns have more: "
            f"{_names(finer)}. Pass round={max(column.scale for column in finer)} to keep them."
        )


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
    with file.open(encoding="utf-8", errors="replace", newline="") as stream:
        rows = csv.reader(stream)
        header = [] if call.has(f"no_headers_{side}") else next(rows, [])
        keys = (call.text("key") or "0").split(",")
        if all(key.isdecimal() or key in header for key in keys):
            indexes = [int(key) if key.isdecimal() else header.index(key) for key in keys]
            for row in rows:
                yield [row[index] for index in indexes if index < len(row)], row


def _names(columns: Iterable[ColumnInfo]) -> str:
    return ", ".join(column.name for column in columns)[:300]
