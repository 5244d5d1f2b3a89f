"""What a caller should hear before trusting a result that qsv gives without complaint."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from mcp_host import ToolError
from mcp_host_qsv.calls import Call
from mcp_host_qsv.steps import Step
from mcp_host_qsv.tables import Field

_USUAL_ROUNDING = 4
_ORDERING = re.compile(r"(?i)\b(order|between|min|max|least|greatest)\b|[<>]")
_LOCAL_DATE = re.compile(r"'\d\d?[-./]\d\d?[-./]\d\d[^']{0,20}'")


def about_values(step: Step, fields: Sequence[Field]) -> list[str]:
    """For a command that computes. A guess about a column that the call names is refused."""
    inputs = [each.name for each in step.asked.form.positionals if each.is_input]
    texts = [step.asked.text(name) for name in step.asked.values if name not in inputs]
    asked = " ".join([*texts, *step.texts.values()])
    named = [f for f in fields if re.search(rf"(?<!\w){re.escape(f.name)}(?!\w)", asked)]
    for field in named:
        if field.doubt:
            raise ToolError(field.doubt)
    notes = list(dict.fromkeys(note for field in (*named, *fields) for note in field.notes))
    notes += [
        f'"{field.name}" has cells such as "{field.lookalike}" and sorts and compares as text; '
        "read_options.column_types or read_options.date_formats reads it as values."
        for field in named
        if field.lookalike and _ORDERING.search(asked)
    ]
    if any(field.date_format for field in named) and (local := _LOCAL_DATE.search(asked)):
        notes.insert(0, f"Dates are ISO text here: {local[0]} must be in the form 2024-01-31.")
    if rewritten := _names(field for field in fields if field.rewritten):
        notes.append(
            f"Read with plain numbers, ISO dates and empty cells for missing values: {rewritten}."
        )
    return notes


def about_call(
    call: Call, headers: Sequence[list[str]], fields: Sequence[Field], row_count: int | None
) -> list[str]:
    """`fields` and `row_count` are the first input's. Columns are selected by position by now."""
    if call.command == "edit":
        row, has_rows = call.text("row"), (row_count or 0) + call.has("no_headers")
        if row_count is not None and row.isdecimal() and int(row) >= has_rows:
            raise ToolError(f"There is no row {row}: the file has {row_count:,}, counted from 0.")
    if call.label == "cat rows" and any(header != headers[0] for header in headers):
        return ['The files\' columns differ, and were stacked by position. "rowskey" goes by name.']
    if call.command in ("stats", "moarstats"):
        return list(_about_statistics(call, fields))
    spelt = [field for field in fields if field.mostly == "numbers" and field.rewritten]
    if spelt and call.command in ("validate", "template", "luau", "py"):
        return [
            f"{call.command} saw these columns as written, not as plain numbers, and may have "
            f"misread them: {_names(spelt)}. In a pipeline, sqlp first makes them plain."
        ]
    if call.command == "sort" and not call.has("natural", "random"):
        keys = (call.text("select") or "1").split(",")
        sorted_by = [field for at, field in enumerate(fields, 1) if str(at) in keys]
        return list(filter(None, (_about_order(call, field) for field in sorted_by)))
    return _about_shortcuts(call)


def _about_shortcuts(call: Call) -> list[str]:
    """Where qsv saves work in a way that is wrong for some files."""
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


def _about_statistics(call: Call, fields: Sequence[Field]) -> Iterator[str]:
    finer = [field for field in fields if field.scale > _USUAL_ROUNDING]
    if finer and not call.has("round"):
        yield (
            f"Results are rounded to {_USUAL_ROUNDING} decimals, and these columns have more: "
            f"{_names(finer)}. Pass round={max(field.scale for field in finer)} to keep them."
        )
    texts = [field for field in fields if field.kind == "string"]
    if mixed := [f for f in texts if f.mostly == "numbers" or f.lookalike.strip().isdecimal()]:
        yield (
            "In a text column, qsv leaves some cells that look like numbers out of min, max and "
            f"the lengths, so do not trust those for: {_names(mixed)}. sqlp counts every cell."
        )


def _about_order(call: Call, field: Field) -> str:
    name, way_out = f'"{field.name}"', "Use sqlp with ORDER BY."
    if call.has("numeric"):
        is_number = field.kind in ("integer", "decimal") or field.lookalike.strip().isdecimal()
        return "" if is_number else f"{name} is not all numbers, so its order is unsure. {way_out}"
    if field.mostly == "numbers":
        return (
            f"{name} holds numbers but was sorted as text, so 10 comes before 9. "
            "sort with numeric=true compares values."
        )
    if field.mostly == "dates" and not field.date_format.startswith("%Y-%m-%d"):
        return f"{name} holds dates but was sorted as text, which is not their order. {way_out}"
    if field.lookalike:
        return f'{name} has cells such as "{field.lookalike}" and was sorted as text.'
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
            text, cells = hashes[side][joined] = hash("".join(row)), hash(tuple(row))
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
            places = [int(key) if key.isdecimal() else header.index(key) for key in keys]
            yield from (([row[at] for at in places if at < len(row)], row) for row in rows)


def _names(fields: Iterable[Field]) -> str:
    return ", ".join(field.name for field in fields)[:300]
