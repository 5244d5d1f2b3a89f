"""The tool that writes a workbook of several sheets."""

import json
from collections.abc import Iterator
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
    notices: list[str] = []
    opened = []
    with tables.output(output_file, overwrite=overwrite) as output:
        for name, reference in sheets.items():
            wording = tabular.Wording(reference, f"options[{json.dumps(name, ensure_ascii=False)}]")
            with wording.errors():
                table = tables.open(reference, options.get(name), skip=[output.destination])
                _check_input(table, output)
            opened.append(table)
            notices += map(wording.word, _notices(table))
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
    # The writer would refuse these too, but could not say which input they are in.
    for column in table.columns:
        if column.rival and column.is_typed:
            for chunk in table.chunks():
                cells = (row[table.columns.index(column)] for row in chunk)
                if any(
                    column.parse(cell) not in (None, column.rival.parse(cell)) for cell in cells
                ):
                    raise column.ambiguity()


def _notices(table: tabular.Table) -> Iterator[str]:
    yield from table.warnings
    for column in table.columns:
        yield from column.notes
        if column.strays:
            yield column.strays_notice("they were written as text")
