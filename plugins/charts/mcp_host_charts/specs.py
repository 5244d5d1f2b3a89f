"""A plot as a Vega-Lite chart. Users' text goes only into data and titles, never into a field."""

from typing import Any

from mcp_host_charts.plots import Axis, Mark, Plot

Spec = dict[str, Any]

# Okabe and Ito's colours, which people with any kind of colour blindness can tell apart.
_PALETTE = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#999999"]
_WIDTH, _HEIGHT, _ROW_HEIGHT = 720, 340, 22
_CHARACTERS_ACROSS = 80
_MOST_TICKS, _MOST_DOTS = 8, 60
_PERIOD_FORMATS = {
    "year": "%Y",
    "quarter": "%Y-Q%q",
    "month": "%b %Y",
    "week": "%G-W%V",
    "day": "%-d %b %Y",
}
_CONFIG = {
    "aria": False,  # which would write titles into an expression
    "view": {"stroke": None},
    "mark": {"color": _PALETTE[0]},
    "rule": {"color": "#444444"},
    "range": {"category": _PALETTE},
    "axis": {
        "labelFontSize": 12,
        "labelLimit": 240,
        "titleFontSize": 13,
        "titleFontWeight": "normal",
        "titlePadding": 10,
        "gridColor": "#e6e6e6",
        "domainColor": "#aaaaaa",
        "tickColor": "#aaaaaa",
    },
    "legend": {"labelFontSize": 12, "titleFontSize": 13, "titleFontWeight": "normal"},
    "title": {"anchor": "start", "fontSize": 16, "offset": 14, "limit": _WIDTH, "frame": "bounds"},
}


def spec_of(mark: Mark, plot: Plot, title: str | None) -> Spec:
    draw = {"bar": _bars, "histogram": _histogram, "heatmap": _heatmap, "box": _boxes}
    notes = list(plot.omissions)
    if mark == "box":
        notes.append("Minimum, quartiles, median and maximum")
    return {
        "title": {"text": title or _default_title(mark, plot), "subtitle": notes or ""},
        "data": {"values": plot.points},
        "width": _WIDTH,
        "height": _HEIGHT,
        "autosize": {"type": "fit-x", "contains": "padding"},
        "padding": 14,
        "background": "white",
        "config": _CONFIG,
        **(draw[mark](plot) if mark in draw else _along_an_axis(mark, plot)),
    }


def _default_title(mark: Mark, plot: Plot) -> str:
    if mark == "histogram":
        return f"Distribution of {plot.x.title}"
    if mark == "heatmap" and plot.color:
        return f"{plot.color.title} by {_name(plot.x)} and {_name(plot.y)}"
    groups = [_name(axis) for axis in (plot.x, plot.color) if axis and axis.title]
    return " by ".join(filter(None, [plot.y.title, " and ".join(groups)]))


def _name(axis: Axis) -> str:
    column = axis.title.removesuffix(f":{axis.period}")
    return f"{column} ({axis.period})" if axis.period else axis.title


def _channel(field: str, axis: Axis, /, **more: Any) -> Spec:
    kind = {"category": "nominal", "number": "quantitative", "time": "temporal"}[axis.kind]
    channel: Spec = {"field": field, "type": kind, "title": _name(axis) or None}
    if axis.kind == "category":
        channel["scale"] = {"domain": axis.labels}
    if axis.kind == "time":
        channel["scale"] = {"type": "utc"}
    return channel | more


def _encoding(plot: Plot, **channels: Spec) -> Spec:
    if plot.color and "color" not in channels:
        channels["color"] = _channel("color", plot.color)
    return {**channels, "tooltip": {"field": "tip", "type": "nominal"}}


def _fits_across(axis: Axis) -> bool:
    return len(axis.labels) * (max(map(len, axis.labels), default=0) + 1) <= _CHARACTERS_ACROSS


def _across(axis: Axis) -> Spec:
    """Categories along the bottom."""
    angle = 0 if _fits_across(axis) else -45
    return _channel("x", axis, axis={"labelAngle": angle, "labelOverlap": len(axis.labels) > 30})


