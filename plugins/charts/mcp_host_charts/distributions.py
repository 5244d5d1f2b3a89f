"""Histograms, boxes and points: how the values of a column are spread."""

from collections import Counter
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from mcp_host import ToolError, tabular
from mcp_host.tabular.queries import Database, Fields, unambiguous
from mcp_host_charts import labels
from mcp_host_charts.axes import Moments, Quantities, seconds
from mcp_host_charts.categories import (
    OTHER,
    Categories,
    about_the_rest,
    periods_among,
    settle_values,
)
from mcp_host_charts.plots import MOST_CATEGORIES, MOST_POINTS, MOST_SERIES, Plot, Request
from mcp_host_charts.styles import Style, amount

_MOST_BINS = 30
_FIVE_NUMBERS = ("minimum", "q1", "median", "q3", "maximum")
_FIVE_TITLES = ("Minimum", "Lower quartile", "Median", "Upper quartile", "Maximum")


def histogram(db: Database, table: tabular.Table, request: Request) -> Plot | None:
    _refuse(request, "y", "aggregate")
    name = table.column(request.x).name
    axis, query = _quantities(table, name), _Query(db, table)
    [(low, high, count)] = query.run(
        lambda f: "SELECT min({0}), max({0}), count({0}) FROM t".format(_number(f, name))
    )
    query.note_left_out(count, name)
    if not count:
        return None
    step = axis.style.step(float(amount(high, name) - amount(low, name)) / _MOST_BINS)

    def plan(fields: Fields) -> str:
        # Rounded, or 0.3 / 0.1 would fall short of its bin.
        value = _number(fields, name)
        number = f"floor(round({value} / {step:f}, 9))::HUGEINT"
        label, key = _label(fields, request.color)
        label = f"arg_min({label}, min(n)) OVER (PARTITION BY {key})"
        groups = f"FROM t WHERE {value} IS NOT NULL GROUP BY {number}, {key}"
        return f"SELECT {number} AS bin, {label} AS label, count(*) {groups} ORDER BY 1, 2"

    found = query.run(plan)
    plot = Plot(axis, Quantities("Rows"), notices=query.notices, is_additive=True)
    plot.bar_width = float(step)
    sizes: Counter[str] = Counter()
    for _, label, rows in found:
        sizes[label] += rows
    series = _Series(plot, table, request.color, sizes)
    bins: Counter[tuple[int, str]] = Counter()
    for number, label, rows in found:
        bins[number, series.own_or_other(label)] += rows
    for (number, label), rows in bins.items():
        start, end = number * step, (number + 1) * step
        bounds = {"from": axis.style.as_json(start), "below": axis.style.as_json(end)}
        plot.rows.append({**bounds, **series.in_a_row(label), "count": rows})
        middle, span = _bin(axis.style, start, end)
        tip = {axis.title: span, **series.in_a_tip(label), "Rows": f"{rows:,}"}
        plot.add(middle, Decimal(rows), series=series.slot(label), tip=tip)
    return plot


def _bin(style: Style, start: Decimal, end: Decimal) -> tuple[float, str]:
    """Its middle, and what it holds. Of whole numbers, 3 to below 4 is centred on 3."""
    if not style.is_whole:
        return float(start + end) / 2, f"{style.text(start)} to below {style.text(end)}"
    ends = dict.fromkeys([style.text(start), style.text(end - 1)])
    return float(start + end - 1) / 2, " to ".join(ends)


