"""Bars, lines, areas and heatmaps: one aggregate for each group, as summarize_csv gives it."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any, NamedTuple

from mcp_host import ToolError, tabular
from mcp_host.tabular.queries import Aggregation, Database, Grouping, Sort, Summary
from mcp_host_charts import labels
from mcp_host_charts.axes import Axis, Moments, Quantities, seconds
from mcp_host_charts.categories import (
    OTHER,
    Categories,
    about_the_rest,
    largest,
    periods_among,
    settle_values,
)
from mcp_host_charts.plots import MOST_CATEGORIES, MOST_POINTS, MOST_SERIES, Plot, Request
from mcp_host_charts.styles import Style, amount
from mcp_host_charts.timelines import with_compact_dates

_MOST_GROUPS = 50_000
_MOST_IN_ORDER = 120
_TITLES = {"unique_count": "Distinct values", "count": "Count"}

Values = dict[tuple[str, ...], Decimal | None]
"""Each group's labels, and its aggregate."""


class _Key(NamedTuple):
    """A column, or a period of one, by which rows are grouped."""

    name: str
    title: str
    column: tabular.Column
    """What its labels are."""
    is_ordered: bool

    @classmethod
    def named(cls, name: str, table: tabular.Table) -> "_Key":
        if ":" not in name or name in table.layout.columns:
            column = table.column(name)
            return cls(name, labels.shortened(name), column, column.is_typed)
        own, _, period = name.rpartition(":")
        notation = tabular.Dates() if period == "day" else None
        column = tabular.Column(name, notation=notation)
        return cls(name, f"{labels.shortened(own)} ({period})", column, True)


class _Places(NamedTuple):
    """Labels that are numbers or moments, each at its place on an axis."""

    axis: Axis
    slots: dict[str, float]

    def own_or_other(self, label: str) -> str | None:
        return label if label in self.slots else None

    def shown(self, label: str) -> str:
        return labels.shortened(label)

    def in_a_row(self, label: str) -> str:
        return label


def grouped_plot(db: Database, table: tabular.Table, request: Request) -> Plot | None:
    """None if there is nothing to draw."""
    return _Grouped(db, table, request).plot()


