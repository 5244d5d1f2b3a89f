"""Histograms, boxes and points: how the values of a column are spread."""

import math
from collections import Counter
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from mcp_host import ToolError, tabular
from mcp_host.tabular.queries import Database, Field, Fields, as_json, unambiguous
from mcp_host_charts.grouped import position
from mcp_host_charts.plots import (
    MOST_CATEGORIES,
    MOST_POINTS,
    MOST_SERIES,
    NO_VALUE,
    Axis,
    Plot,
    Request,
)

_MOST_BINS = 30
_FIVE_NUMBERS = ("minimum", "q1", "median", "q3", "maximum")


def histogram(db: Database, table: tabular.Table, request: Request) -> Plot:
    _refuse(request, "y", "aggregate")
    name = table.column(request.x).name
    plot = Plot(Axis(name, "number"), Axis("Rows", "number"), is_additive=True)
    query = _Query(db, table, plot)
    [(low, high, count)] = query.run(
        lambda f: "SELECT min({0}), max({0}), count({0}) FROM t".format(_number(f, name))
    )
    query.note_left_out(count, name)
    if not count:
        return plot
    step = _bin_width(float(high) - float(low), table.column(name).kind == "integer")

    def plan(fields: Fields) -> str:
        # Rounded, or 0.3 / 0.1 would fall short of its bin.
        value = _number(fields, name)
        number = f"floor(round({value} / {step:f}, 9))::HUGEINT"
        label, key = _label(fields, request.color)
        label = f"arg_min({label}, min(n)) OVER (PARTITION BY {key})"
        groups = f"FROM t WHERE {value} IS NOT NULL GROUP BY {number}, {key}"
        return f"SELECT {number} AS bin, {label} AS label, count(*) {groups} ORDER BY 1, 2"

    found = query.run(plan)
    sizes: Counter[str] = Counter()
    for _, label, rows in found:
        sizes[label] += rows
    series = _series(plot, table, request.color, sizes)
    for number, label, rows in (one for one in found if one[1] in series):
        start, end = number * step, (number + 1) * step
        row = {"from": as_json(start), "below": as_json(end), **series[label], "count": rows}
        plot.add(row, x=float(start), x2=float(end), y=rows, color=label or NO_VALUE)
    return plot


def boxes(db: Database, table: tabular.Table, request: Request) -> Plot:
    _refuse(request, "color", "aggregate")
    name = table.column(request.y or request.x).name
    group = table.column(request.x).name if request.y else None
    plot = Plot(Axis(group or ""), Axis(name, "number"))

    def plan(fields: Fields) -> str:
        value, (label, key) = _number(fields, name), _label(fields, group)
        # With two more places, the quartiles of decimals are exact.
        notation = table.column(name).notation
        assert isinstance(notation, tabular.Numbers)
        wide = (
            f"DECIMAL(38,{notation.scale + 2})"
            if notation.digits + notation.scale < 36
            else "DOUBLE"
        )
        five = f"quantile_cont({value}::{wide}, [0, 0.25, 0.5, 0.75, 1])"
        counts = f"count({value}) AS rows, count(*) OVER (), sum(count({value})) OVER ()"
        groups = f"FROM t WHERE {value} IS NOT NULL GROUP BY {key}"
        order = f"ORDER BY rows DESC, min(n) LIMIT {MOST_CATEGORIES}"
        return f"SELECT {label} AS label, {five} AS five, {counts} {groups} {order}"

    query = _Query(db, table, plot)
    found = query.run(plan)
    group_count, used = found[0][3:] if found else (0, 0)
    query.note_left_out(used, name)
    if group_count > MOST_CATEGORIES:
        plot.omissions.append(
            f'Only the {len(found)} commonest of {group_count:,} values of "{group}"'
        )
    for label, five, rows, *_ in sorted(found, key=lambda one: one[1][2], reverse=True):
        numbers = dict(zip(_FIVE_NUMBERS, map(_exact, five), strict=True))
        shown = (label or NO_VALUE) if group else name
        plot.x.labels.append(shown)
        row = {**({group: label} if group else {}), **numbers, "count": rows}
        plot.add(row, x=shown, **dict(zip(_FIVE_NUMBERS, map(float, five), strict=True)))
    return plot


