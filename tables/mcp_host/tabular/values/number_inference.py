"""Deciding how a column writes its numbers, or that they are codes."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from mcp_host.tabular.notices import Notice, listed
from mcp_host.tabular.origin import ColumnOrigin
from mcp_host.tabular.values.column_stats import EXPONENT, ColumnStats
from mcp_host.tabular.values.columns import Column, Kind
from mcp_host.tabular.values.evidence import PLENTY, FileEvidence, as_text, typed_column, with_rival
from mcp_host.tabular.values.numbers import LEDGER_MARK, MAX_DIGITS, Numbers, unit_of

_CODE = re.compile(r"\s*[-+]?0\d+\s*")
_PHONE = re.compile(r"\s*\+\d{7,15}\s*")
_BARE_POWER = re.compile(r"\d+[eE]\d+")
_PLAIN = re.compile(r"-?\d+(\.\d+)?")
_UNADORNED = re.compile(r"-?\d[\d.,]*")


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
    base: Column,
    stats: ColumnStats,
    origin: ColumnOrigin,
    evidence: FileEvidence,
    *,
    is_loose: bool = False,
) -> Column:
    """With `is_loose`, a cell with other text or another currency gives the number in it."""
    if not stats.declared and first_code(stats):
        return base
    unit, notes = _commonest_unit(stats), list(_notes(base.name, stats))
    needs_unit = unit == "%" and not is_loose and _mostly_have_unit(stats)
    marks = sorted({mark.upper() for shape in stats.numbers for mark in LEDGER_MARK.findall(shape)})
    if is_loose:
        stats = _with_inner_numbers(stats)
    read_unit = None if is_loose else unit
    separator, is_ambiguous, guesses = _choose_separator(base.name, stats, unit, origin, evidence)

    def notation(separator: str) -> Numbers:
        numbers = _notation(stats, separator, read_unit)
        if is_loose or needs_unit:
            numbers = replace(numbers, plain=False, unadorned=False)
        marked = " ".join(marks)
        return replace(
            numbers, unit=unit, ledger_marks=marked, needs_unit=needs_unit, is_loose=is_loose
        )

    numbers = notation(separator)
    if not numbers.is_exact:
        if numbers.scale == 0 and stats.exponents == (0, 0):
            return as_text(base, stats)  # identifiers, most likely, and a double would merge them
        fact = f'"{base.name}" spans over {MAX_DIGITS} digits, so its results are rounded'
        notes.append(Notice("rounded", fact, column=base.name))
    if marks:
        notes.append(_signs_notice(base.name, marks))
    kind: Kind = "decimal" if numbers.scale else "integer"
    readable = readable_shapes(stats, separator, read_unit)
    if needs_unit:
        readable = {shape: n for shape, n in readable.items() if "%" in shape or "9" not in shape}
    column = typed_column(base, stats, kind, numbers, readable, [*guesses, *notes])
    column = replace(column, one_spelling=_has_one_spelling(stats, numbers))
    if is_ambiguous:
        return with_rival(column, notation(","), _example(stats, _two_way_shapes(stats)[0]))
    return column


def first_code(stats: ColumnStats) -> str:
    """A cell which shows that the column holds codes or phone numbers, or ""."""
    codes = [shape for shape in stats.numbers if _CODE.fullmatch(shape)]
    if not codes and all(map(_PHONE.fullmatch, stats.numbers)):
        codes = list(stats.numbers)
    if not codes and any(map(str.isdecimal, stats.numbers)) and "." not in "".join(stats.numbers):
        codes = list(filter(_BARE_POWER.fullmatch, stats.numbers))  # 12E3 among whole numbers
    return stats.examples[codes[0]] if codes else ""


def _commonest_unit(stats: ColumnStats) -> str:
    counts: Counter[str] = Counter()
    for shape, count in stats.numbers.items():
        counts[unit_of(shape)] += count
    del counts[""]
    return max(counts, key=counts.__getitem__, default="")


def _mostly_have_unit(stats: ColumnStats) -> bool:
    bare = sum(n for shape, n in stats.numbers.items() if "%" not in shape and "9" in shape)
    return 0 < bare < sum(stats.numbers.values()) / 2


def _with_inner_numbers(stats: ColumnStats) -> ColumnStats:
    """As if each text with a digit were the number in it."""
    numbers = Counter(stats.numbers) + Counter(stats.inner_numbers)
    examples = {key: cell for key, cell in stats.examples.items() if key != "digits"}
    without_digit = [text for text in stats.first_texts if not re.search(r"\d", text)]
    examples["text"] = next(iter(without_digit), "")
    return replace(stats, numbers=dict(numbers), examples=examples)


def _example(stats: ColumnStats, shape: str) -> str:
    return stats.examples.get(shape, shape)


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
        if evidence.delimiter == ",":
            return ".", True, []
        separator = ","
    elif is_open and evidence.delimiter != ",":
        if not looks_usual:
            return separator, True, []
    elif looks_usual or not _outnumber_the_rest(stats, two_way):
        return separator, False, []
    example = _example(stats, two_way[0])
    notice = Notice(
        "number_notation",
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


def _notation(stats: ColumnStats, separator: str, unit: str | None) -> Numbers:
    """For the shapes with this unit, or with any for None."""
    readable = readable_shapes(stats, separator, unit)
    digits, scale = 1, 0
    for shape in readable:
        mantissa, exponent, _ = shape.replace(unit_of(shape), "").lower().partition("e")
        whole, _, fraction = mantissa.partition(separator)
        low, high = stats.exponents if exponent else (0, 0)
        digits = max(digits, len(re.findall(r"\d", whole)) + high)
        hundredths = 2 if "%" in shape else 0
        scale = max(scale, len(re.findall(r"\d", fraction)) - low + hundredths)
    is_clean = sum(readable.values()) == stats.filled and not stats.wide
    marks = set("".join(readable)) & set(".,")
    return Numbers(
        separator,
        unit or "",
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
    if numbers.unit:
        return True
    fractions = (shape.partition(numbers.decimal_separator)[2] for shape in stats.numbers)
    return len({len(re.findall(r"\d", fraction)) for fraction in fractions}) < 2


def _notes(name: str, stats: ColumnStats) -> Iterator[Notice]:
    units = units_of(stats)
    if "%" in units:
        yield Notice("unit", f'In "{name}", 100% is read as 1', column=name)
    if currencies := [unit for unit in units if unit != "%"]:
        fact = f'The sign {listed(currencies)} in "{name}" was left out of its numbers'
        yield Notice("unit", fact, column=name)


def _signs_notice(name: str, marks: list[str]) -> Notice:
    signs = {
        "CR": "CR is positive and an amount without it negative",
        "DR": "DR is negative and an amount without it positive",
        "CR DR": "CR is positive and DR negative",
    }
    return Notice("signs", f'In "{name}", {signs[" ".join(marks)]}', column=name)
