"""Grouping rows and aggregating them."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from decimal import Decimal
from typing import Annotated, Any, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from mcp_host import Brief, Context, ToolError, did_you_mean, tabular
from mcp_host_csv.arguments import Count, ReadOptions
from mcp_host_csv.editing.formulas import Policy
from mcp_host_csv.editing.outputs import optional_output, own_file
from mcp_host_csv.inputs import Input, Inputs
from mcp_host_csv.querying.aggregates import ARITHMETIC, Aggregate, Aggregation, Result, as_json
from mcp_host_csv.querying.database import Database, open_for_one_query
from mcp_host_csv.querying.fields import Fields, unambiguous
from mcp_host_csv.querying.filters import (
    Filters,
    Sort,
    compared_with_numbers,
    labels_in,
    order_by,
    where,
)
from mcp_host_csv.rows import require_distinct, select, shown
from mcp_host_csv.tools.query import Limit

_MANY_GROUPS = 10_000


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
    spreadsheet_formula_policy: Policy = "escape",
    options: ReadOptions = None,
) -> Summary:
    """Group rows and aggregate them exactly. count without a column counts rows."""
    most = inputs.settings.max_returned_rows
    size = min(limit or most, inputs.page_size("limit", None if output_file else limit, most))
    added = [
        one.column
        for one in aggregations
        if one.function in ARITHMETIC and one.column not in (None, "*")
    ]
    with ExitStack() as stack:
        out = stack.enter_context(
            optional_output(inputs, context, output_file, overwrite=overwrite)
        )
        numeric = [*filter(None, added), *compared_with_numbers(filters)]
        source = inputs.open(
            path, options, context, numeric=numeric, labels=labels_in(filters), skip=own_file(out)
        )
        db = stack.enter_context(open_for_one_query(inputs, context, source))
        groups = (
            [source.layout.columns[at] for at in select(source.layout, group_by)]
            if group_by
            else []
        )
        names = [*groups, *(one.name for one in aggregations)]
        require_distinct(names, "The group columns and output names")
        bounds = f"LIMIT {(limit or 'ALL') if out else size} OFFSET {offset}"
        aggregates = [Aggregate.plan(one, Fields(source.table)) for one in aggregations]
        has_median = any(one.function == "median" for one in aggregations)
        many_groups = has_median and _has_many_groups(db, source, groups)

        def plan(fields: Fields) -> tuple[str, str]:
            condition = where(filters, fields)
            planned = [
                Aggregate.plan(one, fields, condition, many_groups=many_groups)
                for one in aggregations
            ]
            return _queries(
                fields, condition, groups, planned, _positions(sort, names, source), bounds
            )

        (page, totals), notices = unambiguous(db, source, plan)
        found = db.run(f"FROM ({page}) LIMIT {size}" if out else page)
        is_all = not offset and len(found) < size
        group_count, *left_out = _add_up(found, aggregates) if is_all else db.run(totals)[0]
        notices += _left_out_warnings(aggregates, left_out)
        result = Summary(
            rows=[dict(zip(names, _shown(row, aggregates, source), strict=True)) for row in found],
            group_by=groups,
            returned_rows=len(found),
            group_count=group_count,
            has_more=offset + len(found) < group_count,
            warnings=[],
        )
        notices = source.warnings(notices)
        if out:
            guard = out.guard(spreadsheet_formula_policy)
            columns = [source.table.column(name) for name in groups]
            for aggregate, name in zip(aggregates, names[len(groups) :], strict=True):
                columns.append(aggregate.column(guard.protect(name, name)))
            chunks = ([_written(row, aggregates) for row in chunk] for chunk in db.chunks(page))
            result["row_count"] = out.table(tabular.Cells(columns, chunks))
            result["output_file"], result["sha256"] = out.name, out.sha256
            notices += [*out.notices, *guard.warnings()]
        result["warnings"] = tabular.warnings(notices)
    return result


def _has_many_groups(db: Database, source: Input, groups: Sequence[str]) -> bool:
    if not groups or source.table.row_count <= _MANY_GROUPS:
        return False
    cells = ", ".join(f"c{source.layout.index(name)}" for name in groups)
    [(count,)] = db.remembered(source, f"SELECT approx_count_distinct(hash({cells})) FROM t")
    return bool(count > _MANY_GROUPS)


def _queries(
    fields: Fields,
    condition: str,
    groups: Sequence[str],
    aggregates: Sequence[Aggregate],
    sort: Sequence[tuple[int, str]],
    bounds: str,
) -> tuple[str, str]:
    """A page of groups, each with its labels, parts and left-out counts; and the totals of all."""
    matches = f"FROM t WHERE {condition}"
    group_fields = [fields.key(name, condition) for name in groups]
    # Cells with no value are grouped by their text, so that "NA" is not counted as "-".
    by = [
        f"{field.key}, CASE WHEN {field.present} IS NULL THEN {field.cell} END"
        if field.column.missing
        else field.key
        for field in group_fields
    ]
    grouping = f"GROUP BY {', '.join(by)}" if group_fields else ""
    # A group is labelled by its first cell, so 1.50 comes back as 1.50.
    labels = [f"arg_min(coalesce({field.cell}, ''), n)" for field in group_fields]
    left_out = [f"count(*) - {aggregate.used}" for aggregate in aggregates]
    keys = []
    for at, direction in sort:
        if at < len(group_fields):
            keys += order_by(group_fields[at], direction, fields, within="min")
        else:
            keys.append(f"{aggregates[at - len(group_fields)].order} {direction} NULLS LAST")
    columns = ", ".join([*labels, *(aggregate.parts for aggregate in aggregates), *left_out])
    # Numbering the rows keeps DuckDB from reading them in parallel, so one group goes without.
    ordering = f"ORDER BY {', '.join([*keys, 'min(n)'])}" if group_fields else ""
    page = f"SELECT {columns} {matches} {grouping} {ordering} {bounds}"
    counts = ", ".join(f"{sql} AS out{at}" for at, sql in enumerate(left_out))
    return page, f"SELECT count(*), sum(COLUMNS(*)) FROM (SELECT {counts} {matches} {grouping})"


def _positions(
    sort: Sequence[Sort] | None, names: list[str], source: Input
) -> list[tuple[int, str]]:
    for one in sort or ():
        if one.column not in names:
            raise ToolError(
                f'A summary of {source.name} cannot be sorted by "{one.column}".'
                f"{did_you_mean(one.column, names)} Its columns: {', '.join(names)}."
            )
    return [(names.index(one.column), one.direction) for one in sort or ()]


def _add_up(found: list[tuple[Any, ...]], aggregates: Sequence[Aggregate]) -> list[int]:
    return [len(found), *(sum(row[at] for row in found) for at in range(-len(aggregates), 0))]


def _left_out_warnings(
    aggregates: Sequence[Aggregate], counts: Sequence[int | None]
) -> Iterator[str]:
    functions: dict[tuple[str, int, str], list[str]] = {}
    for aggregate, count in zip(aggregates, counts, strict=True):
        if count and aggregate.field:
            column = aggregate.field.column
            why = " or ".join(["empty", *(f'"{word}"' for word in column.missing[:5])])
            if column.strays and "count" not in aggregate.function:
                why += f', or unreadable like "{column.example}"'
            functions.setdefault((column.name, count, why), []).append(aggregate.function)
    for (name, count, why), used_by in functions.items():
        yield f'{count:,} cell(s) of "{name}" were left out of {", ".join(used_by)}: {why}.'


def _split(row: tuple[Any, ...], aggregates: Sequence[Aggregate]) -> tuple[list[str], list[Result]]:
    size = len(aggregates)
    parts = row[-2 * size : -size]
    return list(row[: -2 * size]), [a.finish(p) for a, p in zip(aggregates, parts, strict=True)]


def _shown(row: tuple[Any, ...], aggregates: Sequence[Aggregate], source: Input) -> list[Any]:
    labels, results = _split(row, aggregates)
    return [*(shown(label, source.options) for label in labels), *map(as_json, results)]


def _written(row: tuple[Any, ...], aggregates: Sequence[Aggregate]) -> list[str]:
    labels, results = _split(row, aggregates)
    return [*labels, *map(_format_cell, results)]


def _format_cell(result: Result) -> str:
    if result is None:
        return ""
    if isinstance(result, Decimal):
        return f"{result:f}"
    return str(result)