def scatter(db: Database, table: tabular.Table, request: Request) -> Plot:
    x, y = table.column(request.x), table.column(request.y or "")
    is_time = isinstance(x.notation, tabular.Dates)
    plot = Plot(Axis(x.name, "time" if is_time else "number"), Axis(y.name, "number"))

    def plan(fields: Fields) -> str:
        across = (
            f"{_field(fields, x.name).value}::TIMESTAMP" if is_time else _number(fields, x.name)
        )
        color = fields.key(request.color).present if request.color else "NULL"
        values = f"{across} AS x, {_number(fields, y.name)} AS y, coalesce({color}, '') AS color"
        rows = f"FROM (SELECT n, {values} FROM t) WHERE x IS NOT NULL AND y IS NOT NULL"
        sample = f"SELECT *, count(*) OVER () AS rows {rows} ORDER BY hash(n) LIMIT {MOST_POINTS}"
        return f"SELECT x, y, color, rows FROM ({sample}) ORDER BY n"

    query = _Query(db, table, plot)
    found = query.run(plan)
    count = found[0][3] if found else 0
    query.note_left_out(count, f'{x.name}" or "{y.name}')
    if count > len(found):
        plot.omissions.append(f"Only a random sample of {len(found):,} of the {count:,} rows")
    series = _series(plot, table, request.color, Counter(one[2] for one in found))
    for across, up, label, _ in (one for one in found if one[2] in series):
        shown = str(across).removesuffix(" 00:00:00") if is_time else _exact(across)
        row = {x.name: shown, y.name: _exact(up), **series[label]}
        plot.add(row, x=position(across), y=float(up), color=label or NO_VALUE)
    return plot


class _Query:
    def __init__(self, db: Database, table: tabular.Table, plot: Plot) -> None:
        self._db, self._table, self._plot = db, table, plot

    def run(self, plan: Callable[[Fields], str]) -> list[tuple[Any, ...]]:
        (sql,), notices = unambiguous(self._db, self._table, lambda fields: (plan(fields),))
        self._plot.notices += notices
        return self._db.run(sql)

    def note_left_out(self, used: int, name: str) -> None:
        if left_out := self._table.row_count - used:
            self._plot.notices.append(f'{left_out:,} row(s) with no "{name}" were left out.')


def _field(fields: Fields, name: str) -> Field:
    field = fields.get(name)
    fields.warn_of_strays(field, "they were left out")
    return field


def _number(fields: Fields, name: str) -> str:
    field = _field(fields, name)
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


def _series(
    plot: Plot, table: tabular.Table, color: str | None, sizes: Counter[str]
) -> dict[str, dict[str, str]]:
    """The labels that are drawn, each with its part of a row."""
    if color is None:
        return {"": {}}
    name = table.column(color).name
    labels = [label for label, _ in sizes.most_common(MOST_SERIES)]
    if len(sizes) > MOST_SERIES:
        plot.omissions.append(
            f'Only the {MOST_SERIES} commonest of {len(sizes):,} values of "{name}"'
        )
    plot.color = Axis(name, labels=[label or NO_VALUE for label in labels])
    return {label: {name: label} for label in labels}


def _bin_width(span: float, is_whole: bool) -> Decimal:
    """1, 2 or 5 times a power of ten."""
    least = max(span / _MOST_BINS, 1 if is_whole or not span else 0)
    power = Decimal(10) ** math.floor(math.log10(least))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)


def _exact(number: float | Decimal) -> int | float | str | None:
    return as_json(Decimal(str(number)))


def _refuse(request: Request, *arguments: str) -> None:
    for name in arguments:
        if getattr(request, name):
            raise ToolError(f"A {request.mark} chart takes no {name}. Leave it out.")
