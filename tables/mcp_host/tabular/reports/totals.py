"""Finding totals and subtotals. Dropping a real row is as bad as counting a total twice.

A row is a total if the file says so, or if it is marked and adds up. With one sign alone it is
doubtful. A name that only begins or ends like a label, as Total Fitness does, is no sign.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import compress, count
from operator import not_

from mcp_host.tabular.reports import total_words as words
from mcp_host.tabular.reports.cells import Row, Rows
from mcp_host.tabular.reports.findings import (
    MOST_LISTED,
    SUM_OF_OTHERS,
    DoubtfulRow,
    Findings,
    Total,
)
from mcp_host.tabular.reports.ledger import Ledger, Position
from mcp_host.tabular.reports.sums import Figures
from mcp_host.tabular.reports.unmarked_rows import KeptRows
from mcp_host.tabular.values.columns import Column
from mcp_host.tabular.values.dates import Dates

Chunk = tuple[Sequence[int], Rows]
"""Consecutive rows, and the line of each."""

_MOST_MISSES = 200
# A long table with no total this far down, and no marked row, is not searched to its end.
_ROWS_TO_SEARCH = 10_000
_USUAL_SHARE = 0.1
_MANY_ROWS = 5
_NEAR_SHARE = 0.2

_NOT_A_SUM = "called a total, but not the sum of the rows above"
_LIKE_TOTALS = "labelled like the totals, but not a sum"
_HEADING_SUM = "a heading with the total of its group"
_BALANCE = "a balance among movements"
_LAST_ROW = "without a label"


@dataclass(frozen=True)
class Marks:
    """What is known before the search."""

    has_label: bool
    """Some cell may have a word for total or for a balance."""
    first_rows: Rows
    last_rows: Rows
    declared_lines: Collection[int] = ()
    """Rows that a formula or a workbook's table declares to be totals."""
    hidden_lines: Collection[int] = ()


@dataclass(frozen=True)
class _Ordinary:
    """What a first search showed to be common among the data, and so no mark of a total."""

    blanks: Collection[int] = ()
    categories: Collection[str] = ()
    """Such as Total beside Male and Female."""
    has_names: bool = False
    """Labels of several words are mostly names."""


def find_totals(
    read: Callable[[], Iterable[Chunk]], columns: Sequence[Column], marks: Marks
) -> Findings:
    first = _Search(columns, marks, _Ordinary())
    first.run(read())
    ordinary = first.ordinary()
    if ordinary == _Ordinary():
        return first.findings
    second = _Search(columns, marks, ordinary)  # rows that added up by chance belong in later sums
    second.run(read())
    second.findings.doubtful += first.doubts_of(ordinary.categories)
    second.findings.doubtful.sort()
    return second.findings


