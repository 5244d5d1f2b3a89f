"""What a table's columns must say of a sheet's cells that do not hold what they show."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from mcp_host.tabular.areas import column_letters
from mcp_host.tabular.delimited.layout import Layout
from mcp_host.tabular.doubts import Doubt, Reading
from mcp_host.tabular.formats.conversion import FlaggedCell
from mcp_host.tabular.notices import Notice, listed
from mcp_host.tabular.options import Options
from mcp_host.tabular.values.columns import Column

_MOST_LINES = 50


def with_flagged_cells(
    columns: Sequence[Column],
    layout: Layout,
    flagged: Sequence[FlaggedCell],
    left_out: Collection[int],
    options: Options,
) -> list[Column]:
    first = layout.source_line(layout.first_line)
    last = None if layout.last_line is None else layout.source_line(layout.last_line)
    not_data = set(map(layout.source_line, left_out))
    indexes = {layout.source_column(at): at for at in range(len(columns))}
    found: dict[tuple[int, str], list[FlaggedCell]] = {}
    for cell in sorted(flagged):
        is_data = first <= cell.row <= (last or cell.row) and cell.row not in not_data
        if cell.column in indexes and (is_data or cell.code == "shown_scaled"):
            found.setdefault((indexes[cell.column], cell.code), []).append(cell)
    result = list(columns)
    for (at, _), cells in found.items():
        result[at] = _flagged(result[at], cells, options)
    return result


def _flagged(column: Column, cells: Sequence[FlaggedCell], options: Options) -> Column:
    name, first, rows = column.name, cells[0], [cell.row for cell in cells]
    some = f'{len(rows):,} cell(s) of "{name}" (row {listed(rows)})'
    if first.code == "shown_scaled":
        fact = f'The sheet shows "{name}" divided by {first.detail}; these are the whole values'
        return replace(column, cell_notes=(*column.cell_notes, Notice("shown_scaled", fact)))
    if first.code == "merged_numbers":
        fact = f"{some} are merged with others. Each counts once, in its first cell"
        notice = Notice("merged_numbers", fact, column=name, lines=rows[:100])
        return replace(column, key_notes=(*column.key_notes, notice))
    fact = f"{some} hold an error such as #DIV/0! and were read as no value"
    if first.code == "uncomputed":
        fact = f"{some} have no value: {column_letters(first.column)}{first.row} {first.detail}"
        choices = options.unreadable_cells
        if not isinstance(choices, dict) or choices.get(name) != "skip":
            return replace(column, own_doubts=(*column.own_doubts, _uncomputed(name, fact, rows)))
    notice = Notice("error_cells", fact, column=name, lines=rows[:100])
    return replace(column, cell_notes=(*column.cell_notes, notice))


def _uncomputed(name: str, fact: str, rows: list[int]) -> Doubt:
    as_empty = {"unreadable_cells": {name: "skip"}}
    readings = [Reading("to take those cells as empty", as_empty, is_current=True)]
    if len(rows) <= _MOST_LINES:
        readings.append(Reading("to leave out their rows", {"skip_lines": rows}))
    hint = "Saving the workbook in Excel computes them, and read_cells shows their formulas."
    names = (name,)
    return Doubt("uncomputed", fact, tuple(readings), columns=names, always_asks=names, hint=hint)
