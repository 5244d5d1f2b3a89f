"""Grouping rows and aggregating them."""

from collections.abc import Sequence
from contextlib import ExitStack
from decimal import Decimal
from functools import partial
from typing import Annotated, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from mcp_host import Brief, Context, tabular
from mcp_host.tabular import queries
from mcp_host.tabular.queries import Aggregation, Grouping, Result, Sort, as_json
from mcp_host_csv.arguments import Count, ReadOptions
from mcp_host_csv.editing.outputs import optional_output, own_file
from mcp_host_csv.filters import Filters, labels_in, where
from mcp_host_csv.inputs import Inputs
from mcp_host_csv.pivots import Pivot
from mcp_host_csv.rows import require_distinct, shown
from mcp_host_csv.tools.query import Limit


class Summary(TypedDict):
    rows: list[dict[str, str | float | None]]
    group_by: list[str]
    returned_rows: int
    group_count: int
    has_more: bool
    warnings: list[str]
    output_file: NotRequired[str]
    row_count: NotRequired[int]
    sha256: NotRequired[str]


def summarize_csv(
    inputs: Inputs,
    context: Context,
    path: str,
    aggregations: Annotated[list[Aggregation], Field(min_length=1)],
    group_by: list[str] | None = None,
    filters: Filters = None,
    sort: Annotated[list[Sort] | None, Brief("As in query_csv, on group or output names.")] = None,
    limit: Limit = None,
    offset: Count = 0,
    output_file: str | None = None,
    overwrite: bool = False,
    spreadsheet_formula_policy: tabular.Policy = "escape",
    options: ReadOptions = None,
    pivot: str | None = None,
) -> Summary:
    """Group rows and aggregate them exactly. count without a column counts rows.

    Args:
        group_by: Columns, or a date column's period: "day:month", also year, quarter, week, day
            and weekday.
        pivot: A column or period whose values become columns.
    """
    most = inputs.settings.max_returned_rows
    size = min(limit or most, inputs.page_size("limit", None if output_file else limit, most))
    grouping = Grouping(
        aggregations=aggregations,
        group_by=group_by or (),
        where=partial(where, filters),
        sort=sort or (),
        limit=limit if output_file else size,
        offset=offset,
    )
    with ExitStack() as stack:
        policy = spreadsheet_formula_policy
        writing = optional_output(inputs, context, output_file, overwrite=overwrite, policy=policy)
        out = stack.enter_context(writing)
        source = inputs.open(path, options, context, labels=labels_in(filters), skip=own_file(out))
        db = stack.enter_context(inputs.engine.open_for_one_query(context, source.table))
        summary: queries.Summary | Pivot
        if pivot:
            summary = Pivot(db, source.table, grouping, pivot)
        else:
            summary = queries.Summary(db, source.table, grouping)
        require_distinct(summary.names, "The group columns and output names")
        found, group_count = summary.page(size)
        rows = []
        for labels, results in found:
            values = [*(shown(label, source.options) for label in labels), *map(as_json, results)]
            rows.append(dict(zip(summary.names, values, strict=True)))
        result = Summary(
            rows=rows,
            group_by=summary.group_names,
            returned_rows=len(rows),
            group_count=group_count,
            has_more=offset + len(rows) < group_count,
            warnings=[],
        )
        notices = summary.notices
        if out:
            chunks = ([_cells(*row) for row in chunk] for chunk in summary.chunks())
            result["row_count"] = out.table(tabular.Cells(summary.columns, chunks))
            result["output_file"], result["sha256"] = out.name, out.sha256
            notices += out.notices
        result["warnings"] = tabular.warnings(notices)
    return result


def _cells(labels: Sequence[str], results: Sequence[Result]) -> list[str]:
    return [*labels, *map(_format_cell, results)]


def _format_cell(result: Result) -> str:
    if result is None:
        return ""
    if isinstance(result, Decimal):
        return f"{result:f}"
    return str(result)
