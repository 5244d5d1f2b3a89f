"""A layout's columns: how many there are, what they are called, and whether that is in doubt."""

from dataclasses import replace
from typing import Any

from mcp_host.errors import ToolError
from mcp_host.tabular.delimited.layout import Layout
from mcp_host.tabular.doubts import Doubt, Reading
from mcp_host.tabular.notices import Notice, excerpt, listed
from mcp_host.tabular.options import Options
from mcp_host.tabular.reports import headers
from mcp_host.tabular.reports.cells import Rows, filled
from mcp_host.tabular.reports.names import renamed, unique_names

NO_HEADER = Notice("names", "The first row is data", "{options}.header_rows=1 makes it the header.")


def with_columns(layout: Layout, body: Rows, options: Options, *, is_quoted: bool) -> Layout:
    """`body` is the first rows. `is_quoted` if they and the header begin with a quote."""
    cells, width = _header_cells(layout, body)
    notes: list[Notice] = []
    doubts: list[Doubt] = []
    has_unnamed = bool(layout.header) and headers.regular_width(layout.header, body) > len(
        layout.header
    )
    if has_unnamed and not (options.column_names or layout.origin):
        cells = _with_unnamed_column(cells, width, body, is_quoted, notes, doubts)
    names = _names(cells, width, options, notes)
    if len(names) > layout.limits.max_columns:
        raise layout.limits.refusal(f"{layout.name} has {len(names):,} columns", "max_columns")
    if not names:
        notes.append(Notice("empty", f"{layout.name} is empty"))
    if _may_lack_header(layout, options) and headers.looks_like_data(cells, body):
        is_data = layout.origin is not None and headers.is_evidently_data(cells, body)
        doubts.append(_header_doubt(layout, names, is_data=is_data))
    return replace(
        layout,
        columns=tuple(names),
        width=max(width, len(names)),
        notes=(*layout.notes, *notes),
        doubts=(*layout.doubts, *doubts),
    )


def _header_cells(layout: Layout, body: Rows) -> tuple[list[str], int]:
    """The header's cells, and how many cells a row has."""
    cells = list(layout.own_cells(layout.header))
    if not cells:
        sizes = [len(row) for row in body]
        width = max(sizes, key=lambda size: (sizes.count(size), size), default=0)
        numbers = range(1, width + 1)
        if layout.positions is not None:
            numbers, width = (
                range(1, len(layout.positions) + 1),
                1 + max(layout.positions, default=0),
            )
        return [f"column_{number}" for number in numbers], width
    if layout.origin or layout.positions is not None:
        return cells, len(layout.header)
    width = headers.regular_width(cells, body)
    if width > len(cells):
        return cells, width
    if body and all(len(row) == width + 1 and not row[-1].strip() for row in body):
        width += 1
    # A delimiter at the end of every line makes no column.
    while not cells[-1].strip() and not any(filled(row[len(cells) - 1 :]) for row in body):
        cells.pop()
    return cells, width


def _with_unnamed_column(
    cells: list[str],
    width: int,
    body: Rows,
    is_quoted: bool,
    notes: list[Notice],
    doubts: list[Doubt],
) -> list[str]:
    """For rows that regularly have more cells than the header has names."""
    added = [""] * (width - len(cells))
    fact = f"Rows have {width} cells, but the header has {len(cells)} names"
    is_first = headers.has_row_names(cells, body, is_quoted=is_quoted)
    if is_first and headers.are_counted(body):
        notes.append(Notice("extra_column", f"{fact}. The first cells are R's row names"))
        return added + cells
    last, first = ({"column_names": unique_names(way)[0]} for way in (cells + added, added + cells))
    readings = (
        Reading("if the last cells have no name", last, is_current=not is_first),
        Reading("if the first have none", first, is_current=is_first),
    )
    example = next(row for row in body if len(row) == width)
    hint = "If an unquoted delimiter splits a cell, quote it in the file."
    doubts.append(Doubt("unnamed_column", f"{fact}: {excerpt(example)}", readings, hint=hint))
    return added + cells if is_first else cells + added


def _names(cells: list[str], width: int, options: Options, notes: list[Notice]) -> list[str]:
    if options.column_names:
        if cells and not len(cells) <= len(options.column_names) <= width:
            fact = f"There are {len(options.column_names)} names for the {len(cells)} columns"
            raise ToolError(Notice("names", fact, "{options}.column_names needs one for each."))
        cells = options.column_names
    names, replaced = unique_names(cells)
    if replaced:
        fact = f"Empty or repeated headers became {listed(replaced, 3)}"
        made_up = tuple(name for name, cell in zip(names, cells, strict=True) if name != cell)
        notes.append(Notice("names", fact, only_with=made_up))
    return renamed(names, options.rename)


def _may_lack_header(layout: Layout, options: Options) -> bool:
    is_declared = layout.origin is not None and layout.origin.has_declared_header
    return bool(layout.header) and layout.is_report and not (is_declared or options.header_rows)


def _header_doubt(layout: Layout, names: list[str], *, is_data: bool) -> Doubt:
    as_data: dict[str, Any] = {"header_mode": "none"}
    if layout.rows_above_header and not (layout.origin and layout.regions):
        as_data["skip_rows"] = layout.rows_above_header
    readings = (
        Reading("if it is the header", {"header_rows": 1}, is_current=True),
        Reading("if it is data", as_data, is_evident=is_data),
        Reading("if it is data, to keep these names", as_data | {"column_names": names}),
    )
    return Doubt("header", f"The header looks like data: {excerpt(layout.header)}", readings)
