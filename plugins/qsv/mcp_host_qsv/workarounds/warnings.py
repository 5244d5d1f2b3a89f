"""What a caller should hear before trusting a result that qsv gives without complaint."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from mcp_host import ToolError
from mcp_host_qsv.commands.calls import Call
from mcp_host_qsv.commands.reviewed import unreviewed_parts
from mcp_host_qsv.commands.traits import input_mode
from mcp_host_qsv.inputs.columns import ColumnInfo

_USUAL_ROUNDING = 4
_ORDERING = re.compile(r"(?i)\b(order|between|min|max|least|greatest)\b|[<>]")
_SQL_SUM = re.compile(r"(?i)\bsum\s*\(")
_SQL_EXACT = re.compile(r"(?i)\bround\s*\(\s*sum\b|\b(decimal|numeric)\s*\(")
_ALL_COLUMNS = re.compile(
    r"(?i)(\b(select|distinct|all)|[,.])\s*\*|\b(columns|natural)\b|\.sql\s*$"
)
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
    if call.command == "pivotp" and call.text("agg").lower() in ("", "smart"):
        return [
            'Without "agg", qsv chooses how to combine values, often by their median and not their '
            'sum; "messages" may name its choice. Pass agg="sum", "mean", "len" or another.'
        ]
    decimals = [column for column in columns if column.kind == "decimal"]
    named = [column for column in decimals if _mentions(arguments, column.name)]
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


def about_values(call: Call, arguments: str, columns: Sequence[ColumnInfo]) -> list[str]:
    """For a command that computes. A guess about a column that its arguments name is refused."""
    named = [column for column in columns if _mentions(arguments, column.name)]
    notes = []
    for column in named:
        if column.ambiguity:
            raise ToolError(column.ambiguity)
    local_date = _LOCAL_DATE.search(arguments)
    if local_date and any(column.date_format for column in named):
        notes.append(f"Dates are ISO text here: {local_date[0]} must be in the form 2024-01-31.")
    used = named if _uses_only(call, named) else columns
    for column in (*named, *used):
        notes += column.notes
    for column in named:
        if column.lookalike and _ORDERING.search(arguments):
            notes.append(
                f'"{column.name}" has cells such as "{column.lookalike}" and sorts and compares as '
                "text; read_options.column_types or read_options.date_formats reads it as values."
            )
    if rewritten := _names(column for column in used if column.rewritten):
        notes.append(
            f"Read with plain numbers, ISO dates and empty cells for missing values: {rewritten}."
        )
    return list(dict.fromkeys(notes))


def _uses_only(call: Call, named: Sequence[ColumnInfo]) -> bool:
    """Whether it is certain that the call reads no other column."""
    if call.command == "sqlp":
        return not _ALL_COLUMNS.search(call.text("sql"))
    return set(call.text("select").split(",")) <= {column.name for column in named}


def _mentions(text: str, name: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text))


def about_call(
    call: Call, headers: Sequence[list[str]], columns: Sequence[ColumnInfo], row_count: int | None
) -> list[str]:
    """`columns` and `row_count` are the first input's. Columns are selected by position by now."""
    if call.command == "edit" and row_count is not None:
        _check_row_exists(call, row_count)
    if call.label == "cat rows" and any(header != headers[0] for header in headers):
        return ['The files\' columns differ, and were stacked by position. "rowskey" goes by name.']
    if call.command in ("stats", "moarstats"):
        return list(_about_statistics(call, columns))
    local = [column for column in columns if column.mostly == "numbers" and column.rewritten]
    if local and call.command in ("validate", "template", "luau", "py"):
        return [
            f"{call.command} saw these columns as written, not as plain numbers, and may have "
            f"misread them: {_names(local)}. In a pipeline, sqlp first makes them plain."
        ]
    if call.command == "sort" and not call.has("natural", "random"):
        return list(_about_sort(call, columns))
    if call.command == "datefmt" and not call.has("ts_resolution"):
        selected = _selected(call.text("column"), columns)
        if numbers := _names(column for column in selected if column.mostly == "numbers"):
            return [f"These were read as seconds since 1970, not as Excel's days: {numbers}."]
    return _about_shortcuts(call)


def _selected(positions: str, columns: Sequence[ColumnInfo]) -> Iterator[ColumnInfo]:
    for position, column in enumerate(columns, 1):
        if str(position) in positions.split(","):
            yield column


def _check_row_exists(call: Call, row_count: int) -> None:
    row = call.text("row")
    last_row = row_count if call.has("no_headers") else row_count - 1
    if row.isdecimal() and int(row) > last_row:
        raise ToolError(f"There is no row {row}: the file has {row_count:,}, counted from 0.")


def _about_sort(call: Call, columns: Sequence[ColumnInfo]) -> Iterator[str]:
    for column in _selected(call.text("select") or "1", columns):
        if warning := _about_order(call, column):
            yield warning


def _about_shortcuts(call: Call) -> list[str]:
    """Where qsv's way of working is wrong for some files."""
    if call.command == "geoconvert" and call.has("latitude"):
        return [
            "qsv 14 writes each point with its latitude first, though GeoJSON wants the longitude "
            "first. Check a point; if it is reversed, exchange the two options."
        ]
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
    texts = [column for column in columns if column.kind == "string"]
    if mixed := [c for c in texts if c.mostly == "numbers" or c.lookalike.strip().isdecimal()]:
        yield (
            "In a text column, qsv leaves some cells that look like numbers out of min, max and "
            f"the lengths, so do not trust those for: {_names(mixed)}. sqlp counts every cell."
        )


def _about_order(call: Call, column: ColumnInfo) -> str:
    name, way_out = f'"{column.name}"', "Use sqlp with ORDER BY."
    if call.has("numeric"):
        is_number = column.kind in ("integer", "decimal") or column.lookalike.strip().isdecimal()
        return "" if is_number else f"{name} is not all numbers, so its order is unsure. {way_out}"
    if column.mostly == "numbers":
        return (
            f"{name} holds numbers but was sorted as text, so 10 comes before 9. "
            "sort with numeric=true compares values."
        )
    if column.mostly == "dates" and not column.date_format.startswith("%Y-%m-%d"):
        return f"{name} holds dates but was sorted as text, which is not their order. {way_out}"
    if column.lookalike:
        return f'{name} has cells such as "{column.lookalike}" and was sorted as text.'
    return ""


def about_diff(call: Call, left: Path, right: Path) -> list[str]:
    """diff keeps one row for each key and runs cells together, so it can miss changes."""
    hashes: dict[str, dict[str, tuple[int, int]]] = {"left": {}, "right": {}}
    for side, file in (("left", left), ("right", right)):
        for key, row in _keyed_rows(call, file, side):
            joined = "".join(key)
            if joined in hashes[side]:
                return [
                    f'The key "{",".join(key)[:60]}" repeats in the {side} file, so changes '
                    'may be missed or invented. Pass "key" with columns that identify a row.'
                ]
            text, cells = hash("".join(row)), hash(tuple(row))
            hashes[side][joined] = text, cells
            other_text, other_cells = hashes["left"].get(joined, (text, cells))
            if text == other_text and cells != other_cells:
                return [
                    f'In the row "{",".join(key)[:60]}", text moved from one cell to the next. '
                    "diff misses all such changes; exclude on every column finds them."
                ]
    return []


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
