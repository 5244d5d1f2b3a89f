"""Deciding how a column writes its numbers, or that they are codes."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from mcp_host.tabular.notices import Notice, listed
from mcp_host.tabular.origin import ColumnOrigin
from mcp_host.tabular.values.column_stats import EXPONENT, ColumnStats
from mcp_host.tabular.values.columns import Column, Kind
from mcp_host.tabular.values.evidence import PLENTY, FileEvidence, as_text, typed_column, with_rival
from mcp_host.tabular.values.numbers import MAX_DIGITS, Numbers, unit_of

_CODE = re.compile(r"\s*[-+]?0\d+\s*")
_PHONE = re.compile(r"\s*\+\d{7,15}\s*")
_BARE_POWER = re.compile(r"\d+[eE]\d+")
_PLAIN = re.compile(r"-?\d+(\.\d+)?")
_UNADORNED = re.compile(r"-?\d[\d.,]*")
_PLUS_AFTER_UNIT = re.compile(r"\S\s*\+\d[^eE]*$|\)\s*\S")


def readable_shapes(stats: ColumnStats, separator: str, unit: str | None = None) -> dict[str, int]:
    """Cells by shape, for the shapes that read with this separator. Any unit will do for None."""
    shapes = stats.numbers.items()
    return {shape: count for shape, count in shapes if _is_readable(shape, separator, unit)}


@lru_cache(maxsize=1 << 14)
def _is_readable(shape: str, separator: str, unit: str | None) -> bool:
    return Numbers(separator, unit_of(shape) if unit is None else unit).parse(shape) is not None


def fitting_separators(stats: ColumnStats) -> list[str]:
    """The decimal separator that reads the most cells, or both."""
    counts = {mark: sum(readable_shapes(stats, mark).values()) for mark in ".,"}
    return [mark for mark, count in counts.items() if count == max(counts.values())]


def units_of(stats: ColumnStats) -> list[str]:
    return sorted({unit_of(shape) for shape in stats.numbers} - {""})


def as_numbers(
    base: Column, stats: ColumnStats, origin: ColumnOrigin, evidence: FileEvidence
) -> Column:
    if not stats.declared and (code := _first_code(stats)):
        return replace(base, example=code)
    units = units_of(stats)
    if len(units) > 1 and not stats.declared:
        return replace(as_text(base, stats), notes=(mixed_units(base.name, units),))
    unit = units[0] if len(units) == 1 else ""
    separator, is_ambiguous, notes = _choose_separator(base.name, stats, unit, origin, evidence)
    numbers = _notation(stats, separator, unit)
    if not numbers.is_exact:
        if numbers.scale == 0 and stats.exponents == (0, 0):
            return as_text(base, stats)  # identifiers, most likely, and a double would merge them
        fact = f'"{base.name}" spans over {MAX_DIGITS} digits, so its results are rounded'
        notes.append(Notice("rounded", fact, column=base.name))
    notes += _notes(base.name, stats, units)
    kind: Kind = "decimal" if numbers.scale else "integer"
    readable = readable_shapes(stats, separator, unit)
    column = replace(
        typed_column(base, stats, kind, numbers, readable, notes),
        also_text=stats.wide or unit.isalpha() or any(map(_PLUS_AFTER_UNIT.search, readable)),
        one_spelling=_has_one_spelling(stats, numbers),
    )
    if is_ambiguous:
        example = stats.examples[_two_way_shapes(stats)[0]]
        return with_rival(column, _notation(stats, ",", unit), example)
    return column


def _first_code(stats: ColumnStats) -> str:
    """A cell which shows that the column holds codes or phone numbers, or ""."""
    codes = [shape for shape in stats.numbers if _CODE.fullmatch(shape)]
    if not codes and all(map(_PHONE.fullmatch, stats.numbers)):
        codes = list(stats.numbers)
    return stats.examples[codes[0]] if codes else ""


def _two_way_shapes(stats: ColumnStats) -> list[str]:
    """Those such as 1,234, which have two readings. Others, such as 12,5, settle which is meant."""
    by_comma = readable_shapes(stats, ",")
    return [s for s in readable_shapes(stats, ".") if s in by_comma and set(s) & set(".,")]


def _choose_separator(
    name: str, stats: ColumnStats, unit: str, origin: ColumnOrigin, evidence: FileEvidence
) -> tuple[str, bool, list[Notice]]:
    """The decimal separator, whether the other fits as well, and a notice if it is a guess."""
    two_way = _two_way_shapes(stats)
    if origin.is_ambiguous and two_way:
        return ".", True, []
    if given := origin.decimal_separator or evidence.given_separator:
        return given, False, []
    fitting = fitting_separators(stats)
    is_open = len(fitting) == 2 and len(evidence.separators) != 1
    separator = fitting[0] if is_open or len(fitting) == 1 else next(iter(evidence.separators))
    if not two_way:
        return separator, False, []

    only_points = "," not in "".join(two_way)
    looks_usual = separator == "." and only_points and evidence.delimiter != ";"
    if is_open and evidence.has_dotted_dates and only_points:
        # Those who write 31.01.2024 mostly group thousands with a point, but not in a comma file.
        separator = "." if evidence.delimiter == "," else ","
    elif is_open and evidence.delimiter != ",":
        if not looks_usual:
            return separator, True, []
    elif looks_usual or not _outnumber_the_rest(stats, two_way):
        return separator, False, []
    example = stats.examples[two_way[0]]
    notice = Notice(
        "guessed_number",
        f'In "{name}", {example} was read as {_notation(stats, separator, unit).parse(example)}',
        "{options}.decimal_separator overrides this.",
        column=name,
    )
    return separator, False, [notice]


def _outnumber_the_rest(stats: ColumnStats, two_way: list[str]) -> bool:
    """Whether few cells settle the notation of many."""
    one_way = readable_shapes(stats, ".").keys() ^ readable_shapes(stats, ",").keys()
    settling = sum(stats.numbers[shape] for shape in one_way)
    return settling < min(PLENTY, sum(stats.numbers[shape] for shape in two_way))


def _notation(stats: ColumnStats, separator: str, unit: str) -> Numbers:
    readable = readable_shapes(stats, separator, unit)
    digits, scale = 1, 0
    for shape in readable:
        mantissa, exponent, _ = shape.replace(unit, "").lower().partition("e")
        whole, _, fraction = mantissa.partition(separator)
        low, high = stats.exponents if exponent else (0, 0)
        digits = max(digits, len(re.findall(r"\d", whole)) + high)
        scale = max(scale, len(re.findall(r"\d", fraction)) - low)
    is_clean = sum(readable.values()) == stats.filled and not stats.wide
    marks = set("".join(readable)) & set(".,")
    return Numbers(
        separator,
        unit,
        digits,
        scale,
        marked=bool(marks),
        plain=is_clean and marks <= {separator} and all(map(_PLAIN.fullmatch, readable)),
        unadorned=is_clean and all(map(_UNADORNED.fullmatch, readable)),
        wide=stats.wide,
    )


def _has_one_spelling(stats: ColumnStats, numbers: Numbers) -> bool:
    """Codes differ in trailing zeros or in an exponent. Signs and grouping make no other code."""
    if any(map(EXPONENT.search, stats.numbers)) or any(map(_CODE.fullmatch, stats.numbers)):
        return False
    fractions = (shape.partition(numbers.decimal_separator)[2] for shape in stats.numbers)
    return len({len(re.findall(r"\d", fraction)) for fraction in fractions}) < 2


def mixed_units(name: str, units: list[str]) -> Notice:
    fact = f'"{name}" mixes the units {listed(units)}, which cannot be added up or compared'
    return Notice("mixed_units", fact, column=name)


def _notes(name: str, stats: ColumnStats, units: list[str]) -> Iterator[Notice]:
    if len(units) > 1:
        yield mixed_units(name, units)
    elif units:
        fact = f'The sign {units[0]} in "{name}" was left out of its numbers'
        yield Notice("unit", fact, column=name)
    if units == ["%"] and (unsigned := [s for s in stats.numbers if "%" not in s and "9" in s]):
        fact = (
            f'"{name}" also has numbers without %, such as {stats.examples[unsigned[0]]}. '
            "They were not multiplied by 100, so the column may mix two scales"
        )
        yield Notice("mixed_units", fact, column=name)
    if not stats.declared and (powers := list(filter(_BARE_POWER.fullmatch, stats.numbers))):
        yield Notice(
            "guessed_number",
            f'In "{name}", {stats.examples[powers[0]]} was read as a number with an exponent',
            "If it is a code, pass {options}.column_types={value}.",
            value={name: "string"},
            column=name,
        )
