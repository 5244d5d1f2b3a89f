"""The rows that a reference names, with what the workbook knows about them."""

from collections.abc import Callable, Iterable, Iterator
from datetime import date
from functools import partial
from itertools import chain

from mcp_host import ToolError
from mcp_host.tabular import Cell, DeclaredTable, Grid, Rows, Value
from mcp_host_excel.areas import Area, quoted
from mcp_host_excel.formats.book import Book, Details, NamedArea
from mcp_host_excel.formulas.sums import totals_among
from mcp_host_excel.number_formats import Meaning, Shows, as_code
from mcp_host_excel.reading import parts, scattered
from mcp_host_excel.reading.parts import Selection

RowReader = Callable[[Area], Iterator[list[Value]]]


def read_rows(book: Book, part: str) -> Rows:
    if part:
        if rows := _read(book, parts.select(book, part)):
            return rows
        raise ToolError(f"{book.path.name}#{part} is empty: it has no cells.")
    for sheet, is_hidden in book.sheets.items():
        if not is_hidden and (rows := _read(book, Selection(sheet))):
            rows.notices += parts.other_sheets_notices(book, sheet)
            return rows
    raise parts.no_default_sheet(book)


def filled_cells(
    book: Book, sheet: str, details: Details, area: Area
) -> Iterator[tuple[Cell, Value]]:
    """Each cell's own value, or its error."""
    used = book.used_area(sheet)
    shared = used and used.overlap(area)
    if not shared:
        return
    for number, row in zip(shared.rows, book.rows(sheet, shared), strict=True):
        for column, value in enumerate(row, shared.left):
            cell = Cell(number, column)
            value = details.errors.get(cell) or details.corrections.get(cell, value)
            if value not in (None, "") and cell not in details.uncomputed:
                yield cell, value


def _read(book: Book, selection: Selection) -> Rows | None:
    details = book.details(selection.sheet)
    area = book.used_area(selection.sheet)
    if area and selection.area:
        area = area.overlap(selection.area)
    if area is None:
        return None
    read: RowReader = partial(book.rows, selection.sheet)
    notices = list(details.notices)
    if (cells := book.scattered_cells(selection.sheet)) is not None:
        read = partial(scattered.rows_in, cells)
        area, far = scattered.main_area(list(filter(area.holds, cells)))
        notices += far
        scattered.check_size(book, selection.sheet, area)
    if area is None:
        return None

    grid = _grid(book, selection.sheet, details, area)
    grid.is_range = selection.area is not None
    grid.top_row = selection.area.top if selection.area else 1
    _move_merged_labels(details, area, read)
    values: Iterable[list[Value]] = _corrected(read(area), details, area)
    if table := selection.table:
        grid.starts_with_header = True
        if table.column_names:
            names = table.column_names[area.left - table.area.left :][: len(area.columns)]
            values = chain([list(names)], values)
            grid.first, grid.top_row = Cell(area.top - 1, area.left), area.top - 1
    return Rows(values, grid=grid, notices=notices)


def _grid(book: Book, sheet: str, details: Details, area: Area) -> Grid:
    merged = filter(None, map(area.overlap, details.merged))
    tables = [
        named
        for named in book.named_areas()
        if named.kind == "table" and named.sheet == sheet and named.area.overlap(area)
    ]
    totals = _totals(details, tables, area)
    formats = {
        column: {row: shown for row, shown in by_row.items() if row in area.rows}
        for column, by_row in details.formats.items()
        if column in area.columns and any(s.currency or s.scale > 1 for s in {*by_row.values()})
    }
    return Grid(
        first=area.first,
        sheet=quoted(sheet),
        tables=[
            DeclaredTable(t.name, t.area.first, t.area.last, not t.column_names) for t in tables
        ],
        merged=[(part.first, part.last) for part in merged],
        hidden_rows=[row for row in details.hidden_rows if row in area.rows],
        sum_rows=sorted(totals),
        sum_columns=totals,
        currencies=_mixed_currencies(formats),
        shown_scaled=_scales(formats),
        uncomputed={cell: cause for cell, cause in details.uncomputed.items() if area.holds(cell)},
        error_cells=list(filter(area.holds, details.errors)),
    )


def _totals(details: Details, tables: list[NamedArea], area: Area) -> dict[int, list[int]]:
    """The columns in which each row is marked as a total."""
    cells = list(totals_among(details.sums))
    for table in tables:
        if table.has_totals:
            cells += table.area._replace(top=table.area.bottom).cells()
    totals: dict[int, list[int]] = {}
    for row, column in filter(area.holds, cells):
        totals.setdefault(row, []).append(column)
    return totals


def _mixed_currencies(formats: dict[int, dict[int, Meaning]]) -> dict[Cell, str]:
    mixed = {}
    for column, by_row in formats.items():
        signs = {Cell(row, column): s.currency for row, s in by_row.items() if s.currency}
        if len(set(signs.values())) > 1:
            mixed.update(signs)
    return mixed


def _scales(formats: dict[int, dict[int, Meaning]]) -> dict[int, int]:
    return {
        column: shown.scale
        for column, by_row in formats.items()
        for shown in by_row.values()
        if shown.scale > 1
    }


def _move_merged_labels(details: Details, area: Area, read: RowReader) -> None:
    """A range may cut off the cell that holds a merged label. The rest of it still shows that."""
    cut = {
        merged.first: part.first
        for merged in details.merged
        if (part := area.overlap(merged)) and part.first != merged.first
    }
    if around := Area.around(cut):
        rows = list(_corrected(read(around), details, around))
        for holder, cell in cut.items():
            value = rows[holder.row - around.top][holder.column - around.left]
            if isinstance(value, str | date):
                details.corrections[cell] = value


def _corrected(rows: Iterable[list[Value]], details: Details, area: Area) -> Iterable[list[Value]]:
    no_value = dict.fromkeys([*details.errors, *details.uncomputed])
    corrections: dict[int, dict[int, Value]] = {}
    for cell, value in (details.corrections | no_value).items():
        if area.holds(cell):
            corrections.setdefault(cell.row, {})[cell.column - area.left] = value
    code_formats = [
        (column - area.left, formats)
        for column, formats in details.formats.items()
        if column in area.columns and {s.shows for s in formats.values()} != {Shows.NUMBER}
    ]

    def correct(number: int, row: list[Value]) -> list[Value]:
        if number in corrections:
            for at, value in corrections[number].items():
                row[at] = value
        for at, formats in code_formats:
            if number in formats:
                row[at] = as_code(row[at], formats[number])
        return row

    return map(correct, area.rows, rows) if corrections or code_formats else rows
