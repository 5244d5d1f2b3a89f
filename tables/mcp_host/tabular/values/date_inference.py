"""Deciding how a column writes its dates."""

from collections import Counter
from dataclasses import replace

from mcp_host.tabular.notices import Notice
from mcp_host.tabular.values.column_stats import ColumnStats
from mcp_host.tabular.values.columns import Column
from mcp_host.tabular.values.dates import ISO_DAY, Dates
from mcp_host.tabular.values.evidence import FileEvidence, typed_column, with_rival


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


def as_dates(base: Column, stats: ColumnStats, evidence: FileEvidence) -> Column:
    fitting = fitting_days(stats)
    if stats.date_formats or not fitting:
        dates = Dates(tuple(stats.date_formats or [ISO_DAY]))
        return typed_column(base, stats, "date", dates, stats.days, _century_notes(base, dates))
    day, is_ambiguous, notes = fitting[0], False, []
    swapped = swap_day_and_month(day)
    # Nobody writes the month first with dots.
    if swapped in fitting and "." not in day:
        shown = evidence.day_formats & {day, swapped}
        is_ambiguous = len(shown) != 1
        if not is_ambiguous:
            [day] = shown
            fact = f'"{base.name}" was read as {day}, like the other dates in the file'
            notes.append(_notice("guessed_date", base, fact))
    if any("%z" in time for time in stats.times):
        fact = f'The times in "{base.name}" name a zone, and their days are those of UTC'
        notes.append(Notice("time_zone", fact, column=base.name))
    dates = _notation(stats, day)
    notes += _century_notes(base, dates)
    fits = {key: count for key, count in stats.days.items() if day in key.split("\x1f")}
    readable = fits | {ISO_DAY: stats.days.get(ISO_DAY, 0)}
    column = typed_column(base, stats, "date", dates, readable, notes)
    column = replace(column, also_text=len(dates.days) > 1 or day in ("%d-%m-%y", "%m-%d-%y"))
    if is_ambiguous:
        return with_rival(column, _notation(stats, swapped), stats.examples[next(iter(fits))])
    return column


def _notation(stats: ColumnStats, day: str) -> Dates:
    days = [ISO_DAY, day] if ISO_DAY in stats.days and day != ISO_DAY else [day]
    return Dates(tuple(day + time for day in days for time in sorted(stats.times or [""])))


def _century_notes(column: Column, dates: Dates) -> list[Notice]:
    short = [day for day in dates.days if "%y" in day]
    if not short:
        return []
    fact = (
        f'"{column.name}" was read as {short[0]}: years 69 to 99 were read as 19xx and the rest '
        "as 20xx"
    )
    return [Notice("guessed_date", fact, column=column.name)]


def _notice(code: str, column: Column, fact: str) -> Notice:
    return Notice(code, fact, "{options}.date_formats overrides this.", column=column.name)
