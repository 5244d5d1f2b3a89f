"""The few display formats that change what a cell means."""

import re
from datetime import datetime, timedelta
from functools import cache

from mcp_host.tabular import Code, Value

TEXT = "@"
CLOCK = "h:mm"
DATE = "yyyy-mm-dd"

_BUILT_IN = {
    49: TEXT,
    **dict.fromkeys((14, 15, 16, 17, 22), DATE),
    **dict.fromkeys((18, 19, 20, 21, 45, 47), CLOCK),
}
_DECORATION = re.compile(r"\[(?:\$-\w+|[A-Za-z]{3,}\d*)\]|[_*].")
_LITERAL = re.compile(r'"([^"]*)"|\\(.)')
_PADDING = re.compile(r'(?:0|[-() ]|\\[-A-Za-z() ./]|"[-A-Za-z() ./#]*")*0')
_LONGEST_CLOCK_DAYS = 3650


def meaning(number: int, custom: dict[int, str]) -> str:
    """For a format's number: TEXT, CLOCK, DATE, a padding format such as 00000, or ""."""
    if number not in custom:
        return _BUILT_IN.get(number, "")
    section = _DECORATION.sub("", custom[number].partition(";")[0])
    if section == TEXT or (_PADDING.fullmatch(section) and section.count("0") > 1):
        return section
    codes = _LITERAL.sub("", section).lower()
    if "[" in codes or "general" in codes:
        return ""
    if "y" in codes or "d" in codes:
        return DATE
    return CLOCK if "h" in codes or "s" in codes else ""


def as_code(value: Value, number_format: str) -> Value:
    """Text under TEXT, or a whole number under a padding format. Other values stay."""
    if number_format == TEXT:
        return Code(value) if value and type(value) is str else value
    if type(value) not in (int, float) or not isinstance(value, int | float):
        return value
    if not 0 <= value < 1e15 or value != int(value):
        return value
    template, places = _template(number_format)
    digits = f"{int(value):0{places}}"
    extra = len(digits) - places
    return Code(template.format(digits[: extra + 1], *digits[extra + 1 :]))


def misread_time(days: float, number_format: str, *, is_1904: bool) -> Value:
    """The value of a number under CLOCK or DATE where calamine's is wrong, else None."""
    if number_format == CLOCK and (days < 0 or days >= 1) and abs(days) < _LONGEST_CLOCK_DAYS:
        return _rounded(days)
    if number_format == DATE and -693_593 <= days < 0:
        moment = (datetime(1904, 1, 1) if is_1904 else datetime(1899, 12, 30)) + _rounded(days)
        return moment.date() if days == int(days) else moment
    return None


def _rounded(days: float) -> timedelta:
    return timedelta(milliseconds=round(days * 86_400_000))


@cache
def _template(padding: str) -> tuple[str, int]:
    shown = _LITERAL.sub(r"\1\2", padding)
    return shown.replace("0", "{}"), shown.count("0")