class _Grouped:
    def __init__(self, db: Database, table: tabular.Table, request: Request) -> None:
        self._db, self._table, self._mark = db, table, request.mark
        function = request.aggregate or ("sum" if request.measured else "count")
        self._aggregation = Aggregation(function, request.measured)
        self._is_additive = function in ("sum", "count")
        self._keys = [_Key.named(name, table) for name in _group_names(request, table)]
        if any(key.name == self._aggregation.name for key in self._keys):
            name = self._aggregation.name
            raise ToolError(f'A column is already called "{name}". Use options.rename.')
        self._omissions: list[str] = []
        self._unread = 0
        """Groups that were too many to fetch."""

    def plot(self) -> Plot | None:
        summary = self._summary(
            self._keys, [Sort(key.name) for key in self._keys[:1] if key.is_ordered]
        )
        values, count = self._read(summary, _MOST_GROUPS)
        if count > _MOST_GROUPS:
            values = self._extremes(count)
        if all(value is None for value in values.values()):
            return None
        axes = [self._x_axis(values), *self._second_axis(values)]
        values = _merged(values, axes)
        if len(values) > MOST_POINTS:
            raise _too_many(self._keys, len(values), MOST_POINTS)
        plot = Plot(axes[0].axis, self._measure(), notices=summary.notices)
        plot.omissions, plot.is_additive = self._omissions, self._is_additive
        if isinstance(series := axes[-1], Categories) and len(axes) > 1:
            plot.series = series.axis
        for group, value in values.items():
            self._add(plot, list(zip(self._keys, axes, group, strict=True)), value)
        return plot

    def _add(
        self, plot: Plot, parts: list[tuple[_Key, Categories | _Places, str]], value: Decimal | None
    ) -> None:
        style = plot.measure.style
        row: dict[str, Any] = {key.name: axis.in_a_row(label) for key, axis, label in parts}
        row[self._aggregation.name] = None if value is None else style.as_json(value)
        plot.rows.append(row)
        if value is not None:
            tip = {key.title: axis.shown(label) for key, axis, label in parts}
            x, series, *_ = [*(axis.slots[label] for _, axis, label in parts), 0]
            plot.add(
                x, value, series=int(series), tip=tip | {plot.measure.title: style.text(value)}
            )

    def _summary(self, keys: Sequence[_Key], sort: Sequence[Sort] = ()) -> Summary:
        grouping = Grouping(
            aggregations=[self._aggregation],
            group_by=[key.name for key in keys],
            sort=sort,
            limit=_MOST_GROUPS,
            one_label_each=len(keys) > 1,
        )
        return Summary(self._db, self._table, grouping)

    def _read(self, summary: Summary, size: int) -> tuple[Values, int]:
        found, count = summary.page(size)
        column = summary.columns[-1]
        values: Values = {}
        for group, (result,) in found:
            value = column.parse(result) if isinstance(result, str) else result
            values[tuple(group)] = None if value is None else amount(value, column.name)
        return values, count

    def _extremes(self, count: int) -> Values:
        """Of very many categories: the highest, the lowest, and what the others add up to."""
        if self._mark != "bar" or len(self._keys) > 1 or self._keys[0].is_ordered:
            raise _too_many(self._keys, count, _MOST_GROUPS)
        values: Values = {}
        for sort in (Sort(self._aggregation.name, "desc"), Sort(self._aggregation.name, "asc")):
            values |= self._read(self._summary(self._keys, [sort]), MOST_CATEGORIES)[0]
        self._unread = count - len(values)
        if self._is_additive:
            [total] = self._read(self._summary([]), 1)[0].values()
            values[OTHER,] = (total or Decimal()) - sum(filter(None, values.values()))
        return values

    def _measure(self) -> Quantities:
        function, name = self._aggregation.function, self._aggregation.column
        if name in (None, "*"):
            return Quantities("Rows")
        column = self._table.column(name or "")
        title = f"{_TITLES.get(function, function.capitalize())} of {labels.shortened(column.name)}"
        return Quantities(title, Style.of(column, function))

    def _x_axis(self, values: Values) -> Categories | _Places:
        key, sizes = self._keys[0], _sizes(values, 0)
        has_scale = self._mark not in ("bar", "heatmap")
        is_placed = has_scale or isinstance(key.column.notation, tabular.Dates)
        if is_placed and key.name in self._table.layout.columns and key.column.notation:
            settle_values(self._db, self._table, key.name)
        if not has_scale:
            order = list(sizes) if key.is_ordered else _highest_first(values, 0)
            return self._in_time(key, list(sizes)) or self._chosen(key, order, sizes)
        timeline, undated = periods_among(list(sizes), key.column)
        axis: Categories | _Places | None
        if timeline and not timeline.is_daily:  # a line does not break at each weekend
            axis = Categories.in_time(key.title, timeline)
        else:
            axis = _places(key, list(sizes))
        if axis and undated:
            self._omissions.append(f'Only rows with a readable "{key.title}" are shown.')
        if axis or self._mark == "point":
            return axis or self._chosen(key, list(sizes), sizes)
        # A line joins neighbours, so none may be left out. Of many, only some are named.
        return Categories.in_order(key.title, list(sizes), is_ordered=len(sizes) > MOST_CATEGORIES)

    def _second_axis(self, values: Values) -> list[Categories]:
        """The series, or the rows of a heatmap."""
        if len(self._keys) == 1:
            return []
        key, sizes = self._keys[1], _sizes(values, 1)
        order = _highest_first(values, 1)
        timeline, undated = periods_among(list(sizes), key.column)
        if timeline:
            order = [*sorted(timeline.slots, key=timeline.slots.__getitem__), *undated]
        elif key.is_ordered:
            in_order, _ = self._read(self._summary([key], [Sort(key.name)]), _MOST_GROUPS)
            order = [label for (label,) in in_order]
        if self._mark == "heatmap":
            return [self._in_time(key, list(sizes)) or self._chosen(key, order, sizes)]
        return [self._chosen(key._replace(is_ordered=False), order, sizes, MOST_SERIES)]

    def _in_time(self, key: _Key, found: list[str]) -> Categories | None:
        timeline, undated = periods_among(found, key.column)
        is_time = timeline or isinstance(key.column.notation, tabular.Dates)
        if is_time and len(found) > _MOST_IN_ORDER:
            raise _too_many([key], len(found), _MOST_IN_ORDER)
        return Categories.in_time(key.title, timeline, undated) if timeline else None

    def _chosen(
        self, key: _Key, order: list[str], sizes: dict[str, Decimal], most: int = MOST_CATEGORIES
    ) -> Categories:
        count = len(sizes) + self._unread
        if count <= (_MOST_IN_ORDER if key.is_ordered else most):
            return Categories.in_order(key.title, order, is_ordered=key.is_ordered)
        kept = largest({label: sizes[label] for label in order}, most)
        as_other = self._is_additive
        self._omissions.append(
            about_the_rest(key.title, most, count, as_other=as_other, by="largest")
        )
        return Categories.in_order(key.title, kept, count - most if as_other else 0)


