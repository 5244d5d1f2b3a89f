"""Running sums of a table's numbers, and whether a row holds the sums of some rows above it."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from itertools import permutations
from operator import add, sub

from mcp_host.tabular.values.columns import Column
from mcp_host.tabular.values.numbers import Numbers
from mcp_host.tabular.values.times import Times

Number = float | None

_UNADORNED = re.compile(r"[0-9.,\x1f-]*")
_FLOAT_ERROR = 1e-11
# Rounded parts drift from their total, but a total that is further off than this is another number.
_MOST_DRIFT = 0.005
_LEAST_PARTS = 3
_LARGE_SUM = 20
_NEARLY_ZERO = 1e-6
_LEAST_UNMARKED_STEPS = 1000


@dataclass(frozen=True)
class Sums:
    values: tuple[float, ...]
    counts: tuple[int, ...]
    """How many cells went into each value."""
    non_zeros: tuple[int, ...]
    rows: int = 0
    non_zero_rows: int = 0

    @classmethod
    def of(cls, columns: Sequence[Sequence[Number]]) -> "Sums":
        return cls(
            tuple(sum(filter(None, column)) for column in columns),
            tuple(len(column) - column.count(None) for column in columns),
            tuple(sum(map(bool, column)) for column in columns),
            len(columns[0]),
            sum(map(any, zip(*columns, strict=True))),
        )

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(
            tuple(map(add, self.values, other.values)),
            tuple(map(add, self.counts, other.counts)),
            tuple(map(add, self.non_zeros, other.non_zeros)),
            self.rows + other.rows,
            self.non_zero_rows + other.non_zero_rows,
        )

    def __sub__(self, other: "Sums") -> "Sums":
        return Sums(
            tuple(map(sub, self.values, other.values)),
            tuple(map(sub, self.counts, other.counts)),
            tuple(map(sub, self.non_zeros, other.non_zeros)),
            self.rows - other.rows,
            self.non_zero_rows - other.non_zero_rows,
        )


def is_additive(column: Column) -> bool:
    return isinstance(column.notation, Numbers | Times)


def numbers_in(cells: Sequence[str], column: Column) -> list[Number]:
    """Close enough to tell a total. A time counts in seconds."""
    notation = column.notation
    if not isinstance(notation, Numbers):
        lengths = map(Times(duration=True).parse, cells)
        return [None if length is None else length.total_seconds() for length in lengths]
    joined = "\x1f".join(cells)
    if not column.missing and _UNADORNED.fullmatch(joined):
        group = "," if notation.decimal_separator == "." else "."
        bare = joined.replace(group, "").replace(",", ".").split("\x1f")
        with suppress(ValueError):
            return [float(cell) if cell else None for cell in bare]
    values = (None if cell in column.missing else notation.parse(cell) for cell in cells)
    return [None if value is None else float(value) for value in values]


class Figures:
    """The numbers of a row that may be a total."""

    def __init__(self, cells: Sequence[str], columns: Sequence[Column]) -> None:
        self._columns = columns
        self._values: dict[int, float] = {}
        self._steps: dict[int, float] = {}
        for at, (cell, column) in enumerate(zip(cells, columns, strict=True)):
            if (value := numbers_in([cell], column)[0]) is not None:
                self._values[at], self._steps[at] = value, _step_of(cell, column)

    def __bool__(self) -> bool:
        return bool(self._values)

    def distance_from(self, closed: Sums) -> float:
        """By what share the nearest figure misses its sum."""
        pairs = [(value, closed.values[at]) for at, value in self._values.items()]
        return min((abs(a - b) / abs(b) for a, b in pairs if b), default=math.inf)

    def difference_from(self, closed: Sums) -> tuple[Column, Decimal] | None:
        """The first figure that is neither a sum nor derived from them, less its sum."""
        sums = [at for at in self._values if self._is_sum(at, closed)]
        for at, value in self._values.items():
            if at not in sums and closed.counts[at] and not self._is_derived(at, closed, sums):
                column = self._columns[at]
                scale = column.notation.scale if isinstance(column.notation, Numbers) else 0
                scale = max(scale, round(-math.log10(self._steps[at])))
                return column, Decimal(f"{value - closed.values[at]:.{min(scale, 9)}f}")
        return None

    def are_unmarked_total_of(self, rest: Sums) -> bool:
        """Small numbers add up by chance, so beside figures that do not, a sum must be large."""
        sums = [
            at
            for at in self._values
            if rest.non_zeros[at] >= _LEAST_PARTS
            and abs(self._values[at]) > _NEARLY_ZERO
            and self._is_sum(at, rest, _LEAST_UNMARKED_STEPS)
        ]
        is_large = any(
            abs(self._values[at]) >= _LARGE_SUM * _finest_step(self._columns[at]) for at in sums
        )
        return is_large or (bool(sums) and self.are_total_of(rest, is_marked=False))

    def outweigh(self, others: Sequence[Sequence[Number]]) -> bool:
        """Whether some figure is so large beside these cells that it could be the sum of many."""
        for at, value in self._values.items():
            known = list(filter(None, others[at]))
            is_large = abs(value) > 2 * max(map(abs, known), default=math.inf)
            if is_large and (min(known) < 0 or value >= sum(known)):
                return True
        return False

    def are_total_of(self, closed: Sums, *, is_marked: bool) -> bool:
        """Some are sums, and any others are what a total row has instead: a mean or a rate."""
        if not closed.rows:
            return False
        sums = [at for at in self._values if self._is_sum(at, closed)]
        others = self._values.keys() - sums
        telling = sum(self._values[at] != 0 for at in sums)
        if others and not telling:
            return False
        if is_marked and closed.rows > 1 and telling >= 2:
            return True  # no accident, whatever the others are
        return bool(sums) and all(self._is_derived(at, closed, sums) for at in others)

    def _is_sum(self, at: int, closed: Sums, least_steps: int = 10) -> bool:
        """A total may be shown rounder than its parts, if it is `least_steps` such steps long."""
        value, expected = self._values[at], closed.values[at]
        step = min(_finest_step(self._columns[at]), self._steps[at])
        drift = min(step * (closed.counts[at] + 1) / 2, step * 2 * math.sqrt(closed.rows))
        allowed = min(drift, _MOST_DRIFT * abs(expected))
        if self._steps[at] > step and abs(expected) >= least_steps * self._steps[at]:
            allowed = max(allowed, self._steps[at] / 2)
        return abs(value - expected) <= allowed + _FLOAT_ERROR * max(1, abs(expected))

    def _is_derived(self, at: int, closed: Sums, sums: Sequence[int]) -> bool:
        notation = self._columns[at].notation
        if isinstance(notation, Numbers) and notation.unit == "%":
            return True
        possible = [float(closed.rows)]
        if closed.counts[at]:
            possible.append(closed.values[at] / closed.counts[at])
        for above, below in permutations([self._values[at] for at in sums[:12]], 2):
            if below and _finest_step(self._columns[at]) < 1:
                ratio = above / below
                possible += [ratio, ratio - 1, 1 - ratio, 100 * ratio, 100 * ratio - 100]
        allowed = self._steps[at] / 2 if _finest_step(self._columns[at]) < 1 else 0
        return any(abs(self._values[at] - one) <= allowed + _FLOAT_ERROR for one in possible)


def _finest_step(column: Column) -> float:
    return 10.0**-column.notation.scale if isinstance(column.notation, Numbers) else 1


def _step_of(cell: str, column: Column) -> float:
    """The size of the last digit that a cell shows."""
    value = column.notation.parse(cell) if isinstance(column.notation, Numbers) else None
    return 1 if value is None else 10.0 ** min(0, int(value.as_tuple().exponent))
