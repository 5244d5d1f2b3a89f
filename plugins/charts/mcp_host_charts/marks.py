"""The Vega marks that draw a chart's shapes, on the scales `x`, `measure`, `rows` and `color`."""

from typing import Any

from mcp_host_charts.labels import FONT_SIZE, LINE_HEIGHT
from mcp_host_charts.layouts import Layout
from mcp_host_charts.plots import Mark, Plot

Spec = dict[str, Any]

_COLOR = {"scale": "color", "field": "series"}
_TIP = {"field": "tip"}
_BAR_MIDDLE = {"scale": "x", "signal": "(datum.start + datum.end) / 2"}
_ON_DARK = "luminance(scale('color', datum.series)) < 0.25"


def marks_of(mark: Mark, plot: Plot, layout: Layout) -> list[Spec]:
    if mark == "heatmap":
        return [_cells()]
    if mark == "box":
        return _boxes()
    if mark == "point":
        return [_zero_line(layout), _dots(36, 0.7)]
    if mark in ("line", "area"):
        return [_paths(mark, plot), _zero_line(layout), _dots(36 if mark == "line" else 20, 1)]
    values = []
    if layout.margins:
        values = [_values_beyond(layout)]
    elif mark == "bar" and plot.series and plot.is_additive:
        values = [_values_inside(layout)]
    return [_bars(layout, is_histogram=mark == "histogram"), _zero_line(layout), *values]


def _mark(name: str, kind: str, data: str, /, **channels: Any) -> Spec:
    """A channel that is not a dict is a constant."""
    encoded = {
        key: one if isinstance(one, dict) else {"value": one} for key, one in channels.items()
    }
    source = {"from": {"data": data}} if data else {}
    return {"name": name, "type": kind, **source, "encode": {"update": encoded}}


def _x(field: str) -> Spec:
    return {"scale": "x", "field": field}


def _measure(field: str) -> Spec:
    return {"scale": "measure", "field": field}


def _directions(layout: Layout) -> tuple[str, str]:
    """The channels of x and of the measure."""
    return ("y", "x") if layout.is_sideways else ("x", "y")


def _bars(layout: Layout, *, is_histogram: bool) -> Spec:
    along, up = _directions(layout)
    gap = 0.5 if is_histogram else 0
    place = {along: _x("start") | {"offset": gap}, f"{along}2": _x("end") | {"offset": -gap}}
    size = {up: _measure("base"), f"{up}2": _measure("top")}
    # Among very many empty periods, a bar is too thin to be seen without an outline.
    outline = {"signal": "abs(scale('x', datum.end) - scale('x', datum.start)) < 1 ? 1 : 0"}
    look = {"fill": _COLOR, "stroke": _COLOR, "strokeWidth": outline, "tooltip": _TIP}
    return _mark("bars", "rect", "bar_data", **place, **size, **look)


def _zero_line(layout: Layout) -> Spec:
    along, up = _directions(layout)
    low, high = layout.measure.domain
    length = {"signal": "height" if layout.is_sideways else "width"}
    place = {
        along: 0,
        f"{along}2": length,
        up: {"scale": "measure", "value": min(max(low, 0), high)},
    }
    return _mark("zero", "rule", "", **place, opacity=int(low <= 0 <= high))


def _values_beyond(layout: Layout) -> Spec:
    along, up = _directions(layout)
    if layout.is_sideways:
        align = {"signal": "datum.top < 0 ? 'right' : 'left'"}
        beside = {"align": align, "baseline": "middle", "dx": {"signal": "datum.top < 0 ? -4 : 4"}}
    else:
        shift = {"signal": f"datum.top < 0 ? {FONT_SIZE} : -4"}
        beside = {"align": "center", "dy": shift}
    place = {along: _BAR_MIDDLE, up: _measure("top")}
    return _mark("values", "text", "bar_data", **place, **beside, text={"field": "text"})


def _values_inside(layout: Layout) -> Spec:
    along, up = _directions(layout)
    thickness = "abs(scale('x', datum.end) - scale('x', datum.start))"
    length = "abs(scale('measure', datum.top) - scale('measure', datum.base))"
    wide, tall = (length, thickness) if layout.is_sideways else (thickness, length)
    fits = f"{wide} >= datum.text_width && {tall} >= {LINE_HEIGHT}"
    place = {along: _BAR_MIDDLE, up: {"scale": "measure", "signal": "(datum.base + datum.top) / 2"}}
    text = {"signal": f"{fits} ? datum.text : ''"}
    fill = {"signal": f"{_ON_DARK} ? 'white' : 'black'"}
    look = {"align": "center", "baseline": "middle", "fill": fill, "tooltip": _TIP}
    return _mark("values", "text", "bar_data", **place, **look, text=text)


def _paths(mark: Mark, plot: Plot) -> Spec:
    place = {"x": _x("x"), "y": _measure("top")}
    if mark == "line":
        path = _mark(
            "lines", "line", "run", **place, stroke=_COLOR, strokeWidth=2, strokeJoin="round"
        )
    else:
        opacity = 0.45 if plot.series and not plot.is_additive else 0.85
        path = _mark(
            "areas", "area", "run", **place, y2=_measure("base"), fill=_COLOR, opacity=opacity
        )
    facet = {"name": "run", "data": "path_data", "groupby": "run"}
    return {"type": "group", "from": {"facet": facet}, "marks": [path]}


def _dots(size: int, opacity: float) -> Spec:
    look = {"size": size, "fill": _COLOR, "opacity": {"signal": f"datum.on ? {opacity} : 0"}}
    return _mark("dots", "symbol", "dot_data", x=_x("x"), y=_measure("top"), **look, tooltip=_TIP)


def _cells() -> Spec:
    edges = {
        "y": {"scale": "rows", "signal": "datum.series - 0.5"},
        "y2": {"scale": "rows", "signal": "datum.series + 0.5"},
    }
    look = {"fill": _measure("top"), "tooltip": _TIP}
    return _mark("cells", "rect", "bar_data", x=_x("start"), x2=_x("end"), **edges, **look)


def _boxes() -> list[Spec]:
    across = {"y": _x("start"), "y2": _x("end"), "tooltip": _TIP}
    reach = {"x": _measure("least"), "x2": _measure("greatest")}
    middle_half = {"x": _measure("base"), "x2": _measure("top")}
    median = {"x": _measure("median"), "stroke": "#E69F00", "strokeWidth": 3}
    return [
        _mark("whiskers", "rule", "bar_data", y=_BAR_MIDDLE, **reach, tooltip=_TIP),
        _mark("boxes", "rect", "bar_data", **across, **middle_half, fill=_COLOR),
        _mark("medians", "rule", "bar_data", **across, **median),
    ]
