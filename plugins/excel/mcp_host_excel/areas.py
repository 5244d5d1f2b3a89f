"""Rectangles of cells, and their names such as B3:F20."""

import re
from collections.abc import Collection, Iterator
from functools import cache
from itertools import product, starmap
from typing import NamedTuple

from mcp_host.tabular import Cell

MOST_ROWS = 1_048_576
MOST_COLUMNS = 16_384

_CORNER = re.compile(r"([A-Z]{1,3})?([1-9][0-9]{0,6})?")


@cache
def column_number(letters: str) -> int:
    number = 0
    for letter in letters:
        number = number * 26 + ord(letter) - ord("A") + 1
    return number


def column_letters(number: int) -> str:
    letters = ""
    while number:
        number, last = divmod(number - 1, 26)
        letters = chr(ord("A") + last) + letters
    return letters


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
        return cls(top, left, bottom, right) if right <= MOST_COLUMNS else None

    @classmethod
    def around(cls, cells: Collection[Cell]) -> "Area | None":
        if not cells:
            return None
        rows, columns = zip(*cells, strict=True)
        return cls(min(rows), min(columns), max(rows), max(columns))

    def __str__(self) -> str:
        return f"{address(self.first)}:{address(self.last)}"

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


def split_reference(text: str) -> tuple[str, Area | None]:
    """The sheet and the area of Q1!B3:F20, or of 'Bob''s'!$B$3."""
    sheet, _, cells = text.rpartition("!")
    return unquoted(sheet), Area.parse(cells)


def unquoted(sheet: str) -> str:
    if sheet.startswith("'") and sheet.endswith("'"):
        return sheet[1:-1].replace("''", "'")
    return sheet