class _Search:
    def __init__(self, columns: Sequence[Column], marks: Marks, ordinary: _Ordinary) -> None:
        self.findings = Findings()
        self._marks, self._ordinary = marks, ordinary
        self._ledger = ledger = Ledger(columns)
        self._labels = [at for at in range(len(columns)) if at == 0 or at not in ledger.additive]
        with_gaps = {at for at, column in enumerate(columns) if column.missing}
        self._blank_marks = set(self._labels) - set(ordinary.blanks) - with_gaps
        if len(columns) == 1:
            self._blank_marks = set()
        self._has_dates = any(isinstance(column.notation, Dates) for column in columns)
        self._misses: list[Total] = []
        """Rows with a word for total that do not add up."""
        self._unmarked_blanks: Counter[int] = Counter()
        self._blank_totals: list[tuple[list[int], int]] = []
        """For each total that only blanks mark: their columns, and how many rows it closes."""
        self._kept = KeptRows(columns, _ROWS_TO_SEARCH)
        self._first = self._last = Total(0, [])
        self._rows = 0
        self._is_complete = False

    def run(self, chunks: Iterable[Chunk]) -> None:
        for lines, rows in chunks:
            if rows:
                self._add(lines, rows)
            if self._is_hopeless():
                break
        else:
            self._is_complete = True
            self._check_first_row()
            self._check_last_row()
        self._doubt_misses()
        self._spare_lone_carry()
        if self._is_complete:
            self.findings.doubtful += self._kept.doubtful_rows(self.findings)

    def ordinary(self) -> _Ordinary:
        blanks = set()
        for columns, closed_rows in self._blank_totals:
            if all(self._is_usual(at, closed_rows) for at in columns):
                blanks.update(columns)
        hits = Counter(map(_label_of, self.findings.totals))
        misses = Counter(map(_label_of, self._misses))
        categories = [
            label
            for label, missed in misses.items()
            if words.is_bare_label(label) and missed > max(2, hits[label])
        ]
        plausible = {row.line for row in self.findings.doubtful if row.why == _NOT_A_SUM}
        names = sum(_is_qualified(row) and row.line not in plausible for row in self._misses)
        others = sum(map(_is_qualified, [*self.findings.totals, *self._misses])) - names
        return _Ordinary(tuple(blanks), tuple(categories), names > max(2, others))

    def doubts_of(self, categories: Collection[str]) -> list[DoubtfulRow]:
        doubtful = []
        for label in categories:
            rows = [
                row for row in (*self.findings.totals, *self._misses) if _label_of(row) == label
            ]
            if len(rows) > 0.9 * self._rows:  # then it is a value like any other
                continue
            are_many = len(rows) > MOST_LISTED or not self._is_complete
            for row in rows[:1] if are_many else rows:
                doubtful.append(DoubtfulRow(row.line, row.cells, _NOT_A_SUM, row.label, are_many))
        return doubtful

    def _add(self, lines: Sequence[int], rows: Rows) -> None:
        cells = list(zip(*rows, strict=True))
        labels = self._find_labels(cells)
        if self._ordinary.has_names:
            labels = {at: c for at, c in labels.items() if self._is_no_name(rows[at], c)}
        declared = {at for at, line in enumerate(lines) if line in self._marks.declared_lines}
        hidden = {at for at, line in enumerate(lines) if line in self._marks.hidden_lines}
        blanks = {r for at in self._blank_marks for r in compress(count(), map(not_, cells[at]))}
        self._kept.add(lines, rows, self._ledger.begin(lines, rows, cells))
        for at in sorted(labels.keys() | declared | hidden | blanks):
            row = Total(lines[at], list(rows[at]), labels.get(at))
            previous = rows[at - 1] if at else self._last.cells
            is_marked = at in labels or at in declared
            if is_marked or at in hidden or self._has_marking_blanks(row.cells, previous):
                self._ledger.advance_to(at, row.label or 0)
                self._judge(row, previous, is_declared=at in declared, is_hidden=at in hidden)
            elif self._ledger.has_figures(at):
                self._count_blanks(row.cells)
            if len(self._misses) >= _MOST_MISSES and self._has_ordinary_labels():
                break
        self._ledger.advance_to(len(rows))
        if not self._rows:
            self._first = Total(lines[0], list(rows[0]), labels.get(0))
        self._rows += len(rows)
        self._last = Total(lines[-1], list(rows[-1]))

    def _find_labels(self, cells: Sequence[Row]) -> dict[int, int]:
        """For each row with a word for total or for a balance, the column that has it."""
        labels: dict[int, int] = {}
        for at, column in enumerate(cells if self._marks.has_label else ()):
            if words.has_total_label("\x1f".join(column), "\x1f"):
                marking = set(filter(self._is_marking, set(column)))
                for row in compress(count(), map(marking.__contains__, column)):
                    labels.setdefault(row, at)
        return labels

    def _is_marking(self, cell: str) -> bool:
        if cell.strip() in self._ordinary.categories:
            return False
        return words.is_total_label(cell) or words.is_balance_label(cell)

    def _is_no_name(self, row: Row, column: int) -> bool:
        """Among names, a label of several words still counts in the last row."""
        label = row[column]
        is_last = row == self._marks.last_rows[-1]
        return is_last or words.is_bare_label(label) or words.is_balance_label(label)

    def _judge(self, row: Total, previous: Row, *, is_declared: bool, is_hidden: bool) -> None:
        ledger, label = self._ledger, _label_of(row)
        figures = ledger.figures(row.cells)
        if words.is_balance_label(label) and not is_declared:
            ledger.keep(is_doubtful=True, is_hidden=is_hidden)
            if figures:
                self._doubt(row, _BALANCE)
            return
        is_marked = is_declared or bool(label)
        may_be_total = is_marked or self._has_marking_blanks(row.cells, previous)
        if figures and may_be_total and self._take_if_sum(row, figures, is_marked=is_marked):
            return
        if is_declared or (label and figures and self._says_total(row, previous)):
            start = ledger.nearest_start(figures)
            if not (is_declared and ledger.opens_group(figures)):
                row = row._replace(difference=ledger.difference(figures, start))
            self._take(row, start)
            return
        if label:
            self._misses.append(row)
            if self._is_plausible(row, figures, previous):
                self._doubt(row, _NOT_A_SUM)
        else:
            self._count_blanks(row.cells)
        ledger.keep(is_doubtful=is_marked, is_hidden=is_hidden, ends_group=is_marked)

    def _take_if_sum(self, row: Total, figures: Figures, *, is_marked: bool) -> bool:
        for start, closed in self._ledger.open_groups():
            has_parts = is_marked or closed.non_zero_rows >= 2
            if has_parts and figures.are_total_of(closed, is_marked=is_marked):
                self._take(row, start)
                if not is_marked:
                    self._blank_totals.append((self._blanks_in(row.cells), closed.rows))
                return True
        if is_marked and (heading := self._ledger.take_out_heading(figures)):
            line, cells, start = heading
            self._doubt(Total(line, list(cells), row.label), _HEADING_SUM)
            self._take(row, start)
            return True
        return False

    def _take(self, row: Total, start: Position) -> None:
        self._ledger.close(start)
        self.findings.totals.append(row)

    def _doubt(self, row: Total, why: str) -> None:
        self.findings.doubtful.append(DoubtfulRow(row.line, row.cells, why, row.label))

    def _says_total(self, row: Total, previous: Row) -> bool:
        """Whether its label leaves no doubt, whatever its numbers are."""
        label = _label_of(row)
        if words.is_grand_label(label):
            return True
        if not words.is_bare_label(label):
            return self._ledger.has_heading(words.subject_of(label))
        filled_so_far = _USUAL_SHARE * self._ledger.rows
        return any(
            self._unmarked_blanks[at] <= filled_so_far and previous and previous[at]
            for at in self._blanks_in(row.cells)
        )

    def _is_plausible(self, row: Total, figures: Figures, previous: Row) -> bool:
        """Whether a labelled row that does not add up could still be a total."""
        label = _label_of(row)
        if words.is_bare_label(label):
            return bool(figures) or (bool(self._ledger.additive) and _has_only_label(row))
        if not figures:
            return False
        closes_group = words.subject_of(label) in (cell.strip().lower() for cell in previous)
        distance = self._ledger.distance(figures)
        is_last = row.cells == self._marks.last_rows[-1]
        has_blanks = any(previous and previous[at] for at in self._blanks_in(row.cells))
        return closes_group or has_blanks or distance <= (0.5 if is_last else _NEAR_SHARE)

    def _doubt_misses(self) -> None:
        """Among real totals, a row that is labelled like them is doubtful whatever its numbers."""
        if self._ordinary.has_names or not any(map(_is_qualified, self.findings.totals)):
            return
        known = {row.line for row in self.findings.doubtful}
        columns = {total.label for total in self.findings.totals}
        for row in self._misses:
            if row.line not in known and row.label in columns and self._ledger.figures(row.cells):
                self.findings.doubtful.append(DoubtfulRow(*row[:2], _LIKE_TOTALS, row.label))

    def _spare_lone_carry(self) -> None:
        """With no dates and no closing balance, "Brought forward" is a line of a budget."""
        balances = [row for row in self.findings.doubtful if row.why == _BALANCE]
        if len(balances) == 1 and not self._has_dates:
            [row] = balances
            if words.is_carry_label(row.cells[row.label or 0]):
                self.findings.doubtful.remove(row)

    def _check_first_row(self) -> None:
        """Statistics often put the total first, where it is the sum of all that follows."""
        first, totals = self._first, self.findings.totals
        figures = self._ledger.figures(first.cells) if first.cells else None
        if not figures or words.is_balance_label(_label_of(first)):
            return
        if totals and totals[0].line == first.line:
            if len(totals) == 1:
                totals[0] = first._replace(difference=self._ledger.difference_from_all(figures))
            return
        rest = self._ledger.all_but(first.cells)
        if first.label is None:
            if figures.are_unmarked_total_of(rest) and not self._is_known(first):
                self._doubt(first._replace(label=0), SUM_OF_OTHERS)
        elif rest.non_zero_rows >= 2 and figures.are_total_of(rest, is_marked=True):
            self.findings.doubtful = [r for r in self.findings.doubtful if r.line != first.line]
            self._misses.remove(first)
            totals.insert(0, first)

    def _check_last_row(self) -> None:
        last = self._last
        if self._rows < 3 or self._is_known(last) or not self._ledger.figures(last.cells):
            return
        is_unlabelled = all(not last.cells[at] for at in self._labels) and any(
            self._unmarked_blanks[at] == 1 for at in self._labels
        )
        rest = self._ledger.all_but(last.cells)
        if self._ledger.figures(last.cells).are_unmarked_total_of(rest):
            self._doubt(last._replace(label=0), SUM_OF_OTHERS)
        elif is_unlabelled:
            self._doubt(last._replace(label=0), _LAST_ROW)

    def _is_known(self, row: Total) -> bool:
        totals, doubtful = self.findings.totals, self.findings.doubtful
        return row.line in {total.line for total in totals} | {other.line for other in doubtful}

    def _blanks_in(self, row: Row) -> list[int]:
        return [at for at in self._blank_marks if not row[at]]

    def _has_marking_blanks(self, row: Row, previous: Row) -> bool:
        """Some labels are blank, and the others only repeat those of the group above."""
        if not previous or not any(previous[at] for at in self._blanks_in(row)):
            return bool(self.findings.totals) and not any(row[at] for at in self._labels)
        return all(row[at] in ("", previous[at]) for at in self._labels)

    def _count_blanks(self, row: Row) -> None:
        self._unmarked_blanks.update(self._blanks_in(row))

    def _is_usual(self, column: int, closed_rows: int) -> bool:
        blanks = self._unmarked_blanks[column]
        if blanks >= _USUAL_SHARE * self._rows:
            return True
        # A few small numbers add up by chance.
        return closed_rows < _MANY_ROWS and blanks >= len(self._blank_totals)

    def _has_ordinary_labels(self) -> bool:
        """Asked at every 200th miss, so that a second search can pass over such labels."""
        if len(self._misses) % _MOST_MISSES or self._ordinary != _Ordinary():
            return False
        ordinary = self.ordinary()
        return bool(ordinary.categories) or ordinary.has_names

    def _is_hopeless(self) -> bool:
        marks = self._marks
        if self._misses and self._has_ordinary_labels():
            return True
        if self.findings.totals or self._rows < _ROWS_TO_SEARCH:
            return False
        if marks.declared_lines or marks.has_label or self._may_end_with_a_sum():
            return False
        *above, last = marks.last_rows or [()]
        if not above or not self._has_marking_blanks(last, above[-1]):
            return True
        return all(self._is_usual(at, self._rows) for at in self._blanks_in(last))

    def _may_end_with_a_sum(self) -> bool:
        first, last = self._marks.first_rows, self._marks.last_rows
        if not (first and last):
            return False
        others = self._ledger.numbers_of([*first[1:], *last[:-1]])
        return any(self._ledger.figures(row).outweigh(others) for row in (first[0], last[-1]))


def _label_of(row: Total) -> str:
    return "" if row.label is None else row.cells[row.label].strip()


def _is_qualified(row: Total) -> bool:
    return row.label is not None and not words.is_bare_label(_label_of(row))


def _has_only_label(row: Total) -> bool:
    return sum(map(bool, row.cells)) == 1