def _group_names(request: Request, table: tabular.Table) -> list[str]:
    second = request.y if request.mark == "heatmap" else request.color
    asked = Grouping(aggregations=(), group_by=[request.x, *filter(None, [second])])
    names = asked.group_names(table)
    if request.mark == "heatmap" and len(names) < 2:
        raise ToolError("A heatmap needs two columns as x and y. color names the measured one.")
    return names


def _sizes(values: Values, at: int) -> dict[str, Decimal]:
    """For each label of one key, how much is drawn for it, up or down."""
    sizes: dict[str, Decimal] = defaultdict(Decimal)
    for group, value in values.items():
        sizes[group[at]] += abs(value or Decimal())
    sizes.pop(OTHER, None)
    return sizes


def _highest_first(values: Values, at: int) -> list[str]:
    totals: dict[str, Decimal] = defaultdict(Decimal)
    for group, value in values.items():
        totals[group[at]] += value or 0
    totals.pop(OTHER, None)
    return sorted(totals, key=totals.__getitem__, reverse=True)


def _merged(values: Values, axes: Sequence[Categories | _Places]) -> Values:
    """The groups that are drawn, in the order of their slots, with Other added up."""
    merged: Values = {}
    for group, value in values.items():
        drawn = [axis.own_or_other(label) for axis, label in zip(axes, group, strict=True)]
        if None not in drawn:
            key = tuple(map(str, drawn))
            merged[key] = _sum(merged.get(key), value)

    def slots(group: tuple[str, ...]) -> list[float]:
        return [axis.slots[label] for axis, label in zip(axes, group, strict=True)]

    return {group: merged[group] for group in sorted(merged, key=slots)}


def _sum(first: Decimal | None, second: Decimal | None) -> Decimal | None:
    if first is None or second is None:
        return second if first is None else first
    return first + second


def _places(key: _Key, found: list[str]) -> _Places | None:
    """None if the labels are categories."""
    column = with_compact_dates(key.column, found)
    notation = column.notation
    values = {label: value for label in found if (value := column.parse(label)) is not None}
    if not values or not isinstance(notation, tabular.Numbers | tabular.Dates | tabular.Times):
        return None
    if isinstance(notation, tabular.Dates):
        moments = {label: seconds(v) for label, v in values.items() if isinstance(v, datetime)}
        return _Places(Moments.of(key.title, notation), moments)
    numbers = {label: float(amount(value, key.name)) for label, value in values.items()}
    return _Places(Quantities(key.title, Style.of(column)), numbers)


def _too_many(keys: Sequence[_Key], count: int, most: int) -> ToolError:
    names = " by ".join(key.name for key in keys)
    return ToolError(
        f"{names} gives {count:,} groups, and this chart can show {most:,}. "
        'Use a longer period, such as "day:month", another mark, or fewer rows.'
    )