def boxes(db: Database, table: tabular.Table, request: Request) -> Plot | None:
    _refuse(request, "color", "aggregate")
    name = table.column(request.y or request.x).name
    group = table.column(request.x) if request.y else None

    def plan(fields: Fields) -> str:
        value, (label, key) = _number(fields, name), _label(fields, request.x if group else None)
        wide = _type_of_quartiles(table.column(name))
        five = f"quantile_cont({value}::{wide}, [0, 0.25, 0.5, 0.75, 1])"
        counts = f"count({value}) AS rows, count(*) OVER (), sum(count({value})) OVER ()"
        groups = f"FROM t WHERE {value} IS NOT NULL GROUP BY {key}"
        order = f"ORDER BY rows DESC, min(n) LIMIT {MOST_CATEGORIES}"
        return f"SELECT {label} AS label, {five} AS five, {counts} {groups} {order}"

    query = _Query(db, table)
    found = query.run(plan)
    if not found:
        return None
    group_count, used = found[0][3:]
    query.note_left_out(used, name)
    fives = {label: [amount(value, name) for value in five] for label, five, *_ in found}
    counts = {label: rows for label, _, rows, *_ in found}
    measure = _quantities(table, name)
    if group and isinstance(group.notation, tabular.Dates):
        settle_values(db, table, group.name)
    slots = _box_slots(group, fives)
    plot = Plot(slots.axis, measure, notices=query.notices)
    if group_count > MOST_CATEGORIES:
        plot.omissions.append(
            about_the_rest(plot.x.title, len(found), group_count, as_other=False, by="commonest")
        )
    for label in sorted(fives, key=slots.slots.__getitem__):
        five, style = fives[label], measure.style
        row = {group.name: slots.in_a_row(label)} if group else {}
        numbers = dict(zip(_FIVE_NUMBERS, map(style.as_json, five), strict=True))
        plot.rows.append({**row, **numbers, "count": counts[label]})
        tip = {plot.x.title: slots.shown(label)} if group else {}
        tip |= dict(zip(_FIVE_TITLES, map(style.text, five), strict=True))
        plot.add(slots.slots[label], *five, tip=tip | {"Rows": f"{counts[label]:,}"})
    return plot


def _box_slots(group: tabular.Column | None, fives: dict[str, list[Decimal]]) -> Categories:
    """Periods, dates and numbers in their order, and other categories by their median."""
    if group is None:
        only = Categories.in_order("", [""])
        only.axis.labels[0] = ""
        return only
    title = labels.shortened(group.name)
    timeline, undated = periods_among(list(fives), group)
    if timeline:
        return Categories.in_time(title, timeline, undated)
    if group.is_typed:
        values: dict[str, Any] = {
            label: group.parse(label) for label in fives if label not in undated
        }
        return Categories.in_order(title, [*sorted(values, key=values.__getitem__), *undated])
    return Categories.in_order(title, sorted(fives, key=lambda one: fives[one][2], reverse=True))


def _type_of_quartiles(column: tabular.Column) -> str:
    """With two more places, the quartiles of decimals are exact."""
    notation = column.notation
    if isinstance(notation, tabular.Numbers) and notation.digits + notation.scale < 36:
        return f"DECIMAL(38,{notation.scale + 2})"
    return "DOUBLE"


def scatter(db: Database, table: tabular.Table, request: Request) -> Plot | None:
    x, y = table.column(request.x), table.column(request.y or "")
    axis: Moments | Quantities = _quantities(table, x.name)
    if isinstance(x.notation, tabular.Dates):
        axis = Moments.of(axis.title, x.notation)

    def plan(fields: Fields) -> str:
        if isinstance(axis, Moments):
            across = f"{fields.get(x.name, tabular.Use.ORDER).value}::TIMESTAMP"
        else:
            across = _number(fields, x.name)
        color = fields.key(request.color).present if request.color else "NULL"
        values = f"{across} AS x, {_number(fields, y.name)} AS y, coalesce({color}, '') AS color"
        rows = f"FROM (SELECT n, {values} FROM t) WHERE x IS NOT NULL AND y IS NOT NULL"
        sample = f"SELECT *, count(*) OVER () AS rows {rows} ORDER BY hash(n) LIMIT {MOST_POINTS}"
        return f"SELECT x, y, color, rows FROM ({sample}) ORDER BY n"

    query = _Query(db, table)
    found = query.run(plan)
    if not found:
        return None
    count = found[0][3]
    query.note_left_out(count, f'{x.name}" or "{y.name}')
    measure = _quantities(table, y.name)
    plot = Plot(axis, measure, notices=query.notices)
    if count > len(found):
        plot.omissions.append(
            f"Only a random sample of {len(found):,} of the {count:,} rows is shown."
        )
    series = _Series(plot, table, request.color, Counter(label for _, _, label, _ in found))
    for across, up, own, _ in found:
        label, value = series.own_or_other(own), amount(up, y.name)
        place, in_a_row, text = _across(axis, across)
        plot.rows.append(
            {x.name: in_a_row, y.name: measure.style.as_json(value), **series.in_a_row(label)}
        )
        tip = {axis.title: text, measure.title: measure.style.text(value)}
        plot.add(place, value, series=series.slot(label), tip=tip | series.in_a_tip(label))
    return plot


