"""What a cell stores, and the value that this stands for."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal

from mcp_host.tabular import Value, sheet_numbers
from mcp_host_excel.number_formats import TIMES, Shows, meaning


class ErrorValue(str):
    """Such as #DIV/0!."""


Raw = str | float | bool | None
"""As it is stored: a date is a number."""

_OLDER_ERRORS = ("#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#N/A")
DAY = timedelta(days=1)
EPOCH = datetime(1899, 12, 30)
_EPOCH_1904 = datetime(1904, 1, 1)
_FIRST_TRUE_DAY = 61
"""Excel counts a 29 February 1900, which never was."""
_LONGEST_CLOCK_DAYS = 3650


def storable(value: Raw) -> Raw:
    """In a file, a newer error such as #SPILL! is #VALUE!."""
    if isinstance(value, ErrorValue) and value not in _OLDER_ERRORS:
        return ErrorValue("#VALUE!")
    return value


def is_same_value(one: Raw, other: Raw) -> bool:
    """TRUE is not 1, and an error is not its text."""
    return type(one) is type(other) and one == other


def serial_number(value: date | time | timedelta, *, is_1904: bool = False) -> float:
    if isinstance(value, timedelta):
        return value / DAY
    if isinstance(value, time):
        return (datetime.combine(EPOCH, value) - EPOCH) / DAY
    moment = value if isinstance(value, datetime) else datetime.combine(value, time())
    return (moment - (_EPOCH_1904 if is_1904 else EPOCH)) / DAY


def typed_number(number: float, number_format: str, *, is_1904: bool) -> Value:
    return shown_as(number, meaning(number_format).shows, is_1904=is_1904)


def shown_as(number: float, shows: Shows, *, is_1904: bool) -> Value:
    """The date, time or duration that a number stands for, or else the number."""
    if shows not in TIMES or not -693_593 <= number < 2_957_000:
        return number
    length = timedelta(milliseconds=round(number * 86_400_000))
    if shows is not Shows.DURATION and timedelta() <= length < DAY:
        return (datetime.min + length).time()
    if shows is Shows.DURATION or (shows is Shows.CLOCK and abs(number) < _LONGEST_CLOCK_DAYS):
        return length
    if not is_1904 and 0 < number < _FIRST_TRUE_DAY - 1:
        length += DAY
    moment = (_EPOCH_1904 if is_1904 else EPOCH) + length
    return moment.date() if moment.time() == time() else moment


def in_reply(value: Value) -> str | int | float | bool | None:
    """For JSON: a number without its float noise, and a date as ISO text."""
    if isinstance(value, float | Decimal):
        number = float(sheet_numbers([float(value)])[0])
        return int(number) if number.is_integer() and abs(number) < 1e15 else number
    if isinstance(value, datetime):
        return value.isoformat(" ")
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return duration_text(value)
    return str(value) if isinstance(value, str) else value


def duration_text(length: timedelta) -> str:
    sign = "-" if length < timedelta() else ""
    hours, rest = divmod(abs(length), timedelta(hours=1))
    return f"{sign}{hours:02}{(datetime.min + rest).time().isoformat()[2:]}"
