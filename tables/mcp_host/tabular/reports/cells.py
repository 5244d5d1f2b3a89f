"""Telling words from values at a glance, before any column has a type."""

import re
from collections.abc import Sequence

from mcp_host.tabular.values.column_stats import MISSING_WORDS

Row = Sequence[str]
Rows = Sequence[Row]

_MOST_COLUMNS = 100
_VALUE = re.compile(r"[-+(−$€£]?\d[\d.,:/' \u00a0TZe+-]*[)%€]?")


def filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def is_value(row: Sequence[str], at: int) -> bool:
    return at < len(row) and bool(_VALUE.fullmatch(row[at].strip()))


def is_word(cell: str) -> bool:
    text = cell.strip()
    return text != "" and text.lower() not in MISSING_WORDS and not _VALUE.fullmatch(text)


def value_columns(row: Sequence[str], below: Rows) -> list[int]:
    """The columns, among the first, that hold numbers or dates further down."""
    return [at for at in range(min(len(row), _MOST_COLUMNS)) if _holds_values(below[:50], at)]


def _holds_values(rows: Rows, at: int) -> bool:
    values = sum(is_value(row, at) for row in rows)
    words = sum(at < len(row) and is_word(row[at]) for row in rows)
    return values > 2 * words
