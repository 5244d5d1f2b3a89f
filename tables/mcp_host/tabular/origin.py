"""What is known of a table that was converted to delimited text from another format."""

from bisect import bisect_right
from dataclasses import dataclass, field
from operator import itemgetter

from mcp_host.tabular.areas import Region


@dataclass(frozen=True)
class ColumnOrigin:
    kind: str = ""
    """The type that the format gives the column; "" where it is left to inference."""
    decimal_separator: str = ""
    """The one that the conversion wrote."""
    is_ambiguous: bool = False
    """Its numbers were ambiguous in a file that it was stacked from."""
    may_be_swapped: bool = False
    """It has date cells, and none with a day past the 12th."""
    is_nested: bool = False
    """Its cells are lists or objects, as JSON text."""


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
    first_column: int = 1
    sheet: str = ""
    """As in `Grid`."""
    has_declared_header: bool = False
    regions: tuple[Region, ...] = ()
    """The sheet's tables, if it has several."""
    jumps: list[tuple[int, int]] = field(default_factory=lambda: [(1, 1)])
    """Lines with their rows in the source. Up to the next of these, both count on together."""
    hidden_rows: list[int] = field(default_factory=list)
    sum_rows: list[int] = field(default_factory=list)
    """Rows that the file marks as totals."""
    other_sheets: str = ""
    """Where no sheet was named, a sentence that lists those that were not read."""

    def row_of(self, line: int) -> int:
        start, row = self.jumps[max(0, bisect_right(self.jumps, line, key=itemgetter(0)) - 1)]
        return row + line - start

    def line_of(self, row: int) -> int:
        line, start = self.jumps[max(0, bisect_right(self.jumps, row, key=itemgetter(1)) - 1)]
        return line + row - start
