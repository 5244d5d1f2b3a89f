"""Looking through a table's rows, once its totals are known, for others that may be no data."""

from collections.abc import Iterator, Sequence
from itertools import compress

from mcp_host.tabular.reports import patterns_of_sums as patterns
from mcp_host.tabular.reports.cells import Rows, is_rule
from mcp_host.tabular.reports.findings import MOST_LISTED, SUM_OF_OTHERS, DoubtfulRow, Findings
from mcp_host.tabular.reports.sums import Number, is_additive
from mcp_host.tabular.values.columns import Column
from mcp_host.tabular.values.numbers import Numbers

_MOST_AMOUNTS, _MOST_LABELS = 8, 3
_LAST_ROWS = 200

_GROUP_SUM = "the sum of its group"
_STATISTIC = "a statistic of the other rows"
_FOOTER = "set apart below the table"
_RULE = "only a line"


class KeptRows:
    """All the rows of a short table, and the last ones of a long one."""

    def __init__(self, columns: Sequence[Column], most: int) -> None:
        notations = [column.notation for column in columns if is_additive(column)][:_MOST_AMOUNTS]
        self._scales = [one.scale if isinstance(one, Numbers) else 0 for one in notations]
        self._labels = [at for at, column in enumerate(columns) if not column.notation]
        self._room = most
        self._lines: list[int] = []
        self._rows: list[Sequence[str]] = []
        self._numbers: list[list[Number]] = [[] for _ in notations]

    def add(self, lines: Sequence[int], rows: Rows, numbers: Sequence[Sequence[Number]]) -> None:
        self._room -= len(rows)
        if self._room < 0:
            self._lines = [*self._lines[-_LAST_ROWS:], *lines]
            self._rows = [*self._rows[-_LAST_ROWS:], *rows]
            return
        self._lines += lines
        self._rows += rows
        for kept, column in zip(self._numbers, numbers, strict=False):
            kept += column

    def doubtful_rows(self, known: Findings) -> Iterator[DoubtfulRow]:
        if not self._numbers:
            return
        self._forget({row.line for row in known.totals} | {row.line for row in known.doubtful})
        last = range(max(0, len(self._rows) - _LAST_ROWS), len(self._rows))
        yield from self._taken([at for at in last if is_rule(self._rows[at])], _RULE)
        statistics = patterns.statistics_at_end(self._rows, has_totals=bool(known.totals))
        yield from self._taken(statistics, _STATISTIC)
        yield from self._taken(patterns.footer(self._lines, self._rows), _FOOTER)
        if self._room >= 0 and self._labels:
            yield from next(filter(None, self._sums()), ())

    def _taken(self, places: Sequence[int], why: str) -> list[DoubtfulRow]:
        rows = self._described(places, why, 0)
        self._forget({row.line for row in rows})
        return rows

    def _forget(self, lines: set[int]) -> None:
        if lines:
            kept = [line not in lines for line in self._lines]
            self._lines, self._rows = [*compress(self._lines, kept)], [*compress(self._rows, kept)]
            self._numbers = [[*compress(column, kept)] for column in self._numbers]

    def _sums(self) -> Iterator[list[DoubtfulRow]]:
        labels = {at: [row[at] for row in self._rows] for at in self._labels[:_MOST_LABELS]}
        for steps in map(patterns.in_steps, self._numbers, self._scales):
            for at, cells in labels.items():
                yield self._described(patterns.rows_of_whole(steps, cells), SUM_OF_OTHERS, at)
                yield self._described(
                    list(patterns.rows_called_whole(steps, cells)), SUM_OF_OTHERS, at
                )
            yield self._described(patterns.group_sums(steps), _GROUP_SUM, self._labels[0])

    def _described(self, places: Sequence[int], why: str, label: int) -> list[DoubtfulRow]:
        rows = [DoubtfulRow(self._lines[at], self._rows[at], why, label) for at in places]
        if len(rows) > MOST_LISTED and why == SUM_OF_OTHERS and rows[0].cells[label].strip():
            return [rows[0]._replace(stands_for_many=True)]
        return rows
