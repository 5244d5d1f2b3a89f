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

from mcp_host.tabular.values.dates import VALID_TIME, Dates, day_formats, time_format
from mcp_host.tabular.values.numbers import TO_NARROW, WIDE_DIGIT, Numbers, unit_of
from mcp_host.tabular.values.times import DURATION, TIME_OF_DAY

MISSING_WORDS = frozenset(
    {"na", "n/a", "#n/a", "nan", "null", "none", "nil", "-", "--", "\\n", "."}
)
"""In a column of numbers, dates or booleans these mean "no value". In text they are text."""
USUAL_MISSING = ("NA", "N/A", "n/a", "#N/A", "NaN", "null", "NULL", "None", "\\N", "-")
"""The spellings that are still looked for in a column that is plainly text."""

EXPONENT = re.compile(r"\d[eE][-+]?\d")

_SEPARATOR = "\x1f"
_DIGITS_TO_NINES = bytes.maketrans(b"12345678", b"99999999")
_NEAR_VALUE = re.compile(
    rb"\W*\d|[a-z]{3,9}[- ]\d{2,4}$|[qh]\d[-/ ]"  # 9 kg, Jan-24, Q1 2024
    rb"|[^\d]{3,25} \d\d?(st|nd|rd|th|\.)?,? ([^\d]{3,20} )?\d{4}\b",  # Monday, May 6, 2024
    re.IGNORECASE,
)
_TIME_SHAPE = re.compile(r"-?\d+:\d\d(:\d\d(\.\d+)?)?( ?[ap]m)?|\d\d? ?[ap]m", re.I | re.ASCII)
_TIME_OF_DAY, _DURATION = re.compile(TIME_OF_DAY), re.compile(DURATION)
_DIGIT_OR_DASH = re.compile(r"[\d-]")
_LONGEST_VALUE = 80
_PLAINLY_TEXT = 1000


