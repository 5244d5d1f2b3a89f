"""create_chart."""

import base64
from decimal import localcontext
from pathlib import Path
from typing import Annotated, Any, NotRequired

from typing_extensions import TypedDict

from mcp_host import Brief, Context, Host, Result, ToolError, tabular
from mcp_host.tabular.queries import Database, Engine
from mcp_host_charts import distributions, drawings, pages, pictures
from mcp_host_charts.grouped import grouped_plot
from mcp_host_charts.plots import Function, Mark, Plot, Request
from mcp_host_charts.specs import drawing_of

ReadOptions = Annotated[tabular.Options | None, Brief("As in inspect_csv.")]

_SUFFIXES = (".png", ".svg", ".pdf", ".html")
_ENVELOPE_BYTES = 100
_DIGITS = 100
_TASK = "Drawing the chart"


class Chart(TypedDict):
    rows: list[dict[str, Any]]
    output_file: NotRequired[str]
    warnings: list[str]
    widget_key: str


def create_chart(
    host: Host,
    engine: Engine,
    context: Context,
    path: str,
    mark: Mark,
    x: str,
    y: str | None = None,
    aggregate: Function | None = None,
    color: str | None = None,
    title: str | None = None,
    output_file: str | None = None,
    options: ReadOptions = None,
    overwrite: bool = False,
) -> Result[Chart]:
    """Chart any table. Aggregates every row, and returns the picture and its numbers.

    Args:
        x: A column, or a period such as "day:month".
        y: Summed, unless aggregate says otherwise. Without it, rows are counted.
        color: A column for series. In a heatmap, x and y are groups and color is measured.
        output_file: .png, .svg, .pdf or .html.
    """
    if output_file:
        if Path(output_file).suffix.lower() not in _SUFFIXES:
            raise ToolError(
                f'output_file must end in .png, .svg, .pdf or .html; "{output_file}" does not.'
            )
        host.workspace.destination(output_file, overwrite=overwrite)
    request = Request(mark, x, y or None, aggregate, color or None)
    tables = tabular.Tables(host, context)
    table = tables.open(path, options)
    with engine.open_for_one_query(context, table) as db, localcontext(prec=_DIGITS):
        plot = _plot(db, table, request)
    if not plot or not plot.points:
        raise ToolError(
            " ".join([f"{path} has no rows to draw.", *tabular.warnings(table.warnings)])
        )
    warnings = tabular.warnings(plot.notices)
    drawing = drawing_of(mark, plot, title) | {"warnings": warnings}
    images, about_the_picture = _picture(host, drawing)
    chart = Chart(
        rows=plot.rows,
        warnings=[*plot.omissions, *warnings, *about_the_picture],
        widget_key=drawings.keep(host.cache, drawing),
    )
    if output_file:
        chart["output_file"] = host.workspace.display(host.workspace.resolve(output_file))
        content = _file(host, drawing, Path(output_file).suffix.lower())
        with host.workspace.write(output_file, overwrite=overwrite) as draft:
            draft.write_bytes(content)
    return Result(chart, content=images)


def _plot(db: Database, table: tabular.Table, request: Request) -> Plot | None:
    if request.mark == "histogram":
        return distributions.histogram(db, table, request)
    if request.mark == "box":
        return distributions.boxes(db, table, request)
    if request.mark == "point" and request.y and not request.aggregate:
        return distributions.scatter(db, table, request)
    return grouped_plot(db, table, request)


def _picture(host: Host, drawing: pictures.Drawing) -> tuple[list[dict[str, str]], list[str]]:
    """The reply's image, and warnings about it."""
    most_characters = host.max_media_bytes - _ENVELOPE_BYTES
    png = host.workers.run(pictures.small_png, drawing, most_characters * 3 // 4, task=_TASK)
    if png is None:
        return [], ["The picture is too large for a reply. Save it with output_file."]
    image = {"type": "image", "mimeType": "image/png", "data": base64.b64encode(png).decode()}
    missing = host.workers.run(pictures.letters_without_a_font, drawing, task=_TASK)
    if not missing:
        return [image], []
    return [image], [
        f'This machine has no font for letters such as "{missing[:5]}", so a PNG or PDF shows '
        "boxes for them. Install one, such as Noto Sans, or save the chart as .svg or .html."
    ]


def _file(host: Host, drawing: pictures.Drawing, suffix: str) -> bytes:
    if suffix == ".html":
        return pages.chart_file(host, drawing | {"warnings": []}).encode()
    return host.workers.run(pictures.render, drawing, suffix, task=_TASK)
