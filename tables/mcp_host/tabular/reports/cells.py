"""Telling words from values at a glance, before any column has a type."""

import re
from collections.abc import Sequence
from functools import lru_cache

from mcp_host.tabular.values.column_stats import MISSING_WORDS

Row = Sequence[str]
Rows = Sequence[Row]

_MOST_COLUMNS = 100
_LONGEST_VALUE = 200
_STATUS = re.compile(r"(?i)pending|tb[acd]|unknown|missing|error|n\.?[ad]\.?|open|closed|x|\?+|#.*")
_RULE = re.compile(r"[-=_ ]+")
# 1 - 30, 31-60 and 90+ are bands, which name columns.
_BAND = r"\d{1,3} ?- ?\d{1,3}$|\d+ - \d+$|\d+ ?\+$"
_VALUE = re.compile(rf"(?!{_BAND})[-+(−$€£]?\d[\d.,:/' \u00a0TZe+-]*[)%€]?(?: [CD]R)?")


def filled(row: Sequence[str]) -> int:
    return len(list(filter(None, map(str.strip, row))))


def is_value(row: Sequence[str], at: int) -> bool:
    return at < len(row) and bool(_VALUE.fullmatch(row[at].strip()))


def is_word(cell: str) -> bool:
    text = cell.strip()
    return text != "" and text.lower() not in MISSING_WORDS and not _VALUE.fullmatch(text)


def is_rule(row: Row) -> bool:
    """Whether it only draws a line, as in ----."""
    return bool(_RULE.fullmatch("".join(row))) and any(len(cell.strip()) > 2 for cell in row)


def is_status(cell: str) -> bool:
    """Whether it is what people type in a column of numbers, and so no name."""
    return bool(_STATUS.fullmatch(cell.strip()))


def value_columns(row: Sequence[str], below: Rows) -> list[int]:
    """The columns, among the first, that hold numbers or dates further down."""
    return [at for at in range(min(len(row), _MOST_COLUMNS)) if _holds_values(below[:50], at)]


def _holds_values(rows: Rows, at: int) -> bool:
    return _are_mostly_values(tuple(row[at][:_LONGEST_VALUE] for row in rows if at < len(row)))


@lru_cache(maxsize=4 * _MOST_COLUMNS)  # titles, units and notes are judged by the same rows
def _are_mostly_values(cells: tuple[str, ...]) -> bool:
    values = sum(bool(_VALUE.fullmatch(cell.strip())) for cell in cells)
    return values == len(cells) > 0 or values > 2 * sum(map(is_word, cells))
