"""A sheet as plain text: its table chosen, its header found and joined, its merged cells filled."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from decimal import Decimal
from itertools import chain, count, islice, zip_longest
from pathlib import Path

from mcp_host.tabular.areas import Region
from mcp_host.tabular.delimited.detection import SAMPLE_ROWS
from mcp_host.tabular.delimited.quoting import delimited_text
from mcp_host.tabular.formats.cell_text import (
    NUMBER_TYPES,
    format_sheet_column,
    format_values,
    in_chunks,
    kind_of,
    types_in,
)
from mcp_host.tabular.formats.conversion import Conversion, FlaggedCell, OnChunk, RowWriter
from mcp_host.tabular.formats.drivers import Cell, Code, Grid, Rows, Value
from mcp_host.tabular.formats.merges import (
    Merge,
    MergeFiller,
    filled_header,
    header_rows,
    without_notes,
)
from mcp_host.tabular.formats.sheet_regions import cropped, regions_of
from mcp_host.tabular.options import Options
from mcp_host.tabular.origin import ColumnOrigin, Origin
from mcp_host.tabular.reports import headers

_LAST_ROW = 1_048_576


def convert_sheet(
    name: str, rows: Rows, options: Options, file: Path, on_chunk: OnChunk
) -> Conversion:
    grid, values = rows.grid, iter(rows.values)
    regions: tuple[Region, ...] = ()
    if grid.sheet and not grid.is_range and options.chooses_table:
        regions, values = regions_of(grid, values)
    for region in regions:
        if region.is_read:
            grid, values = cropped(grid, values, region)
    if grid.starts_with_header:
        options = replace(
            options, skip_rows=options.skip_rows or 0, header_rows=options.header_rows or 1
        )
    above = max(0, grid.top_row + (options.skip_rows or 0) - grid.first.row)
    skipped = [format_values(row, in_sheet=True) for row in islice(values, above)]
    top, left = grid.first.row + above, grid.first.column
    head = list(islice(values, SAMPLE_ROWS))
    width = max(map(len, head), default=0)
    texts = [format_values([*row, *[None] * (width - len(row))], in_sheet=True) for row in head]
    merges = [Merge.relative(first, last, top, left) for first, last in grid.merged]

    names_only = without_notes(texts, merges)
    span = headers.locate_header(names_only, options)
    if span and not options.header_rows:
        span = header_rows(names_only, span.start, merges, may_go_up=options.skip_rows is None)
    notices = headers.describe_titles([*skipped, *texts[: span.start]], f"row {top + span.start}")

    filler = MergeFiller(merges, span.stop, fills=options.merged_cells == "fill")
    body = _Body(width, options.decimal_separator or ".", Cell(top + span.stop, left), grid)
    with file.open("w", encoding="utf-8", errors="replace", newline="") as stream:
        if span:
            names = headers.join_header(filled_header(texts, span, merges), spread=not merges)
            stream.write(delimited_text([[" ".join(name.split()) for name in names]]))
        writer = RowWriter(stream, line=2 if span else 1, keeps_blank_rows=True)
        for chunk in in_chunks(filler.fill(chain(head[span.stop :], values)), width):
            numbers = range(body.first.row, body.first.row + len(chunk))
            writer.write(body.cells_of(chunk), numbers)
            on_chunk(numbers[-1])

    first_row = top + (span.stop - 1 if span else span.start)
    origin = Origin(
        name=name,
        is_sheet=True,
        columns=body.origins(),
        top_row=grid.top_row,
        first_row=first_row,
        first_column=left,
        sheet=grid.sheet,
        has_declared_header=grid.starts_with_header,
        regions=tuple(_ended(region, body.first.row - 1) for region in regions),
        jumps=[(1, first_row), *writer.jumps],
        hidden_rows=sorted(grid.hidden_rows),
        sum_rows=list(grid.sum_rows),
        other_sheets=" ".join(str(one) for one in rows.notices if one.code == "other_sheets"),
    )
    flagged = [FlaggedCell("merged_numbers", top + row, left + at) for row, at in filler.unfilled]
    flagged += [FlaggedCell("error_cells", *cell) for cell in grid.error_cells]
    flagged += [FlaggedCell("uncomputed", *cell, why) for cell, why in grid.uncomputed.items()]
    for column, factor in grid.shown_scaled.items():
        flagged.append(FlaggedCell("shown_scaled", top + span.stop, column, f"{factor:,}"))
    return Conversion(origin, [*rows.notices, *notices], flagged_cells=flagged)


def _ended(region: Region, last_row: int) -> Region:
    """A range needs its last row, which is known only for the table that was read."""
    bottom = region.area.bottom or (last_row if region.is_read else _LAST_ROW)
    return region._replace(area=region.area._replace(bottom=bottom))


@dataclass
class _Body:
    """Turns rows into text, and notes what each column's values were."""

    width: int
    decimal_separator: str
    """Numbers are written as the caller says that the sheet's text cells write them."""
    first: Cell
    """Where the next row begins."""
    grid: Grid
    types: dict[int, set[type]] = field(default_factory=dict)
    with_fractions: set[int] = field(default_factory=set)
    with_late_days: set[int] = field(default_factory=set)
    """The columns with a date cell past the 12th of its month."""

    def __post_init__(self) -> None:
        self._with_currencies = {cell.column for cell in self.grid.currencies}

    def cells_of(self, rows: list[Sequence[Value]]) -> list[tuple[str, ...]]:
        columns = [*zip_longest(*rows)]
        columns += [(None,) * len(rows)] * (self.width - len(columns))
        texts = [self._with_signs(at, self._texts(at, values)) for at, values in enumerate(columns)]
        self.first = self.first._replace(row=self.first.row + len(rows))
        return list(zip(*texts, strict=True)) or [()] * len(rows)

    def origins(self) -> list[ColumnOrigin]:
        origins = []
        for at, types in self.types.items():
            kind = ""
            if types - {str} == {Code}:
                kind = "string"
            elif kind_of(types) == "duration":
                kind = "duration"
            separator = self.decimal_separator if at in self.with_fractions else ""
            has_date_cells = any(issubclass(one, date) for one in types)
            may_be_swapped = has_date_cells and at not in self.with_late_days
            origins.append(ColumnOrigin(kind, separator, may_be_swapped=may_be_swapped))
        return origins

    def _with_signs(self, at: int, cells: Sequence[str]) -> Sequence[str]:
        """Where formats tell currencies apart, the text must too."""
        column = self.first.column + at
        if column not in self._with_currencies:
            return cells
        signs = (self.grid.currencies.get(Cell(row, column)) for row in count(self.first.row))
        pairs = zip(cells, signs, strict=False)
        return [f"{cell} {sign}" if sign and cell[-1:].isdigit() else cell for cell, sign in pairs]

    def _texts(self, at: int, values: Sequence[Value]) -> Sequence[str]:
        all_types: set[type] = set(map(type, values))
        types = types_in(values, all_types)
        self.types.setdefault(at, set()).update(types)
        may_have_dates = at not in self.with_late_days and types & {date, datetime}
        if may_have_dates and any(isinstance(v, date) and v.day > 12 for v in values):
            self.with_late_days.add(at)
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
