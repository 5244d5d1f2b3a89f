"""A plot's points as shapes in the units of its axes: stacked, and broken at gaps."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median
from typing import Any

from mcp_host_charts import labels
from mcp_host_charts.axes import DAY, Moments, Slots
from mcp_host_charts.plots import Mark, Plot, Point

Shape = dict[str, Any]

_MOST_DOTS = 60


@dataclass
class Shapes:
    bars: list[Shape] = field(default_factory=list)
    """From `start` to `end` along x, and from `base` to `top`. Also the cells of a heatmap."""
    paths: list[Shape] = field(default_factory=list)
    """The corners of lines and areas. Those of one `run` are joined."""
    dots: list[Shape] = field(default_factory=list)

    def extent(self) -> tuple[float, float]:
        """The least and the greatest value."""
        shapes = [*self.bars, *self.paths, *self.dots]
        keys = ("base", "top", "least", "greatest")
        values = [shape[key] for shape in shapes for key in keys if key in shape]
        return min(values), max(values)


def shapes_of(mark: Mark, plot: Plot) -> Shapes:
    if mark in ("bar", "histogram"):
        return Shapes(bars=list(_bars(plot)))
    if mark == "heatmap":
        return Shapes(bars=[_bar(plot, point, point.x, 1) for point in plot.points])
    if mark == "box":
        return Shapes(bars=list(map(_box, plot.points)))
    if mark == "point":
        return Shapes(dots=[_dot(point, is_visible=True) for point in plot.points])
    if mark == "area" and plot.is_additive:
        return _stacked_areas(plot)
    return _lines(plot, from_zero=mark == "area")


def _bars(plot: Plot) -> Iterator[Shape]:
    """Stacked away from zero, or side by side."""
    across = len(plot.series.labels) if plot.series and not plot.is_additive else 1
    width = plot.bar_width / across
    stacks: dict[tuple[float, bool], float] = defaultdict(float)
    for point in sorted(plot.points, key=lambda point: point.series):
        middle = point.x + (point.series % across - (across - 1) / 2) * width
        value = float(point.values[0])
        base = stacks[middle, value < 0]
        stacks[middle, value < 0] += value
        yield _bar(plot, point, middle, width) | {"base": base, "top": base + value}


def _bar(plot: Plot, point: Point, middle: float, width: float) -> Shape:
    text = plot.measure.style.text(point.values[0])
    return {
        "start": middle - width / 2,
        "end": middle + width / 2,
        "top": float(point.values[0]),
        "series": point.series,
        "text": text,
        "text_width": round(labels.width(text, labels.FONT_SIZE - 1)),
        "tip": point.tip,
    }


def _box(point: Point) -> Shape:
    names = ("least", "base", "median", "top", "greatest")
    five = dict(zip(names, map(float, point.values), strict=True))
    return {"start": point.x - 0.3, "end": point.x + 0.3, **five, "series": 0, "tip": point.tip}


def _dot(point: Point, *, is_visible: bool, base: float = 0) -> Shape:
    """One that is not visible still has a tooltip."""
    top = base + float(point.values[0])
    return {"x": point.x, "top": top, "series": point.series, "tip": point.tip, "on": is_visible}


def _lines(plot: Plot, *, from_zero: bool) -> Shapes:
    places = sorted({point.x for point in plot.points})
    longest_step = _longest_steps(plot)
    runs: list[list[Point]] = []
    for point in sorted(plot.points, key=lambda point: (point.series, point.x)):
        last = runs[-1][-1] if runs else None
        if not last or last.series != point.series or point.x - last.x > longest_step[point.series]:
            runs.append([])
        runs[-1].append(point)
    shapes, base = Shapes(), {"base": 0} if from_zero else {}
    for number, run in enumerate(runs):
        is_visible = len(run) == 1 or len(places) <= _MOST_DOTS
        for point in run:
            corner = {"x": point.x, "top": float(point.values[0]), "series": point.series}
            shapes.paths.append({**corner, **base, "run": number})
            shapes.dots.append(_dot(point, is_visible=is_visible))
    return shapes


def _longest_steps(plot: Plot) -> dict[int, float]:
    """For each series, the longest way along x that its line crosses without a break."""
    own: dict[int, list[float]] = defaultdict(list)
    for point in plot.points:
        own[point.series].append(point.x)
    return {series: _usual_step(plot, sorted(places)) for series, places in own.items()}


def _usual_step(plot: Plot, places: list[float]) -> float:
    if isinstance(plot.x, Slots):
        return 1
    if not isinstance(plot.x, Moments) or len(places) < 2:
        return float("inf")
    # A weekend is no gap, nor is the usual wait between dates that come now and then.
    return 7 * max(_beat(places), median(_steps(places)))


def _beat(places: list[float]) -> float:
    """A day; or less, for such as hourly readings, of which most are the same time apart."""
    steps = _steps(places)
    usual = median(steps)
    return min(usual, DAY) if steps.count(usual) > len(steps) / 2 else DAY


def _steps(places: list[float]) -> list[float]:
    return [later - earlier for earlier, later in pairwise(places)]


def _stacked_areas(plot: Plot) -> Shapes:
    """What is above zero and what is below are stacked apart, so that no areas overlap."""
    points = {(point.series, point.x): point for point in plot.points}
    places = _with_absent_places(plot, sorted({point.x for point in plot.points}))
    shapes = Shapes()
    for is_negative in (False, True):
        bases = dict.fromkeys(places, 0.0)
        own = {key: one for key, one in points.items() if (one.values[0] < 0) == is_negative}
        for series in sorted({series for series, _ in own}):
            for x, base in bases.items():
                if point := own.get((series, x)):
                    shapes.dots.append(_dot(point, is_visible=len(places) == 1, base=base))
                    bases[x] += float(point.values[0])
                corner = {"x": x, "base": base, "top": bases[x], "series": series}
                shapes.paths.append({**corner, "run": 2 * series + is_negative})
    return shapes


def _with_absent_places(plot: Plot, places: list[float]) -> list[float]:
    """Also the two ends of each gap, where every series is zero."""
    longest = _usual_step(plot, places)
    gaps = [(earlier, later) for earlier, later in pairwise(places) if later - earlier > longest]
    unit = _beat(places) if gaps and isinstance(plot.x, Moments) else 1
    ends = [end for earlier, later in gaps for end in (earlier + unit, later - unit)]
    return sorted({*places, *ends})
