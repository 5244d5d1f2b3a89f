"""The running sums of a table's rows, and where the groups that a total could close began."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mcp_host.tabular.reports.cells import Row, Rows
from mcp_host.tabular.reports.sums import Figures, Number, Sums, is_additive, numbers_in
from mcp_host.tabular.values.columns import Column

_OPEN_GROUPS = 30
_LOOK_BACK = 500


class Position(NamedTuple):
    """The sums of the data rows so far, and of two parts of them that a total may leave out."""

    all: Sums
    doubtful: Sums
    hidden: Sums


class Ledger:
    """Takes a chunk of rows with `begin`, and stops at each row that may be a total.

    That row is then either closed as one, or kept as data.
    """

    def __init__(self, columns: Sequence[Column]) -> None:
        self.additive = [at for at, column in enumerate(columns) if is_additive(column)]
        self._columns = [columns[at] for at in self.additive]
        nothing = Sums.of([[] for _ in self.additive or [0]])
        self._position = Position(nothing, nothing, nothing)
        self._starts = [self._position]
        self._nearby_starts: list[Position] = []
        """Those after the last heading, and of the run of rows with one label."""
        self._lines: Sequence[int] = ()
        self._rows: Rows = ()
        self._numbers: list[list[Number]] = []
        self._at = 0
        self._not_data: set[int] = set()

    @property
    def rows(self) -> int:
        return self._position.all.rows

    def figures(self, row: Row) -> Figures:
        return Figures([row[at] for at in self.additive], self._columns)

    def numbers_of(self, rows: Rows) -> list[list[Number]]:
        return self._numbers_in(list(zip(*rows, strict=True)), len(rows))

    def begin(self, lines: Sequence[int], rows: Rows, cells: Sequence[Row]) -> list[list[Number]]:
        """`cells` is the same rows by column. Return the numbers of the columns that have any."""
        self._lines, self._rows, self._at, self._not_data = lines, rows, 0, set()
        self._numbers = self._numbers_in(cells, len(rows))
        return self._numbers

    def has_figures(self, at: int) -> bool:
        return any(column[at] is not None for column in self._numbers)

    def advance_to(self, stop: int, label_column: int | None = None) -> None:
        """Add the rows before this one as data."""
        cuts = set()
        if label_column is not None:
            cuts = {self._start_of_run(stop, label_column), self._after_heading(stop)}
        self._nearby_starts = []
        for cut in sorted(cuts):
            self._add_up_to(cut)
            self._nearby_starts.append(self._position)
        self._add_up_to(stop)

    def keep(self, *, is_doubtful: bool, is_hidden: bool, ends_group: bool = False) -> None:
        own = self._sums(self._at, self._at + 1)
        everything, doubtful, hidden = self._position
        self._position = Position(
            everything + own,
            doubtful + own if is_doubtful else doubtful,
            hidden + own if is_hidden else hidden,
        )
        if ends_group:
            self._starts.append(self._position)
        self._at += 1

    def close(self, start: Position) -> None:
        while len(self._starts) > 1 and self._starts[-1].all.rows > start.all.rows:
            self._starts.pop()
        self._starts.append(self._position)
        self._not_data.add(self._at)
        self._at += 1

    def open_groups(self) -> Iterator[tuple[Position, Sums]]:
        """Each start, with the sums since. A stale subtotal is not in its grand total, nor a
        filtered row in a SUBTOTAL, so those come without such rows too."""
        recent = self._starts[max(1, len(self._starts) - _OPEN_GROUPS) :]
        for start in [*reversed(recent), self._starts[0], *self._nearby_starts]:
            closed = self._position.all - start.all
            yield start, closed
            for now, then in zip(self._position[1:], start[1:], strict=True):
                if now.rows > then.rows:
                    yield start, closed - (now - then)

    def nearest_start(self, figures: Figures) -> Position:
        return min(self.open_groups(), key=lambda group: figures.distance_from(group[1]))[0]

    def distance(self, figures: Figures) -> float:
        """By what share they miss the sums of the last group of several rows, or of all rows."""
        starts = [self._starts[-1], self._starts[0], *self._nearby_starts]
        since = [self._position.all - start.all for start in starts]
        groups = [closed for closed in since if closed.non_zero_rows >= 2]
        return min(map(figures.distance_from, groups), default=float("inf"))

    def difference(self, figures: Figures, start: Position) -> str:
        return _described(figures, self._position.all - start.all)

    def difference_from_all(self, figures: Figures) -> str:
        return _described(figures, self._position.all)

    def all_but(self, row: Row) -> Sums:
        return self._position.all - Sums.of(self.numbers_of([row]))

    def has_heading(self, name: str) -> bool:
        """Whether a row above has this text and no numbers."""
        return any(
            not self.has_figures(at)
            and name in (cell.strip(" :").lower() for cell in self._rows[at])
            for at in self._rows_above()
            if self.additive and self._numbers[0][at] is None
        )

    def opens_group(self, figures: Figures) -> bool:
        """Whether they are the sums of some rows below this one."""
        following = Sums.of([[] for _ in self._numbers])
        for at in range(self._at + 1, min(len(self._rows), self._at + _LOOK_BACK)):
            following += self._sums(at, at + 1)
            if figures.are_total_of(following, is_marked=True):
                return True
        return False

    def take_out_heading(self, figures: Figures) -> tuple[int, Row, Position] | None:
        """A row above with the same figures, if those between add up to them. It then counts no
        more. Return its line, its cells, and the position after it."""
        own = [column[self._at] for column in self._numbers]
        first = self._numbers[0]
        for at in self._rows_above():
            if first[at] != own[0] or own != [column[at] for column in self._numbers]:
                continue
            between = [n for n in range(at + 1, self._at) if n not in self._not_data]
            closed = Sums.of([[column[n] for n in between] for column in self._numbers])
            if figures.are_total_of(closed, is_marked=True):
                return self._lines[at], self._rows[at], self._take_out(at, closed)
        return None

    def _take_out(self, at: int, since: Sums) -> Position:
        own = self._sums(at, at + 1)
        before = self._position.all - since - own

        def without(position: Position) -> Position:
            is_later = position.all.rows > before.rows
            return position._replace(all=position.all - own) if is_later else position

        self._starts = list(map(without, self._starts))
        self._position = without(self._position)
        self._not_data.add(at)
        return self._position._replace(all=before)

    def _rows_above(self) -> Iterator[int]:
        above = range(self._at - 1, max(-1, self._at - _LOOK_BACK), -1)
        return (at for at in above if at not in self._not_data)

    def _numbers_in(self, cells: Sequence[Row], rows: int) -> list[list[Number]]:
        pairs = zip(self.additive, self._columns, strict=True)
        numbers = [numbers_in(cells[at] if cells else (), column) for at, column in pairs]
        return numbers or [[None] * rows]

    def _sums(self, start: int, stop: int) -> Sums:
        return Sums.of([column[start:stop] for column in self._numbers])

    def _add_up_to(self, stop: int) -> None:
        if stop > self._at:
            sums = self._position.all + self._sums(self._at, stop)
            self._position, self._at = self._position._replace(all=sums), stop

    def _start_of_run(self, stop: int, column: int) -> int:
        first = stop
        while first > self._at and self._rows[first - 1][column] == self._rows[stop - 1][column]:
            first -= 1
        return first

    def _after_heading(self, stop: int) -> int:
        first = stop
        while first > max(self._at, stop - _LOOK_BACK) and self.has_figures(first - 1):
            first -= 1
        return first


def _described(figures: Figures, closed: Sums) -> str:
    found = figures.difference_from(closed)
    if found is None:
        return ""
    column, difference = found
    return f'{abs(difference):f} {"more" if difference > 0 else "less"} in "{column.name}"'
