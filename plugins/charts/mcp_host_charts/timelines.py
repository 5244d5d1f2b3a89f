"""Labels that are periods, each in its slot in time."""

import math
import re
from calendar import monthrange
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from functools import partial
from typing import NamedTuple

from mcp_host import tabular

_YEARS = range(1800, 2201)
_MOST_DAYS = 366
_ANY_YEAR = 2001  # it begins on a Monday
_MONTHS_IN = {"year": 12, "half": 6, "quarter": 3, "month": 1}
_COMPACT_DATES = {"%Y%m": r"(19|20)\d{4}", "%Y%m%d": r"(19|20)\d{6}"}
_FORMATS = {
    "year": ("%Y", "FY%Y", "FY%y"),
    "half": ("H{half} %Y", "%Y-H{half}", "H{half}"),
    "quarter": ("%Y-Q{quarter}", "Q{quarter} %Y", "%Y Q{quarter}", "%YQ{quarter}", "Q{quarter}"),
    "month": ("%Y-%m", "%b %Y", "%B %Y", "%b-%y", "%m/%Y", "%b", "%B"),
    "week": ("%G-W%V", "W%V"),
    "weekday": ("%A", "%a"),
}


class Timeline(NamedTuple):
    slots: dict[str, int]
    label_absent: Callable[[int], str]
    """The label of a period without rows, or "" if we cannot spell it as the file would."""
    is_daily: bool = False


def with_compact_dates(column: tabular.Column, labels: Sequence[str]) -> tabular.Column:
    """Numbers such as 202312 or 20231231 as dates, so that the new year is no leap on an axis."""
    numbers = [label for label in labels if column.parse(label) is not None]
    if numbers and isinstance(column.notation, tabular.Numbers):
        for form, pattern in _COMPACT_DATES.items():
            dates = tabular.Dates((form,))
            if all(re.fullmatch(pattern, number) and dates.parse(number) for number in numbers):
                return tabular.Column(column.name, notation=dates)
    return column


def timeline_of(labels: Sequence[str], column: tabular.Column) -> Timeline | None:
    """None unless they are periods, by their words or by their dates."""
    column = with_compact_dates(column, labels)
    values = {label: column.parse(label) for label in labels}
    if isinstance(column.notation, tabular.Numbers):
        return _of_years(values) if column.notation.plain else None
    if isinstance(column.notation, tabular.Dates):
        moments = {label: value for label, value in values.items() if isinstance(value, datetime)}
        is_days = len(moments) == len(labels) and all(m.time() == time() for m in moments.values())
        return _of_dates(moments, column.notation.days[0]) if is_days else None
    periods = tabular.periods_of(labels)
    return _of_periods(periods) if periods else None


def _of_periods(periods: dict[str, tabular.Period]) -> Timeline:
    slots = {label: period.number for label, period in periods.items()}
    example = next(iter(periods.values()))
    for form in _FORMATS[example.unit]:
        spell = partial(_spelt, example, form)
        if all(spell(slot) == label for label, slot in slots.items()):
            return Timeline(slots, spell)
    return Timeline(slots, lambda _slot: "")


def _spelt(example: tabular.Period, form: str, number: int) -> str:
    year = 0 if example.has_year else _ANY_YEAR
    if example.unit in _MONTHS_IN:
        start = _month_start(year * 12 + number * _MONTHS_IN[example.unit])
    else:
        first = 1 if example.has_year else date(_ANY_YEAR, 1, 1).toordinal()
        start = date.fromordinal(first + number * (7 if example.unit == "week" else 1))
    parts = {"half": (start.month + 5) // 6, "quarter": (start.month + 2) // 3}
    return start.strftime(form.format(**parts))


def _of_years(values: Mapping[str, object]) -> Timeline | None:
    years = {label: int(v) for label, v in values.items() if isinstance(v, Decimal) and v % 1 == 0}
    if not years or len(years) < len(values) or not all(y in _YEARS for y in years.values()):
        return None
    # A census every ten years has no gaps.
    step = _common_step(years)
    return _every(step if len(years) > 3 or step % 5 == 0 else 1, years, str)


def _of_dates(days: dict[str, datetime], form: str) -> Timeline | None:
    """Such as the first or the last day of each month, or each Monday."""
    if len(days) < 2:
        return None
    day = next(iter(days.values())).day
    are_ends = all(one.day == _last_day(one) for one in days.values())
    if are_ends or all(one.day == day for one in days.values()):

        def spell(month: int) -> str:
            start = _month_start(month)
            last = _last_day(start)
            return start.replace(day=last if are_ends else min(day, last)).strftime(form)

        months = {label: one.year * 12 + one.month - 1 for label, one in days.items()}
        step = next(step for step in (12, 3, 1) if _common_step(months) % step == 0)
        return _every(step, months, spell)
    ordinals = {label: one.toordinal() for label, one in days.items()}
    step = _common_step(ordinals)
    if step != 14 or len(days) <= 3:
        step = 1 if step % 7 else 7
    if step == 1 and max(ordinals.values()) - min(ordinals.values()) > _MOST_DAYS:
        return None
    timeline = _every(step, ordinals, lambda ordinal: date.fromordinal(ordinal).strftime(form))
    return timeline._replace(is_daily=step == 1)


def _every(step: int, numbers: dict[str, int], spell: Callable[[int], str]) -> Timeline:
    first = min(numbers.values())
    slots = {label: (number - first) // step for label, number in numbers.items()}
    return Timeline(slots, lambda slot: spell(first + slot * step))


def _common_step(numbers: dict[str, int]) -> int:
    first = min(numbers.values())
    return math.gcd(*(number - first for number in numbers.values())) or 1


def _month_start(month: int) -> date:
    return date(month // 12, month % 12 + 1, 1)


def _last_day(day: date) -> int:
    return monthrange(day.year, day.month)[1]
