"""Bars, lines, areas and heatmaps: one aggregate for each group, as summarize_csv gives it."""

from collections import defaultdict
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import NamedTuple

from mcp_host import ToolError, tabular
from mcp_host.tabular.queries import Aggregation, Database, Grouping, Result, Sort, Summary, as_json
from mcp_host_charts.plots import (
    MOST_CATEGORIES,
    MOST_POINTS,
    MOST_SERIES,
    NO_VALUE,
    Axis,
    Plot,
    Request,
)

_MOST_GROUPS = 50_000
_MOST_IN_ORDER = 120
_TITLES = {"unique_count": "Distinct values", "count": "Count"}


class _Group(NamedTuple):
    labels: list[str]
    result: Result
    size: float | None
    """The result as something to draw."""


def grouped_plot(db: Database, table: tabular.Table, request: Request) -> Plot:
    function = request.aggregate or ("sum" if request.measured else "count")
    aggregation = Aggregation(function, request.measured)
    names = _group_names(request, table)
    is_ordered = _is_ordered(names[0], table)
    by_size = len(names) == 1 and request.mark == "bar" and not is_ordered
    sort = [Sort(aggregation.name, "desc")] if by_size else list(map(Sort, names))
    summary = Summary(db, table, _grouping(aggregation, names, sort))
    found, count = summary.page(_MOST_GROUPS)
    if count > _MOST_GROUPS and not by_size:
        raise _too_many(names, count, _MOST_GROUPS)
    x_column, result_column = summary.columns[0], summary.columns[-1]
    groups = [_Group(labels, result, _size(result, result_column)) for labels, (result,) in found]
    plot = Plot(
        Axis(names[0], period=_period_of(names[0], table)),
        Axis(_title(aggregation, result_column), "number"),
        notices=summary.notices,
        is_additive=function in ("sum", "count"),
        keeps_order=is_ordered,
    )
    has_scale = request.mark not in ("bar", "heatmap")
    positions = _positions(plot, groups, x_column) if has_scale else None
    if positions is None:
        total = count if by_size else None
        groups = _choose(plot, plot.x, groups, 0, MOST_CATEGORIES, is_ordered, total)
    else:
        groups = [group for group in groups if group.labels[0] in positions]
    if len(names) == 2:
        groups = _add_second_axis(plot, groups, names[1], request, db, table)
    if len(groups) > MOST_POINTS:
        raise _too_many(names, len(groups), MOST_POINTS)
    for group in groups:
        row = dict(zip(summary.names, [*group.labels, as_json(group.result)], strict=True))
        x, *rest = (label or NO_VALUE for label in group.labels)
        place = positions[group.labels[0]] if positions else x
        if request.mark == "heatmap":
            plot.add(row, x=place, y=rest[0], color=group.size)
        else:
            plot.add(row, x=place, y=group.size, color=rest[0] if rest else None)
    return plot


def _group_names(request: Request, table: tabular.Table) -> list[str]:
    second = request.y if request.mark == "heatmap" else request.color
    asked = Grouping(aggregations=(), group_by=[request.x, *filter(None, [second])])
    names = asked.group_names(table)
    if request.mark == "heatmap" and len(names) < 2:
        raise ToolError("A heatmap needs two columns as x and y. color names the measured one.")
    return names


def _grouping(aggregation: Aggregation, names: list[str], sort: list[Sort]) -> Grouping:
    if aggregation.name in names:
        raise ToolError(f'A column is already called "{aggregation.name}". Use options.rename.')
    return Grouping(
        aggregations=[aggregation],
        group_by=names,
        sort=sort,
        limit=_MOST_GROUPS,
        one_label_each=len(names) > 1,
    )


def _add_second_axis(
    plot: Plot,
    groups: list[_Group],
    name: str,
    request: Request,
    db: Database,
    table: tabular.Table,
) -> list[_Group]:
    """The series, or the rows of a heatmap. Returns the groups that remain."""
    axis, is_ordered = Axis(name, period=_period_of(name, table)), _is_ordered(name, table)
    if request.mark == "heatmap":
        plot.y, plot.color = axis, plot.y
        groups = _choose(plot, axis, groups, 1, MOST_CATEGORIES, is_ordered)
    else:
        plot.color = axis
        groups = _choose(plot, axis, groups, 1, MOST_SERIES, False)
    if is_ordered:
        order = _order_of(db, table, name)
        axis.labels.sort(key=lambda label: order.get(label, len(order)))
    return groups


