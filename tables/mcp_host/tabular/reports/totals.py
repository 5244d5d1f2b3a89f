"""Finding totals and subtotals. Dropping a real row is as bad as counting a total twice.

So two signs must agree: the row is marked, and its numbers are the sums of the rows that it closes.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import compress, count
from operator import not_
from typing import NamedTuple

from mcp_host.tabular.reports.cells import Row, Rows
from mcp_host.tabular.reports.sums import Figures, Number, Sums, is_additive, numbers_in
from mcp_host.tabular.reports.total_words import has_total_label, has_total_word, is_total_label
from mcp_host.tabular.values.columns import Column

Chunk = tuple[Sequence[int], Rows]
"""Consecutive rows, and the line of each."""

_OPEN_GROUPS = 30
_MOST_SUSPECTS = 200
# A long table with no total this far down, and no marked row, is not searched to its end.
_ROWS_TO_SEARCH = 10_000
_USUAL_SHARE = 0.1
_MANY_ROWS = 5
_AVERAGE = re.compile(r"(?i)\W*(average|avg|mean|durchschnitt|mittelwert|moyenne|promedio|平均)\W*")


class Label(NamedTuple):
    """Text that a filter asks for, in one column or in any."""

    text: str
    column: str = ""
    exact: bool = True


class Total(NamedTuple):
    line: int
    cells: list[str]
    label: int | None = None
    """The column of its word for total, unless it has none or data rows have the same."""

    def is_named_by(self, label: Label, names: Sequence[str]) -> bool:
        if self.label is None or not has_total_word(label.text):
            return False
        if label.column and label.column.casefold() != names[self.label].casefold():
            return False
        wanted, own = label.text.strip().casefold(), self.cells[self.label].strip().casefold()
        return wanted == own if label.exact else wanted in own


@dataclass(frozen=True)
class Marks:
    """What is known before the search."""

    has_label: bool
    """Some cell may have a word for total."""
    last_rows: Rows
    formula_lines: Collection[int] = ()
    hidden_lines: Collection[int] = ()


@dataclass
class Findings:
    totals: list[Total] = field(default_factory=list)
    suspects: list[Total] = field(default_factory=list)
    """Rows that are marked but do not add up. They stay data."""


def find_totals(
    read: Callable[[], Iterable[Chunk]], columns: Sequence[Column], marks: Marks
) -> Findings:
    if len(columns) < 2:
        return Findings()
    search = _Search(columns, marks)
    search.run(read())
    usual_blanks, categories = search.usual_blanks(), search.categories()
    if usual_blanks or categories:  # those rows added up by chance, and belong in later sums
        search = _Search(columns, marks, usual_blanks, categories)
        search.run(read())
    return search.findings()


class _Position(NamedTuple):
    """The sums of the data rows so far, and of two parts of them that a total may leave out."""

    all: Sums
    suspects: Sums
    hidden: Sums


class _Search:
    def __init__(
        self,
        columns: Sequence[Column],
        marks: Marks,
        usual_blanks: Collection[int] = (),
        categories: Collection[str] = (),
    ) -> None:
        self._marks = marks
        self._categories = categories
        self._additive = [at for at, column in enumerate(columns) if is_additive(column)]
        self._columns = [columns[at] for at in self._additive]
        self._labels = [at for at in range(len(columns)) if at == 0 or at not in self._additive]
        with_gaps = {at for at, column in enumerate(columns) if column.missing}
        self._blank_marks = set(self._labels) - set(usual_blanks) - with_gaps
        self._worded = [
            at for at, column in enumerate(columns) if column.strays or not column.is_typed
        ]
        nothing = Sums.of([[] for _ in self._additive or [0]])
        self._position = _Position(nothing, nothing, nothing)
        self._starts = [self._position]
        """Where the groups that are still open began."""
        self._previous: Row = ()
        self._totals: list[Total] = []
        self._suspects: list[Total] = []
        self._unmarked_blanks: Counter[int] = Counter()
        self._blank_totals: list[tuple[list[int], int]] = []
        """For each total that only blanks mark: their columns, and how many rows it closes."""
        self._rows = 0
        self._last_line = 0

    def run(self, chunks: Iterable[Chunk]) -> None:
        for lines, rows in chunks:
            if rows:
                self._add(lines, rows)
            if self._is_hopeless():
                return
        self._check_total_on_top()
        self._check_last_rows()

    def usual_blanks(self) -> set[int]:
        """The columns whose blanks marked a total, though data rows often have them too."""
        usual = set()
        for blanks, closed_rows in self._blank_totals:
            if all(self._is_usual(at, closed_rows) for at in blanks):
                usual.update(blanks)
        return usual

    def categories(self) -> set[str]:
        """The labels that mostly do not add up, such as Total beside Male and Female."""
        hits = Counter(map(_label_of, self._totals))
        misses = Counter(map(_label_of, self._suspects))
        return {label for label in hits if label and misses[label] > max(2, hits[label])}

    def findings(self) -> Findings:
        shared = set(map(_label_of, self._suspects))
        totals = [t._replace(label=None) if _label_of(t) in shared else t for t in self._totals]
        # Where every row has such a label, it is a value like any other.
        suspects = self._suspects if len(self._suspects) < self._rows else []
        return Findings(sorted(totals), list(filter(self._is_worth_a_warning, suspects)))

    def _is_worth_a_warning(self, row: Total) -> bool:
        """Further along a full row, the word is more likely part of a name or a description."""
        if row.label is None or not any(row.cells[: row.label]):
            return True
        is_bare_word = " " not in _label_of(row).lower().removeprefix("grand ")
        has_gaps = not all(row.cells[at] for at in self._labels)
        return bool(self._figures(row)) and (is_bare_word or has_gaps)

    def _add(self, lines: Sequence[int], rows: Rows) -> None:
        cells = list(zip(*rows, strict=True))
        numbers = [
            numbers_in(cells[at], c) for at, c in zip(self._additive, self._columns, strict=True)
        ]
        numbers = numbers or [[None] * len(rows)]
        labels = self._find_labels(cells)
        marked = {at for at, line in enumerate(lines) if line in self._marks.formula_lines}
        blanks = {
            row for at in self._blank_marks for row in compress(count(), map(not_, cells[at]))
        }
        hidden = {at for at, line in enumerate(lines) if line in self._marks.hidden_lines}
        done = 0
        for at in sorted(labels.keys() | marked | blanks | hidden):
            label, is_marked = labels.get(at), at in labels or at in marked
            previous = rows[at - 1] if at else self._previous
            if (
                not is_marked
                and at not in hidden
                and not self._has_marking_blanks(rows[at], previous)
            ):
                self._count_blanks(rows[at])
                continue
            run_start = self._advance(numbers, done, at, _run_length(rows, done, at, label or 0))
            row = Total(lines[at], list(rows[at]), label)
            if not self._take_as_total(row, previous, run_start, is_marked=is_marked):
                own = Sums.of([column[at : at + 1] for column in numbers])
                self._keep_as_data(row, own, is_marked=is_marked, is_hidden=at in hidden)
            done = at + 1
        self._advance(numbers, done, len(rows), 0)
        self._rows += len(rows)
        self._previous, self._last_line = rows[-1], lines[-1]

    def _find_labels(self, cells: Sequence[Row]) -> dict[int, int]:
        """For each row with a word for total, the column that has it."""
        labels: dict[int, int] = {}
        for at in self._worded if self._marks.has_label else ():
            if has_total_label("\x1f".join(cells[at]), "\x1f"):
                for row in compress(count(), map(is_total_label, cells[at])):
                    labels.setdefault(row, at)
        return labels

    def _advance(self, numbers: list[list[Number]], start: int, stop: int, run: int) -> _Position:
        """Add these rows to the sums, and return the position before the last `run` of them."""
        positions = []
        for part in (slice(start, stop - run), slice(stop - run, stop)):
            sums = self._position.all + Sums.of([column[part] for column in numbers])
            self._position = self._position._replace(all=sums)
            positions.append(self._position)
        return positions[0]

    def _take_as_total(
        self, row: Total, previous: Row, run_start: _Position, *, is_marked: bool
    ) -> bool:
        figures = self._figures(row)
        if not figures or _label_of(row) in self._categories:
            return False
        if not is_marked and not self._has_marking_blanks(row.cells, previous):
            return False
        starts = [*reversed(self._starts[1:][-_OPEN_GROUPS:]), self._starts[0], run_start]
        for start in starts:
            for closed in self._closed_since(start):
                if (is_marked or closed.non_zero_rows >= 2) and figures.are_total_of(
                    closed, is_marked=is_marked
                ):
                    self._close(start)
                    self._totals.append(row)
                    if not is_marked:
                        self._blank_totals.append((self._blanks_in(row.cells), closed.rows))
                    return True
        return False

    def _closed_since(self, start: _Position) -> list[Sums]:
        """A stale subtotal is not in its grand total, nor a filtered row in a SUBTOTAL."""
        closed = self._position.all - start.all
        parts = [self._position.suspects - start.suspects, self._position.hidden - start.hidden]
        return [closed, *(closed - part for part in parts if part.rows)]

    def _close(self, start: _Position) -> None:
        while len(self._starts) > 1 and self._starts[-1].all.rows > start.all.rows:
            self._starts.pop()
        self._starts.append(self._position)

    def _keep_as_data(self, row: Total, own: Sums, *, is_marked: bool, is_hidden: bool) -> None:
        everything, suspects, hidden = self._position
        self._position = _Position(
            everything + own,
            suspects + own if is_marked else suspects,
            hidden + own if is_hidden else hidden,
        )
        if is_marked:
            self._suspects.append(row)
            self._starts.append(self._position)
        else:
            self._count_blanks(row.cells)

    def _figures(self, row: Total) -> Figures:
        return Figures([row.cells[at] for at in self._additive], self._columns)

    def _blanks_in(self, row: Row) -> list[int]:
        return [at for at in self._blank_marks if not row[at]]

    def _has_marking_blanks(self, row: Row, previous: Row) -> bool:
        """Some labels are blank, and the others only repeat those of the group above."""
        if not previous or not any(previous[at] for at in self._blanks_in(row)):
            return bool(self._totals) and not any(row[at] for at in self._labels)
        return all(row[at] in ("", previous[at]) for at in self._labels)

    def _count_blanks(self, row: Row) -> None:
        self._unmarked_blanks.update(self._blanks_in(row))

    def _is_usual(self, column: int, closed_rows: int) -> bool:
        blanks = self._unmarked_blanks[column]
        if blanks >= _USUAL_SHARE * self._rows:
            return True
        # A few small numbers add up by chance.
        return closed_rows < _MANY_ROWS and blanks >= len(self._blank_totals)

    def _is_hopeless(self) -> bool:
        if self._totals or self._rows < _ROWS_TO_SEARCH or self._marks.formula_lines:
            return False
        if self._marks.has_label and len(self._suspects) < _MOST_SUSPECTS:
            return False
        *above, last = self._marks.last_rows or [()]
        if any(map(is_total_label, last)):
            return False
        if not above or not self._has_marking_blanks(last, above[-1]):
            return True
        return all(self._is_usual(at, self._rows) for at in self._blanks_in(last))

    def _check_total_on_top(self) -> None:
        """Statistics often put it first, where it is the sum of all that follows."""
        if len(self._suspects) != 1 or self._position.suspects.rows != 1:
            return
        first, rest = self._suspects[0], self._position.all - self._position.suspects
        is_on_top = any(start.all.rows == 1 for start in self._starts)
        if (
            is_on_top
            and rest.non_zero_rows >= 2
            and self._figures(first).are_total_of(rest, is_marked=True)
        ):
            self._totals.append(self._suspects.pop())

    def _check_last_rows(self) -> None:
        """Point out a last row that is an average, or has no label where all others have one."""
        last = Total(self._last_line, list(self._previous))
        known = {row.line for row in (*self._totals[-1:], *self._suspects[-1:])}
        if self._rows < 3 or last.line in known or not self._figures(last):
            return
        is_unlabelled = all(not last.cells[at] for at in self._labels) and any(
            self._unmarked_blanks[at] == 1 for at in self._labels
        )
        if is_unlabelled or _AVERAGE.fullmatch(last.cells[0]):
            self._suspects.append(last)


def _label_of(row: Total) -> str:
    return "" if row.label is None else row.cells[row.label].strip()


def _run_length(rows: Rows, start: int, stop: int, column: int) -> int:
    """How many rows just above `stop` have the same label. Their group may be the one closed."""
    first = stop
    while first > start and rows[first - 1][column] == rows[stop - 1][column]:
        first -= 1
    return stop - first
