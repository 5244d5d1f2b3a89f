"""Values that a caller supplies, turned into the text that belongs in their column."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Self

from mcp_host import ToolError, tabular
from mcp_host_csv.arguments import ColumnType, Value, text_of
from mcp_host_csv.editing.formulas import FormulaGuard
from mcp_host_csv.inputs import Input


@dataclass
class ValueFormatter:
    columns: Sequence[tabular.Column]
    index: Callable[[str], int]
    declared: Collection[int]
    """Columns whose type the caller stated. A value of another type is refused there."""
    options: tabular.Options
    guard: FormulaGuard
    warnings: dict[str, None] = field(default_factory=dict)

    @classmethod
    def of(cls, source: Input, guard: FormulaGuard) -> Self:
        index = source.layout.index
        declared = {index(name) for name in source.options.column_types}
        return cls(source.table.columns, index, declared, source.options, guard)

    def row(self, values: Mapping[str, Value]) -> list[str]:
        texts = self.texts(values)
        if absent := [column.name for at, column in enumerate(self.columns) if at not in texts]:
            raise ToolError(
                f"A row lacks {', '.join(absent[:20])}. Give every column; null is empty."
            )
        return [self.guarded(at, *texts[at]) for at in range(len(self.columns))]

    def texts(self, values: Mapping[str, Value]) -> dict[int, tuple[str, bool]]:
        """By column index: the value's text, and whether it came as a JSON number."""
        texts = {}
        for name, value in values.items():
            at = self.index(name)
            if at in texts:
                raise ToolError(f'The column "{self.columns[at].name}" is given twice.')
            texts[at] = self.text(at, value)
            self.check(at, texts[at][0])
        return texts

    def text(self, at: int, value: Value) -> tuple[str, bool]:
        separator = self._decimal_separator(self.columns[at]) if isinstance(value, float) else "."
        return text_of(value, separator), type(value) in (int, float)

    def guarded(self, at: int, text: str, is_number: bool = False) -> str:
        column = self.columns[at]
        return self.guard.protect(
            text, column.name, numeric=is_number or column.kind in ("integer", "decimal")
        )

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
        if len(self.warnings) < 5:
            self.warnings[f"{problem}; it was written as given."] = None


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
