"""A reference to cells, such as 'Q 1'!$B2:C9."""

import re
from typing import NamedTuple

from mcp_host_excel.areas import (
    MOST_COLUMNS,
    MOST_ROWS,
    Area,
    column_letters,
    column_number,
    quoted,
    unquoted,
)

BROKEN = "#REF!"
_CORNER = re.compile(r"(?:(\$?)([A-Z]+))?(?:(\$?)(\d+))?")


class Edge(NamedTuple):
    """One of the rows or columns that bound a reference."""

    number: int
    is_fixed: bool

    def moved(self, by: int) -> "Edge":
        return self if self.is_fixed else Edge(self.number + by, False)


class Reference(NamedTuple):
    prefix: str
    """As it is written, such as 'Q 1'!, or "" for the formula's own sheet."""
    rows: tuple[Edge, ...]
    """One for a cell, two for a range, and none for whole columns."""
    columns: tuple[Edge, ...]

    @classmethod
    def parse(cls, prefix: str, cells: str) -> "Reference":
        rows, columns = [], []
        for corner in cells.upper().split(":"):
            match = _CORNER.fullmatch(corner)
            if match and match[2]:
                columns.append(Edge(column_number(match[2]), bool(match[1])))
            if match and match[4]:
                rows.append(Edge(int(match[4]), bool(match[3])))
        return cls(prefix, tuple(rows), tuple(columns))

    def __str__(self) -> str:
        if not self.exists:
            return self.prefix + BROKEN
        columns = ["$" * fixed + column_letters(number) for number, fixed in self.columns]
        rows = ["$" * fixed + str(number) for number, fixed in self.rows]
        corners = map(str.__add__, columns or ["", ""], rows or ["", ""])
        return self.prefix + ":".join(corners)

    @property
    def exists(self) -> bool:
        has_rows = all(1 <= edge.number <= MOST_ROWS for edge in self.rows)
        return has_rows and all(1 <= edge.number <= MOST_COLUMNS for edge in self.columns)

    @property
    def area(self) -> Area:
        rows = [edge.number for edge in self.rows] or [1, MOST_ROWS]
        columns = [edge.number for edge in self.columns] or [1, MOST_COLUMNS]
        return Area(min(rows), min(columns), max(rows), max(columns))

    @property
    def is_range(self) -> bool:
        return 2 in (len(self.rows), len(self.columns))

    @property
    def is_fixed(self) -> bool:
        return all(edge.is_fixed for edge in (*self.rows, *self.columns))

    def is_on(self, sheet: str, own_sheet: str) -> bool:
        """Whether it names cells of this sheet alone, in a formula that stands on `own_sheet`."""
        if not self.prefix:
            return sheet == own_sheet
        return unquoted(self.prefix[:-1]).casefold() == sheet.casefold()

    def copied(self, down: int, right: int) -> "Reference":
        rows = tuple(edge.moved(down) for edge in self.rows)
        return Reference(self.prefix, rows, tuple(edge.moved(right) for edge in self.columns))

    def covering(self, area: Area) -> "Reference":
        """The same way of writing, for another area."""
        rows = _renumbered(self.rows, area.top, area.bottom)
        return Reference(self.prefix, rows, _renumbered(self.columns, area.left, area.right))


def sheets_in(prefix: str) -> list[str]:
    """The sheet that a prefix names, or the first and the last of several."""
    return unquoted(prefix[:-1]).split(":") if prefix else []


def prefix_for(sheets: list[str]) -> str:
    if all(quoted(sheet) == sheet for sheet in sheets):
        return ":".join(sheets) + "!"
    return quoted(":".join(sheets)) + "!"


def is_external(prefix: str) -> bool:
    """No sheet's name has a bracket, and [0] is the workbook itself."""
    return "[" in prefix and prefix != "[0]!"


def _renumbered(edges: tuple[Edge, ...], low: int, high: int) -> tuple[Edge, ...]:
    is_reversed = len(edges) == 2 and edges[0].number > edges[1].number
    numbers = (high, low) if is_reversed else (low, high)
    return tuple(Edge(number, edge.is_fixed) for number, edge in zip(numbers, edges, strict=False))
