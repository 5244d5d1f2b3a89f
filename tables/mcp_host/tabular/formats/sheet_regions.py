"""The tables of one sheet, and the cells of the one that is read."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

from mcp_host.tabular.areas import Area, Region
from mcp_host.tabular.formats.cell_text import format_values
from mcp_host.tabular.formats.drivers import Cell, DeclaredTable, Grid, Value
from mcp_host.tabular.formats.merges import Merge, without_notes
from mcp_host.tabular.reports.cells import Rows
from mcp_host.tabular.reports.regions import find_regions

Values = Iterator[Sequence[Value]]

_MOST_CELLS = 20_000
_MOST_ROWS = 1000


def regions_of(grid: Grid, values: Values) -> tuple[tuple[Region, ...], Values]:
    """Judged by the first rows. They come with all the values again."""
    head = list(islice(values, 1))
    wanted = max(100, min(_MOST_ROWS, _MOST_CELLS // max(1, *map(len, head), 1)))
    head += islice(values, wanted - 1)
    width = max(map(len, head), default=0)
    texts = [format_values([*row, *[None] * (width - len(row))], in_sheet=True) for row in head]
    merges = [Merge.relative(first, last, *grid.first) for first, last in grid.merged]
    down, right = grid.first.row - 1, grid.first.column - 1
    declared = [_declared(table, texts, down, right) for table in grid.tables if table.has_header]
    found = find_regions(
        without_notes(texts, merges), is_whole=len(head) < wanted, declared=declared
    )
    regions = tuple(region._replace(area=_moved(region.area, down, right)) for region in found)
    return regions, chain(head, values)


def cropped(grid: Grid, values: Values, region: Region) -> tuple[Grid, Values]:
    top, left, bottom, right = region.area
    first = Cell(max(top, grid.first.row), max(left, grid.first.column))
    start = first.column - grid.first.column
    stop = right and right - grid.first.column + 1
    rows = islice(values, first.row - grid.first.row, bottom and bottom - grid.first.row + 1)
    # A formula in a neighbouring table marks no total in this one.
    sum_rows = [row for row in grid.sum_rows if _may_sum_within(grid, row, region.area)]
    inside = replace(grid, first=first, starts_with_header=bool(region.name), sum_rows=sum_rows)
    return inside, (row[start:stop] for row in rows)


def _may_sum_within(grid: Grid, row: int, area: Area) -> bool:
    columns = grid.sum_columns.get(row)
    return not columns or any(area.left <= column <= (area.right or column) for column in columns)


def _declared(table: DeclaredTable, texts: Rows, down: int, right: int) -> Region:
    area = _moved(Area(*table.first, *table.last), -down, -right)
    header = texts[area.top - 1] if 0 < area.top <= len(texts) else ()
    names = tuple(header[max(0, area.left - 1) : area.right])
    return Region(area, names, table.last.row - table.first.row, table.name)


def _moved(area: Area, down: int, right: int) -> Area:
    bottom = None if area.bottom is None else area.bottom + down
    last = None if area.right is None else area.right + right
    return Area(area.top + down, area.left + right, bottom, last)
