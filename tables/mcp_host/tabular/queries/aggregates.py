"""The seven aggregations: exact in SQL, and exact again on the way out."""

from dataclasses import dataclass, replace
from datetime import timedelta
from decimal import Context, Decimal, Inexact
from typing import Any, Literal

from mcp_host.errors import ToolError
from mcp_host.tabular.doubts import Use
from mcp_host.tabular.queries.fields import Field, Fields
from mcp_host.tabular.values.columns import Column
from mcp_host.tabular.values.numbers import Numbers
from mcp_host.tabular.values.times import Times

Function = Literal["count", "sum", "mean", "minimum", "maximum", "median", "unique_count"]
ARITHMETIC = ("sum", "mean", "median")

Result = Decimal | int | str | None


@dataclass(frozen=True)
class Aggregation:
    function: Function
    column: str | None = None
    output_name: str | None = None

    @property
    def name(self) -> str:
        counts_rows = self.column in (None, "*")
        return self.output_name or (
            self.function if counts_rows else f"{self.function}_{self.column}"
        )


@dataclass(frozen=True)
class Aggregate:
    """An aggregation as SQL."""

    function: Function
    field: Field | None
    parts: str
    """What `finish` needs, as a list of texts, so that no value passes through a double."""
    used: str
    """The number of cells that took part."""
    order: str

    @classmethod
    def plan(
        cls, wanted: Aggregation, fields: Fields, rows: str = "true", *, many_groups: bool = False
    ) -> "Aggregate":
        """`rows` is the condition of the rows that take part."""
        function = wanted.function
        if wanted.column is None or wanted.column == "*":
            if function != "count":
                raise ToolError(f"{function} needs a column. Only count works without one.")
            return cls(function, None, "[count(*)]::VARCHAR[]", "count(*)", "count(*)")
        if function == "unique_count":
            field = fields.key(wanted.column, rows)
            return cls._counting(function, field, f"count(DISTINCT {field.key})")
        if function == "count":
            field = fields.get(wanted.column, Use.KEY)
            return cls._counting(function, field, f"count({field.present})")
        if function in ARITHMETIC:
            return cls._arithmetic(function, fields.number(wanted.column), many_groups)
        return cls._extreme(function, fields.get(wanted.column, Use.ORDER))

    @property
    def for_comparing(self) -> str:
        """Its result in a form that does not depend on how many decimals the column has."""
        is_number = self.field is not None and isinstance(self.field.column.notation, Numbers)
        return f"CAST({self.order} AS DOUBLE)" if is_number else self.order

    @classmethod
    def _counting(cls, function: Function, field: Field, count: str) -> "Aggregate":
        return cls(function, field, f"[{count}]::VARCHAR[]", f"count({field.present})", count)

    @classmethod
    def _arithmetic(cls, function: Function, field: Field, many_groups: bool) -> "Aggregate":
        value = _number_of(function, field)
        if function == "median":
            parts = _middle_values(value, many_groups)
            order = f"list_sum({parts})"
        else:
            parts = f"[sum({value})::VARCHAR, count({value})::VARCHAR]"
            order = f"{'sum' if function == 'sum' else 'avg'}({value})"
        return cls(function, field, f"{parts}::VARCHAR[]", f"count({value})", order)

    @classmethod
    def _extreme(cls, function: Function, field: Field) -> "Aggregate":
        value, notation = field.order, field.column.notation
        extreme, row = ("min", "n") if function == "minimum" else ("max", "-n")
        parts = f"[{extreme}({value})]"
        if notation and not isinstance(notation, Numbers):  # a date comes back as the file has it
            first = f"{{'value': {value}, 'row': {row}}}"
            parts = f"[arg_{extreme}({field.cell}, {first}) FILTER ({value} IS NOT NULL)]"
        return cls(function, field, f"{parts}::VARCHAR[]", f"count({value})", f"{extreme}({value})")

    def column(self, name: str) -> Column:
        """What its results are, for writing them."""
        if self.field is None or self.function in ("count", "unique_count"):
            return Column(name, "integer", Numbers())
        own = self.field.column
        if isinstance(own.notation, Numbers):
            is_whole = own.notation.scale == 0 and self.function not in ("mean", "median")
            return Column(name, "integer" if is_whole else "decimal", Numbers(marked=not is_whole))
        if self.function in ARITHMETIC:
            return Column(name, "duration", Times(duration=True))
        return replace(own, name=name, unreadable_cells=0)

    def finish(self, parts: list[Any] | None) -> Result:
        if not parts or parts[0] is None:
            return None
        if self.field is None or self.function in ("count", "unique_count"):
            return int(parts[0])
        notation = self.field.column.notation
        if isinstance(notation, Times) and self.function in ARITHMETIC:
            return notation.format(timedelta(microseconds=round(self._number(parts))))
        return self._number(parts) if isinstance(notation, Numbers) else str(parts[0])

    def _number(self, parts: list[Any]) -> Decimal:
        first, exact = Decimal(parts[0]), Context(prec=700)
        if self.function == "median":
            return exact.divide(exact.add(first, Decimal(parts[1])), 2)
        return _mean(first, int(parts[1])) if self.function == "mean" else first


def _middle_values(value: str, many_groups: bool) -> str:
    """The lower and the upper. A quantile's state is slow to make for each of many groups."""
    if not many_groups:
        return f"quantile_disc({value}, [0.5, 0.500000000001])"
    in_order, count = f"list_sort(list({value}), 'ASC', 'NULLS LAST')", f"count({value})"
    return f"list_select({in_order}, [({count} + 1) // 2, {count} // 2 + 1])"


def _number_of(function: Function, field: Field) -> str:
    """The field as something to add up. A time counts in microseconds."""
    column = field.column
    if column.kind == "unknown":
        return "NULL::BIGINT"
    if isinstance(column.notation, Times):
        return f"epoch_us({field.value})"
    if not isinstance(column.notation, Numbers):
        raise ToolError(f'{function} needs numbers, and "{column.name}" holds none.')
    return field.value


def as_json(result: Result) -> int | float | str | None:
    """A JSON number where a double holds its digits, else the digits as a string."""
    if not isinstance(result, Decimal):
        return result
    if result.as_tuple().exponent == 0 and result.copy_abs() <= 2**53:
        return int(result)
    holds = result.copy_abs() <= 2**53 and Decimal(repr(float(result))) == result
    return float(result) if holds else f"{result:f}"


def _mean(total: Decimal, count: int) -> Decimal:
    """Exact if the division ends; else to a double's digits, and at least four more places."""
    context = Context(prec=100)
    mean = context.divide(total, count)
    if not context.flags[Inexact]:
        return mean
    digits = mean.adjusted() + 1 - int(total.as_tuple().exponent) + 4
    return Decimal(repr(float(mean))) if digits <= 15 else Context(prec=digits).plus(mean)
