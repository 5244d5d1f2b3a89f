"""Grouping rows and aggregating them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from mcp_host.errors import ToolError, did_you_mean
from mcp_host.tabular.queries.aggregates import Aggregate, Aggregation, Result
from mcp_host.tabular.queries.database import Database
from mcp_host.tabular.queries.fields import Field, Fields, unambiguous
from mcp_host.tabular.queries.periods import Group
from mcp_host.tabular.table import Table
from mcp_host.tabular.values.columns import Column

Row = tuple[list[str], list[Result]]
"""A group's labels, and its results."""

_MANY_GROUPS = 10_000


@dataclass(frozen=True)
class Sort:
    column: str
    direction: Literal["asc", "desc"] = "asc"


@dataclass(frozen=True, kw_only=True)
class Grouping:
    """What to summarize."""

    aggregations: Sequence[Aggregation]
    group_by: Sequence[str] = ()
    """Columns, or periods such as `day:month`."""
    where: Callable[[Fields], str] = lambda _fields: "true"
    sort: Sequence[Sort] = ()
    limit: int | None = None
    offset: int = 0
    one_label_each: bool = False
    """Equal values such as 1.5 and 1.50 get the same label in every group that has them."""

    def group_names(self, table: Table) -> list[str]:
        """As the table spells them."""
        return list(dict.fromkeys(Group.named(name, table).name for name in self.group_by))


