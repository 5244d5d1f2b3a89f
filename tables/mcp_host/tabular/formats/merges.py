"""Merged cells: in a header they name groups of columns, and in the data they label rows."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from typing import NamedTuple

from mcp_host.tabular.formats.cell_text import NUMBER_TYPES
from mcp_host.tabular.formats.drivers import Cell, Value
from mcp_host.tabular.reports.cells import Rows, filled, is_value
from mcp_host.tabular.reports.headers import is_period
from mcp_host.tabular.values.numbers import Numbers, unit_of

_MOST_HEADER_ROWS = 4
_SENTENCE_WORDS = 7
_YEAR_OR_CODE = re.compile(r"(19|20)\d\d|0\d+")


class Merge(NamedTuple):
    """A merged range, as indexes into the rows at hand."""

    rows: range
    columns: range

    @classmethod
    def relative(cls, first: Cell, last: Cell, top: int, left: int) -> "Merge":
        rows = range(first.row - top, last.row - top + 1)
        return cls(rows, range(first.column - left, last.column - left + 1))


def without_notes(rows: Rows, merges: Sequence[Merge]) -> Rows:
    """The rows without any sentence that is merged across columns, which is no name of a group."""
    cleared = [list(row) for row in rows]
    for merge in merges:
        top, left = merge.rows.start, merge.columns.start
        is_here = 0 <= top < len(rows) and 0 <= left < len(rows[top])
        if is_here and len(merge.columns) > 1 and len(rows[top][left].split()) >= _SENTENCE_WORDS:
            cleared[top][left] = ""
    return cleared


def header_rows(rows: Rows, found: int, merges: Sequence[Merge], *, may_go_up: bool) -> range:
    """The header at row `found`, with the rows that merged cells tie to it."""
    near = [m for m in merges if m.rows.start >= 0 <= m.columns.start and m.rows.start < len(rows)]
    top = bottom = found
    while may_go_up and top > 0 and bottom - top + 1 < _MOST_HEADER_ROWS:
        if not _are_tied(rows, top - 1, near):
            break
        top -= 1
    while bottom + 1 < len(rows) and bottom - top + 1 < _MOST_HEADER_ROWS:
        if not _are_tied(rows, bottom, near):
            break
        bottom += 1
    return range(top, bottom + 1)


def _are_tied(rows: Rows, upper: int, merges: Sequence[Merge]) -> bool:
    """Whether a row names groups of the columns that the next row names."""
    lower = rows[upper + 1]
    has_values = any(is_value(lower, at) and not is_period(cell) for at, cell in enumerate(lower))
    if has_values or filled(lower) < 2:
        return False
    here = [merge for merge in merges if upper in merge.rows]
    groups = [m for m in here if len(m.columns) > 1 and m.rows.stop == upper + 1]
    groups = [m for m in groups if filled(lower[m.columns.start : m.columns.stop]) > 1]
    if not groups:
        return False
    first_named = next(at for at, cell in enumerate(lower) if cell.strip())
    names = [cell for cell in lower if cell.strip()]
    # A title starts at the table's left edge. So may a group, but then its names come again.
    reaches_down = any(upper + 1 in merge.rows for merge in here)
    starts_at_edge = groups[0].columns.start <= first_named and not filled(
        rows[upper][: groups[0].columns.start]
    )
    return reaches_down or not starts_at_edge or (len(groups) > 1 and len(set(names)) < len(names))


def filled_header(rows: Rows, span: range, merges: Sequence[Merge]) -> list[list[str]]:
    header = [list(rows[at]) for at in span]
    for merge in merges:
        if merge.rows.start in span and 0 <= merge.columns.start < len(header[0]):
            name = rows[merge.rows.start][merge.columns.start]
            row = header[merge.rows.start - span.start]
            # In the last row, a name over two columns names only the first, as in a CSV export.
            if row is not header[-1]:
                for at in merge.columns[: len(row) - merge.columns.start]:
                    row[at] = name
    return header


class MergeFiller:
    """Gives a merged text or date to every row of its range. A number must count only once."""

    def __init__(self, merges: Sequence[Merge], first_row: int, *, fills: bool) -> None:
        self.unfilled: list[tuple[int, int]] = []
        """The first cell of each range whose other cells stay empty."""
        self._first_row = first_row
        self._fills = fills
        self._starting: dict[int, list[Merge]] = {}
        for merge in merges:
            if merge.rows.start >= first_row and merge.columns.start >= 0:
                self._starting.setdefault(merge.rows.start, []).append(merge)

    def fill(self, rows: Iterable[Sequence[Value]]) -> Iterable[Sequence[Value]]:
        return self._filled(rows) if self._starting else rows

    def _filled(self, rows: Iterable[Sequence[Value]]) -> Iterator[Sequence[Value]]:
        open_ranges: list[tuple[Merge, Value]] = []
        for number, original in enumerate(rows, self._first_row):
            row = list(original)
            for merge in self._starting.get(number, ()):
                value = row[merge.columns.start] if merge.columns.start < len(row) else None
                if value in (None, ""):
                    continue
                if _is_amount(value) or not self._fills:
                    self.unfilled.append((number, merge.columns.start))
                elif len(merge.columns) == 1 or _has_others(original):  # else it is a note
                    open_ranges.append((merge, value))
            open_ranges = [(merge, value) for merge, value in open_ranges if number in merge.rows]
            for merge, value in open_ranges:
                for at in merge.columns[: len(row) - merge.columns.start]:
                    row[at] = value
            yield row


def _is_amount(value: Value) -> bool:
    """In a web page or a Word file, numbers are text too. A bare year is a label."""
    if type(value) is not str:
        return type(value) in (*NUMBER_TYPES, timedelta)
    if _YEAR_OR_CODE.fullmatch(value):
        return False
    notations = (Numbers(point, unit_of(value)) for point in ".,")
    return any(notation.parse(value) is not None for notation in notations)


def _has_others(row: Sequence[Value]) -> bool:
    return sum(cell not in (None, "") for cell in row) > 1
