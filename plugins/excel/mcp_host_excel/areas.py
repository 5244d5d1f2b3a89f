"""Rectangles of cells, and their names such as B3:F20."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import product, starmap
from typing import NamedTuple

from mcp_host.tabular import Cell
from mcp_host.tabular import column_letters as column_letters
from mcp_host.tabular import column_number as column_number

MOST_ROWS = 1_048_576
MOST_COLUMNS = 16_384

_CORNER = re.compile(r"([A-Z]{1,3})?([1-9][0-9]{0,6})?")
_PLAIN_NAME = re.compile(r"(?i)(?![A-Z]{1,3}\d+$|(?:R\d*|C\d*|R\d*C\d*|TRUE|FALSE)$)[^\W\d]\w*")


def address(cell: Cell) -> str:
    return f"{column_letters(cell.column)}{cell.row}"


class Area(NamedTuple):
    """Its edges are part of it, and count from 1."""

    top: int
    left: int
    bottom: int
    right: int

    @classmethod
    def parse(cls, text: str) -> "Area | None":
        """From B3:F20, $B$3, B:F, 3:20 or B3:F."""
        start, colon, end = text.replace("$", "").strip().upper().partition(":")
        first, last = _CORNER.fullmatch(start), _CORNER.fullmatch(end if colon else start)
        if not (first and last and first[0] and last[0]) or not (colon or all(first.groups())):
            return None
        top, bottom = sorted([int(first[2] or 1), int(last[2] or MOST_ROWS)])
        left, right = sorted([column_number(first[1] or "A"), column_number(last[1] or "XFD")])
        return (
            cls(top, left, bottom, right) if right <= MOST_COLUMNS and bottom <= MOST_ROWS else None
        )

    @classmethod
    def of(cls, cell: Cell) -> "Area":
        return cls(*cell, *cell)

    @classmethod
    def around(cls, cells: Collection[Cell]) -> "Area | None":
        if not cells:
            return None
        rows, columns = zip(*cells, strict=True)
        return cls(min(rows), min(columns), max(rows), max(columns))

    def __str__(self) -> str:
        if self.first == self.last:
            return address(self.first)
        return f"{address(self.first)}:{address(self.last)}"

    @property
    def short(self) -> str:
        """As people write it: whole columns as B:C, and whole rows as 4:6."""
        if len(self.columns) == MOST_COLUMNS:
            return f"{self.top}:{self.bottom}"
        if len(self.rows) == MOST_ROWS:
            return f"{column_letters(self.left)}:{column_letters(self.right)}"
        return str(self)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.columns)

    @property
    def size(self) -> int:
        return len(self.rows) * len(self.columns)

    @property
    def first(self) -> Cell:
        return Cell(self.top, self.left)

    @property
    def last(self) -> Cell:
        return Cell(self.bottom, self.right)

    @property
    def rows(self) -> range:
        return range(self.top, self.bottom + 1)

    @property
    def columns(self) -> range:
        return range(self.left, self.right + 1)

    def cells(self) -> Iterator[Cell]:
        return starmap(Cell, product(self.rows, self.columns))

    def holds(self, cell: Cell) -> bool:
        return self.top <= cell.row <= self.bottom and self.left <= cell.column <= self.right

    def overlap(self, other: "Area") -> "Area | None":
        top, left = max(self.top, other.top), max(self.left, other.left)
        bottom, right = min(self.bottom, other.bottom), min(self.right, other.right)
        return Area(top, left, bottom, right) if top <= bottom and left <= right else None

    def offset(self, down: int, right: int) -> "Area":
        return Area(self.top + down, self.left + right, self.bottom + down, self.right + right)

    def covers(self, other: "Area") -> bool:
        return self.overlap(other) == other

    def joined(self, other: "Area") -> "Area":
        """The smallest area around both."""
        top, left = min(self.top, other.top), min(self.left, other.left)
        return Area(top, left, max(self.bottom, other.bottom), max(self.right, other.right))


WHOLE_SHEET = Area(1, 1, MOST_ROWS, MOST_COLUMNS)


def folded(areas: Iterable[Area]) -> list[Area]:
    """The same cells in few rectangles, in reading order."""
    columns: list[Area] = []
    for area in sorted(areas, key=lambda area: (area.left, area.right, area.top)):
        if columns and columns[-1].columns == area.columns and area.top <= columns[-1].bottom + 1:
            area = area.joined(columns.pop())
        columns.append(area)
    blocks: list[Area] = []
    for area in sorted(columns, key=lambda area: (area.top, area.bottom, area.left)):
        if blocks and blocks[-1].rows == area.rows and area.left <= blocks[-1].right + 1:
            area = area.joined(blocks.pop())
        blocks.append(area)
    return sorted(blocks)


def qualified(sheet: str, area: Area) -> str:
    """Such as 'My sheet'!B2:C9."""
    return f"{quoted(sheet)}!{area.short}"


def quoted(sheet: str) -> str:
    """A sheet's name as a formula must write it."""
    if _PLAIN_NAME.fullmatch(sheet):
        return sheet
    return "'" + sheet.replace("'", "''") + "'"


def split_reference(text: str) -> tuple[str, Area | None]:
    """The sheet and the area of Q1!B3:F20, or of 'Bob''s'!$B$3."""
    sheet, _, cells = text.rpartition("!")
    return unquoted(sheet), Area.parse(cells)


def unquoted(sheet: str) -> str:
    if sheet.startswith("'") and sheet.endswith("'"):
        return sheet[1:-1].replace("''", "'")
    return sheet
