"""Rectangles of a sheet or of delimited text, written as in Excel."""

import re
from functools import cache
from typing import NamedTuple

_AREA = re.compile(r"\$?([A-Z]{0,3})\$?(\d{0,10})(?::\$?([A-Z]{0,3})\$?(\d{0,10}))?", re.I)


class Area(NamedTuple):
    """Rows and columns count from 1. Without `bottom` or `right`, it goes on to the end."""

    top: int = 1
    left: int = 1
    bottom: int | None = None
    right: int | None = None

    @classmethod
    def parse(cls, text: str) -> "Area | None":
        """From B2:D9, B2, 4:6, C:C or B2:D."""
        found = _AREA.fullmatch(text)
        if not found or not (":" in text or (found[1] and found[2])):
            return None
        left, top, right, bottom = found.groups() if ":" in text else found.groups()[:2] * 2
        return cls(
            int(top or 1) or 1,
            column_number(left) or 1,
            int(bottom) if bottom else None,
            column_number(right) or None,
        )

    def __str__(self) -> str:
        first = f"{column_letters(self.left)}{self.top}"
        return f"{first}:{column_letters(self.right or 0)}{self.bottom or ''}"


class Region(NamedTuple):
    """One of several tables in a sheet or a file."""

    area: Area
    header: tuple[str, ...]
    size: int
    """Its rows of data, or at least as many if it goes on past those that were looked at."""
    name: str = ""
    """What the workbook calls it, if it is declared."""
    is_read: bool = False

    def part(self, sheet: str) -> str:
        """What names it after the # of a reference."""
        return self.name or (f"{sheet}!{self.area}" if sheet else str(self.area))


@cache
def column_letters(number: int) -> str:
    letters = ""
    while number:
        number, last = divmod(number - 1, 26)
        letters = chr(ord("A") + last) + letters
    return letters


@cache
def column_number(letters: str) -> int:
    number = 0
    for letter in letters.upper():
        number = 26 * number + ord(letter) - ord("A") + 1
    return number
