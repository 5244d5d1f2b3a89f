"""A sheet as plain text: its header found and joined, and its merged cells filled."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from itertools import chain, islice, zip_longest
from pathlib import Path

from mcp_host.tabular.delimited.detection import SAMPLE_ROWS
from mcp_host.tabular.delimited.dialects import count_lines
from mcp_host.tabular.delimited.layout import Layout
from mcp_host.tabular.delimited.strict_text import delimited_text
from mcp_host.tabular.formats.cell_text import (
    NUMBER_TYPES,
    format_sheet_column,
    format_values,
    in_chunks,
    kind_of,
    types_in,
)
from mcp_host.tabular.formats.conversion import Conversion, OnChunk
from mcp_host.tabular.formats.drivers import Code, Grid, Rows, Value
from mcp_host.tabular.formats.merges import Merge, MergeFiller, filled_header, header_rows
from mcp_host.tabular.notices import Notice, listed
from mcp_host.tabular.options import Options
from mcp_host.tabular.origin import ColumnOrigin, Origin
from mcp_host.tabular.reports import headers
from mcp_host.tabular.values.columns import Column

_RECALCULATE = "Open the workbook in a spreadsheet program and save it, to compute them."
_CELL_NOTICES = {
    "error_cells": ("hold an error such as #DIV/0! and were read as no value", ""),
    "formula_no_value": ("hold a formula with no stored result, so no value", _RECALCULATE),
    "formula_placeholder": (
        "hold a formula whose stored result is only a placeholder, so no value",
        _RECALCULATE,
    ),
    "merged_numbers": (
        "are merged with others. Each counts once, in its first cell, and the rest are empty",
        "",
    ),
}


def convert_sheet(
    name: str, rows: Rows, options: Options, file: Path, on_chunk: OnChunk
) -> Conversion:
    grid, values = rows.grid, iter(rows.values)
    if grid.starts_with_header:
        options = replace(
            options, skip_rows=options.skip_rows or 0, header_rows=options.header_rows or 1
        )
    above = max(0, grid.top_row + (options.skip_rows or 0) - grid.first.row)
    skipped = [format_values(row, in_sheet=True) for row in islice(values, above)]
    top = grid.first.row + above
    head = list(islice(values, SAMPLE_ROWS))
    width = max(map(len, head), default=0)
    texts = [format_values([*row, *[None] * (width - len(row))], in_sheet=True) for row in head]
    merges = [Merge.relative(first, last, top, grid.first.column) for first, last in grid.merged]
    span = headers.locate_header(texts, options)
    if span and not options.header_rows:
        span = header_rows(texts, span.start, merges, may_go_up=options.skip_rows is None)
    notices = headers.describe_titles([*skipped, *texts[: span.start]], f"row {top + span.start}")

    filler = MergeFiller(merges, span.stop, fills=options.merged_cells == "fill")
    body = _Body(width, options.decimal_separator or ".", lines=1 if span else 0)
    with file.open("w", encoding="utf-8", errors="replace", newline="") as stream:
        if span:
            names = headers.join_header(filled_header(texts, span, merges), spread=not merges)
            stream.write(delimited_text([[" ".join(name.split()) for name in names]]))
        for chunk in in_chunks(filler.fill(chain(head[span.stop :], values)), width):
            stream.write(body.text_of(chunk))
            on_chunk(body.lines)
    origin = Origin(
        name=name,
        is_sheet=True,
        columns=body.origins(),
        top_row=grid.top_row,
        first_row=top + (span.stop - 1 if span else span.start),
        continuation_lines=body.continuation_lines,
        hidden_rows=sorted(grid.hidden_rows),
        sum_rows=list(grid.sum_rows),
        other_sheets=" ".join(one for one in rows.notices if one.code == "other_sheets"),
    )
    flagged = _flagged_cells(grid)
    flagged["merged_numbers"] = [(top + row, column) for row, column in filler.unfilled]
    return Conversion(origin, [*rows.notices, *notices], flagged)


def with_cell_notices(
    columns: Sequence[Column], layout: Layout, flagged: dict[str, list[tuple[int, int]]]
) -> Iterator[Column]:
    """Each column with a notice of each sort of cell in it that does not hold what it shows."""
    first = layout.source_line(layout.first_line)
    last = None if layout.last_line is None else layout.source_line(layout.last_line)
    rows: dict[tuple[int, str], list[int]] = {}
    for code, cells in flagged.items():
        for row, position in cells:
            if first <= row <= (last or row):
                rows.setdefault((position, code), []).append(row)
    for position, column in zip(layout.positions or range(len(columns)), columns, strict=True):
        for code, (what, advice) in _CELL_NOTICES.items():
            if found := sorted(rows.get((position, code), ())):
                fact = f'{len(found):,} cell(s) of "{column.name}" (row {listed(found)}) {what}'
                notice = Notice(code, fact, advice, column=column.name, lines=found[:100])
                if code == "merged_numbers":
                    column = replace(column, key_notes=(*column.key_notes, notice))
                else:
                    column = replace(column, notes=(*column.notes, notice))
        yield column


def _flagged_cells(grid: Grid) -> dict[str, list[tuple[int, int]]]:
    by_code = {
        "error_cells": grid.error_cells,
        "formula_no_value": grid.formulas_without_value,
        "formula_placeholder": grid.formulas_with_placeholder,
    }
    return {
        code: [(row, column - grid.first.column) for row, column in cells]
        for code, cells in by_code.items()
    }


def _needs_no_quotes(text: str, rows: int, width: int) -> bool:
    """Whether cells that were simply joined hold no mark of their own, and no row is blank."""
    blank = "," * (width - 1) + "\r\n"
    if '"' in text or text.startswith(blank) or f"\n{blank}" in text:
        return False
    return text.count(",") == rows * (width - 1) and text.count("\r") == text.count("\n") == rows


@dataclass
class _Body:
    """Turns rows into text, and notes what each column's values were."""

    width: int
    decimal_separator: str
    """Numbers are written as the caller says that the sheet's text cells write them."""
    lines: int
    continuation_lines: list[int] = field(default_factory=list)
    types: dict[int, set[type]] = field(default_factory=dict)
    with_fractions: set[int] = field(default_factory=set)

    def text_of(self, rows: list[Sequence[Value]]) -> str:
        columns = [*zip_longest(*rows)]
        columns += [(None,) * len(rows)] * (self.width - len(columns))
        cells = list(zip(*(self._cells(at, c) for at, c in enumerate(columns)), strict=True))
        text = "\r\n".join([*map(",".join, cells), ""])
        if _needs_no_quotes(text, len(cells), len(columns)):
            self.lines += len(cells)
            return text
        stream = io.StringIO(newline="")
        # Unlike a record, a sheet's empty row is a blank row.
        csv.writer(stream).writerows(row if any(row) else () for row in cells)
        text = stream.getvalue()
        if count_lines(text) == len(cells):
            self.lines += len(cells)
            return text
        for row in cells:
            breaks = count_lines(",".join([*row, "."])) - 1
            self.continuation_lines += range(self.lines + 2, self.lines + 2 + breaks)
            self.lines += 1 + breaks
        return text

    def origins(self) -> list[ColumnOrigin]:
        origins = []
        for at, types in self.types.items():
            kind = ""
            if types - {str} == {Code}:
                kind = "string"
            elif kind_of(types) == "duration":
                kind = "duration"
            separator = self.decimal_separator if at in self.with_fractions else ""
            origins.append(ColumnOrigin(kind, separator))
        return origins

    def _cells(self, at: int, values: Sequence[Value]) -> Sequence[str]:
        all_types: set[type] = set(map(type, values))
        types = types_in(values, all_types)
        self.types.setdefault(at, set()).update(types)
        cells = format_sheet_column(values, all_types)
        if not types & {float, Decimal}:
            return cells
        pairs = zip(values, cells, strict=True)
        if self.decimal_separator == ".":
            if at in self.with_fractions or "." not in "".join(cells):
                return cells
            if any("." in cell for value, cell in pairs if type(value) in NUMBER_TYPES):
                self.with_fractions.add(at)
            return cells
        self.with_fractions.add(at)
        return [cell.replace(".", ",") if type(v) in NUMBER_TYPES else cell for v, cell in pairs]
