"""Periods written as text, such as `Q1 2024`, `Jan` or `2024-01`, and their order in time."""

import re
from collections.abc import Iterable
from datetime import date
from itertools import pairwise
from typing import Literal, NamedTuple

Unit = Literal["year", "half", "quarter", "month", "week", "weekday"]

# English, German, French, Spanish, Italian, Portuguese and Dutch.
_MONTHS = (
    "jan january januar jän jänner janv janvier ene enero gen gennaio janeiro januari",
    "feb february februar fév févr février febrero febbraio fev fevereiro februari",
    "mar march mär mrz märz mars marzo março mrt maart",
    "apr april avr avril abr abril aprile",
    "may mai mayo mag maggio maio mei",
    "jun june juni juin junio giu giugno junho",
    "jul july juli juil juillet julio lug luglio julho",
    "aug august août ago agosto augustus",
    "sep sept september septembre septiembre set settembre setembro",
    "oct october okt oktober octobre octubre ott ottobre out outubro",
    "nov november novembre noviembre novembro",
    "dec december dez dezember déc décembre dic diciembre dicembre dezembro",
)
_WEEKDAYS = (
    "mon monday",
    "tue tues tuesday",
    "wed wednesday",
    "thu thur thurs thursday",
    "fri friday",
    "sat saturday",
    "sun sunday",
)
_NAMED = {
    name: str(number)
    for cycle in (_MONTHS, _WEEKDAYS)
    for number, names in enumerate(cycle, start=1)
    for name in names.split()
}
_IN_A_CYCLE: dict[Unit, int] = {
    "year": 1,
    "half": 2,
    "quarter": 4,
    "month": 12,
    "week": 53,
    "weekday": 7,
}

_YEAR = r"(?:fy ?)?(?P<year>[12]\d{3})"
_ANY_YEAR = r"(?:fy ?|['’])?(?<!\d)(?P<year>[12]\d{3}|\d\d)"
_GAP = r"[-/_., ]{0,2}"
_MONTH = f"(?P<part>{'|'.join(' '.join(_MONTHS).split())})\\.?"
_MONTH_NUMBER = r"(?P<part>0?[1-9]|1[0-2])"


def _with_or_without_year(part: str) -> list[str]:
    return [part, f"{_YEAR}{_GAP}{part}", f"{part}{_GAP}{_ANY_YEAR}"]


_FORMS: dict[Unit, list[str]] = {
    "month": [
        _MONTH,
        f"{_YEAR}{_GAP}{_MONTH}",
        f"{_MONTH}{_GAP}{_YEAR}",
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
    "weekday": [f"(?P<part>{'|'.join(' '.join(_WEEKDAYS).split())})\\.?"],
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


def _period(text: str, unit: Unit) -> Period | None:
    bare = text.strip().lower()
    match = next(filter(None, (re.fullmatch(form, bare) for form in _FORMS[unit])), None)
    if not match:
        return None
    pieces = match.groupdict()
    named = pieces.get("part", "1")
    part = int(_NAMED.get(named, named))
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
    """Two digits are read as strptime reads them."""
    year = int(digits)
    if len(digits) == 4:
        return year
    return year + (2000 if year < 69 else 1900)


def _across_new_year(found: dict[str, Period]) -> dict[str, Period]:
    """Nov, Dec, Jan, Feb, in that order in a file, stay in it."""
    first, *rest = periods = list(found.values())
    if first.has_year or len(rest) < 2 or first.unit not in ("month", "weekday"):
        return found
    cycle = _IN_A_CYCLE[first.unit]
    if any((later.number - earlier.number) % cycle != 1 for earlier, later in pairwise(periods)):
        return found
    return {text: first._replace(number=first.number + at) for at, text in enumerate(found)}
