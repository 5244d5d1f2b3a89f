"""Periods written as text, such as `Q1 2024`, `Jan` or `2024-01`, and their order in time."""

import re
from collections.abc import Iterable, Sequence
from datetime import date
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Literal, NamedTuple

from mcp_host.errors import ToolError
from mcp_host.tabular.values.dates import FIRST_YEAR
from mcp_host.tabular.values.month_names import english_month, month_named

Unit = Literal["year", "half", "quarter", "month", "week", "weekday"]

_WEEKDAYS = (
    "mon monday",
    "tue tues tuesday",
    "wed wednesday",
    "thu thur thurs thursday",
    "fri friday",
    "sat saturday",
    "sun sunday",
)
_WEEKDAY_NUMBERS = {
    name: number for number, names in enumerate(_WEEKDAYS, start=1) for name in names.split()
}
_IN_A_CYCLE: dict[Unit, int] = {
    "year": 1,
    "half": 2,
    "quarter": 4,
    "month": 12,
    "week": 53,
    "weekday": 7,
}

_SAMPLE_DIGITS = {1: "1", 2: "01", 4: "2024"}
_LONGEST = 24
_YEAR = r"(?:fy ?)?(?P<year>[12]\d{3})"
_ANY_YEAR = r"(?:fy ?|['’])?(?<!\d)(?P<year>[12]\d{3}|\d\d)"
_GAP = r"[-/_., ]{0,2}"
_MONTH = r"(?P<month>[^\W\d_]{3,12})\.?"
_MONTH_NUMBER = r"(?P<part>0?[1-9]|1[0-2])"


def _with_or_without_year(part: str) -> list[str]:
    return [part, f"{_YEAR}{_GAP}{part}", f"{part}{_GAP}{_ANY_YEAR}"]


_FORMS: dict[Unit, list[str]] = {
    "month": [
        _MONTH,
        f"{_YEAR}{_GAP}{_MONTH}",
        f"{_MONTH}(?:{_GAP}| de ){_YEAR}",
        rf"{_MONTH}(?:-| ?['’])(?P<year>\d\d)",  # "Jan 24" may be a day
        f"{_YEAR}(?:[-/]|-?m){_MONTH_NUMBER}",
        f"{_MONTH_NUMBER}[-/]{_YEAR}",
        f"{_YEAR}年{_MONTH_NUMBER}月",
        f"{_MONTH_NUMBER}月",
    ],
    "quarter": [
        *_with_or_without_year("(?:q|qtr ?|quarter )(?P<part>[1-4])"),
        f"(?P<part>[1-4])q{_GAP}{_ANY_YEAR}",
        rf"fy ?(?P<year>\d\d){_GAP}q(?P<part>[1-4])",
    ],
    "half": _with_or_without_year("h(?P<part>[12])"),
    "week": _with_or_without_year(r"(?:w|wk|week|kw|cw) ?(?P<part>0?[1-9]|[1-4]\d|5[0-3])"),
    "weekday": [f"(?P<weekday>{'|'.join(_WEEKDAY_NUMBERS)})\\.?"],
    "year": [_YEAR, r"fy ?(?P<year>\d\d)", rf"{_YEAR}[-/–](?P<next>\d\d|\d{{4}})"],
}


class Period(NamedTuple):
    unit: Unit
    number: int
    """One more than that of the period before it. Without a year, the first of a cycle is 0."""
    has_year: bool


def periods_of(texts: Iterable[str]) -> dict[str, Period] | None:
    """Each text's period, if all are periods of one kind. Give them in the order of their file."""
    distinct = list(dict.fromkeys(texts))
    # Years come first, so that 2010-11 and 2011-12 are taken for school or fiscal years.
    for unit in sorted(_FORMS, key=lambda unit: unit != "year"):
        found: dict[str, Period] = {}
        for text in distinct:
            if not (period := _period(text, unit)):
                break
            found[text] = period
        else:
            if len({period.has_year for period in found.values()}) == 1:
                return _across_new_year(found)
    return None


def in_time_order(periods: Sequence[str], others: Sequence[str]) -> list[str]:
    """A column's distinct cells, with `others` last unless they are periods too.

    Empty if `periods` are not of one kind.
    """
    found = periods_of([*periods, *others]) or periods_of(periods) or {}
    rest = [cell for cell in others if cell not in found]
    return [*sorted(found, key=found.__getitem__), *sorted(rest)] if found else []


def period_numbers(cells: Sequence[str], wanted: str) -> dict[str, int]:
    """The places in time of a column's periods, and of one that is compared with them."""
    periods = list(filter(is_period, cells))
    found = periods_of([*periods, wanted] if wanted not in periods else periods)
    if found is None:
        raise ToolError(
            f'"{wanted}" is not a period like "{cells[0]}", so it has no place in time.'
        )
    return {cell: period.number for cell, period in found.items()}


@lru_cache(maxsize=1 << 14)
def is_period(text: str) -> bool:
    return any(_period(text, unit) for unit in _FORMS)


def has_period_shape(shape: str) -> bool:
    """For a cell whose digits are blurred. A bare word counts only in English, which is quick."""
    if not re.search(r"\d", shape):
        return bool(english_month(shape)) or shape.lower() in _WEEKDAY_NUMBERS
    sample = re.sub(r"\d+", lambda digits: _SAMPLE_DIGITS.get(len(digits[0]), "?"), shape)
    return len(shape) < _LONGEST and is_period(sample)


def _period(text: str, unit: Unit) -> Period | None:
    bare = text.strip().lower()
    match = next(filter(None, (re.fullmatch(form, bare) for form in _FORMS[unit])), None)
    if not match:
        return None
    pieces = match.groupdict()
    part = _WEEKDAY_NUMBERS.get(pieces.get("weekday", ""), int(pieces.get("part", 1)))
    if "month" in pieces and not (part := month_named(pieces["month"]) or 0):
        return None
    if "year" not in pieces:
        return Period(unit, part - 1, has_year=False)
    year = _full_year(pieces["year"])
    if "next" in pieces and not str(year + 1).endswith(pieces["next"]):
        return None
    if unit == "week":
        first_week = date.fromisocalendar(year, 1, 1).toordinal() // 7
        return Period(unit, first_week + part - 1, has_year=True)
    return Period(unit, year * _IN_A_CYCLE[unit] + part - 1, has_year=True)


def _full_year(digits: str) -> int:
    year = int(digits)
    return year if len(digits) == 4 else FIRST_YEAR + (year - FIRST_YEAR) % 100


def _across_new_year(found: dict[str, Period]) -> dict[str, Period]:
    """Nov, Dec, Jan, Feb, in that order in a file, stay in it. A month or two may be missing."""
    first, *rest = periods = list(found.values())
    if first.has_year or len(rest) < 2 or first.unit not in ("month", "weekday"):
        return found
    cycle = _IN_A_CYCLE[first.unit]
    steps = [(later.number - earlier.number) % cycle for earlier, later in pairwise(periods)]
    if max(steps) > cycle / 4 or sum(steps) >= cycle:
        return found
    numbers = accumulate(steps, initial=first.number)
    return {text: first._replace(number=n) for text, n in zip(found, numbers, strict=True)}
