"""The three kinds of axis. On each, a place is a number, and a tick has a place and a text."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal

from mcp_host import tabular
from mcp_host_charts.styles import ROUND_SECONDS, Style, round_step

Ticks = dict[float, str]

DAY = 86_400
_EPOCH = datetime(1970, 1, 1)
_ROUND_SPANS = (*ROUND_SECONDS, DAY // 2, DAY, 2 * DAY, 7 * DAY, 14 * DAY)
_ROUND_COUNTS = (1, 2, 3, 4, 6, 12, 24, 60)


@dataclass
class Slots:
    """Categories or periods, one at each whole number. A period without rows keeps its slot."""

    title: str
    labels: dict[int, str]
    is_ordered: bool = False
    """A reader can work out a label that is left out."""
    label_absent: Callable[[int], str] = field(default=lambda _slot: "")

    @property
    def count(self) -> int:
        return max(self.labels) - min(self.labels) + 1

    def ticks(self, most: int) -> Ticks:
        first, last = min(self.labels), max(self.labels)
        every = _round_count(self.count / most)
        slots = list(range(first, last + 1, every))
        if self.labels[last] and not self.label_absent(last) and slots[-1] != last:
            slots[-1] = last  # such as "(empty)", which cannot be worked out
        texts = {slot: self.labels.get(slot) or self.label_absent(slot) for slot in slots}
        return {float(slot): text for slot, text in texts.items() if text}


@dataclass
class Quantities:
    title: str
    style: Style = field(default_factory=Style)

    def ticks(self, low: float, high: float, most: int) -> Ticks:
        """Round amounts, from one at or below `low` to one at or above `high`."""
        step = self.style.step((high - low) / most)
        first = math.floor(Decimal(repr(low)) / step)
        last = math.ceil(Decimal(repr(high)) / step)
        values = [number * step for number in range(first, last + 1)]
        return {float(value): self.style.tick(value, step) for value in values}


@dataclass
class Moments:
    """A place is the seconds since 1970, with no zone."""

    title: str
    day_format: str = "%Y-%m-%d"
    has_time: bool = False

    @classmethod
    def of(cls, title: str, notation: tabular.Dates) -> "Moments":
        if notation.sql_type == "TIMESTAMPTZ":
            title += " (UTC)"
        return cls(title, notation.days[0], notation.has_time)

    def text(self, place: float, step: float = 1) -> str:
        moment = _EPOCH + timedelta(seconds=place)
        clock = ""
        if self.has_time and step < DAY:
            clock = " %H:%M:%S" if step < 60 else " %H:%M"
        return moment.strftime(self.day_format + clock)

    def ticks(self, low: float, high: float, most: int) -> Ticks:
        least = max((high - low) / most, 1 if self.has_time else DAY)
        step = next((span for span in _ROUND_SPANS if span >= least), None)
        if step:
            places = list(map(float, range(math.ceil(low / step) * step, int(high) + 1, step)))
        else:
            places = _month_starts(low, high, _round_count(least / (30.5 * DAY)))
        return {place: self.text(place, step or DAY) for place in places or [low]}


Axis = Slots | Quantities | Moments


def seconds(moment: datetime) -> float:
    return (moment - _EPOCH).total_seconds()


def _round_count(least: float) -> int:
    """So many months, quarters or other slots from one tick to the next."""
    return next((n for n in _ROUND_COUNTS if n >= least), None) or 12 * int(round_step(least / 12))


def _month_starts(low: float, high: float, every: int) -> list[float]:
    first, last = (_EPOCH + timedelta(seconds=place) for place in (low, high))
    months = range(first.year * 12, last.year * 12 + last.month)
    starts = (datetime(month // 12, month % 12 + 1, 1) for month in months if month % every == 0)
    return [seconds(start) for start in starts if start >= first]
