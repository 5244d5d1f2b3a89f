"""The tool that writes a workbook of several sheets."""

import json
from typing import Annotated, Any

from typing_extensions import TypedDict

from mcp_host import Brief, Context, Host, ToolError, did_you_mean, tabular
from mcp_host_excel.sheet_names import check_sheet_names


class Written(TypedDict):
    output_file: str
    sheets: list[dict[str, Any]]
    warnings: list[str]


def create_workbook(
    host: Host,
    context: Context,
    output_file: str,
    sheets: dict[str, str],
    options: Annotated[
        dict[str, tabular.Options] | None, Brief("Reading options by sheet name.")
    ] = None,
    overwrite: bool = False,
) -> Written:
    """Write tables as the sheets of a new, formatted .xlsx workbook.

    Args:
        sheets: Sheet name to table, as in {"Sales":"a.csv","Plan":"b.xlsx#Q1"}.
    """
    options = options or {}
    if not output_file.lower().endswith(".xlsx"):
        raise ToolError(f'output_file must end in .xlsx; "{output_file}" does not.')
    check_sheet_names(list(sheets))
    for name in options.keys() - sheets.keys():
        raise ToolError(f'options has "{name}", which is no sheet.{did_you_mean(name, [*sheets])}')

    tables = tabular.Tables(host, context)
    cells = {}
    notices: list[tabular.Notice] = []
    opened = []
    with tables.output(output_file, overwrite=overwrite) as output:
        for name, reference in sheets.items():
            wording = tabular.Wording(reference, f"options[{json.dumps(name, ensure_ascii=False)}]")
            skip = [output.destination]
            table = tables.open(reference, options.get(name), skip=skip, wording=wording)
            with wording.errors():
                _check_input(table, output)
            uses = table.using_all(tabular.Use.VALUE)
            table.require_settled(uses)
            opened.append(table)
            notices += table.notices(uses)
            cells[name] = tabular.Cells(table.columns, table.chunks())
        counts = output.write_tables(cells)
        for table in opened:
            table.check_unchanged()
    return {
        "output_file": output.name,
        "sheets": [{"name": name, "row_count": count} for name, count in counts.items()],
        "warnings": tabular.warnings([*notices, *output.notices]),
    }


def _check_input(table: tabular.Table, output: tabular.Output) -> None:
    if output.destination.exists() and any(
        source.file.samefile(output.destination) for source in table.sources
    ):
        raise ToolError(
            "It is also output_file, and replacing it would lose its other sheets and its styles. "
            "Choose another name."
        )
