"""A column while it is written: how its values are stored, its width and its total."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from math import fsum

from mcp_host.tabular import Value
from mcp_host_excel.number_formats import GENERAL, TEXT, TIMES, meaning
from mcp_host_excel.writing.defaults import adds_up, decimal_places, number_format_for
from mcp_host_excel.writing.stored import Stored, is_long_id, store

SAMPLE_ROWS = 1000
WIDEST = 60
_NARROWEST, _MARGIN, _FILTER_BUTTON = 8, 2, 3
_GENERAL_WIDTH = 11


@dataclass
class Column:
    name: str
    unit: str
    default_format: str
    """For its numbers; "" if the first rows have none."""
    places: int
    holds_ids: bool
    holds_numbers: bool
    given_format: str = ""
    rounded: int = 0
    as_text: int = 0
    _text_width: int = 0
    _largest: dict[str, float] = field(default_factory=dict)
    """By number format."""
    _totalled: list[float] = field(default_factory=list)
    _count: int = 0

    @classmethod
    def all_of(
        cls, names: Sequence[str], rows: Sequence[Sequence[Value]], units: Sequence[str]
    ) -> list["Column"]:
        columns = []
        for at, name in enumerate(names):
            values = [row[at] for row in rows[:SAMPLE_ROWS]]
            unit, are_ids = units[at] if at < len(units) else "", any(map(is_long_id, values))
            number_format = number_format_for(name, values, unit)
            places = max(map(decimal_places, values), default=0)
            columns.append(
                cls(name, unit, number_format, places, are_ids, bool(number_format) and not are_ids)
            )
        return columns

    @property
    def adds_up(self) -> bool:
        return self.holds_numbers and adds_up(self.name, self.given_format or self.default_format)

    @property
    def has_text(self) -> bool:
        return self._text_width > 0

    @property
    def width(self) -> int:
        """Enough for every cell. Longer text wraps."""
        text = min(WIDEST, max(self._text_width, text_width(self.name) + _FILTER_BUTTON))
        numbers = [_number_width(number, code) for code, number in self._largest.items()]
        return max(_NARROWEST, text, *numbers) + _MARGIN

    def add(self, original: Value, *, is_totalled: bool) -> tuple[str | float | bool, str]:
        """What the cell stores, and its number format."""
        is_id = self.holds_ids and type(original) is int
        value, number_format, is_rounded = Stored(str(original)) if is_id else store(original)
        self.rounded += is_rounded
        self._count += 1
        if isinstance(value, str):
            self.as_text += number_format != TEXT
            self._text_width = max(self._text_width, text_width(value))
        elif not isinstance(value, bool):
            number_format = self.given_format or self._format_of(original, number_format)
            self._note_number(value, number_format)
            if is_totalled:
                self._totalled.append(value)
        return value, number_format

    def total(self, function: str) -> tuple[float | str, str]:
        """What SUBTOTAL gives, and its number format."""
        numbers = self._totalled
        number_format = next(iter(self._largest), GENERAL)
        if function == "count":
            return self._count, "#,##0"
        if function == "average" and not numbers:
            return "#DIV/0!", GENERAL
        if function in ("min", "max"):
            return (min if function == "min" else max)(numbers, default=0), number_format
        result = float(f"{fsum(numbers) / (len(numbers) if function == 'average' else 1):.15g}")
        if function == "average" and number_format in ("0", "#,##0"):
            number_format += ".0"
        self._note_number(result * 10, number_format)  # bold is wider
        return result, number_format

    def _format_of(self, value: Value, own: str) -> str:
        if own != GENERAL:
            return own
        if self.default_format and decimal_places(value) <= self.places:
            return self.default_format
        return number_format_for(self.name, [value], self.unit)

    def _note_number(self, number: float, number_format: str) -> None:
        if abs(number) >= self._largest.get(number_format, 0):
            self._largest[number_format] = abs(number)


def text_width(text: str) -> int:
    if text.isascii():
        return len(text) + text.isupper() * (len(text) // 4)
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in text[: WIDEST + 1])


def _number_width(number: float, number_format: str) -> int:
    if number_format == GENERAL:
        return _GENERAL_WIDTH
    section = re.sub(r'["\\]|\[[^\]$]*\]', "", number_format.partition(";")[0])
    if meaning(number_format).shows in TIMES:
        names = len(re.findall("mmmm|dddd", section))
        return len(section) + 5 * names + 2 + len(f"{number * 24:.0f}") * ("[" in number_format)
    whole = f"{Decimal(number * (100 if '%' in section else 1)):,.0f}"
    around = re.sub(r"^([^#0]*)[#0,]*", r"\1", section)
    return 1 + max(len(whole) + len(around), len(section))
