"""Selecting, filtering and sorting rows."""

from contextlib import ExitStack
from typing import Annotated, Any, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from mcp_host import Context, tabular
from mcp_host.tabular.queries import Fields, Sort, unambiguous
from mcp_host_csv import rows
from mcp_host_csv.arguments import Count, ReadOptions
from mcp_host_csv.editing.outputs import optional_output, own_file
from mcp_host_csv.filters import (
    Filter,
    labels_in,
    where,
)
from mcp_host_csv.inputs import Inputs

# A sort takes memory for each column, so more than these go through it as one list.
_MOST_SORTED_COLUMNS = 100

Limit = Annotated[int, Field(ge=1)] | None


class Rows(TypedDict):
    rows: list[rows.Row]
    columns: list[str]
    returned_rows: int
    matched_rows: int
    has_more: bool
    warnings: list[str]
    output_file: NotRequired[str]
    row_count: NotRequired[int]
    sha256: NotRequired[str]


def query_csv(
    inputs: Inputs,
    context: Context,
    path: str,
    select: list[str] | None = None,
    filters: list[Filter] | None = None,
    sort: list[Sort] | None = None,
    limit: Limit = None,
    offset: Count = 0,
    output_file: str | None = None,
    overwrite: bool = False,
    options: ReadOptions = None,
    spreadsheet_formula_policy: tabular.Policy = "escape",
) -> Rows:
    """Select, filter and sort rows. Numbers and dates compare as such; text is case-sensitive.

    Args:
        filters: All must hold. Give dates as 2024-01-31.
        limit: Default 100; with output_file, every match.
    """
    size = inputs.page_size("limit", None if output_file else limit, 10 if output_file else 100)
    size = min(size, limit or size)
    with ExitStack() as stack:
        policy = spreadsheet_formula_policy
        writing = optional_output(inputs, context, output_file, overwrite=overwrite, policy=policy)
        out = stack.enter_context(writing)
        source = inputs.open(path, options, context, labels=labels_in(filters), skip=own_file(out))
        db = stack.enter_context(inputs.engine.open_for_one_query(context, source.table))
        names = rows.select_in_query(source.table, select)
        is_wide = len(names) > _MOST_SORTED_COLUMNS

        def unpacked(found: list[Any]) -> list[Any]:
            return [cells for (cells,) in found] if is_wide else found

        def plan(fields: Fields) -> tuple[str, str]:
            matches = f"FROM t WHERE {where(filters, fields)}"
            keys = [
                k for s in sort or () for k in fields.order_by(fields.shown(s.column), s.direction)
            ]
            shown = rows.select_in_query(fields.table, select)
            cells = ", ".join(f"coalesce({fields.shown(name).cell}, '')" for name in shown)
            cells = f"[{cells}]" if is_wide else cells
            bounds = f"LIMIT {(limit or 'ALL') if out else size} OFFSET {offset}"
            page = f"SELECT {cells} {matches} ORDER BY {', '.join([*keys, 'n'])} {bounds}"
            return page, f"SELECT count(*) {matches}"

        (page, count), notices = unambiguous(db, source.table, plan)
        found = unpacked(db.run(f"FROM ({page}) LIMIT {size}" if out else page))
        is_all = len(found) < size and (found or not offset)
        matched = offset + len(found) if is_all else db.run(count)[0][0]
        result = Rows(
            rows=[rows.as_row(names, cells, source.options) for cells in found],
            columns=names,
            returned_rows=len(found),
            matched_rows=matched,
            has_more=offset + len(found) < matched,
            warnings=[],
        )
        if out:
            columns = list(map(source.table.column, names))
            chunks = map(unpacked, db.chunks(page))
            result["row_count"] = out.table(tabular.Cells(columns, chunks, source.layout))
            result["output_file"], result["sha256"] = out.name, out.sha256
            notices += out.notices
        result["warnings"] = tabular.warnings(notices)
    return result
