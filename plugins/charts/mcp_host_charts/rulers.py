"""An axis fitted to the room that it has, with labels that stay apart. Sizes are in pixels."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise

from mcp_host_charts import labels
from mcp_host_charts.axes import DAY, Moments, Quantities, Slots, Ticks
from mcp_host_charts.labels import LINE_HEIGHT

_GAP = 10
_UPRIGHT_ROOM = 200
_MOST_LINES_ACROSS = 3
_MOST_ROWS = 130


@dataclass
class Ruler:
    title: str
    domain: tuple[float, float]
    ticks: dict[float, list[str]] = field(default_factory=dict)
    """The lines of the label at each place."""
    length: float = 0
    """The least that it needs."""
    is_turned: bool = False
    """Its labels read upwards."""

    @property
    def widest(self) -> float:
        return labels.widest(line for lines in self.ticks.values() for line in lines)


def along_a_scale(
    axis: Quantities | Moments,
    extent: tuple[float, float],
    length: float,
    *,
    is_upright: bool = False,
    is_tight: bool = False,
) -> Ruler:
    """Unless it `is_tight`, an axis of quantities goes on to the next round amount."""
    low, high = extent
    if low == high and isinstance(axis, Moments):
        return Ruler(axis.title, (low - DAY, high + DAY), {low: [axis.text(low)]})
    if low == high:
        margin = abs(low) / 10 or 1
        low, high = low - (margin if low else 0), high + margin

    def ruler(most: int) -> Ruler:
        ticks = axis.ticks(low, high, most)
        if is_tight or isinstance(axis, Moments):
            inside = {place: text for place, text in ticks.items() if low <= place <= high}
            return Ruler(axis.title, (low, high), _one_line(inside))
        return Ruler(axis.title, (min(*ticks, low), max(*ticks, high)), _one_line(ticks))

    if is_upright:
        return ruler(max(2, int(length / 45)))
    return _thinned(ruler, max(2, int(length / 45)), length)


def across_the_bottom(axis: Slots, length: float) -> Ruler:
    """Categories are all named: if need be upright, and on a longer axis."""
    if level := level_across(axis, length):
        return level
    ticks = _wrapped(axis.ticks(axis.count), _UPRIGHT_ROOM)
    needed = axis.count * (LINE_HEIGHT * max(map(len, ticks.values())) + 4)
    return Ruler(axis.title, _domain(axis), ticks, needed, is_turned=True)


def level_across(axis: Slots, length: float) -> Ruler | None:
    """With level labels: wrapped between words, or thinned if in order. Else None."""
    room = length / axis.count - _GAP / 2
    if room > 0:
        ticks = axis.ticks(axis.count)
        words = (word for text in ticks.values() for word in text.split())
        lines = _wrapped(ticks, room)
        tallest = max(map(len, lines.values()), default=0)
        if labels.widest(words) <= room and tallest <= _MOST_LINES_ACROSS:
            return Ruler(axis.title, _domain(axis), lines)
    if not axis.is_ordered:
        return None
    most = min(axis.count, int(length / 20))
    return _thinned(
        lambda n: Ruler(axis.title, _domain(axis), _one_line(axis.ticks(n))), most, length
    )


def down_the_side(axis: Slots, room: float, least_row: float) -> Ruler:
    """One row for each slot, as tall as the label with the most lines."""
    rows = min(axis.count, _MOST_ROWS)
    ticks = _wrapped(axis.ticks(rows), room)
    tallest = max(map(len, ticks.values()), default=1)
    row = max(least_row, LINE_HEIGHT * tallest + _GAP // 2)
    return Ruler(axis.title, _domain(axis), ticks, rows * row)


def _thinned(ruler: Callable[[int], Ruler], most: int, length: float) -> Ruler:
    """The ruler with the most ticks whose labels do not touch."""
    for count in range(most, 1, -1):
        tried = ruler(count)
        low, high = tried.domain
        steps = (later - earlier for earlier, later in pairwise(tried.ticks))
        if min(steps, default=high - low) / (high - low) * length >= tried.widest + _GAP:
            return tried
    return ruler(1)


def _domain(axis: Slots) -> tuple[float, float]:
    return min(axis.labels) - 0.5, max(axis.labels) + 0.5


def _one_line(ticks: Ticks) -> dict[float, list[str]]:
    return {place: [text] for place, text in ticks.items()}


def _wrapped(ticks: Ticks, room: float) -> dict[float, list[str]]:
    return {place: labels.wrapped(text, room) for place, text in ticks.items()}
