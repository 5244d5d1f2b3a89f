"""A column's numbers and durations, written as the column writes them. A time is in seconds."""

import math
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import Self

from mcp_host import ToolError, tabular
from mcp_host.tabular.queries import as_json

ROUND_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600)

_HOUR = 3600
_MOST_FIXED_PLACES, _MOST_DIGITS = 4, 24


@dataclass(frozen=True)
class Style:
    point: str = "."
    places: int = 0
    unit: str = ""
    groups_thousands: bool = True
    is_whole: bool = True
    is_time: bool = False

    @classmethod
    def of(cls, column: tabular.Column, function: str = "") -> Self:
        """For a column's values, or for an aggregate of them."""
        notation = column.notation
        if "count" in function:
            return cls()
        if not isinstance(notation, tabular.Numbers):
            return cls(is_whole=False, is_time=isinstance(notation, tabular.Times))
        may_be_years = notation.plain and notation.scale == 0 and notation.digits <= 4
        return cls(
            point=notation.decimal_separator,
            places=max(0, notation.scale - 2) if notation.unit == "%" else notation.scale,
            unit=notation.unit,
            groups_thousands=function == "sum" or not may_be_years,
            is_whole=notation.scale == 0 and function not in ("mean", "median"),
        )

    def as_json(self, value: Decimal) -> int | float | str | None:
        """For the rows of a reply."""
        return _duration(value) if self.is_time else as_json(value)

    def text(self, value: Decimal) -> str:
        """With the column's decimal places, and up to two more for such as a mean."""
        if self.is_time:
            return _duration(round(value, 3))
        value = self._in_its_unit(value)
        own = -int(Decimal(repr(float(value))).normalize().as_tuple().exponent)
        least = self.places if self.places <= _MOST_FIXED_PLACES else 0
        most = max(self.places + 2, 1 - value.adjusted())
        return self._written(value, max(least, min(own, most)))

    def tick(self, value: Decimal, step: Decimal) -> str:
        """With only the places that tell one tick from the next."""
        if self.is_time:
            return _duration(value).removesuffix(":00" if step % 60 == 0 else "")
        value, step = self._in_its_unit(value), self._in_its_unit(step)
        return self._written(value, max(0, -int(step.normalize().as_tuple().exponent)))

    def step(self, least: float) -> Decimal:
        """The smallest round amount that is at least so much."""
        if not self.is_time:
            return round_step(max(least, 1) if self.is_whole else least)
        if least > ROUND_SECONDS[-1]:
            return round_step(least / _HOUR) * _HOUR
        return Decimal(next(step for step in ROUND_SECONDS if step >= least))

    def _in_its_unit(self, value: Decimal) -> Decimal:
        """The value of 12% is 0.12."""
        return value * 100 if self.unit == "%" else value

    def _written(self, value: Decimal, places: int) -> str:
        digits = format(value.copy_abs(), f"{',' if self.groups_thousands else ''}.{places}f")
        if len(digits) > _MOST_DIGITS:
            digits = f"{float(value.copy_abs()):.15g}"
        if self.point == ",":
            digits = digits.translate(str.maketrans(".,", ",."))
        return ("−" if value < 0 else "") + self._with_unit(digits)

    def _with_unit(self, digits: str) -> str:
        if self.unit in ("", "%"):
            return digits + self.unit
        if self.unit.isalpha() or self.point == ",":
            return f"{digits}\u00a0{self.unit}"
        return self.unit + digits


def round_step(least: float) -> Decimal:
    """1, 2 or 5 times a power of ten."""
    power = Decimal(10) ** math.floor(math.log10(least or 1))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)


def amount(value: object, name: str) -> Decimal:
    """A value of the column `name`, as something to draw."""
    if isinstance(value, timedelta):
        return Decimal(value // timedelta(microseconds=1)) / 1_000_000
    if not isinstance(value, int | float | Decimal) or isinstance(value, bool):
        raise ToolError(f'"{name}" is "{value}", and a chart needs numbers.')
    if not abs(float(value)) < 1e300:
        raise ToolError(f'"{name}" has the number {value:.3g}, which is too large to draw.')
    return Decimal(str(value))


def _duration(seconds: Decimal) -> str:
    return tabular.Times(duration=True).format(timedelta(seconds=float(seconds)))