def _across(axis: Moments | Quantities, value: Any) -> tuple[float, object, str]:
    """A point's place, its value in the reply, and that in its tooltip."""
    if isinstance(axis, Moments):
        return seconds(value), str(value).removesuffix(" 00:00:00"), axis.text(seconds(value))
    number = amount(value, axis.title)
    return float(number), axis.style.as_json(number), axis.style.text(number)


class _Query:
    def __init__(self, db: Database, table: tabular.Table) -> None:
        self._db, self._table = db, table
        self.notices: list[tabular.Notice | str] = []

    def run(self, plan: Callable[[Fields], str]) -> list[tuple[Any, ...]]:
        (sql,), notices = unambiguous(self._db, self._table, lambda fields: (plan(fields),))
        self.notices += notices
        return self._db.run(sql)

    def note_left_out(self, used: int, name: str) -> None:
        if left_out := self._table.row_count - used:
            self.notices.append(f'{left_out:,} row(s) with no "{name}" were left out.')


class _Series:
    """The commonest values of the column `color`, if there is one, and Other."""

    def __init__(
        self, plot: Plot, table: tabular.Table, color: str | None, sizes: Counter[str]
    ) -> None:
        self._name = table.column(color).name if color else ""
        title = labels.shortened(self._name)
        order = [label for label, _ in sizes.most_common(MOST_SERIES)]
        timeline, undated = periods_among(order, table.column(color)) if color else (None, [])
        if timeline:
            order = [*sorted(timeline.slots, key=timeline.slots.__getitem__), *undated]
        self._categories = Categories.in_order(title, order, len(sizes) - len(order))
        if color:
            plot.series = self._categories.axis
        if len(sizes) > MOST_SERIES:
            plot.omissions.append(
                about_the_rest(title, MOST_SERIES, len(sizes), as_other=True, by="commonest")
            )

    def own_or_other(self, label: str) -> str:
        return label if label in self._categories.slots else OTHER

    def slot(self, label: str) -> int:
        return self._categories.slots[label]

    def in_a_row(self, label: str) -> dict[str, str]:
        return {self._name: self._categories.in_a_row(label)} if self._name else {}

    def in_a_tip(self, label: str) -> dict[str, str]:
        return {self._categories.axis.title: self._categories.shown(label)} if self._name else {}


def _quantities(table: tabular.Table, name: str) -> Quantities:
    return Quantities(labels.shortened(name), Style.of(table.column(name)))


def _number(fields: Fields, name: str) -> str:
    """A time is in seconds."""
    field = fields.number(name)
    if isinstance(field.column.notation, tabular.Times):
        return f"epoch({field.value})"
    if not isinstance(field.column.notation, tabular.Numbers):
        raise ToolError(
            f'This mark needs numbers, and "{name}" holds none. For categories or periods, use a '
            "bar, or give aggregate."
        )
    return field.value


def _label(fields: Fields, name: str | None) -> tuple[str, str]:
    """A group's label, and its key."""
    if name is None:
        return "min('')", "''::VARCHAR"
    field = fields.key(name)
    return f"arg_min(coalesce({field.present}, ''), n)", field.key


def _refuse(request: Request, *arguments: str) -> None:
    for name in arguments:
        if getattr(request, name):
            raise ToolError(f"A {request.mark} chart takes no {name}. Leave it out.")
