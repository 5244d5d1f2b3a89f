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

from mcp_host.tabular.values.dates import (
    VALID_TIME,
    Dates,
    day_formats,
    month_word,
    names_month,
    time_format,
)
from mcp_host.tabular.values.numbers import TO_NARROW, WIDE_DIGIT, Numbers, inner_number, unit_of
from mcp_host.tabular.values.periods import has_period_shape, is_period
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
    r"\s*(?:[-<>~≤≥]? ?\D{0,1}(?<![A-Za-z#])\d[\d.,]* ?[^\d\s]{0,6}"  # 9 kg, <0.04
    r"|\d\d? ?h ?\d\d(?: ?min)?"  # 9h05
    r"|(?:\d+ )?\d{1,2}/\d{1,2}"  # 1 1/4
    r"|(?:[^\W\d]+\.?,? ){1,2}\d\d? .*\d:\d\d.*"  # Wed, 03 Jan 2024 10:00 GMT
    r"|(?:\w+,? )?\d\d?[./-]\d\d?[./-]\d{2,4}(?:\s.*)?)\s*"  # Mon 6/5/2024 noon
)
_SHORT_YEAR = re.compile(r"(?<!\d)\d\d$")
_TIME_SHAPE = re.compile(r"-?\d+:\d\d(:\d\d(\.\d+)?)?( ?[ap]m)?|\d\d? ?[ap]m", re.I | re.ASCII)
_TIME_OF_DAY, _DURATION = re.compile(TIME_OF_DAY), re.compile(DURATION)
_DIGIT = re.compile("[0-9]")
_DIGIT_OR_DASH = re.compile(r"[\d-]")
_LONGEST_VALUE = 80
_PLAINLY_TEXT = 1000
FEW_TEXTS = 20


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
    inner_numbers: dict[str, int] = field(default_factory=dict)
    """Text cells that have a digit, by the shape of the first number in them."""
    first_texts: list[str] = field(default_factory=list)
    """The distinct text cells, up to one more than `FEW_TEXTS`."""
    periods: list[str] = field(default_factory=list)
    """The distinct cells such as Q1 2024."""
    period_cells: int = 0
    month_words: list[str] = field(default_factory=list)
    short_years: dict[str, int] = field(default_factory=dict)
    """Dates by their year of two digits."""
    padded: bool = False
    decomposed: bool = False
    """Some accents are separate characters, as macOS stores them."""
    wide: bool = False
    """Some digits are full-width."""
    shapes_estimated: bool = False
    """Some cells were counted under another shape that reads alike; see `cell_patterns`."""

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
        for name in ("times", "first_texts", "periods", "month_words"):
            setattr(self, name, list(dict.fromkeys([*getattr(self, name), *getattr(later, name)])))
        self.examples |= {k: cell for k, cell in later.examples.items() if k not in self.examples}
        powers = [*self.exponents, *later.exponents]
        self.exponents = (min(powers), max(powers))
        for name in (
            "filled",
            "booleans",
            "text",
            "near_values",
            "times_of_day",
            "durations",
            "period_cells",
        ):
            setattr(self, name, getattr(self, name) + getattr(later, name) - getattr(base, name))
        for name in ("numbers", "days", "inner_numbers", "short_years"):
            counts, earlier = getattr(self, name), getattr(base, name)
            for key, count in getattr(later, name).items():
                counts[key] = counts.get(key, 0) + count - earlier.get(key, 0)

    def _add_shapes(self, cells: Sequence[str], joined: str) -> None:
        # A zero matters only at the start of a run of digits, where it marks a code.
        blurred = (
            joined.encode().translate(_DIGITS_TO_NINES).replace(b"90", b"99").replace(b"90", b"99")
        )
        shapes = blurred.split(_SEPARATOR.encode())
        by_kind: dict[str, set[bytes]] = {}
        for shape, count in Counter(shapes).items():
            by_kind.setdefault(self._add_shape(shape, count), set()).add(shape)

        def cells_of(kind: str) -> list[str]:
            wanted = by_kind[kind]
            return [cell for cell, shape in zip(cells, shapes, strict=True) if shape in wanted]

        for shape in sorted(by_kind.get("new", ()), key=shapes.index):
            self.examples.setdefault(_classify(shape)[1], cells[shapes.index(shape)])
        adders = {"date": self._add_dates, "time": self._add_times, "period": self._add_periods}
        for kind, add in adders.items():
            if kind in by_kind:
                add(cells_of(kind))
        lacks_example = self.inner_numbers and "digits" not in self.examples
        if "text" in by_kind and (len(self.first_texts) <= FEW_TEXTS or lacks_example):
            self._keep_examples(cells_of("text"))
        self._add_exponents(joined)

    def _add_shape(self, shape: bytes, count: int) -> str:
        """Count what the shape alone tells, and return what its cells must still be asked."""
        kind, key = _classify(shape) if len(shape) <= _LONGEST_VALUE else ("text", "text")
        if kind == "missing":
            self.has_empty_cells |= not key
            if key and key not in self.missing:
                self.missing.append(key)
            return ""
        self.filled += count
        if kind == "date" and key not in self.times:
            self.times.append(key)
        if self.date_formats:
            return "date"
        if kind == "text":
            self._count_text(shape.decode(), count)
        elif kind in ("number", "boolean"):
            self._count_value(kind, key, count)
            return "" if key in self.examples else "new"
        return kind

    def _add_exponents(self, joined: str) -> None:
        if any(EXPONENT.search(shape) for shape in (*self.numbers, *self.inner_numbers)):
            found = map(int, re.findall(r"[0-9][eE]([-+]?[0-9]{1,3})(?![0-9a-zA-Z])", joined))
            powers = [*self.exponents, *found]
            self.exponents = (min(powers), max(powers))

    def _count_value(self, kind: str, key: str, count: int) -> None:
        if kind == "number":
            self.numbers[key] = self.numbers.get(key, 0) + count
        else:
            self.booleans += count

    def _count_text(self, text: str, count: int) -> None:
        self.text += count
        if number := _inner_shape(text):
            self.inner_numbers[number] = self.inner_numbers.get(number, 0) + count
            if _NEAR_VALUE.fullmatch(text):
                self.near_values += count

    def _keep_examples(self, texts: list[str]) -> None:
        self.examples.setdefault("text", texts[0][:_LONGEST_VALUE])
        if with_digit := next(filter(_DIGIT.search, texts), None):
            self.examples.setdefault("digits", with_digit[:_LONGEST_VALUE])
        self.first_texts = list(dict.fromkeys([*self.first_texts, *texts]))[: FEW_TEXTS + 1]

    def _add_text(self, cell: str, count: int) -> None:
        """For a cell that has the shape of a value, and is none."""
        self._count_text(cell, count)
        self._keep_examples([cell])

    def _add_periods(self, cells: list[str]) -> None:
        known = set(self.periods)
        for cell, count in Counter(cells).items():
            if not is_period(cell):
                self._add_text(cell, count)
                continue
            self.period_cells += count
            self.examples.setdefault("period", cell)
            if cell not in known:
                self.periods.append(cell)

    def _add_dates(self, cells: list[str]) -> None:
        cells = [cell.strip() for cell in cells] if self.padded else cells
        if any(self.times) and not self.date_formats:
            cells = VALID_TIME.sub("", _SEPARATOR.join(cells)).split(_SEPARATOR)
        for day, count in Counter(cells).items():
            if self.date_formats:
                self._add_declared_date(day, count)
            elif key := _SEPARATOR.join(day_formats(day)):
                self._add_day(key, day, count)
                if not key.startswith("%Y") and (year := _SHORT_YEAR.search(day)):
                    self._add_short_year(year[0], count)
                if names_month(key) and (word := month_word(day)) not in ("", *self.month_words):
                    self.month_words.append(word)
            else:
                self._add_text(day, count)

    def _add_declared_date(self, cell: str, count: int) -> None:
        moment = Dates(tuple(self.date_formats)).parse(cell)
        if moment is None:
            self._add_text(cell, count)
            return
        self._add_day("declared", cell, count)
        if str(moment.year) not in cell:
            self._add_short_year(f"{moment:%y}", count)

    def _add_day(self, key: str, cell: str, count: int) -> None:
        self.examples.setdefault(key, cell[:_LONGEST_VALUE])
        self.days[key] = self.days.get(key, 0) + count

    def _add_short_year(self, year: str, count: int) -> None:
        self.short_years[year] = self.short_years.get(year, 0) + count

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
                self._add_text(cell, count)
            self.examples.setdefault(key, cell)


def _inner_shape(text: str) -> str:
    if not _DIGIT.search(text):
        return ""
    return re.sub(r"[1-8]|(?<=\d)0", "9", inner_number(text[:_LONGEST_VALUE]))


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
        return ("period", "period") if has_period_shape(bare) else ("text", "text")
    if any(Numbers(point, unit_of(shape)).parse(shape) is not None for point in ".,"):
        return "number", re.sub(r"(?<=\d)0", "9", shape)
    if _TIME_SHAPE.fullmatch(bare):
        return "time", "time"
    if has_period_shape(bare):
        return "period", "period"
    time = time_format(bare)
    return ("text", "text") if time is None else ("date", time)
