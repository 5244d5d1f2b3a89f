"""Periods of a date column, as in `day:month`."""

from typing import NamedTuple

from mcp_host.errors import ToolError, did_you_mean
from mcp_host.tabular.doubts import Use
from mcp_host.tabular.queries.fields import Field, Fields
from mcp_host.tabular.reports.names import position_of
from mcp_host.tabular.table import Table
from mcp_host.tabular.values.columns import Column
from mcp_host.tabular.values.dates import Dates

# Each period's label, and what puts the periods in order.
_PERIODS = {
    "year": ("strftime({0}, '%Y')", "{0}"),
    "quarter": ("strftime({0}, '%Y-Q') || quarter({0})", "{0}"),
    "month": ("strftime({0}, '%Y-%m')", "{0}"),
    "week": ("strftime({0}, '%G-W%V')", "{0}"),
    "day": ("strftime({0}, '%Y-%m-%d')", "{0}"),
    "weekday": ("strftime({0}, '%A')", "isodow({0})"),
}


class Group(NamedTuple):
    """What rows are grouped by: a column, or a period of its dates."""

    column: str
    period: str = ""

    @classmethod
    def named(cls, name: str, table: Table) -> "Group":
        """A real column of that name wins."""
        names = table.layout.columns
        column, _, period = name.rpartition(":")
        if position_of(name, names) is not None or position_of(column, names) is None:
            return cls(table.column(name).name)
        if period.lower() not in _PERIODS:
            raise ToolError(
                f'No period "{period}".{did_you_mean(period, _PERIODS)} '
                f"Periods: {', '.join(_PERIODS)}."
            )
        return cls(table.column(column).name, period.lower())

    @property
    def name(self) -> str:
        return f"{self.column}:{self.period}" if self.period else self.column

    def field(self, fields: Fields, rows: str) -> Field:
        if not self.period:
            return fields.key(self.column, rows)
        return Field(Column(self.name), _PERIODS[self.period][0].format(self._dates(fields)))

    def order_by(self, fields: Fields, field: Field, direction: str) -> list[str]:
        if not self.period:
            return fields.order_by(field, direction, within="min")
        order = _PERIODS[self.period][1].format(self._dates(fields))
        return [f"min(min({order})) OVER (PARTITION BY {field.key}) {direction} NULLS LAST"]

    def _dates(self, fields: Fields) -> str:
        field = fields.get(self.column, Use.ORDER)
        if field.column.kind == "unknown":
            return "NULL::DATE"
        if not isinstance(field.column.notation, Dates):
            raise ToolError(
                f'"{self.name}" needs dates, and "{self.column}" was not read as dates. '
                f'Give their format, as in options.date_formats={{"{self.column}": "%Y%m%d"}}.'
            )
        return field.value
