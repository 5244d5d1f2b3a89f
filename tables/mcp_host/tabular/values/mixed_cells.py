"""The doubts that cells leave when a column's type cannot hold them."""

import re

from mcp_host.tabular.doubts import Doubt, Reading, Use
from mcp_host.tabular.values.column_notices import noun_of
from mcp_host.tabular.values.column_stats import ColumnStats
from mcp_host.tabular.values.columns import Booleans, Column
from mcp_host.tabular.values.dates import ISO_DAY
from mcp_host.tabular.values.number_inference import first_code
from mcp_host.tabular.values.numbers import MAX_DIGITS, Numbers

_COMPUTES = Use.ORDER | Use.SUM
_DOUBLE_DIGITS = 17
_MEASURE = re.compile(r"[\d.,]+ ?([kKM]|[bm]n|[kKMGT]i?B|[kmc]?[gml]|t|lbs?|oz|h|min|m?s)")
_DATES_HINT = "If they are dates, {options}.date_formats takes their format, or a list of formats."


def mixed_cell_doubts(column: Column, stats: ColumnStats) -> list[Doubt]:
    if column.notation is None:
        if column.periods:
            return []
        return _times_in_text(column.name, stats) or _in_text(column.name, stats)
    if not column.unreadable_cells or isinstance(column.notation, Booleans):
        return []
    with_digit = _unread_cell_with_digit(column, stats)
    is_numeric = isinstance(column.notation, Numbers)
    if column.is_typed and not (with_digit and is_numeric):  # the declared type has settled it
        return []
    name = column.name
    fact = (
        f'{column.unreadable_cells:,} cell(s) of "{name}" are not {noun_of(column)} like the '
        f'others, such as "{with_digit or column.example}"'
    )
    readings = [_skipping(name)]
    if with_digit and is_numeric:
        readings.append(_taking_numbers(name))
    readings.append(_as_text(name, is_current=False))
    # No reading can tell what <0.04 is, or where a date in an unknown form belongs.
    doubt = Doubt(
        "mixed_cells",
        fact,
        tuple(readings),
        columns=(name,),
        use=_COMPUTES,
        always_asks=(name,) if with_digit else (),
        hint=_DATES_HINT if with_digit and not is_numeric else "",
    )
    return [doubt]


def too_long_doubts(column: Column, stats: ColumnStats) -> list[Doubt]:
    """A column that DECIMAL cannot hold becomes DOUBLE, which keeps only 17 digits of a cell."""
    if not isinstance(column.notation, Numbers) or column.notation.is_exact:
        return []
    cells = (stats.examples.get(shape, "") for shape in stats.numbers)
    long = [cell for cell in cells if len(_significant_digits(cell)) > _DOUBLE_DIGITS]
    if not long:
        return []
    name = column.name
    readings = (
        Reading("to round them", {"column_types": {name: "decimal"}}, is_current=True),
        Reading("to keep them as text", {"column_types": {name: "string"}}),
    )
    fact = f'"{name}" spans over {MAX_DIGITS} digits, too many to compute with exactly: {long[0]}'
    names, use = (name,), Use.VALUE | _COMPUTES
    return [Doubt("too_long", fact, readings, columns=names, use=use, always_asks=names)]


def _significant_digits(cell: str) -> str:
    return re.sub(r"[eE].*|\D", "", cell).strip("0")


def _times_in_text(name: str, stats: ColumnStats) -> list[Doubt]:
    """Where a format with types holds them as text. ISO dates are in order either way."""
    counts = {"time": stats.times_of_day, "duration": stats.durations}
    if stats.days.keys() - {ISO_DAY}:
        counts["date"] = sum(stats.days.values())
    kind = max(counts, key=counts.__getitem__)
    if not counts[kind] or 2 * counts[kind] < stats.filled:
        return []
    readings = (
        Reading(f"to read them as {kind}s", {"column_types": {name: kind}}),
        _as_text(name, is_current=True),
    )
    fact = f'"{name}" is text, with {kind}s such as "{next(iter(stats.examples.values()))}"'
    return [Doubt("mixed_cells", fact, readings, columns=(name,), use=_COMPUTES)]


def _in_text(name: str, stats: ColumnStats) -> list[Doubt]:
    numbers = sum(stats.numbers.values())
    if not numbers and not stats.inner_numbers:
        return []
    others = sum(stats.days.values()) + stats.period_cells
    looks_like_values = 2 * (numbers + others + stats.near_values) >= stats.filled
    code = first_code(stats) if numbers else ""
    if code and numbers == stats.filled and len(set(map(len, stats.numbers))) == 1:
        looks_like_values = False  # codes of one length sort as their numbers do
    example = code or stats.examples.get("digits") or next(iter(stats.examples.values()))
    readings = [_taking_numbers(name)] if stats.inner_numbers else []
    if numbers:
        readings.append(_skipping(name) if numbers < stats.filled else _as_numbers(name))
    fact = f'"{name}" is text, with cells such as "{example}" that could be values'
    doubt = Doubt(
        "mixed_cells",
        fact,
        (*readings, _as_text(name, is_current=True)),
        columns=(name,),
        use=_COMPUTES if looks_like_values else Use.SUM,
        always_asks=(name,) if _has_several_units(stats) else (),
        hint=_DATES_HINT if looks_like_values and stats.inner_numbers else "",
    )
    return [doubt]


def _has_several_units(stats: ColumnStats) -> bool:
    """No reading puts 900 g before 5 kg, or 900 before 3M."""
    measures = list(map(_MEASURE.fullmatch, stats.first_texts))
    units = {measure[1] for measure in measures if measure}
    return all(measures) and len(units) + bool(stats.numbers) > 1


def _unread_cell_with_digit(column: Column, stats: ColumnStats) -> str:
    for key, cell in stats.examples.items():
        if key != "declared" and any(map(str.isdigit, cell)) and column.parse(cell) is None:
            return cell
    return ""


def _skipping(name: str) -> Reading:
    return Reading("to take such cells as empty", {"unreadable_cells": {name: "skip"}})


def _taking_numbers(name: str) -> Reading:
    meaning = "to take the first number in each cell, whatever stands beside it"
    return Reading(meaning, {"unreadable_cells": {name: "number"}})


def _as_numbers(name: str) -> Reading:
    return Reading("to read them as numbers", {"column_types": {name: "decimal"}})


def _as_text(name: str, *, is_current: bool) -> Reading:
    options = {"column_types": {name: "string"}}
    return Reading("to order them as text", options, is_current=is_current, is_likely=False)
