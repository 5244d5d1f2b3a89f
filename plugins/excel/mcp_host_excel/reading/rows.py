"""The rows that a reference names, with what the workbook knows about them."""

from collections.abc import Callable, Iterable, Iterator
from datetime import date
from functools import partial
from itertools import chain

from mcp_host import ToolError
from mcp_host.tabular import Cell, Grid, Rows, Value
from mcp_host_excel.areas import Area
from mcp_host_excel.formats.book import Book, Details
from mcp_host_excel.formats.number_formats import as_code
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
    if area is None:
        return None

    grid = _grid(details, area)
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


def _grid(details: Details, area: Area) -> Grid:
    merged = filter(None, map(area.overlap, details.merged))
    return Grid(
        first=area.first,
        merged=[(part.first, part.last) for part in merged],
        hidden_rows=[row for row in details.hidden_rows if row in area.rows],
        sum_rows=sorted(row for row in details.sum_rows if row in area.rows),
        error_cells=list(filter(area.holds, details.errors)),
        formulas_without_value=list(filter(area.holds, details.without_value)),
        formulas_with_placeholder=list(filter(area.holds, details.placeholders)),
    )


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
    no_value = dict.fromkeys([*details.errors, *details.without_value, *details.placeholders])
    corrections: dict[int, dict[int, Value]] = {}
    for cell, value in (details.corrections | no_value).items():
        if area.holds(cell):
            corrections.setdefault(cell.row, {})[cell.column - area.left] = value
    code_formats = [
        (column - area.left, formats)
        for column, formats in details.code_formats.items()
        if column in area.columns
    ]

    def correct(number: int, row: list[Value]) -> list[Value]:
        for at, formats in code_formats:
            if number in formats:
                row[at] = as_code(row[at], formats[number])
        if number in corrections:
            for at, value in corrections[number].items():
                row[at] = value
        return row

    return map(correct, area.rows, rows) if corrections or code_formats else rows
