"""How a value is stored in a cell, so that it reads back the same."""

import math
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import NamedTuple

from mcp_host.tabular import Value
from mcp_host_excel.cell_values import duration_text, serial_number
from mcp_host_excel.number_formats import GENERAL, TEXT

# Before this day, programs disagree on which number stands for a date.
_FIRST_DAY = datetime(1900, 3, 1)
MOST_CHARACTERS = 32_767
_DIGITS = 15
_MOST_PLACES = 6


class Stored(NamedTuple):
    value: str | float | bool
    number_format: str = GENERAL
    """Text under GENERAL stands for a value that a cell cannot hold, and reads back as that."""
    is_rounded: bool = False


def store(value: Value) -> Stored:
    if isinstance(value, str):
        return Stored(value, TEXT)
    if isinstance(value, bool):
        return Stored(value)
    if isinstance(value, int | float | Decimal):
        return _number(value)
    if isinstance(value, datetime):
        return _moment(value)
    if isinstance(value, date):
        if value < _FIRST_DAY.date():
            return Stored(value.isoformat())
        return Stored(serial_number(value), "yyyy-mm-dd")
    if isinstance(value, time):
        if value.tzinfo or value.microsecond % 1000:
            return Stored(value.isoformat())
        return Stored(serial_number(value), _with_fraction("hh:mm:ss", value.microsecond))
    if isinstance(value, timedelta):
        return _duration(value)
    return Stored(str(value), TEXT)


def is_too_long(text: str) -> bool:
    """Excel counts in UTF-16, where an emoji is two characters."""
    return 2 * len(text) > MOST_CHARACTERS and len(text.encode("utf-16-le")) > 2 * MOST_CHARACTERS


def is_long_id(value: Value) -> bool:
    return type(value) is int and abs(value) >= 10**_DIGITS


def _places(number: float | Decimal) -> int:
    exponent = Decimal(str(number)).as_tuple().exponent
    return max(0, -exponent) if isinstance(exponent, int) else 0


def _number(number: float | Decimal) -> Stored:
    if is_long_id(number):
        return Stored(str(number))
    if isinstance(number, int):
        return Stored(number)
    nearest = float(number)
    if not math.isfinite(nearest) or (number and abs(nearest) < 1e-307):
        return Stored(str(number))
    places, shown = _places(number), f"{nearest:.{_DIGITS}g}"
    is_rounded = Decimal(shown) != Decimal(str(number))
    if is_rounded and places <= _MOST_PLACES and isinstance(number, Decimal):
        return Stored(f"{number:f}")
    return Stored(float(shown), GENERAL, is_rounded)


def _moment(moment: datetime) -> Stored:
    # Far ahead, a float has too few digits left for milliseconds.
    is_too_fine = moment.microsecond % 1000 or (moment.microsecond and moment.year > 2500)
    if moment.tzinfo or moment < _FIRST_DAY or is_too_fine:
        return Stored(moment.isoformat(" "))
    number_format = _with_fraction("yyyy-mm-dd hh:mm:ss", moment.microsecond)
    return Stored(serial_number(moment), number_format)


def _duration(length: timedelta) -> Stored:
    if length >= timedelta() and not length.microseconds % 1000:
        return Stored(serial_number(length), _with_fraction("[h]:mm:ss", length.microseconds))
    return Stored(duration_text(length))  # Excel shows a negative one as ####


def _with_fraction(number_format: str, microseconds: int) -> str:
    return f"{number_format}.000" if microseconds else number_format
