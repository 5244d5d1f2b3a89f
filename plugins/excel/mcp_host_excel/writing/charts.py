"""A native chart beside a sheet's table. It follows the cells when they change."""

from typing import Any

from mcp_host import ToolError
from mcp_host_excel.writing.reports import Chart
from mcp_host_excel.writing.sheet import SheetWriter

_SIZE = {"width": 640, "height": 360}
_COLORS = ("#4C78A8", "#F58518", "#54A24B", "#E45756", "#72B7B2", "#B279A2", "#EECA3B", "#9D755D")
_GRID = {"visible": True, "line": {"color": "#E0E0E0"}}


def add_chart(book: Any, writer: SheetWriter, wanted: Chart) -> None:
    columns, sheet, top = writer.columns, writer.sheet, writer.header_row
    x = writer.index(wanted.x) if wanted.x else 0
    series = _series(writer, wanted, x)
    chart = book.add_chart({"type": wanted.type})
    for number, at in enumerate(series):
        ranges = {
            "name": [sheet.name, top, at],
            "categories": [sheet.name, top + 1, x, top + writer.count, x],
            "values": [sheet.name, top + 1, at, top + writer.count, at],
        }
        chart.add_series(ranges | _look(wanted.type, _COLORS[number % len(_COLORS)]))
    title = wanted.title or f"{', '.join(columns[at].name for at in series)} by {columns[x].name}"
    # XlsxWriter would take a title such as Sheet1!A1 for a formula.
    chart.set_title({"name": title.replace("!", "!\u200b").lstrip("="), "name_font": {"size": 12}})
    first = columns[series[0]]
    shown = first.given_format or first.default_format
    of_values = {"major_gridlines": _GRID, "line": {"none": True}, "num_format": shown}
    if wanted.type == "bar":
        chart.set_x_axis(of_values)
        chart.set_y_axis({"reverse": True})
    else:
        chart.set_y_axis(of_values)
    has_legend = len(series) > 1 or wanted.type == "pie"
    chart.set_legend({"position": "bottom" if has_legend else "none"})
    chart.set_size(_SIZE)
    sheet.insert_chart(top, len(columns) + 1, chart, {"description": title})


def _series(writer: SheetWriter, wanted: Chart, x: int) -> list[int]:
    others = [(at, column) for at, column in enumerate(writer.columns) if at != x]
    amounts = [at for at, column in others if column.adds_up]
    series = list(map(writer.index, wanted.y or ())) or amounts
    series = series or [at for at, column in others if column.holds_numbers]
    if not series or not all(writer.columns[at].holds_numbers for at in series):
        raise ToolError(f'The chart of "{writer.sheet.name}" needs columns of numbers in y.')
    if wanted.type == "pie" and len(wanted.y or ()) > 1:
        raise ToolError("A pie shows one column. Name one in y.")
    return series[:1] if wanted.type == "pie" else series


def _look(kind: str, color: str) -> dict[str, Any]:
    if kind == "pie":
        points = [{"fill": {"color": one}} for one in _COLORS]
        return {"points": points, "data_labels": {"percentage": True}}
    if kind == "line":
        return {"line": {"color": color, "width": 2}}
    if kind == "scatter":
        return {"marker": {"type": "circle", "fill": {"color": color}, "border": {"none": True}}}
    return {"fill": {"color": color}, "gap": 60}
