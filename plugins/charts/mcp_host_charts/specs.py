"""A plot as Vega charts. Users' text is only ever a value, never a key or an expression."""

from typing import Any

from mcp_host_charts import labels, layouts
from mcp_host_charts.axes import Slots
from mcp_host_charts.labels import FONT_SIZE, LINE_HEIGHT
from mcp_host_charts.layouts import PADDING, WIDTHS, Layout
from mcp_host_charts.marks import Spec, marks_of
from mcp_host_charts.plots import Mark, Plot
from mcp_host_charts.rulers import Ruler
from mcp_host_charts.shapes import Shapes, shapes_of

# Okabe and Ito's colours, which people with any kind of colour blindness can tell apart.
_PALETTE = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#555555"]
_OTHER_COLOR = "#bbbbbb"
_TITLE_SIZE, _HEADING_SIZE = 16, 13
_MOST_TITLE_CHARACTERS = 200
_HEADING = {"titleFontSize": _HEADING_SIZE, "titleFontWeight": "normal", "titleLimit": 0}
_LABELS = {"labelFontSize": FONT_SIZE, "labelLimit": 0}
_CONFIG = {
    "aria": False,  # its descriptions would give the slots' numbers, and not their labels
    "rule": {"stroke": "#444444"},
    "text": {"fill": "#222222", "fontSize": FONT_SIZE - 1},
    "axis": {
        **_HEADING,
        **_LABELS,
        "labelLineHeight": LINE_HEIGHT,
        "maxExtent": 1000,
        "titlePadding": 8,
        "gridColor": "#e6e6e6",
        "domainColor": "#aaaaaa",
        "tickColor": "#aaaaaa",
    },
    "legend": {**_HEADING, **_LABELS},
    "title": {"anchor": "start", "fontSize": _TITLE_SIZE, "offset": 14, "frame": "bounds"},
}


def drawing_of(mark: Mark, plot: Plot, title: str | None) -> dict[str, Any]:
    """The `data` of a chart, and for each width a spec that lacks only that."""
    shapes = shapes_of(mark, plot)
    heading = labels.shortened(title or _default_title(mark, plot), _MOST_TITLE_CHARACTERS)
    data = {"bar_data": shapes.bars, "path_data": shapes.paths, "dot_data": shapes.dots}
    return {
        "title": heading,
        "data": [{"name": name, "values": values} for name, values in data.items()],
        "layouts": [
            {"room": width, "spec": _spec(mark, plot, shapes, heading, width)} for width in WIDTHS
        ],
    }


def _default_title(mark: Mark, plot: Plot) -> str:
    if mark == "histogram":
        return f"Distribution of {plot.x.title}"
    groups = [axis.title for axis in (plot.x, plot.series) if axis and axis.title]
    return " by ".join(filter(None, [plot.measure.title, " and ".join(groups)]))


def _spec(mark: Mark, plot: Plot, shapes: Shapes, title: str, width: int) -> Spec:
    layout = layouts.layout_of(mark, plot, shapes, width)
    notes = list(plot.omissions)
    if mark == "box":
        notes.append("Minimum, quartiles, median and maximum")
    room = width - 2 * PADDING
    subtitle = [line for note in notes for line in labels.wrapped(note, room)]
    spec: Spec = {
        "title": {"text": labels.wrapped(title, room, _TITLE_SIZE + 1), "subtitle": subtitle or ""},
        "width": round(layout.width),
        "height": round(layout.height),
        "autosize": {"type": "fit-x", "contains": "padding"},
        "padding": PADDING,
        "background": "white",
        "config": _CONFIG,
        "marks": marks_of(mark, plot, layout),
        "signals": [],
        "scales": [],
        "axes": [],
        "legends": [],
    }
    _add_axes(spec, layout, has_slots=isinstance(plot.x, Slots))
    if layout.rows:
        _add_shades(spec, layout.measure, width)
    else:
        _add_colors(spec, plot.series, width, "square" if shapes.bars else "circle")
    return spec