class Summary:
    """A grouping of the view `t`. `notices` is complete once `page` has been called."""

    def __init__(self, db: Database, table: Table, grouping: Grouping) -> None:
        self._db, self._table, self._grouping = db, table, grouping
        self._groups = list(dict.fromkeys(Group.named(name, table) for name in grouping.group_by))
        self.group_names = [group.name for group in self._groups]
        self.names = [*self.group_names, *(one.name for one in grouping.aggregations)]
        self._many_groups = self._has_medians_of_many_groups()
        (self._page, self._totals), self.notices = unambiguous(db, table, self._plan)
        self._aggregates = [Aggregate.plan(one, Fields(table)) for one in grouping.aggregations]

    @property
    def columns(self) -> list[Column]:
        """What the labels and the results are, for writing them."""
        labels = [
            Column(group.name) if group.period else self._table.column(group.column)
            for group in self._groups
        ]
        named = zip(self._aggregates, self._grouping.aggregations, strict=True)
        return [*labels, *(aggregate.column(one.name) for aggregate, one in named)]

    def page(self, size: int) -> tuple[list[Row], int]:
        """The first rows from the offset, and the count of all groups."""
        is_bounded = size == self._grouping.limit
        found = self._db.run(self._page if is_bounded else f"FROM ({self._page}) LIMIT {size}")
        if not self._grouping.offset and len(found) < size:
            last = range(-len(self._aggregates), 0)
            count, left_out = len(found), [sum(row[at] for row in found) for at in last]
        else:
            count, *left_out = self._db.run(self._totals)[0]
        self.notices += self._about_left_out(left_out)
        return list(map(self._split, found)), count

    def chunks(self) -> Iterator[list[Row]]:
        """Every row within the limit."""
        return (list(map(self._split, chunk)) for chunk in self._db.chunks(self._page))

    def _has_medians_of_many_groups(self) -> bool:
        has_median = any(one.function == "median" for one in self._grouping.aggregations)
        if not (has_median and self._groups) or self._table.row_count <= _MANY_GROUPS:
            return False
        fields = Fields(self._table)
        keys = ", ".join(group.field(fields, "true").key for group in self._groups)
        if fields.has_source_line:
            return True
        sql = f"SELECT approx_count_distinct(hash({keys})) FROM t"
        return bool(self._db.remembered(self._table, sql)[0][0] > _MANY_GROUPS)

    def _plan(self, fields: Fields) -> tuple[str, str]:
        """A page of groups, each with labels, parts and left-out counts; and the totals of all."""
        asked = self._grouping
        condition = asked.where(fields)
        aggregates = [
            Aggregate.plan(one, fields, condition, many_groups=self._many_groups)
            for one in asked.aggregations
        ]
        keys = [group.field(fields, condition) for group in self._groups]
        groups = f"FROM t WHERE {condition}"
        # Numbering the rows keeps DuckDB from reading them in parallel, so one group goes without.
        ordering = ""
        order = self._order(fields, keys, aggregates)
        if keys:
            groups += f" GROUP BY {', '.join(map(_identity, keys))}"
            ordering = f"ORDER BY {', '.join([*order, 'min(n)'])}"
        left_out = [f"count(*) - {aggregate.used}" for aggregate in aggregates]
        parts = [aggregate.parts for aggregate in aggregates]
        if fields.is_trial:
            left_out, parts = [], [aggregate.for_comparing for aggregate in aggregates]
        named = enumerate([*map(self._label, keys), *parts, *left_out])
        selected = ", ".join(f"{sql} AS result{at}" for at, sql in named)
        bounds = f"LIMIT {asked.limit or 'ALL'} OFFSET {asked.offset}"
        counts = ", ".join(
            f"{sql} AS out{at}" for at, sql in enumerate(left_out or ["0 * count(*)"])
        )
        return (
            f"SELECT {selected} {groups} {ordering} {bounds}",
            f"SELECT count(*), sum(COLUMNS(*)) FROM (SELECT {counts} {groups})",
        )

    def _label(self, key: Field) -> str:
        """A group is labelled by its first cell, so 1.50 comes back as 1.50."""
        label = f"arg_min(coalesce({key.cell}, ''), n)"
        if self._grouping.one_label_each:
            return f"arg_min({label}, min(n)) OVER (PARTITION BY {_identity(key)})"
        return label

    def _order(
        self, fields: Fields, keys: Sequence[Field], aggregates: Sequence[Aggregate]
    ) -> list[str]:
        """As asked, then periods in the order of time within the groups before them."""
        order = []
        for one in self._grouping.sort:
            at = self._position(one.column)
            if at < len(keys):
                order += self._groups[at].order_by(fields, keys[at], one.direction)
            else:
                order.append(f"{aggregates[at - len(keys)].order} {one.direction} NULLS LAST")
        last_period = max((at for at, group in enumerate(self._groups) if group.period), default=-1)
        for group, key in zip(self._groups[: last_period + 1], keys, strict=False):
            if group.period:
                order += group.order_by(fields, key, "asc")
            else:
                order.append(f"min(min(n)) OVER (PARTITION BY {_identity(key)})")
        return order

    def _position(self, name: str) -> int:
        if name not in self.names:
            raise ToolError(
                f'A summary of {self._table.layout.name} cannot be sorted by "{name}".'
                f"{did_you_mean(name, self.names)} Its columns: {', '.join(self.names)}."
            )
        return self.names.index(name)

    def _split(self, row: tuple[Any, ...]) -> Row:
        size = len(self._aggregates)
        parts = zip(self._aggregates, row[-2 * size : -size], strict=True)
        return list(row[: -2 * size]), [aggregate.finish(part) for aggregate, part in parts]

    def _about_left_out(self, counts: Sequence[int | None]) -> Iterator[str]:
        functions: dict[tuple[str, int, str], list[str]] = {}
        for aggregate, count in zip(self._aggregates, counts, strict=True):
            if count and aggregate.field:
                column = aggregate.field.column
                why = " or ".join(["empty", *(f'"{word}"' for word in column.missing[:5])])
                if column.unreadable_cells and "count" not in aggregate.function:
                    why += f', or unreadable like "{column.example}"'
                functions.setdefault((column.name, count, why), []).append(aggregate.function)
        for (name, count, why), used_by in functions.items():
            yield f'{count:,} cell(s) of "{name}" were left out of {", ".join(used_by)}: {why}.'


def _identity(key: Field) -> str:
    """Cells with no value are grouped by their text, so that "NA" is not counted as "-"."""
    if key.column.missing:
        return f"{key.key}, CASE WHEN {key.present} IS NULL THEN {key.cell} END"
    return key.key