def _bars(plot: Plot) -> Spec:
    is_side_by_side = plot.color is not None and not plot.is_additive
    if plot.keeps_order or _fits_across(plot.x):
        channels = {"x": _across(plot.x), "y": _channel("y", plot.y)}
        size, offset = {}, "xOffset"
    else:
        channels = {"y": _channel("x", plot.x), "x": _channel("y", plot.y)}
        bars = len(plot.color.labels) / 2 if plot.color and is_side_by_side else 1
        size, offset = {"height": _ROW_HEIGHT * len(plot.x.labels) * max(bars, 1)}, "yOffset"
    if plot.color and is_side_by_side:
        channels[offset] = _channel("color", plot.color)
    return {"mark": "bar", "encoding": _encoding(plot, **channels), **size}


def _along_an_axis(mark: Mark, plot: Plot) -> Spec:
    x = _across(plot.x) if plot.x.kind == "category" else _channel("x", plot.x, axis=_ticks(plot))
    y = _channel("y", plot.y)
    if plot.x.kind == "number":
        x["scale"] = {"zero": False, "nice": mark == "point"}
    shape: Spec
    if mark == "point":
        shape = {"type": "circle", "size": 36, "opacity": 0.7}
        y["scale"] = {"zero": False}
    elif mark == "area":
        is_overlaid = plot.color and not plot.is_additive
        shape = {"type": "area", "opacity": 0.45 if is_overlaid else 0.85}
        y["stack"] = None if is_overlaid else "zero"
    else:
        has_dots = len({point["x"] for point in plot.points}) <= _MOST_DOTS
        shape = {"type": "line", "point": True if has_dots else "transparent"}
    return {"mark": shape, "encoding": _encoding(plot, x=x, y=y)}


def _ticks(plot: Plot) -> Spec:
    places = sorted({point["x"] for point in plot.points})
    if plot.x.kind == "number":
        are_years = all(place.is_integer() and 1800 <= place <= 2200 for place in places)
        return {"format": "d", "tickMinStep": 1} if are_years else {}
    if not plot.x.period and not all(place[11:19] == "00:00:00" for place in places):
        return {"grid": False}
    ticks = places[:: -(-len(places) // _MOST_TICKS) or 1]
    form = _PERIOD_FORMATS[plot.x.period or "day"]
    return {"format": form, "values": ticks, "grid": False, "labelFlush": False}


def _histogram(plot: Plot) -> Spec:
    x = _channel("x", plot.x, bin="binned", axis={"tickCount": 12, "labelOverlap": True})
    y = _channel("y", plot.y, stack="zero", axis={"tickMinStep": 1})
    return {"mark": "bar", "encoding": _encoding(plot, x=x, x2={"field": "x2"}, y=y)}


def _heatmap(plot: Plot) -> Spec:
    assert plot.color
    color = _channel("color", plot.color, scale={"scheme": "viridis"})
    encoding = _encoding(plot, x=_across(plot.x), y=_channel("y", plot.y), color=color)
    height = max(_HEIGHT / 2, _ROW_HEIGHT * len(plot.y.labels))
    return {"mark": "rect", "encoding": encoding, "height": height}


def _boxes(plot: Plot) -> Spec:
    def layer(mark: Spec, start: str, end: str | None = None) -> Spec:
        x = _channel(start, plot.y, scale={"zero": False})
        return {"mark": mark, "encoding": {"x": x, **({"x2": {"field": end}} if end else {})}}

    return {
        "height": max(80, 2 * _ROW_HEIGHT * len(plot.x.labels)),
        "encoding": _encoding(plot, y=_channel("x", plot.x)),
        "layer": [
            layer({"type": "rule"}, "minimum", "maximum"),
            layer({"type": "bar", "size": _ROW_HEIGHT}, "q1", "q3"),
            layer(
                {"type": "tick", "size": _ROW_HEIGHT, "thickness": 3, "color": _PALETTE[1]},
                "median",
            ),
        ],
    }