def _period_of(name: str, table: tabular.Table) -> str:
    return "" if name in table.layout.columns else name.rpartition(":")[2]


def _is_ordered(name: str, table: tabular.Table) -> bool:
    return bool(_period_of(name, table)) or table.column(name).is_typed


def _order_of(db: Database, table: tabular.Table, name: str) -> dict[str, int]:
    grouping = Grouping(aggregations=[Aggregation("count")], group_by=[name], sort=[Sort(name)])
    found, _ = Summary(db, table, grouping).page(_MOST_GROUPS)
    return {label or NO_VALUE: at for at, ((label,), _) in enumerate(found)}


def _title(aggregation: Aggregation, column: tabular.Column) -> str:
    if aggregation.column is None:
        return "Rows"
    function = _TITLES.get(aggregation.function, aggregation.function.capitalize())
    unit = " (hours)" if isinstance(column.notation, tabular.Times) else ""
    return f"{function} of {aggregation.column}{unit}"


def _size(result: Result, column: tabular.Column) -> float | None:
    value = column.parse(result) if isinstance(result, str) else result
    if isinstance(value, timedelta):
        return value / timedelta(hours=1)
    if value is not None and not isinstance(value, int | Decimal):
        raise ToolError(f'"{column.name}" is "{result}", and a chart needs numbers.')
    return None if value is None else float(value)


def _choose(
    plot: Plot,
    axis: Axis,
    groups: list[_Group],
    at: int,
    most: int,
    keeps_order: bool,
    total: int | None = None,
) -> list[_Group]:
    """Give the axis its labels, and return their groups. Of too many, the largest are kept."""
    sizes: dict[str, float] = defaultdict(float)
    for group in groups:
        sizes[group.labels[at]] += group.size or 0
    labels = list(sizes)
    if keeps_order and len(labels) > _MOST_IN_ORDER and axis.period:
        raise _too_many([axis.title], len(labels), _MOST_IN_ORDER)
    if not keeps_order or len(labels) > _MOST_IN_ORDER:
        labels = sorted(labels, key=sizes.__getitem__, reverse=True)[:most]
        if (count := total or len(sizes)) > most:
            plot.omissions.append(f'Only the {most} largest of {count:,} values of "{axis.title}"')
    axis.labels = [label or NO_VALUE for label in labels]
    order = {label: position for position, label in enumerate(labels)}
    kept = [group for group in groups if group.labels[at] in order]
    return sorted(kept, key=lambda group: order[group.labels[0]]) if at == 0 else kept


def _positions(
    plot: Plot, groups: list[_Group], column: tabular.Column
) -> dict[str, object] | None:
    """Each label's place on an axis of numbers or of time. None if they are categories."""
    labels = list(dict.fromkeys(group.labels[0] for group in groups))
    period = plot.x.period
    values: dict[str, object]
    if period and period != "weekday":
        values = {label: _start_of(period, label) for label in labels if label}
    elif isinstance(column.notation, tabular.Numbers | tabular.Dates):
        if column.rival and any(column.parse(x) != column.rival.parse(x) for x in labels):
            raise column.ambiguity()
        values = {label: value for label in labels if (value := column.parse(label)) is not None}
    else:
        return None
    if len(values) < len(labels):
        plot.omissions.append(f'Only rows with a readable "{plot.x.title}"')
    plot.x.kind = "number" if isinstance(column.notation, tabular.Numbers) else "time"
    return {label: position(value) for label, value in values.items()}


def position(value: object) -> object:
    """A number or a moment as Vega takes it. Times are drawn in UTC, so none shifts."""
    if isinstance(value, datetime):
        return f"{value.replace(tzinfo=None).isoformat(timespec='milliseconds')}Z"
    if isinstance(value, date):
        return f"{value}T00:00:00Z"
    return float(value) if isinstance(value, int | float | Decimal) else value


def _start_of(period: str, label: str) -> date:
    year, _, rest = label.partition("-")
    if period == "week":
        return date.fromisocalendar(int(year), int(rest[1:]), 1)
    if period == "quarter":
        return date(int(year), 3 * int(rest[1:]) - 2, 1)
    return date.fromisoformat(f"{label}-01-01"[:10])


def _too_many(names: list[str], count: int, most: int) -> ToolError:
    return ToolError(
        f"{' by '.join(names)} gives {count:,} groups, and this chart can show {most:,}. "
        'Use a longer period, such as "day:month", another mark, or fewer rows.'
    )
