"""The seven aggregations: exact in SQL, and exact again on the way out."""

from dataclasses import dataclass
from decimal import Context, Decimal, Inexact
from typing import Any, Literal

from mcp_host import ToolError
from mcp_host.tabular import Numbers
from mcp_host_csv.querying.fields import Field, Fields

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
    def plan(cls, wanted: Aggregation, fields: Fields) -> "Aggregate":
        function = wanted.function
        if wanted.column is None or wanted.column == "*":
            if function != "count":
                raise ToolError(f"{function} needs a column. Only count works without one.")
            return cls(function, None, "[count(*)]::VARCHAR[]", "count(*)", "count(*)")
        field = fields.get(wanted.column)
        notation, value = field.column.notation, field.value
        if function in ("count", "unique_count"):
            count = (
                f"count({field.present})" if function == "count" else f"count(DISTINCT {field.key})"
            )
            return cls(function, field, f"[{count}]::VARCHAR[]", f"count({field.present})", count)
        if function in ARITHMETIC and not isinstance(notation, Numbers):
            if field.column.kind != "unknown":
                raise ToolError(f'{function} needs numbers, and "{field.column.name}" holds none.')
            value = "NULL::BIGINT"
        if function in ARITHMETIC and not field.column.readable and field.column.strays:
            raise ToolError(
                f'{function} needs numbers, and "{field.column.name}" holds text such as '
                f'"{field.column.example}". Remove units or other text first, with clean_csv.'
            )
        fields.warn_if_text(field)
        extreme = "min" if function == "minimum" else "max"
        middle = f"quantile_disc({value}, [0.5, 0.500000000001])"  # the lower and the upper
        if function == "median":
            parts, order = middle, f"list_sum({middle})"
        elif function in ARITHMETIC:
            order = f"{'sum' if function == 'sum' else 'avg'}({value})"
            parts = f"[sum({value})::VARCHAR, count({value})::VARCHAR]"
        elif isinstance(notation, Numbers) or notation is None:
            parts, order = f"[{extreme}({value})]", f"{extreme}({value})"
        else:  # a date comes back as the file writes it
            first = f"{{'value': {value}, 'row': {'n' if extreme == 'min' else '-n'}}}"
            parts = f"[arg_{extreme}({field.cell}, {first}) FILTER ({value} IS NOT NULL)]"
            order = f"{extreme}({value})"
        return cls(function, field, f"{parts}::VARCHAR[]", f"count({value})", order)

    def finish(self, parts: list[Any] | None) -> Result:
        if not parts or parts[0] is None:
            return None
        if self.field is None or self.function in ("count", "unique_count"):
            return int(parts[0])
        if not isinstance(self.field.column.notation, Numbers):
            return str(parts[0])
        first, exact = Decimal(parts[0]), Context(prec=700)
        if self.function == "median":
            return exact.divide(exact.add(first, Decimal(parts[1])), 2)
        return _mean(first, int(parts[1])) if self.function == "mean" else first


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
