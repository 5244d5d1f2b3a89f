"""What is known of a table that was converted to delimited text from another format."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field


@dataclass(frozen=True)
class ColumnOrigin:
    kind: str = ""
    """The type that the format gives the column; "" where it is left to inference."""
    decimal_separator: str = ""
    """The one that the conversion wrote."""
    is_ambiguous: bool = False
    """Its numbers were ambiguous in a file that it was stacked from."""


@dataclass(frozen=True, kw_only=True)
class Origin:
    name: str
    is_sheet: bool = False
    """Only a sheet is searched for notes and totals. Other tables are taken as they are."""
    columns: list[ColumnOrigin] = field(default_factory=list)
    top_row: int = 1
    """The first row of the sheet's range, from which `skip_rows` counts."""
    first_row: int = 1
    """The sheet's row that became line 1."""
    continuation_lines: list[int] = field(default_factory=list)
    """Lines that go on with a row, after a line break in a cell."""
    hidden_rows: list[int] = field(default_factory=list)
    sum_rows: list[int] = field(default_factory=list)
    """Rows with a formula that adds up its own column."""
    other_sheets: str = ""
    """Where no sheet was named, a sentence that lists those that were not read."""

    def row_of(self, line: int) -> int:
        return self.first_row - 1 + line - bisect_right(self.continuation_lines, line)

    def line_of(self, row: int) -> int:
        lines = range(1, max(row, 1) + len(self.continuation_lines) + 2)
        return 1 + bisect_left(lines, row, key=self.row_of)
