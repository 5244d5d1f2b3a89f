"""Putting the values of columns from several files into one notation."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from mcp_host.errors import ToolError
from mcp_host.tabular.formats.cell_text import plain_text
from mcp_host.tabular.notices import Notice
from mcp_host.tabular.values.columns import Column
from mcp_host.tabular.values.dates import ISO_DAY, Dates
from mcp_host.tabular.values.numbers import Numbers


def stacked_column(columns: Sequence[tuple[str, Column]]) -> Column:
    """The column that holds these cells as they are, given each file's name and its column.

    It is refused where 1,234 or 03/04 is written both ways, which could never be told apart again.
    """
    _refuse_mixed_notations(columns)
    used = [column for _, column in columns if column.kind != "unknown"] or [columns[0][1]]
    missing = tuple(dict.fromkeys(word for column in used for word in column.missing))
    model = max(used, key=lambda column: (bool(column.rival), _is_settled(column)))
    unreadable = sum(column.unreadable_cells for column in used)
    stacked = replace(model, missing=missing, notes=(), unreadable_cells=unreadable)
    notations = [column.notation for column in used]
    if len(set(map(type, notations))) > 1:
        return Column(columns[0][1].name)
    if isinstance(model.notation, Dates):
        formats = [form for n in notations if isinstance(n, Dates) for form in n.formats]
        words = {word for n in notations if isinstance(n, Dates) for word in n.month_words}
        dates = replace(model.notation, formats=tuple(dict.fromkeys(formats)))
        return replace(stacked, notation=replace(dates, month_words=tuple(sorted(words))))
    if isinstance(model.notation, Numbers):
        units = sorted({n.unit for n in notations if isinstance(n, Numbers)} - {""})
        if len(units) > 1:
            return Column(model.name)
        numbers = replace(model.notation, unit="".join(units))
        kind = "decimal" if any(column.kind == "decimal" for column in used) else model.kind
        return replace(stacked, notation=numbers, kind=kind)
    return stacked if len(set(notations)) == 1 else Column(model.name)


def _refuse_mixed_notations(columns: Sequence[tuple[str, Column]]) -> None:
    name = columns[0][1].name
    ways: dict[str, str] = {}
    has_settled = any(_is_settled(column) for _, column in columns)
    for file, column in columns:
        notation = column.notation
        if column.rival and has_settled:  # the other files' cells would settle it, perhaps wrongly
            raise ToolError(column.ambiguity().args[0].about(file))
        if isinstance(notation, Numbers) and notation.marked:
            ways[f"12{notation.decimal_separator}5"] = file
        elif isinstance(notation, Dates):
            ways |= {day: file for day in notation.days if day.startswith(("%d", "%m"))}
    marks = {
        file: c.notation.ledger_marks for file, c in columns if isinstance(c.notation, Numbers)
    }
    if "CR" in marks.values():  # which makes an amount without it negative
        ways = (
            {f"12 {mark}".strip(): file for file, mark in marks.items()} if len(ways) < 2 else ways
        )
    if len(ways) > 1:
        spellings = " and ".join(f"as {way} in {file}" for way, file in ways.items())
        fact = (
            f'"{name}" is written {spellings}, so the stacked column would be misread. '
            "A pattern such as exports/*.csv reads each file in its own notation"
        )
        advice = "{options}.column_types={value} stacks the text as it is."
        raise ToolError(Notice("notation", fact, advice, value={name: "string"}, column=name))


def _is_settled(column: Column) -> bool:
    notation = column.notation
    if isinstance(notation, Numbers):
        return notation.marked and not column.rival
    return isinstance(notation, Dates) and notation.days != (ISO_DAY,) and not column.rival


class Notations:
    """Cells keep their text where all files agree. An ambiguous column always keeps it."""

    def __init__(self, columns: Sequence[Column]) -> None:
        settled = [column.notation for column in columns if _is_settled(column)]
        open_kinds = {type(column.notation) for column in columns if column.rival}
        separators = {n.decimal_separator for n in settled if isinstance(n, Numbers)}
        days = {n.days for n in settled if isinstance(n, Dates)}
        self.rewrites_numbers = len(separators) > 1 or ("," in separators and Numbers in open_kinds)
        self.rewrites_dates = len(days) > 1 or bool(days and Dates in open_kinds)
        marks = {getattr(column.notation, "ledger_marks", "") for column in columns}
        self.rewrites_numbers |= any(marks)
        self.decimal_separator = "." if self.rewrites_numbers else min(separators, default=".")

    def converter(self, column: Column) -> Callable[[str], str] | None:
        notation = column.notation
        if isinstance(notation, Numbers) and notation.ledger_marks and not column.rival:
            return plain_text(column)
        if not _is_settled(column):
            return None
        if isinstance(notation, Numbers):
            is_due = self.rewrites_numbers and notation.decimal_separator == ","
            return plain_text(column) if is_due else None
        return plain_text(column) if self.rewrites_dates else None
