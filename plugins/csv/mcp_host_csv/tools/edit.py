"""Adding, changing and removing rows."""

from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from mcp_host import Brief, Context, tabular
from mcp_host_csv.arguments import ColumnTypes, Count, ReadOptions, Value
from mcp_host_csv.editing.edits import EditRequest, editing
from mcp_host_csv.editing.matches import Matches
from mcp_host_csv.editing.outputs import Counted, Written
from mcp_host_csv.editing.rewriting import Change
from mcp_host_csv.editing.values import with_types
from mcp_host_csv.filters import Match
from mcp_host_csv.inputs import Inputs
from mcp_host_csv.rows import Row, as_row, shown

_SAMPLE_ROWS = 5


class Appended(Counted):
    appended_rows: int


class CellChange(TypedDict):
    row_number: int
    column: str
    old_value: str | None
    new_value: str | None


class Updated(Written):
    matched_rows: int
    changed_rows: int
    changes: list[CellChange]
    changes_truncated: bool


class Deleted(Counted):
    matched_rows: int
    sample_rows: list[Row]


def append_rows(
    inputs: Inputs,
    context: Context,
    path: str,
    rows: Annotated[list[dict[str, Value]], Field(min_length=1)],
    output_file: str | None = None,
    dry_run: bool = False,
    overwrite: bool = False,
    spreadsheet_formula_policy: tabular.Policy = "escape",
    column_types: ColumnTypes = None,
    options: ReadOptions = None,
) -> Appended:
    """Add rows to a copy, by default in output/. In a workbook, omit columns of formulas."""
    options, policy = with_types(options, column_types), spreadsheet_formula_policy
    request = EditRequest(path, "appended", output_file, dry_run, overwrite, policy, options)
    with editing(inputs, context, request, appends=True) as edit:
        may_omit = edit.patcher is not None
        count = edit.apply(appended=[edit.formatter.row(row, may_omit=may_omit) for row in rows])
    return Appended(appended_rows=len(rows), row_count=count, **edit.result())


def update_rows(
    inputs: Inputs,
    context: Context,
    path: str,
    match: Match,
    set: Annotated[dict[str, Value], Field(min_length=1)],
    output_file: str | None = None,
    dry_run: bool = True,
    overwrite: bool = False,
    spreadsheet_formula_policy: tabular.Policy = "escape",
    column_types: ColumnTypes = None,
    options: ReadOptions = None,
    sample_limit: Annotated[Count, Brief("How many changes to list.")] = 20,
) -> Updated:
    """Set cells in matching rows of a copy, by default in output/. All else stays."""
    options, policy = with_types(options, column_types), spreadsheet_formula_policy
    request = EditRequest(path, "updated", output_file, dry_run, overwrite, policy, options, match)
    most = inputs.page_size("sample_limit", sample_limit, 20)
    changes: list[CellChange] = []
    changed_rows = changed_cells = 0

    def change(block: tabular.TextBlock, row: int, cells: list[str]) -> Change:
        nonlocal changed_rows, changed_cells
        new = {
            at: edit.formatter.guard.protect(text)
            for at, text in wanted.items()
            if text != cells[at]
        }
        if new:
            changed_rows += 1
        changed_cells += len(new)
        for at in list(new)[: max(0, most - len(changes))]:
            old, text = shown(cells[at], request.options), shown(new[at], request.options)
            changes.append(
                CellChange(
                    row_number=block.source_lines[row],
                    column=edit.source.layout.columns[at],
                    old_value=old,
                    new_value=text,
                )
            )
        return new

    with editing(inputs, context, request) as edit:
        wanted = edit.formatter.texts(set)
        with Matches.found(inputs, context, edit.source, match) as matches:
            edit.apply(matches.editor(change))
    return Updated(
        matched_rows=matches.count,
        changed_rows=changed_rows,
        changes=changes,
        changes_truncated=changed_cells > len(changes),
        **edit.result(matches.notices()),
    )


def delete_rows(
    inputs: Inputs,
    context: Context,
    path: str,
    match: Match,
    output_file: str | None = None,
    dry_run: bool = True,
    overwrite: bool = False,
    spreadsheet_formula_policy: tabular.Policy = "escape",
    column_types: ColumnTypes = None,
    options: ReadOptions = None,
) -> Deleted:
    """Remove matching rows from a copy, by default in output/. row_count is what is left."""
    options, policy = with_types(options, column_types), spreadsheet_formula_policy
    request = EditRequest(path, "filtered", output_file, dry_run, overwrite, policy, options, match)
    sample: list[Row] = []

    def remove(_block: tabular.TextBlock, _row: int, cells: list[str]) -> None:
        if len(sample) < _SAMPLE_ROWS:
            sample.append(as_row(edit.source.layout.columns, cells, request.options))

    with (
        editing(inputs, context, request) as edit,
        Matches.found(inputs, context, edit.source, match) as matches,
    ):
        count = edit.apply(matches.editor(remove))
    written = edit.result(matches.notices())
    return Deleted(matched_rows=matches.count, row_count=count, sample_rows=sample, **written)
