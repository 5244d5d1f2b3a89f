"""Patterns for the cells that can tell nothing new about a column, given its stats so far.

Such a cell need only be counted. Inference must come to the same result whether it was looked at
or not, so a notation is admitted only once `PLENTY` of cells have shown it.
"""

import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from mcp_host.tabular.values.column_stats import EXPONENT, ColumnStats
from mcp_host.tabular.values.date_inference import swap_day_and_month
from mcp_host.tabular.values.dates import IN_WORDS
from mcp_host.tabular.values.evidence import PLENTY
from mcp_host.tabular.values.number_inference import readable_shapes, units_of
from mcp_host.tabular.values.times import CLOCK_TIME

_DAYS_OF_MONTHS = {
    "(?:{0}[1-9]|1[0-2])": "(?:{0}[1-9]|1[0-9]|2[0-8])",
    "(?:{0}[13-9]|1[0-2])": "(?:29|30)",
    "(?:{0}[13578]|1[02])": "31",
}
_MONTH_NAMES = {
    "(?:Jan|Feb|Ma[ry]|Apr|Ju[nl]|Aug|Sep|Oct|Nov|Dec)": "(?:{0}[1-9]|1[0-9]|2[0-8])",
    "(?:Jan|Ma[ry]|Apr|Ju[nl]|Aug|Sep|Oct|Nov|Dec)": "(?:29|30)",
    "(?:Jan|Ma[ry]|Jul|Aug|Oct|Dec)": "31",
}
_MOST_PERIODS = 2000
_EVERY_FOURTH = "(?:0[48]|[2468][048]|[13579][26])"
_DIRECTIVES = {
    "%Y": "[12][0-9][0-9][0-9]",
    "%H": "(?:[01]?[0-9]|2[0-3])",
    "%I": "(?:0?[1-9]|1[0-2])",
    "%M": "[0-5][0-9]",
    "%S": "[0-5][0-9]",
    "%f": "[0-9]{1,6}",
    "%p": "[AaPp][Mm]",
    "%z": "(?:Z|[-+][01][0-9](?::?[0-5][0-9])?)",
}


class Values(NamedTuple):
    """The values that a column is known to hold."""

    bare: str | None
    """Their pattern where they stand without quotes."""
    quoted: str
    add: Callable[[int], None]
    """Adds this many of them to the stats."""


def known_values(stats: ColumnStats, delimiter: str) -> Values | None:
    if stats.date_formats or stats.wide:
        return None
    counts = {
        _numbers: sum(stats.numbers.values()),
        _dates: sum(stats.days.values()),
        _booleans: stats.booleans,
        _times: min(stats.times_of_day, stats.durations),
        _periods: stats.period_cells,
    }
    commonest = max(counts, key=counts.__getitem__)
    return commonest(stats, delimiter) if counts[commonest] else None


def needs_recount(stats: ColumnStats, given_separator: str | None) -> bool:
    """Whether a result rests on how many cells had which shape, which is known only roughly."""
    if not stats.shapes_estimated:
        return False
    proven = _proven_separators(stats)
    has_bare_shares = "%" in units_of(stats) and any(
        "%" not in s and "9" in s for s in stats.numbers
    )
    is_overruled = has_bare_shares or bool(given_separator and proven - {given_separator})
    return (
        len(proven) > 1 or is_overruled or len(units_of(stats)) > 1 or len(_proven_days(stats)) > 1
    )


def _booleans(stats: ColumnStats, _delimiter: str) -> Values:
    def count(cells: int) -> None:
        stats.booleans += cells

    pattern = "(?:true|false|TRUE|FALSE|True|False)"
    return Values(pattern, pattern, count)


def _times(stats: ColumnStats, _delimiter: str) -> Values | None:
    def count(cells: int) -> None:
        stats.times_of_day += cells
        stats.durations += cells

    return Values(CLOCK_TIME, CLOCK_TIME, count) if "time" in stats.examples else None


def _periods(stats: ColumnStats, delimiter: str) -> Values | None:
    def count(cells: int) -> None:
        stats.period_cells += cells

    if len(stats.periods) > _MOST_PERIODS or delimiter in "".join(stats.periods):
        return None
    pattern = f"(?:{'|'.join(map(re.escape, stats.periods))})"
    return Values(pattern, pattern, count)


def _count_under(stats: ColumnStats, counts: dict[str, int], key: str, cells: int) -> None:
    counts[key] += cells
    stats.shapes_estimated = True


def _one_way_shapes(stats: ColumnStats, separator: str) -> list[str]:
    other = readable_shapes(stats, "," if separator == "." else ".")
    return [shape for shape in readable_shapes(stats, separator) if shape not in other]


def _is_plenty(stats: ColumnStats, shapes: list[str]) -> bool:
    return sum(stats.numbers[shape] for shape in shapes) >= PLENTY


def _proven_separators(stats: ColumnStats) -> set[str]:
    return {mark for mark in ".," if _is_plenty(stats, _one_way_shapes(stats, mark))}


