"""Computing an answer under each reading of a doubt, and asking only if they differ."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from mcp_host.errors import ToolError
from mcp_host.tabular.doubts import Doubt, Reading, Uses, question
from mcp_host.tabular.notices import Notice
from mcp_host.tabular.options import merged
from mcp_host.tabular.table import Table

Answer = Callable[[Sequence[Table]], object]
"""Computes the call's answer, or anything that is equal just when that is. It writes nothing."""

_FAILED = object()
# With more, the doubts are only tried all together.
_MOST_TRIED_SINGLY = 6


class _Met(NamedTuple):
    input: int
    doubt: Doubt


Choices = Mapping[int, int]
"""For some of the doubts that were met, the index of a reading."""


def ask_unless_settled(
    inputs: Sequence[tuple[Table, Uses]], answer: Answer, *, also: Sequence[Notice] = ()
) -> None:
    """Raise one question for all the doubts that change the answer, and for those in `also`."""
    tables = [table for table, _ in inputs]
    met = [
        _Met(at, doubt)
        for at, (table, uses) in enumerate(inputs)
        for doubt in table.doubts_met(uses)
    ]
    trials = _Trials(tables, met, answer)
    forced = {n for n, (at, doubt) in enumerate(met) if doubt.is_forced_by(inputs[at][1])}
    asked = list(also)
    for number in sorted(forced | trials.that_matter(forced)):
        at, doubt = met[number]
        asked += tables[at].worded([replace(doubt, readings=trials.that_work(number))])
    if asked:
        raise question(asked)


class _Trials:
    def __init__(self, tables: Sequence[Table], met: Sequence[_Met], answer: Answer) -> None:
        self._tables, self._met, self._answer = tables, met, answer
        self._outcomes: dict[tuple[tuple[int, int], ...], object] = {}
        self._others = {number: _first_other(doubt) for number, (_, doubt) in enumerate(met)}

    def that_matter(self, known: set[int]) -> set[int]:
        """A doubt may matter only once another is settled, so each is tried both ways."""
        numbers = set(self._others) - known
        if len(numbers) > _MOST_TRIED_SINGLY:
            return numbers if self._outcome({}) != self._outcome(self._others) else set()
        return {n for n in numbers if self._matters(n, {}) or self._matters(n, self._others)}

    def that_work(self, number: int) -> tuple[Reading, ...]:
        """The readings under which the call has an answer, without later ones that repeat it."""
        readings = self._met[number].doubt.readings
        if len(self._met) > _MOST_TRIED_SINGLY:
            return readings
        working, seen = [], []
        for index, reading in enumerate(readings):
            outcome = self._outcome({number: index})
            if outcome is _FAILED:
                outcome = self._outcome({**self._others, number: index})
            if outcome is not _FAILED and (index < 2 or outcome not in seen):
                working.append(reading)
                seen.append(outcome)
        return tuple(working) or readings

    def _matters(self, number: int, others: Choices) -> bool:
        as_it_is = self._outcome({n: index for n, index in others.items() if n != number})
        return any(
            self._outcome({**others, number: index}) != as_it_is
            for index, reading in enumerate(self._met[number].doubt.readings)
            if reading.is_likely
        )

    def _outcome(self, choices: Choices) -> object:
        changes = {
            n: i for n, i in choices.items() if not self._met[n].doubt.readings[i].is_current
        }
        key = tuple(sorted(changes.items()))
        if key not in self._outcomes:
            try:
                tables = [self._read(at, changes) for at in range(len(self._tables))]
                self._outcomes[key] = self._answer(tables)
            except ToolError:
                self._outcomes[key] = _FAILED
        return self._outcomes[key]

    def _read(self, input: int, choices: Choices) -> Table:
        options: dict[str, Any] = {}
        rivals: list[str] = []
        for number, index in choices.items():
            at, doubt = self._met[number]
            if at == input and doubt.readings[index].takes_rival:
                rivals += doubt.columns
            elif at == input:
                options = merged(options, doubt.readings[index].options)
        table = self._tables[input]
        return (table.reread(options) if options else table).with_rivals(rivals)


def _first_other(doubt: Doubt) -> int:
    return next((n for n, reading in enumerate(doubt.readings) if not reading.is_current), 0)
