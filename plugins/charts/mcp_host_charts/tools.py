"""create_chart and show_table."""

import base64
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from mcp_host import Brief, Context, Host, Result, ToolError, tabular
from mcp_host.tabular.queries import Database, Engine, Fields, open_with_numbers, unambiguous
from mcp_host_charts import distributions, pages, pictures
from mcp_host_charts.grouped import grouped_plot
from mcp_host_charts.plots import Function, Mark, Plot, Request
from mcp_host_charts.specs import spec_of

ReadOptions = Annotated[tabular.Options | None, Brief("As in inspect_csv.")]

_META_KEY = "mcp-host/charts"
_ROWS_FOR_THE_MODEL, _COLUMNS_FOR_THE_MODEL = 5, 30
_PAGE_ROWS, _PAGE_CELLS, _CELL_CHARACTERS = 100, 10_000, 200


class Chart(TypedDict):
    rows: list[dict[str, Any]]
    output_file: NotRequired[str]
    warnings: list[str]


class Shown(TypedDict):
    columns: list[str]
    rows: list[list[str]]
    row_count: int
    warnings: list[str]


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
    suffix = Path(output_file or "").suffix.lower()
    if output_file:
        if suffix not in pictures.SUFFIXES:
            raise ToolError(
                f'output_file must end in .png, .svg, .pdf or .html; "{output_file}" does not.'
            )
        host.workspace.destination(output_file, overwrite=overwrite)
    request = Request(mark, x, y or None, aggregate, color or None)
    is_counted = aggregate in ("count", "unique_count")
    numeric = [request.measured] if request.measured and not is_counted else []
    tables = tabular.Tables(host, context)
    table = open_with_numbers(tables, path, options or tabular.Options(), numeric)
    with engine.open_for_one_query(context, table) as db:
        plot = _plot(db, table, request)
    omitted = [f"{omission} are shown." for omission in plot.omissions]
    warnings = [*omitted, *tabular.warnings([*table.warnings, *plot.notices])]
    if not plot.points:
        raise ToolError(" ".join([f"{path} has no rows to draw.", *warnings]))
    spec = spec_of(mark, plot, title)
    picture = pictures.render(spec, ".png", pictures.REPLY_SCALE)
    texts = [title or "", *(point["tip"] for point in plot.points)]
    chart = Chart(rows=plot.rows, warnings=[*warnings, *pictures.about_missing_fonts(texts)])
    if output_file:
        chart["output_file"] = host.workspace.display(host.workspace.resolve(output_file))
        with host.workspace.write(output_file, overwrite=overwrite) as draft:
            if suffix == ".html":
                draft.write_text(pages.chart_file(spec, host.cache), encoding="utf-8")
            else:
                draft.write_bytes(pictures.render(spec, suffix))
    return Result(
        chart, content=[_image(picture)], meta={_META_KEY: {"spec": spec, "warnings": warnings}}
    )


def show_table(
    host: Host,
    engine: Engine,
    context: Context,
    path: str,
    sort: str | None = None,
    descending: bool = False,
    offset: Annotated[int, Field(ge=0)] = 0,
    options: ReadOptions = None,
) -> Result[Shown]:
    """Show the user a whole table, to sort and page through. You get only a few rows."""
    table = tabular.Tables(host, context).open(path, options)
    size = max(1, min(_PAGE_ROWS, _PAGE_CELLS // max(1, len(table.columns))))

    def plan(fields: Fields) -> tuple[str]:
        order = fields.order_by(fields.get(sort), "desc" if descending else "asc") if sort else []
        cells = ", ".join(f"coalesce(c{at}, '')" for at in range(len(table.columns)))
        ordering = ", ".join([*order, "n"])
        return (f"SELECT [{cells}] FROM t ORDER BY {ordering} LIMIT {size} OFFSET {offset}",)

    with engine.open_for_one_query(context, table) as db:
        (sql,), notices = unambiguous(db, table, plan)
        rows = [list(map(_shortened, cells)) for (cells,) in db.run(sql)]
    of_cells = [note for column in table.columns for note in column.cell_notes]
    warnings = tabular.warnings([*table.warnings, *notices, *of_cells])
    arguments = {"path": path, "descending": descending, "offset": offset}
    arguments |= {"sort": table.column(sort).name} if sort else {}
    arguments |= {"options": asdict(options)} if options else {}
    page = {
        "arguments": arguments,
        "columns": [
            {"name": column.name, "is_number": column.kind in ("integer", "decimal")}
            for column in table.columns
        ],
        "rows": rows,
        "row_count": table.row_count,
        "page_size": size,
        "warnings": warnings,
    }
    names = list(table.layout.columns)
    if len(names) > _COLUMNS_FOR_THE_MODEL:
        warnings = [*warnings, f"You get {_COLUMNS_FOR_THE_MODEL} of the {len(names):,} columns."]
    shown = Shown(
        columns=names[:_COLUMNS_FOR_THE_MODEL],
        rows=[row[:_COLUMNS_FOR_THE_MODEL] for row in rows[:_ROWS_FOR_THE_MODEL]],
        row_count=table.row_count,
        warnings=warnings,
    )
    return Result(shown, meta={_META_KEY: page})


def _plot(db: Database, table: tabular.Table, request: Request) -> Plot:
    if request.mark == "histogram":
        return distributions.histogram(db, table, request)
    if request.mark == "box":
        return distributions.boxes(db, table, request)
    if request.mark == "point" and request.y and not request.aggregate:
        return distributions.scatter(db, table, request)
    return grouped_plot(db, table, request)


def _image(png: bytes) -> dict[str, str]:
    return {"type": "image", "mimeType": "image/png", "data": base64.b64encode(png).decode()}


def _shortened(cell: str) -> str:
    return cell if len(cell) <= _CELL_CHARACTERS else f"{cell[:_CELL_CHARACTERS]}…"
