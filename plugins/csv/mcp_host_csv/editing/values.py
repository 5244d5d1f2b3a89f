"""Values that a caller supplies, turned into the text that belongs in their column."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Self

from mcp_host import ToolError, tabular
from mcp_host_csv.arguments import ColumnType, Value, text_of
from mcp_host_csv.inputs import Input

_AMOUNT = re.compile(r"[$€£¥₹] ?-?\d|\d ?[$€£¥₹%]")


class Supplied(str):
    """The text of a JSON number or truth value, which a format with types stores as it came."""

    value: bool | int | float

    @classmethod
    def of(cls, value: bool | int | float, text: str) -> Self:
        supplied = cls(text)
        supplied.value = value
        return supplied


@dataclass
class ValueFormatter:
    columns: Sequence[tabular.Column]
    index: Callable[[str], int]
    declared: Collection[int]
    """Columns whose type the caller stated. A value of another type is refused there."""
    options: tabular.Options
    guard: tabular.FormulaGuard
    is_sheet: bool = False
    warnings: list[tabular.Notice | str] = field(default_factory=list)

    @classmethod
    def of(cls, source: Input, guard: tabular.FormulaGuard) -> Self:
        index = source.layout.index
        declared = {index(name) for name in source.options.column_types}
        is_sheet = bool(source.layout.origin and source.layout.origin.is_sheet)
        return cls(source.table.columns, index, declared, source.options, guard, is_sheet)

    def row(self, values: Mapping[str, Value], *, may_omit: bool = False) -> list[str]:
        texts = dict.fromkeys(range(len(self.columns) * may_omit), "") | self.texts(values)
        if absent := [column.name for at, column in enumerate(self.columns) if at not in texts]:
            raise ToolError(
                f"A row lacks {', '.join(absent[:20])}. Give every column; null is empty."
            )
        return [self.guard.protect(texts[at]) for at in range(len(self.columns))]

    def texts(self, values: Mapping[str, Value]) -> dict[int, str]:
        """By column index."""
        texts = {}
        for name, value in values.items():
            at = self.index(name)
            if at in texts:
                raise ToolError(f'The column "{self.columns[at].name}" is given twice.')
            texts[at] = self.text(at, value)
            self.check(at, texts[at])
        return texts

    def text(self, at: int, value: Value) -> str:
        if not isinstance(value, int | float):
            return text_of(value)
        is_number = not isinstance(value, bool)
        return Supplied.of(value, self._number_text(at, value) if is_number else text_of(value))

    def _number_text(self, at: int, value: float) -> str:
        """As the column writes that value."""
        column, numbers = self.columns[at], self.columns[at].notation
        number, suffix = Decimal(text_of(value)), ""
        if isinstance(numbers, tabular.Numbers) and numbers.unit == "%":
            number, suffix = number.scaleb(2), "%"
        elif isinstance(numbers, tabular.Numbers) and numbers.ledger_marks:
            mark = "DR" if number < 0 else "CR"
            number, suffix = abs(number), f" {mark}" if mark in numbers.ledger_marks else ""
        text = f"{number:f}"
        return (
            text.replace(".", self._decimal_separator(column)) if "." in text else text
        ) + suffix

    def _decimal_separator(self, column: tabular.Column) -> str:
        """The column's own, or else that of the file's other fractions."""
        for other in (column, *self.columns):
            if isinstance(other.notation, tabular.Numbers) and other.notation.marked:
                if other.rival:  # a fraction written now would settle what its cells mean
                    raise other.ambiguity()
                return other.notation.decimal_separator
        return self.options.decimal_separator or "."

    def check(self, at: int, text: str) -> None:
        """Warn if the text does not fit its column, or refuse it if the type was declared."""
        column = self.columns[at]
        notation = column.notation
        if notation is None or not text or text in (*column.missing, *self.options.null_values):
            return
        if isinstance(notation, tabular.Numbers) and not notation.marked and "," in text:
            notation = replace(notation, decimal_separator=self._decimal_separator(column))
        value = notation.parse(text)
        if column.rival and (value is None) != (column.rival.parse(text) is None):
            raise column.ambiguity()  # this cell would settle what the others mean
        fraction = isinstance(value, Decimal) and value != value.to_integral_value()
        if value is not None and not (
            fraction and column.kind == "integer" and at in self.declared
        ):
            return
        problem = f'{text[:60]!r} does not fit "{column.name}", which holds {_describe(column)}'
        if at in self.declared:
            raise ToolError(f"{problem}. Nothing was written.")
        if self.is_sheet and _AMOUNT.search(text):  # the sheet's own sums would pass over it
            raise ToolError(f"{problem}. Pass a JSON number, such as 0.05 for 5%.")
        warning = f"{problem}; it was written as given."
        if len(self.warnings) < 5 and warning not in self.warnings:
            self.warnings.append(warning)


def with_types(
    options: tabular.Options | None, column_types: Mapping[str, ColumnType] | None
) -> tabular.Options:
    options = options or tabular.Options()
    return replace(options, column_types={**options.column_types, **(column_types or {})})


def _describe(column: tabular.Column) -> str:
    if isinstance(column.notation, tabular.Dates):
        return f"dates as {column.notation.formats[-1]}"
    if isinstance(column.notation, tabular.Numbers) and column.kind != "integer":
        return f"numbers as 12{column.notation.decimal_separator}5"
    return f"{column.kind}s"
