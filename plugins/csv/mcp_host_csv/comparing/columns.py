"""A column of the left table beside its namesake in the right, as SQL over the views l and r."""

from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property

from mcp_host import tabular
from mcp_host.tabular import Dates, Numbers, Times
from mcp_host.tabular.queries import Field
from mcp_host_csv.inputs import Input

_MOST_DIGITS = 38


@dataclass(frozen=True)
class Side:
    view: str
    source: Input
    at: int

    @property
    def column(self) -> tabular.Column:
        return self.source.table.columns[self.at]

    @property
    def cell(self) -> str:
        return f"{self.view}.c{self.at}"

    @property
    def field(self) -> Field:
        return Field(self.column, self.cell)

    @property
    def text(self) -> str:
        """NULL where the cell is empty, or one of the caller's `null_values`."""
        column = replace(self.column, missing=tuple(self.source.options.null_values))
        return Field(column, self.cell).present


@dataclass(frozen=True)
class ColumnPair:
    left: Side
    right: Side

    @property
    def name(self) -> str:
        return self.left.column.name

    @property
    def sides(self) -> tuple[Side, Side]:
        return self.left, self.right

    @cached_property
    def value_type(self) -> str | None:
        """The SQL type that holds the values of both, if they are of one kind."""
        found = [side.column.notation for side in self.sides if side.column.kind != "unknown"]
        if not found or found[0] is None or len(set(map(type, found))) > 1:
            return None
        if numbers := [notation for notation in found if isinstance(notation, Numbers)]:
            return _number_type(numbers)
        if isinstance(found[0], Dates):
            return "TIMESTAMP"
        if isinstance(found[0], Times) and found[0].sql_type != getattr(found[-1], "sql_type", ""):
            return None
        return found[0].sql_type

    @property
    def is_numeric(self) -> bool:
        is_number = (self.value_type or "").startswith(("DECIMAL", "DOUBLE"))
        return is_number and not any(side.column.rival for side in self.sides)

    @property
    def can_be_summed(self) -> bool:
        return all(side.column.is_typed or side.column.kind == "unknown" for side in self.sides)

    @property
    def in_doubt(self) -> Side | None:
        """A side that can be read in two ways, unless both can in the same two."""
        left, right = self.left.column, self.right.column
        if self.value_type is None or (left.rival and type(left.rival) is type(right.rival)):
            return None
        return next((side for side in self.sides if side.column.rival), None)

    def value(self, side: Side) -> str:
        value = side.field.value if side.column.notation else "NULL"
        return f"CAST({value} AS {self.value_type})"

    def canonical(self, side: Side) -> str:
        """Text that is equal for equal values. A cell that is no value counts as its text."""
        if self.value_type is None or self.in_doubt:
            return side.text
        value = f"CAST({self.value(side)} AS VARCHAR)"
        return (
            f"coalesce({value}, '?' || {side.field.present})"
            if side.column.unreadable_cells
            else value
        )

    @property
    def difference(self) -> str:
        return f"{self.value(self.right)} - {self.value(self.left)}" if self.is_numeric else "NULL"

    def alone(self, side: Side) -> list[str]:
        """Both cells and their difference, for a number in a row that only `side` has."""
        if side is self.left:
            return [side.cell, "NULL", f"CAST(0 - {self.value(side)} AS VARCHAR)"]
        return ["NULL", side.cell, f"CAST({self.value(side)} AS VARCHAR)"]

    def differs(self, *, by_value: bool, tolerance: Decimal = Decimal(0)) -> str:
        if not by_value:
            return f"({self.left.text} IS DISTINCT FROM {self.right.text})"
        unequal = f"({self.canonical(self.left)} IS DISTINCT FROM {self.canonical(self.right)})"
        if tolerance and self.is_numeric:
            return f"coalesce(abs({self.difference}) > {tolerance:f}, {unequal})"
        return unequal


def _number_type(numbers: list[Numbers]) -> str | None:
    units = {notation.unit for notation in numbers}
    if len(units - {""}) > 1:
        return None  # $5 is not €5
    scale = max(notation.scale for notation in numbers)
    digits = max(notation.digits for notation in numbers) + scale + 1  # one for a difference
    if digits > _MOST_DIGITS:
        return "DOUBLE" if scale else None
    return f"DECIMAL({18 if digits <= 18 else _MOST_DIGITS},{scale})"