def _add_axes(spec: Spec, layout: Layout, *, has_slots: bool) -> None:
    below, above = layout.margins or (0, 0)
    if layout.is_sideways:
        _add_axis(spec, "x", layout.x, "left", ["0", "height"])
        _add_axis(spec, "measure", layout.measure, "bottom", [f"{below}", f"width - {above}"])
    else:
        _add_axis(spec, "x", layout.x, "bottom", ["0", "width"])
        if layout.rows:
            _add_axis(spec, "rows", layout.rows, "left", ["0", "height"])
            return
        _add_axis(spec, "measure", layout.measure, "left", [f"height - {below}", f"{above}"])
    spec["axes"][0]["ticks"] = not (has_slots and layout.is_sideways)
    spec["axes"][1] |= {"grid": True, "domain": False}


def _add_axis(spec: Spec, name: str, ruler: Ruler, side: str, ends: list[str]) -> None:
    span = [{"signal": end} for end in ends]
    spec["scales"].append({"name": name, "domain": ruler.domain, "range": span, "zero": False})
    lines = _add_labels(spec, name, ruler.ticks)
    room = spec["height"] + 60 if side == "left" else spec["width"] / 2
    axis: Spec = {
        "scale": name,
        "orient": side,
        "title": labels.wrapped(ruler.title, room, _HEADING_SIZE) if ruler.title else None,
        "values": list(ruler.ticks),
        "labelPadding": 4,
        "encode": {"labels": {"update": {"text": {"signal": lines}}}},
    }
    if side == "left" or ruler.is_turned:
        # Vega centres only the first line on its tick.
        axis["labelOffset"] = {"signal": f"(1 - length({lines})) * {LINE_HEIGHT / 2}"}
    if ruler.is_turned:
        axis |= {"labelAngle": -90, "labelAlign": "right", "labelBaseline": "middle"}
    spec["axes"].append(axis)


def _add_labels(spec: Spec, name: str, lines: dict[float, list[str]]) -> str:
    """Return the expression for the label of a tick, or of an entry in the legend."""
    spec["signals"].append({"name": f"{name}_places", "value": list(lines)})
    spec["signals"].append({"name": f"{name}_labels", "value": list(lines.values())})
    return f"({name}_labels[indexof({name}_places, datum.value)] || [''])"


def _add_colors(spec: Spec, series: Slots | None, width: int, symbol: str) -> None:
    slots = list(series.labels) if series else [0]
    colors = [*_PALETTE, _OTHER_COLOR]
    spec["scales"].append({"name": "color", "type": "ordinal", "domain": slots, "range": colors})
    if series:
        room = layouts.legend_room(width)
        lines = {float(slot): labels.wrapped(text, room) for slot, text in series.labels.items()}
        look = {"fill": "color", "symbolType": symbol, "rowPadding": 4}
        _add_legend(spec, series.title, lines, width, look)


def _add_shades(spec: Spec, ruler: Ruler, width: int) -> None:
    """Values on both sides of zero get two hues, which meet there."""
    low, high = ruler.domain
    shades: Spec = {"domain": [low, high], "range": {"scheme": "viridis"}, "zero": False}
    if low < 0 < high:
        shades = {"domain": [low, 0, high], "range": ["#D55E00", "#e8e8e8", "#0072B2"]}
    spec["scales"].append({"name": "measure", "type": "linear", "interpolate": "lab", **shades})
    look = {"fill": "measure", "values": list(ruler.ticks), "gradientLength": 140}
    _add_legend(spec, ruler.title, ruler.ticks, width, look)


def _add_legend(
    spec: Spec, title: str, lines: dict[float, list[str]], width: int, look: Spec
) -> None:
    text = {"signal": _add_labels(spec, "legend", lines)}
    legend = {
        "title": labels.wrapped(title, layouts.legend_room(width), _HEADING_SIZE),
        "orient": "right" if layouts.has_legend_beside(width) else "bottom",
        "direction": "vertical",
        "encode": {"labels": {"update": {"text": text}}},
    }
    spec["legends"].append(legend | look)
