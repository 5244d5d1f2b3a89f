"""Telling apart the tables that stand side by side or below each other, and choosing one."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise, zip_longest
from typing import NamedTuple

from mcp_host.tabular.areas import Area, Region
from mcp_host.tabular.options import Options
from mcp_host.tabular.reports.cells import Row, Rows, filled, is_word, value_columns
from mcp_host.tabular.reports.endings import Line, find_ending
from mcp_host.tabular.reports.headers import ends_with_table, is_period, locate_header
from mcp_host.tabular.reports.names import fold

_DEEPEST_CUT = 6
_MOST_BANDS = 50


class _Block(NamedTuple):
    """Indexes into the rows at hand."""

    rows: range
    columns: range


def find_regions(
    rows: Rows, *, is_whole: bool, keeps_remarks: bool = False, declared: Sequence[Region] = ()
) -> list[Region]:
    """The tables in these first rows, with `is_read` on the largest. Empty if all is one table.

    With `keeps_remarks`, a few cells beside a table stay a column of it. The `declared` tables
    are taken as they are.
    """
    if not declared and all(map(all, rows)) and all(rows):
        return []
    width = max(map(len, rows), default=0)
    cutter = _Cutter(_without(rows, declared, width), is_whole, keeps_remarks)
    blocks = list(cutter.cut(_Block(range(len(rows)), range(width))))
    if len(blocks) < 2 and not declared:
        return []
    regions = [*declared, *map(cutter.region, blocks)]
    # One that goes on past these rows may be of any size.
    largest = max(regions, key=lambda region: (region.area.bottom is None, region.size))
    return [region._replace(is_read=region is largest) for region in regions]


def _without(rows: Rows, declared: Sequence[Region], width: int) -> Rows:
    grid = [list(row) for row in rows]
    for top, left, bottom, right in (region.area for region in declared):
        for row in grid[max(0, top - 1) : bottom]:
            for at in range(len(row))[max(0, left - 1) : right or width]:
                row[at] = ""
    return grid


class _Cutter(NamedTuple):
    rows: Rows
    is_whole: bool
    keeps_remarks: bool

    def cut(self, block: _Block, depth: int = 0) -> Iterator[_Block]:
        used = self._used_rows(block)
        if not used:
            return
        block = _Block(range(used[0], used[-1] + 1), self._used_columns(block))
        parts = [] if depth == _DEEPEST_CUT else self._side_by_side(block)
        if len(parts) == 1:
            parts = self._one_below_another(block)
        if len(parts) < 2:
            yield block
            return
        for part in parts:
            yield from self.cut(part, depth + 1)

    def region(self, block: _Block) -> Region:
        header, body = self._table_in(block)
        goes_on = not self.is_whole and block.rows.stop > len(self.rows) - 2
        bottom = None if goes_on else block.rows.stop
        area = Area(block.rows.start + 1, block.columns.start + 1, bottom, block.columns.stop)
        return Region(area, tuple(header), len(body))

    def _cells(self, block: _Block) -> Rows:
        return [self.rows[at][block.columns.start : block.columns.stop] for at in block.rows]

    def _used_rows(self, block: _Block) -> list[int]:
        return [at for at, row in zip(block.rows, self._cells(block), strict=True) if filled(row)]

    def _used_columns(self, block: _Block) -> range:
        used = [at for at, count in self._cells_by_column(block).items() if count]
        return range(used[0], used[-1] + 1)

    def _cells_by_column(self, block: _Block) -> dict[int, int]:
        columns = zip_longest(*self._cells(block), fillvalue="")
        return dict(zip(block.columns, map(filled, columns), strict=False))

    def _table_in(self, block: _Block) -> tuple[Row, Rows]:
        """Its header, and its rows of data."""
        rows = self._cells(block)
        span = locate_header(rows, Options())
        lines = list(map(Line, range(1, len(rows) + 1), rows[span.stop :]))
        last_line = find_ending(rows[span.start], [lines]).last_line
        return rows[span.start], [line.cells for line in lines[:last_line] if filled(line.cells)]

    def _one_below_another(self, block: _Block) -> list[_Block]:
        rows = self._cells(block)
        if all(map(filled, rows)):
            return [block]
        span = locate_header(rows, Options())
        lines = list(map(Line, block.rows[span.stop :], rows[span.stop :]))
        starts = [block.rows.start]
        if ends_with_table(rows[: span.start]):
            starts.append(block.rows[span.start])
        for header in find_ending(rows[span.start], [lines]).later_headers:
            start = header.number
            while filled(rows[start - 1 - block.rows.start]) == 1:  # its titles
                start -= 1
            starts.append(start)
        stops = [*starts, block.rows.stop]
        return [block._replace(rows=range(start, stop)) for start, stop in pairwise(stops)]

    def _side_by_side(self, block: _Block) -> list[_Block]:
        """Cut at empty columns, but not at one that only spaces a table's own columns."""
        bands = []
        for is_used, run in groupby(self._cells_by_column(block).items(), lambda one: one[1] > 0):
            columns = [at for at, _ in run]
            if is_used:
                bands.append(block._replace(columns=range(columns[0], columns[-1] + 1)))
        if not 1 < len(bands) <= _MOST_BANDS:
            return [block]
        tables = bands[:1]
        for band in bands[1:]:
            if self._belong_together(tables[-1], band):
                columns_of_both = range(tables[-1].columns.start, band.columns.stop)
                tables[-1] = block._replace(columns=columns_of_both)
            else:
                tables.append(band)
        return tables

    def _belong_together(self, left: _Block, right: _Block) -> bool:
        left_rows, right_rows = set(self._used_rows(left)), set(self._used_rows(right))
        if min(len(left_rows), len(right_rows)) < 3 and self.keeps_remarks:
            return True
        shared = left_rows & right_rows
        # A title, a header or a total may be on one side alone.
        is_within = len(right_rows - left_rows) <= max(2, len(right_rows) / 10)
        if not (shared and is_within):
            return False
        if len(shared) >= 0.8 * len(left_rows) or len(left_rows - right_rows) < 2:
            return len(left.columns) == 1 or not self._has_own_labels(right, left)
        has_heading = min(right_rows) <= max(left_rows) - len(self._table_in(left)[1])
        if len(left.columns) == 1:  # labels, with headings among them
            return len(shared) > 1 and not self._has_own_labels(right, left)
        return len(right.columns) == 1 and has_heading and len(shared) > 1

    def _has_own_labels(self, block: _Block, neighbour: _Block) -> bool:
        header, body = self._table_in(block)
        if len(block.columns) == 1 or not body:
            return False
        if fold(header[0]) == fold(self._table_in(neighbour)[0][0]) != "":
            return True
        labels = sum(is_word(row[0]) or is_period(row[0]) for row in body if row)
        has_values = any(at > 0 for at in value_columns(header, body))
        return labels > len(body) / 2 and has_values
