"""The tool that writes a workbook of several sheets."""

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Annotated, Any

from typing_extensions import TypedDict

from mcp_host import Brief, Context, Host, ToolError, did_you_mean, tabular
from mcp_host_excel.sheet_names import check_sheet_names
from mcp_host_excel.writing.reports import Report

_SHEETS = (
    'Sheet name to table, as in {"Sales":"a.csv"}; or to a report: {"table":"a.csv",'
    '"title":"Sales","formats":{"Cost":"#,##0"},"totals":true or ["Cost"] or {"Cost":"average"},'
    '"chart":{"type":"column|bar|line|area|pie|scatter","x":"Region","y":["Cost"]}}.'
)
_ROWS_BETWEEN_REPORTS = 2000


class Written(TypedDict):
    output_file: str
    sheets: list[dict[str, Any]]
    warnings: list[str]


def create_workbook(
    host: Host,
    context: Context,
    output_file: str,
    sheets: Annotated[dict[str, str | Report], Brief(_SHEETS)],
    options: Annotated[
        dict[str, tabular.Options] | None, Brief("Reading options by sheet name.")
    ] = None,
    overwrite: bool = False,
) -> Written:
    """Write tables as the sheets of a new, formatted .xlsx workbook."""
    from mcp_host_excel.writing.workbook import write_workbook

    options = options or {}
    if not output_file.lower().endswith(".xlsx"):
        raise ToolError(f'output_file must end in .xlsx; "{output_file}" does not.')
    check_sheet_names(list(sheets))
    for name in options.keys() - sheets.keys():
        raise ToolError(f'options has "{name}", which is no sheet.{did_you_mean(name, [*sheets])}')

    tables = tabular.Tables(host, context)
    reports = {name: Report(one) if isinstance(one, str) else one for name, one in sheets.items()}
    opened, rows = [], {}
    notices: list[tabular.Notice] = []
    with tables.output(output_file, overwrite=overwrite) as output:
        for name, report in reports.items():
            argument = f"options[{json.dumps(name, ensure_ascii=False)}]"
            wording = tabular.Wording(report.table, argument)
            skip = [output.destination]
            table = tables.open(report.table, options.get(name), skip=skip, wording=wording)
            with wording.errors():
                _check_input(table, output)
            opened.append(table)
            notices += table.notices(table.using_all(tabular.Use.VALUE))
            values = _values(table, report)
            rows[name] = replace(values, values=_with_progress(values, table, context))
        counts = write_workbook(output.draft, rows, reports)
        for table in opened:
            table.check_unchanged()
    notices += (notice for sheet in rows.values() for notice in sheet.notices)
    return {
        "output_file": output.name,
        "sheets": [{"name": name, "row_count": count} for name, count in counts.items()],
        "warnings": tabular.warnings(notices),
    }


def _values(table: tabular.Table, report: Report) -> tabular.Rows:
    """A total must not add up around a cell that a query would ask about."""
    if report.totals is True:
        summed = [one.name for one in table.columns if isinstance(one.notation, tabular.Numbers)]
    else:
        summed = [table.column(name).name for name in report.totals or ()]
    uses = table.using_all(tabular.Use.VALUE)
    table.require_settled(uses | dict.fromkeys(summed, tabular.Use.VALUE | tabular.Use.SUM))
    return table.values()


def _with_progress(rows: tabular.Rows, table: tabular.Table, context: Context) -> Iterator[Any]:
    values, done = iter(rows.values), 0
    while chunk := list(islice(values, _ROWS_BETWEEN_REPORTS)):
        done += len(chunk)
        context.progress(done, table.row_count, "Writing")
        yield from chunk


def _check_input(table: tabular.Table, output: tabular.Output) -> None:
    if output.destination.exists() and any(
        source.file.samefile(output.destination) for source in table.sources
    ):
        raise ToolError(
            "It is also output_file, and replacing it would lose its other sheets and its styles. "
            "Choose another name, or use edit_workbook."
        )
