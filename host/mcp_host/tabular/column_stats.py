"""Evidence about one column, gathered over every cell of it.

Looking at each cell in Python would be slow. Digits are blurred in bulk instead, so that
`12.50` and `99.95` share a shape, and each distinct shape is looked at once.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from mcp_host.tabular.dates import VALID_TIME, Dates, day_formats, time_format
from mcp_host.tabular.numbers import UNITS, Numbers

MISSING_WORDS = frozenset(
    {"na", "n/a", "#n/a", "nan", "null", "none", "nil", "-", "--", "\\n", "."}
)
"""In a column of numbers, dates or booleans these mean "no value". In text they are text."""

_SEPARATOR = "\x1f"
_DIGITS_TO_NINES = bytes.maketrans(b"12345678", b"99999999")
_NEAR_VALUE = re.compile(
    rb"\W*\d|[a-z]{3,9}[- ]\d{2,4}$|[qh]\d[-/ ]"  # 9 kg, Jan-24, Q1 2024
    rb"|[^\d]{3,25} \d\d?(st|nd|rd|th|\.)?,? ([^\d]{3,20} )?\d{4}\b",  # Monday, May 6, 2024
    re.IGNORECASE,
)
_LONGEST_VALUE = 80
_PLAINLY_TEXT = 1000


@dataclass
class ColumnStats:
    declared: bool = False
    date_format: str | None = None
    filled: int = 0
    """Cells that are neither empty nor a missing word."""
    booleans: int = 0
    missing: list[str] = field(default_factory=list)
    numbers: dict[str, int] = field(default_factory=dict)
    """Cells by shape, for the shapes that are numbers in some notation."""
    exponents: tuple[int, int] = (0, 0)
    days: dict[str, int] = field(default_factory=dict)
    """Cells by the day formats that fit them, joined with U+001F."""
    times: list[str] = field(default_factory=list)
    examples: dict[str, str] = field(default_factory=dict)
    """One cell for each key of `numbers` and `days`, and for "text" and "boolean"."""
    text: int = 0
    near_values: int = 0
    """Text cells that may be numbers or dates in a notation that is not known, such as 9 kg."""
    padded: bool = False
    decomposed: bool = False
    """Some accents are separate characters, as macOS stores them."""

    @property
    def is_text(self) -> bool:
        """So plainly text that counting has stopped."""
        return not self.declared and self.text > _PLAINLY_TEXT and self.text > 0.9 * self.filled

    def add(self, cells: Sequence[str]) -> None:
        joined = _SEPARATOR.join(cells)
        fenced = f"{_SEPARATOR}{joined}{_SEPARATOR}"
        if " " in joined and (f" {_SEPARATOR}" in fenced or f"{_SEPARATOR} " in fenced):
            self.padded = True
        self.decomposed = self.decomposed or not unicodedata.is_normalized("NFC", joined)
        if cells and not self.is_text:
            self._add_shapes(cells, joined)

    def _add_shapes(self, cells: Sequence[str], joined: str) -> None:
        if joined.count(_SEPARATOR) >= len(cells):
            joined = _SEPARATOR.join(cell.replace(_SEPARATOR, "?") for cell in cells)
        # A zero matters only at the start of a run of digits, where it marks a code.
        blurred = (
            joined.encode().translate(_DIGITS_TO_NINES).replace(b"90", b"99").replace(b"90", b"99")
        )
        shapes = blurred.split(_SEPARATOR.encode())
        dated = set()
        for shape, count in Counter(shapes).items():
            kind, key = _classify(shape) if len(shape) <= _LONGEST_VALUE else ("text", "text")
            if kind == "missing":
                if key and key not in self.missing:
                    self.missing.append(key)
                continue
            self.filled += count
            if kind == "date" or self.date_format:
                dated.add(shape)
                if kind == "date" and key not in self.times:
                    self.times.append(key)
                continue
            if key not in self.examples:
                self.examples[key] = cells[shapes.index(shape)][:_LONGEST_VALUE]
            self._count(kind, key, shape, count)
        if dated:
            self._add_dates([c for c, shape in zip(cells, shapes, strict=True) if shape in dated])
        if any("e" in shape.lower() for shape in self.numbers):
            found = map(int, re.findall(r"[0-9][eE]([-+]?[0-9]{1,3})(?![0-9a-zA-Z])", joined))
            powers = [*self.exponents, *found]
            self.exponents = (min(powers), max(powers))

    def _count(self, kind: str, key: str, shape: bytes, count: int) -> None:
        if kind == "number":
            self.numbers[key] = self.numbers.get(key, 0) + count
        elif kind == "boolean":
            self.booleans += count
        else:
            self.text += count
            if _NEAR_VALUE.match(shape):
                self.near_values += count

    def _add_dates(self, cells: list[str]) -> None:
        cells = [cell.strip() for cell in cells] if self.padded else cells
        if any(self.times) and not self.date_format:
            cells = VALID_TIME.sub("", _SEPARATOR.join(cells)).split(_SEPARATOR)
        for day, count in Counter(cells).items():
            if self.date_format:
                key = self.date_format if Dates((self.date_format,)).parse(day) else ""
            else:
                key = _SEPARATOR.join(day_formats(day))
            self.examples.setdefault(key or "text", day[:_LONGEST_VALUE])
            if key:
                self.days[key] = self.days.get(key, 0) + count
            else:
                self.text += count


def unit_of(shape: str) -> str:
    return next((character for character in shape if character in UNITS), "")


@lru_cache(maxsize=1 << 14)
def _classify(blurred: bytes) -> tuple[str, str]:
    """What sort of cell has this shape, and the key to count it under."""
    shape = blurred.decode()
    bare = shape.strip()
    if not bare or bare.lower() in MISSING_WORDS:
        return "missing", shape
    if bare.lower() in ("true", "false"):
        return "boolean", "boolean"
    if any(Numbers(point, unit_of(shape)).parse(shape) is not None for point in ".,"):
        return "number", re.sub(r"(?<=\d)0", "9", shape)
    time = time_format(bare)
    return ("text", "text") if time is None else ("date", time)
