"""The tool that changes a workbook and keeps the rest of it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field
from typing_extensions import TypedDict

from mcp_host import Brief, Context, Host, ToolError, tabular
from mcp_host_excel.editing.requests import Operation, Pasted
from mcp_host_excel.tools.read import WORKBOOKS, one_file


class Edited(TypedDict):
    output_file: str
    file_written: bool
    changed_cells: int
    written: list[dict[str, Any]]
    recomputed: list[dict[str, Any]]
    new_errors: list[str]
    warnings: list[str]


def edit_workbook(
    host: Host,
    context: Context,
    path: str,
    operations: Annotated[list[Operation], Field(min_length=1)],
    output_file: str | None = None,
    overwrite: bool = False,
    dry_run: bool = False,
    options: Annotated[tabular.Options | None, Brief("For reading a table.")] = None,
) -> Edited:
    """Change an xlsx or xlsm in a copy, by default in output/, and keep all the rest of it.

    Formulas get their new results, and references move as in Excel. Operations apply in order,
    all or none. In place: output_file=path, overwrite=true.

    Args:
        operations: range is as in Q1!B2:D9, Q1!4:6 or Q1!C:C. set takes one of: values (rows, from
            the range's first cell; ISO dates become dates, other text stays text), formula
            (filled over the range as by dragging), table (any table reference; header=false
            leaves out its names). sort takes by, as in ["B","Amount desc"]; header=true keeps
            the first row. format takes number_format, font, fill (#RRGGBB), alignment, wrap,
            border, width; with when (a formula for the first cell) it is conditional. The sheet
            operations take name, and new_name to rename.
    """
    from mcp_host_excel import jobs

    tables = tabular.Tables(host, context)
    source = one_file(tables, path)
    if source.format not in WORKBOOKS:
        raise ToolError(f"{source.name} is no workbook. To edit a table's rows, use update_rows.")
    suffix = ".xlsm" if source.path.suffix.lower() == ".xlsm" else ".xlsx"
    name = output_file or f"output/{source.path.stem}-edited{suffix}"
    if Path(name).suffix.lower() not in (suffix, source.path.suffix.lower()):
        raise ToolError(
            f'output_file must end in {suffix}, as the workbook does; "{name}" does not.'
        )
    destination = host.workspace.destination(name, overwrite=overwrite or dry_run)
    name, notices = host.workspace.display(destination), []
    if dry_run and destination.exists() and not overwrite:
        notices.append(f"{name} exists, so writing will need overwrite=true.")
    tabular.check_not_open(destination)
    with _draft(host, destination, overwrite=overwrite, dry_run=dry_run) as draft:
        pasted = {
            index: _read(tables, one.table, options, notices)
            for index, one in enumerate(operations)
            if one.table
        }
        arguments = (source.path, source.part, operations, pasted, draft, tables.limits)
        report = host.workers.run(jobs.edit_cells, *arguments, task=f"Editing {source.name}")
    return Edited(
        output_file=name,
        file_written=not dry_run,
        changed_cells=report.changed_cells,
        written=report.written,
        recomputed=report.recomputed,
        new_errors=report.new_errors,
        warnings=[*report.warnings, *notices],
    )


@contextmanager
def _draft(host: Host, destination: Path, *, overwrite: bool, dry_run: bool) -> Iterator[Path]:
    """A dry run writes and checks the file too, so that it refuses what the real one would."""
    if dry_run:
        with host.cache.scratch() as folder:
            yield folder / "draft"
    else:
        with host.workspace.write(destination, overwrite=overwrite) as draft:
            yield draft


def _read(
    tables: tabular.Tables, reference: str, options: tabular.Options | None, notices: list[str]
) -> Pasted:
    table = tables.open(reference, options, wording=tabular.Wording(reference))
    rows = table.values()
    notices += tabular.warnings(table.notices(table.using_all(tabular.Use.VALUE)))
    return Pasted(list(rows.names or ()), list(map(list, rows.values)), list(rows.units))