def _numbers(stats: ColumnStats, delimiter: str) -> Values | None:
    proven = _proven_separators(stats)
    if len(proven) > 1 or len(units_of(stats)) > 1:
        return None
    separator = min(proven, default="")
    by_comma = readable_shapes(stats, ",")
    either_way = [shape for shape in readable_shapes(stats, ".") if shape in by_comma]
    two_way = [shape for shape in either_way if set(shape) & set(".,")]
    # The first is the one that all are counted under.
    shapes = _one_way_shapes(stats, separator) if separator else []
    shapes += two_way if _is_plenty(stats, two_way) else []
    shapes += [shape for shape in either_way if shape not in two_way]
    shapes = [shape for shape in shapes if not EXPONENT.search(shape)]
    if not shapes or (separator and shapes[0] in either_way):
        return None
    allows_three = _is_plenty(stats, two_way)
    bare = [shape for shape in shapes if delimiter not in shape]
    return Values(
        _number_pattern(bare, separator, allows_three=allows_three) if bare else None,
        _number_pattern(shapes, separator, allows_three=allows_three),
        partial(_count_under, stats, stats.numbers, shapes[0]),
    )


def _number_pattern(shapes: list[str], separator: str, *, allows_three: bool) -> str:
    """Simple numbers as one range of lengths, which is quick to match, and others as they are."""
    simple_form = re.compile(rf"-?(0|9+)(?:{re.escape(separator or '_')}(\d+))?")
    simple = [match for shape in shapes if (match := simple_form.fullmatch(shape))]
    forms = []
    if any("9" in match[1] for match in simple):
        longest = max(len(match[1]) for match in simple)
        scales = {len(match[2] or "") for match in simple}
        # Three decimals could be a group of thousands, so they are evidence of another kind.
        allowed = [n for n in range(min(scales), max(scales) + 1) if n != 3 or allows_three]
        if allowed:
            whole = f"-?(?:[1-9][0-9]{{0,{longest - 1}}}|0)"
            forms.append(whole + _fraction_pattern(separator, allowed))
            covered = {match[0] for match in simple if len(match[2] or "") in allowed}
            shapes = [shape for shape in shapes if shape not in covered]
    forms += dict.fromkeys(map(_shape_pattern, shapes))
    return forms[0] if len(forms) == 1 else f"(?:{'|'.join(forms)})"


def _fraction_pattern(separator: str, scales: list[int]) -> str:
    forms = [f"{re.escape(separator)}[0-9]{{{scale}}}" if scale else "" for scale in scales]
    return f"(?:{'|'.join(forms)})"


def _shape_pattern(shape: str) -> str:
    """Only the first digit matters: a zero there makes a code, or settles the separator."""
    first = re.search(r"\d", shape)
    parts = []
    for at, character in enumerate(shape):
        if first and at == first.start():
            parts.append("0" if character == "0" else "[1-9]")
        else:
            parts.append("[0-9]" if character.isdigit() else re.escape(character))
    return "".join(parts)


def _proven_days(stats: ColumnStats) -> list[str]:
    return [key for key, cells in stats.days.items() if cells >= PLENTY and "\x1f" not in key]


def _dates(stats: ColumnStats, delimiter: str) -> Values | None:
    proven = _proven_days(stats)
    key = proven[0] if proven else max(stats.days, key=stats.days.__getitem__)
    day, *others = key.split("\x1f")
    if len(proven) > 1 or "%B" in day or others not in ([], [swap_day_and_month(day)]):
        return None
    if (not proven and not others) or IN_WORDS in stats.days:
        return None
    # A new year of two digits is evidence, so it must be looked at.
    years = f"(?:{'|'.join(stats.short_years)})"

    zero = "0" if re.fullmatch("%.[-.]%.[-.]%y", day) else "0?"
    days = _MONTH_NAMES if "%b" in day else _DAYS_OF_MONTHS
    if others:  # so far it could be day first or month first, so a 13th would be news
        days = {"(?:{0}[1-9]|1[0-2])": "(?:{0}[1-9]|1[0-2])"}
    forms = []
    for months, numbers in days.items():
        parts = {"%m": months.format(zero), "%b": months, "%d": numbers.format(zero), "%y": years}
        forms.append(_format_pattern(day, parts))
    if not others:
        leap_day = {"%m": f"{zero}2", "%b": "Feb", "%d": "29"}
        leap_years = [year for year in stats.short_years if re.fullmatch(_EVERY_FOURTH, year)]
        leap_day |= {"%Y": f"[12][0-9]{_EVERY_FOURTH}", "%y": f"(?:{'|'.join(leap_years)})"}
        if leap_years or "%Y" in day:
            forms.append(_format_pattern(day, leap_day))
    times = "|".join(_format_pattern(time, {}) for time in stats.times)
    pattern = f"(?:{'|'.join(forms)})" + (f"(?:{times})" if times else "")
    count = partial(_count_under, stats, stats.days, key)
    return Values(None if delimiter in day else pattern, pattern, count)


def _format_pattern(form: str, directives: dict[str, str]) -> str:
    known = _DIRECTIVES | directives
    return "".join(known.get(part) or re.escape(part) for part in re.findall("%.|.", form))
