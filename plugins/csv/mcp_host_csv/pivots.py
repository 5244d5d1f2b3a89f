"""A summary in which one column's values become columns."""

from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

from mcp_host import ToolError, did_you_mean, tabular
from mcp_host.tabular.queries import Aggregation, Database, Grouping, Result, Sort, Summary

Row = tuple[list[str], list[Result]]

_MOST_VALUES = 400
_MOST_CELLS = 500_000
_NO_VALUE = "(empty)"


class Pivot:
    """It has the attributes and methods of a `Summary`."""

    def __init__(self, db: Database, table: tabular.Table, asked: Grouping, pivot: str) -> None:
        self._asked = asked
        whole = replace(asked, limit=_MOST_CELLS, offset=0, sort=(), one_label_each=True)
        values = _values(db, table, whole, pivot)
        self.group_names = whole.group_names(table)
        by_group = [one for one in asked.sort if one.column in self.group_names]
        summary = Summary(
            db, table, replace(whole, group_by=[*asked.group_by, pivot], sort=by_group)
        )
        groups = len(self.group_names)
        if len(summary.group_names) == groups:
            raise ToolError(f'"{pivot}" cannot be both in group_by and the pivot.')
        found, count = summary.page(_MOST_CELLS)
        if count > _MOST_CELLS:
            raise ToolError(
                f"This pivot has {count:,} filled cells; the limit is {_MOST_CELLS:,}. "
                "Filter the rows, or use PIVOT in query_files."
            )
        self.notices = summary.notices
        self.columns = summary.columns[:groups]
        results = summary.columns[groups + 1 :]
        for value in values:
            for column in results:
                suffix = f"_{column.name}" if len(results) > 1 else ""
                name = " ".join(value.split()) or _NO_VALUE
                self.columns.append(replace(column, name=name + suffix))
        self.names = [column.name for column in self.columns]
        self._rows = self._spread(found, values)
        self._sort(
            [one for one in asked.sort if one not in by_group], has_other_keys=bool(by_group)
        )

    def page(self, size: int) -> tuple[list[Row], int]:
        return self._rows[self._asked.offset :][:size], len(self._rows)

    def chunks(self) -> Iterator[list[Row]]:
        yield self._rows[self._asked.offset :][: self._asked.limit]

    def _spread(self, found: list[Row], values: list[str]) -> list[Row]:
        by_labels: dict[tuple[str, ...], dict[str, list[Result]]] = {}
        for (*labels, value), results in found:
            by_labels.setdefault(tuple(labels), {})[value] = results
        absent: list[Result] = [
            0 if "count" in one.function else None for one in self._asked.aggregations
        ]
        return [
            (list(labels), [result for value in values for result in own.get(value, absent)])
            for labels, own in by_labels.items()
        ]

    def _sort(self, keys: list[Sort], *, has_other_keys: bool) -> None:
        for key in reversed(keys):
            if key.column not in self.names or has_other_keys:
                raise ToolError(
                    f'This pivot cannot be sorted by "{key.column}".'
                    f"{did_you_mean(key.column, self.names)} Sort by groups or by new columns, not "
                    f"both: {', '.join(self.names)}."
                )
            at = self.names.index(key.column) - len(self.group_names)
            numbers = [(row[1][at], row) for row in self._rows if row[1][at] is not None]
            if not all(isinstance(number, int | Decimal) for number, _ in numbers):
                raise ToolError(f'A pivot is sorted only by numbers, and "{key.column}" has none.')
            numbers.sort(key=lambda pair: Decimal(pair[0]), reverse=key.direction == "desc")  # type: ignore[arg-type]
            empty = [row for row in self._rows if row[1][at] is None]
            self._rows = [*(row for _, row in numbers), *empty]


def _values(db: Database, table: tabular.Table, asked: Grouping, pivot: str) -> list[str]:
    """The pivot's labels, in the order of their values."""
    counting = replace(asked, aggregations=[Aggregation("count")], group_by=[pivot])
    [name] = counting.group_names(table)
    found, count = Summary(db, table, replace(counting, sort=[Sort(name)])).page(_MOST_VALUES)
    if count > _MOST_VALUES:
        raise ToolError(
            f'"{name}" has {count:,} values, and a pivot makes at most {_MOST_VALUES} columns. '
            "Use a longer period, filter the rows, or put it in group_by."
        )
    return [label for (label,), _ in found]
