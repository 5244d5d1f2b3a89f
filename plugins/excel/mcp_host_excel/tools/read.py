"""The tool that shows a workbook's cells."""

import re
from typing import Any, Literal, cast

from typing_extensions import TypedDict

from mcp_host import Context, Host, ToolError, tabular
from mcp_host_excel.editing.requests import Scalar

WORKBOOKS = ("xlsx", "xlsm", "xlsb", "xls", "ods")
_SEVERAL_RANGES = re.compile(r"(?i)(.*#(?:.*!)?[$A-Z\d:]+),([$A-Z\d:]*\d[$A-Z\d:,]*)")
_OTHER_KEYS_BYTES = 1500


class View(TypedDict, total=False):
    """An outline, or a range. Each option adds keys of its own."""

    sheets: list[dict[str, Any]]
    cells: dict[str, Any]
    formulas: dict[str, Any]
    next: str
    warnings: list[str]


def read_cells(
    host: Host,
    context: Context,
    path: str,
    show: list[Literal["text", "formats", "notes", "links"]] | None = None,
    trace: Literal["precedents", "dependents"] | None = None,
    assume: dict[str, Scalar] | None = None,
) -> View:
    """See a workbook as it is: each cell's value and formula at its address, with nothing inferred.

    Without #, it gives the outline: sheets, tables, names, errors and suspect formulas. A run of
    one formula is given once. For the rest of a long range, pass the reply's `next` as path.

    Args:
        path: book.xlsx, book.xlsx#Q1!A1:F20, #Q1, #'My sheet'!C:C, #Name, or a.csv#A1:D9.
        show: Also these. text is a cell as displayed.
        trace: Follow the range's formulas back, or forward, across sheets.
        assume: What if, as in {"Inputs!B2":0.05}. cells are then as they would be, and present
            has the values that differ now. No file changes.
    """
    from mcp_host_excel import jobs
    from mcp_host_excel.viewing.views import Request, view_text

    tables = tabular.Tables(host, context)
    several = _SEVERAL_RANGES.fullmatch(path)
    source = one_file(tables, several[1] if several else path)
    more = several[2].split(",") if several else []
    file = source.name.removesuffix(f"#{source.part}")
    room = max(1, host.max_result_bytes - 2 * _OTHER_KEYS_BYTES) // 2
    request = Request(file, source.part, more, show or (), trace, assume or {}, room)
    task = f"Reading {file}"
    if source.format == "csv":
        layout = tabular.detect(source.path, tabular.Options(), tables.limits)
        return cast(View, host.workers.run(view_text, layout, request, task=task))
    if source.format not in WORKBOOKS:
        raise ToolError(
            f"{file} is a .{source.format} file, which has rows but no cells. Query it."
        )
    arguments = source.path, source.identity, tables.limits, request
    return cast(View, host.workers.run(jobs.view, *arguments, task=task))


def one_file(tables: tabular.Tables, reference: str) -> tabular.Source:
    source = tables.find(reference)[0]
    if source.is_match:
        raise ToolError(f'"{reference}" is a pattern. Name one file, such as {source.name}.')
    return source
