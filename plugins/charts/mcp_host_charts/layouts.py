"""Where a chart's parts go at a given width. Sizes are in pixels."""

from dataclasses import dataclass

from mcp_host_charts import labels, rulers
from mcp_host_charts.axes import Slots
from mcp_host_charts.plots import Mark, Plot
from mcp_host_charts.rulers import Ruler
from mcp_host_charts.shapes import Shapes

PADDING = 12
WIDTHS = (720, 520, 340)
"""A picture has the first. A page takes the first that it has room for."""

_HEIGHT, _ROW, _THIN_BAR = 320, 22, 14
_TITLE_ROOM, _LEGEND_ROOM, _SYMBOL_ROOM = 36, 130, 44


@dataclass
class Layout:
    width: float
    height: float
    """Of the plot alone."""
    x: Ruler
    measure: Ruler
    is_sideways: bool = False
    """x runs down the side."""
    rows: Ruler | None = None
    """Those of a heatmap, whose measure is its colour."""
    margins: tuple[float, float] | None = None
    """Room for the values beyond the bars, below and above zero. None if they have none."""


def has_legend_beside(width: int) -> bool:
    return width >= WIDTHS[0]


def legend_room(width: int) -> float:
    """For the text of a legend."""
    return _LEGEND_ROOM if has_legend_beside(width) else width - 2 * (PADDING + _SYMBOL_ROOM)


def layout_of(mark: Mark, plot: Plot, shapes: Shapes, width: int) -> Layout:
    room: float = width - 2 * PADDING - _TITLE_ROOM
    if plot.series and has_legend_beside(width):
        room -= _LEGEND_ROOM + _SYMBOL_ROOM
    low, high = shapes.extent()
    if mark == "heatmap":
        return _heatmap(plot, (low, high), width, room)
    extent = (low, high) if mark in ("point", "box") else (min(low, 0), max(high, 0))
    measure = rulers.along_a_scale(plot.measure, extent, _HEIGHT, is_upright=True)
    length = room - measure.widest
    if not isinstance(plot.x, Slots):
        x = rulers.along_a_scale(plot.x, _span(plot, shapes), length, is_tight=mark != "point")
    elif mark == "box" or (mark == "bar" and not rulers.level_across(plot.x, length)):
        return _sideways(mark, plot, plot.x, shapes, extent, width, room)
    else:
        x = rulers.across_the_bottom(plot.x, length)
    layout = Layout(width + max(0, x.length - length), _HEIGHT, x, measure)
    if mark == "bar" and not _is_stacked(plot):
        bar = shapes.bars[0]["end"] - shapes.bars[0]["start"]
        pitch = (bar if plot.series else 1) / (x.domain[1] - x.domain[0]) * length
        if max(bar["text_width"] for bar in shapes.bars) <= pitch:
            layout.margins = (labels.LINE_HEIGHT * (low < 0), labels.LINE_HEIGHT * (high > 0))
    return layout


def _sideways(
    mark: Mark,
    plot: Plot,
    axis: Slots,
    shapes: Shapes,
    extent: tuple[float, float],
    width: int,
    room: float,
) -> Layout:
    row = 1.5 * _ROW if mark == "box" else _ROW
    if plot.series and not plot.is_additive:
        row = max(row, _THIN_BAR * len(plot.series.labels) / plot.bar_width)
    x = rulers.down_the_side(axis, 0.45 * room, row)
    length, margins = room - x.widest, None
    if mark == "bar" and not _is_stacked(plot):
        below = max((bar["text_width"] + 4 for bar in shapes.bars if bar["top"] < 0), default=0)
        above = max((bar["text_width"] + 4 for bar in shapes.bars if bar["top"] >= 0), default=0)
        if below + above < 0.4 * length:
            length, margins = length - below - above, (below, above)
    measure = rulers.along_a_scale(plot.measure, extent, length, is_tight=mark == "bar")
    return Layout(width, max(x.length, 2 * _ROW), x, measure, is_sideways=True, margins=margins)


def _heatmap(plot: Plot, extent: tuple[float, float], width: int, room: float) -> Layout:
    assert plot.series and isinstance(plot.x, Slots)
    rows = rulers.down_the_side(plot.series, 0.4 * room, _ROW)
    x = rulers.across_the_bottom(plot.x, room - rows.widest)
    measure = rulers.along_a_scale(plot.measure, extent, _HEIGHT / 2, is_upright=True)
    wider = max(0, x.length - (room - rows.widest))
    return Layout(width + wider, max(rows.length, _HEIGHT / 2), x, measure, rows=rows)


def _span(plot: Plot, shapes: Shapes) -> tuple[float, float]:
    edges = [bar[edge] for bar in shapes.bars for edge in ("start", "end")]
    places = edges or [point.x for point in plot.points]
    return min(places), max(places)


def _is_stacked(plot: Plot) -> bool:
    return plot.series is not None and plot.is_additive
