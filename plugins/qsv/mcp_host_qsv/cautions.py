"""What a caller should hear before trusting a result that qsv gives without complaint."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path

from mcp_host import ToolError
from mcp_host_qsv.calls import Call
from mcp_host_qsv.steps import Step
from mcp_host_qsv.tables import Field

_USUAL_ROUNDING = 4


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
    if rewritten := ", ".join(field.name for field in fields if field.rewritten)[:300]:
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
    if call.command in ("stats", "moarstats") and not call.has("round"):
        finer = [field for field in fields if field.scale > _USUAL_ROUNDING]
        if finer:
            return [
                f"Results are rounded to {_USUAL_ROUNDING} decimals, and these columns have more: "
                f"{', '.join(field.name for field in finer)[:300]}. "
                f"Pass round={max(field.scale for field in finer)} to keep them."
            ]
    if call.command == "jsonl":
        return ["jsonl drops keys that the first record lacks. Other commands read them all."]
    if call.command in ("sort", "extsort") and not call.has("numeric", "natural", "random"):
        keys = call.text("select").split(",")
        return [
            f'"{field.name}" holds numbers but was sorted as text, so 10 comes before 9. '
            "sort with numeric=true compares values."
            for position, field in enumerate(fields, 1)
            if str(position) in keys and field.kind in ("integer", "decimal")
        ]
    return []


def about_diff(call: Call, left: Path, right: Path) -> list[str]:
    """diff keeps one row for each key, so it can call different files equal."""
    for side, file in (("left", left), ("right", right)):
        with file.open(encoding="utf-8", errors="replace", newline="") as stream:
            rows = csv.reader(stream)
            header = [] if call.has(f"no_headers_{side}") else next(rows, [])
            keys = (call.text("key") or "0").split(",")
            if not all(key.isdecimal() or key in header for key in keys):
                continue
            places = [int(key) if key.isdecimal() else header.index(key) for key in keys]
            seen = set()
            for row in rows:
                key = tuple(row[at] for at in places if at < len(row))
                if key in seen:
                    return [
                        f'The key "{",".join(key)[:60]}" repeats in the {side} file, so changes '
                        'may be missed or invented. Pass "key" with columns that identify a row.'
                    ]
                seen.add(key)
    return []
