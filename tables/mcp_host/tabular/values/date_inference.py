"""Deciding how a column writes its dates."""

import re
from collections import Counter
from dataclasses import replace
from datetime import date

from mcp_host.tabular.doubts import Doubt, Reading, Use
from mcp_host.tabular.notices import Notice
from mcp_host.tabular.values.column_stats import ColumnStats
from mcp_host.tabular.values.columns import Column
from mcp_host.tabular.values.dates import FIRST_YEAR, IN_WORDS, ISO_DAY, Dates, names_month
from mcp_host.tabular.values.evidence import FileEvidence, typed_column, with_rival
from mcp_host.tabular.values.month_names import ENGLISH

_AS_DATES = Use.VALUE | Use.ORDER
_BIRTH = re.compile(r"(?i)birth|born|\bdob\b|geburt|geboorte|naissance|nacimiento|nasci")


def fitting_days(stats: ColumnStats) -> list[str]:
    """The formats that fit the most cells, day first if in doubt. ISO may stand beside any."""
    counts: Counter[str] = Counter()
    for formats, count in stats.days.items():
        counts.update(dict.fromkeys(formats.split("\x1f"), count))
    if len(counts) > 1:
        del counts[ISO_DAY]
    best = [form for form, count in counts.items() if count == max(counts.values())]
    return sorted(best, key=lambda form: not form.startswith("%d"))


def swap_day_and_month(day: str) -> str:
    return day.replace("%d", "%_").replace("%m", "%d").replace("%_", "%m")


def as_dates(
    base: Column, stats: ColumnStats, evidence: FileEvidence, first_year: int | None
) -> Column:
    """`first_year` is the first of the hundred that two digits stand for, if the caller said."""
    column = _read_dates(base, stats, evidence, first_year or FIRST_YEAR)
    assert isinstance(column.notation, Dates)
    if not any("%y" in day for day in column.notation.days):
        return column
    first = column.notation.first_year
    fact = f'In "{base.name}", years of two digits were read as {first} to {first + 99}'
    doubts = () if first_year else _century_doubts(base.name, stats)
    notes = (*column.notes, Notice("date_notation", fact, column=base.name))
    return replace(column, notes=notes, own_doubts=doubts)


def half_swapped_doubts(column: Column, stats: ColumnStats) -> tuple[Doubt, ...]:
    """For a sheet's column whose date cells all have a day up to 12.

    An Excel that expects the other order makes dates of just those, and leaves the rest as text.
    """
    texts = [key for key in stats.days if key != ISO_DAY]
    if ISO_DAY not in stats.days or len(texts) != 1 or not re.fullmatch("%[dm].%[dm].%.", texts[0]):
        return ()
    fact = (
        f'"{column.name}" has date cells such as {stats.examples[ISO_DAY]} only for days up to 12, '
        f"and text such as {stats.examples[texts[0]]} for the rest, so Excel may have swapped day "
        "and month"
    )
    readings = (
        Reading("to swap them back", {"swap_day_month": [column.name]}),
        Reading("if the date cells are right", {"swap_day_month": []}, is_current=True),
    )
    return (Doubt("half_swapped", fact, readings, columns=(column.name,), use=_AS_DATES),)


def _read_dates(base: Column, stats: ColumnStats, evidence: FileEvidence, year: int) -> Column:
    fitting = fitting_days(stats)
    if stats.date_formats or not fitting:
        dates = Dates(tuple(stats.date_formats or [ISO_DAY]), year)
        return typed_column(base, stats, "date", dates, stats.days)
    notes = []
    if any("%z" in time for time in stats.times):
        fact = f'The times in "{base.name}" name a zone, and their days are those of UTC'
        notes.append(Notice("time_zone", fact, column=base.name))
    day, is_ambiguous = fitting[0], False
    named = {key: count for key, count in stats.days.items() if names_month(key)}
    has_one_format = day != IN_WORDS and all(day in key.split("\x1f") for key in named)
    if names_month(day) and not has_one_format:
        return _in_words(base, stats, named, year, notes)
    swapped = swap_day_and_month(day)
    # Nobody writes the month first with dots.
    if swapped in fitting and "." not in day:
        shown = evidence.day_formats & {day, swapped}
        is_ambiguous = len(shown) != 1
        if not is_ambiguous:
            [day] = shown
            fact = f'"{base.name}" was read as {day}, like the other dates in the file'
            advice = "{options}.date_formats overrides this."
            notes.append(Notice("date_notation", fact, advice, column=base.name))
    fits = {key: count for key, count in stats.days.items() if day in key.split("\x1f")}
    readable = fits | {ISO_DAY: stats.days.get(ISO_DAY, 0)}
    column = typed_column(base, stats, "date", _notation(stats, [day], year), readable, notes)
    if is_ambiguous:
        rival = _notation(stats, [swapped], year)
        return with_rival(column, rival, stats.examples[next(iter(fits))])
    return column


def _in_words(
    base: Column, stats: ColumnStats, named: dict[str, int], year: int, notes: list[Notice]
) -> Column:
    days = ["%d %b %Y", "%d %b %y"] if stats.short_years else ["%d %b %Y"]
    words = sorted({*stats.month_words, *map(str.lower, ENGLISH)})
    dates = replace(_notation(stats, days, year), month_words=tuple(words))
    readable = named | {ISO_DAY: stats.days.get(ISO_DAY, 0)}
    return typed_column(base, stats, "date", dates, readable, notes)


def _notation(stats: ColumnStats, days: list[str], first_year: int) -> Dates:
    if ISO_DAY in stats.days and days != [ISO_DAY]:
        days = [ISO_DAY, *days]
    times = sorted(stats.times or [""])
    return Dates(tuple(day + time for day in days for time in times), first_year)


def _century_doubts(name: str, stats: ColumnStats) -> tuple[Doubt, ...]:
    """Among past years, or among births, a year in the future may be a century too late."""
    this_year = date.today().year
    years = {FIRST_YEAR + (int(y) - FIRST_YEAR) % 100: n for y, n in stats.short_years.items()}
    future = [year for year in years if year > this_year]
    is_mostly_future = 2 * sum(years[year] for year in future) >= sum(years.values())
    if not future or (is_mostly_future and not _BIRTH.search(name)):
        return ()
    if max(future) == this_year + 1 and min(years) >= 2000:  # such as the last due dates
        return ()
    late = max(future)
    fact = f'"{name}" seems to hold past dates, but the year {late % 100} would be {late}'
    readings = (
        Reading(f"if it is {late - 100}", {"two_digit_years_from": {name: this_year - 99}}),
        Reading(f"if it is {late}", {"two_digit_years_from": {name: FIRST_YEAR}}, is_current=True),
    )
    return (Doubt("century", fact, readings, columns=(name,), use=_AS_DATES),)
