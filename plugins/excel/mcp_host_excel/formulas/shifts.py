"""Where cells go when rows or columns are inserted or deleted."""

from bisect import bisect_right
from dataclasses import dataclass, replace
from functools import cached_property

from mcp_host.tabular import Cell
from mcp_host_excel.areas import MOST_COLUMNS, MOST_ROWS, Area


@dataclass(frozen=True)
class Shift:
    area: Area
    """The cells that come or go. Only cells in line with them move."""
    of_rows: bool
    inserts: bool
    only: tuple[int, ...] = ()
    """If not all the area's rows are deleted: those that are, in order."""

    @property
    def start(self) -> int:
        return self.area.top if self.of_rows else self.area.left

    @property
    def count(self) -> int:
        return len(self.area.rows if self.of_rows else self.area.columns)

    @property
    def moving(self) -> Area:
        """All that it touches: `area` and what lies beyond."""
        if self.of_rows:
            return self.area._replace(bottom=MOST_ROWS)
        return self.area._replace(right=MOST_COLUMNS)

    @property
    def pushed_off(self) -> Area:
        """What an insertion moves past the sheet's edge."""
        if self.of_rows:
            return self.moving._replace(top=MOST_ROWS - self.count + 1)
        return self.moving._replace(left=MOST_COLUMNS - self.count + 1)

    def reversed(self) -> "Shift":
        return replace(self, inserts=not self.inserts)

    def span(self, low: int, high: int) -> tuple[int, int] | None:
        """Where a run of rows or columns goes. None if nothing is left of it."""
        most = MOST_ROWS if self.of_rows else MOST_COLUMNS
        if (low, high) == (1, most) or high < self.start:
            return low, high
        if self.inserts:
            low += self._inserted_before(low)
            high = min(most, high + self._inserted_before(high))
        else:
            low -= self._deleted_up_to(low - 1)
            high -= 0 if high == most else self._deleted_up_to(high)
        return (low, high) if low <= high else None

    def _deleted_up_to(self, number: int) -> int:
        if self.only:
            return bisect_right(self.only, number)
        return min(self.count, max(0, number - self.start + 1))

    def _inserted_before(self, number: int) -> int:
        if self.only:
            return bisect_right(self._gaps, number)
        return self.count if number >= self.start else 0

    @cached_property
    def _gaps(self) -> list[int]:
        """Where each of `only` was, in the numbering without them."""
        return [row - earlier for earlier, row in enumerate(self.only)]

    def is_in_line(self, area: Area) -> bool:
        if self.of_rows:
            return self.area.left <= area.left and area.right <= self.area.right
        return self.area.top <= area.top and area.bottom <= self.area.bottom

    def moved(self, area: Area) -> Area | None:
        """An area that is only partly in line stays, as in Excel."""
        if not self.is_in_line(area):
            return area
        if self.of_rows:
            rows = self.span(area.top, area.bottom)
            return rows and Area(rows[0], area.left, rows[1], area.right)
        columns = self.span(area.left, area.right)
        return columns and Area(area.top, columns[0], area.bottom, columns[1])

    def moved_parts(self, area: Area) -> list[Area]:
        """Where its cells go. An area that is only partly in line falls apart."""
        if self.is_in_line(area) or not (self.of_rows and area.overlap(self.moving)):
            return list(filter(None, [self.moved(area)]))
        left, right = max(area.left, self.area.left), min(area.right, self.area.right)
        middle = self.moved(area._replace(left=left, right=right))
        parts = [area._replace(right=left - 1), middle, area._replace(left=right + 1)]
        return [part for part in parts if part and part.left <= part.right]

    def moved_cell(self, cell: Cell) -> Cell | None:
        area = self.moved(Area.of(cell))
        return area and area.first

    def splits(self, area: Area) -> bool:
        """Whether the area would not stay in one piece, of its size."""
        if not area.overlap(self.moving):
            return False
        moved = self.moved(area)
        return not self.is_in_line(area) or (moved is not None and moved.shape != area.shape)