@dataclass
class ColumnStats:
    declared: bool = False
    date_formats: list[str] = field(default_factory=list)
    filled: int = 0
    """Cells that are neither empty nor a missing word."""
    has_empty_cells: bool = False
    booleans: int = 0
    missing: list[str] = field(default_factory=list)
    numbers: dict[str, int] = field(default_factory=dict)
    """Cells by shape, for the shapes that are numbers in some notation."""
    exponents: tuple[int, int] = (0, 0)
    days: dict[str, int] = field(default_factory=dict)
    """Cells by the day formats that fit them, joined with U+001F."""
    times: list[str] = field(default_factory=list)
    times_of_day: int = 0
    durations: int = 0
    """A cell such as 9:05 counts as both."""
    examples: dict[str, str] = field(default_factory=dict)
    """One cell for each key of `numbers` and `days`, and for each other sort of cell."""
    text: int = 0
    near_values: int = 0
    """Text cells that may be numbers or dates in a notation that is not known, such as 9 kg."""
    padded: bool = False
    decomposed: bool = False
    """Some accents are separate characters, as macOS stores them."""
    wide: bool = False
    """Some digits are full-width."""
    shapes_estimated: bool = False
    """Some cells were counted under another shape that reads alike; see `cell_patterns`."""

    def __post_init__(self) -> None:
        low, high = self.exponents  # JSON gives them back as a list
        self.exponents = (low, high)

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
        if self.is_text:
            found = (word for word in USUAL_MISSING if f"{_SEPARATOR}{word}{_SEPARATOR}" in fenced)
            self.missing = list(dict.fromkeys([*self.missing, *found]))
        elif cells:
            if joined.count(_SEPARATOR) >= len(cells):
                joined = _SEPARATOR.join(cell.replace(_SEPARATOR, "?") for cell in cells)
            if not joined.isascii() and WIDE_DIGIT.search(joined):
                joined, self.wide = joined.translate(TO_NARROW), True
            self._add_shapes(cells, joined)

    def add_since(self, later: "ColumnStats", base: "ColumnStats") -> None:
        """Add what `later`, which began as a copy of `base`, found in a later part of the file."""
        self.padded |= later.padded
        self.decomposed |= later.decomposed
        self.missing = list(dict.fromkeys([*self.missing, *later.missing]))
        if self.is_text:
            return
        self.wide |= later.wide
        self.has_empty_cells |= later.has_empty_cells
        self.shapes_estimated |= later.shapes_estimated
        self.times = list(dict.fromkeys([*self.times, *later.times]))
        self.examples |= {k: cell for k, cell in later.examples.items() if k not in self.examples}
        powers = [*self.exponents, *later.exponents]
        self.exponents = (min(powers), max(powers))
        for name in ("filled", "booleans", "text", "near_values", "times_of_day", "durations"):
            setattr(self, name, getattr(self, name) + getattr(later, name) - getattr(base, name))
        for name in ("numbers", "days"):
            counts, earlier = getattr(self, name), getattr(base, name)
            for key, count in getattr(later, name).items():
                counts[key] = counts.get(key, 0) + count - earlier.get(key, 0)

    def _add_shapes(self, cells: Sequence[str], joined: str) -> None:
        # A zero matters only at the start of a run of digits, where it marks a code.
        blurred = (
            joined.encode().translate(_DIGITS_TO_NINES).replace(b"90", b"99").replace(b"90", b"99")
        )
        shapes = blurred.split(_SEPARATOR.encode())
        dated, timed = set(), set()
        for shape, count in Counter(shapes).items():
            kind, key = _classify(shape) if len(shape) <= _LONGEST_VALUE else ("text", "text")
            if kind == "missing":
                self.has_empty_cells |= not key
                if key and key not in self.missing:
                    self.missing.append(key)
                continue
            self.filled += count
            if kind == "date" or self.date_formats:
                dated.add(shape)
                if kind == "date" and key not in self.times:
                    self.times.append(key)
                continue
            if kind == "time":
                timed.add(shape)
                continue
            if key not in self.examples:
                self.examples[key] = cells[shapes.index(shape)][:_LONGEST_VALUE]
            self._count(kind, key, shape, count)
        if dated:
            self._add_dates([c for c, shape in zip(cells, shapes, strict=True) if shape in dated])
        if timed:
            self._add_times([c for c, shape in zip(cells, shapes, strict=True) if shape in timed])
        self._add_exponents(joined)

    def _add_exponents(self, joined: str) -> None:
        if any(EXPONENT.search(shape) for shape in self.numbers):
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
        if any(self.times) and not self.date_formats:
            cells = VALID_TIME.sub("", _SEPARATOR.join(cells)).split(_SEPARATOR)
        for day, count in Counter(cells).items():
            if self.date_formats:
                key = "declared" if Dates(tuple(self.date_formats)).parse(day) else ""
            else:
                key = _SEPARATOR.join(day_formats(day))
            self.examples.setdefault(key or "text", day[:_LONGEST_VALUE])
            if key:
                self.days[key] = self.days.get(key, 0) + count
            else:
                self.text += count

    def _add_times(self, cells: list[str]) -> None:
        for cell, count in Counter(cells).items():
            key = "text"
            if _DURATION.fullmatch(cell.strip(" ")):
                key = "duration"
                self.durations += count
            if _TIME_OF_DAY.fullmatch(cell.strip(" ")):
                key = "time"
                self.times_of_day += count
            if key == "text":
                self._count("text", key, cell.encode(), count)
            self.examples.setdefault(key, cell)


@lru_cache(maxsize=1 << 14)
def _classify(blurred: bytes) -> tuple[str, str]:
    """What sort of cell has this shape, and the key to count it under."""
    shape = blurred.decode()
    bare = shape.strip()
    if not bare or bare.lower() in MISSING_WORDS:
        return "missing", shape
    if bare.lower() in ("true", "false"):
        return "boolean", "boolean"
    if not _DIGIT_OR_DASH.search(shape):  # in accounts, a dash is zero
        return "text", "text"
    if any(Numbers(point, unit_of(shape)).parse(shape) is not None for point in ".,"):
        return "number", re.sub(r"(?<=\d)0", "9", shape)
    if _TIME_SHAPE.fullmatch(bare):
        return "time", "time"
    time = time_format(bare)
    return ("text", "text") if time is None else ("date", time)
