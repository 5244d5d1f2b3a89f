"""Deciding what each column holds, from the evidence of the whole file."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from mcp_host.tabular.column_stats import ColumnStats, unit_of
from mcp_host.tabular.columns import Booleans, Column, Kind, Notation
from mcp_host.tabular.dates import Dates
from mcp_host.tabular.numbers import MAX_DIGITS, Numbers

_CODE = re.compile(r"\s*[-+]?0\d+\s*")
_PHONE = re.compile(r"\s*\+\d{7,15}\s*")
_BARE_POWER = re.compile(r"\d+[eE]\d+")
_PLAIN = re.compile(r"-?\d+(\.\d+)?")


def infer_columns(
    names: Sequence[str],
    column_stats: Sequence[ColumnStats],
    declared: Mapping[int, str],
    *,
    delimiter: str,
    decimal_separator: str | None,
    null_values: Sequence[str],
) -> list[Column]:
    """A column that could be read two ways follows the file's other columns where they agree."""
    points = [_fitting_separators(stats) for stats in column_stats]
    orders = [_fitting_day_formats(stats) for stats in column_stats]
    typed = [at for at, stats in enumerate(column_stats) if stats.text < stats.filled / 2]
    shown_points = {points[at][0] for at in typed if len(points[at]) == 1}
    shown_orders = {orders[at][0] for at in typed if len(orders[at]) == 1}
    columns = []
    for at, (name, stats) in enumerate(zip(names, column_stats, strict=True)):
        base = Column(name, padded=stats.padded, decomposed=stats.decomposed)
        base = replace(base, missing=tuple(value for value in null_values if value))
        wanted = declared.get(at) or _likeliest_kind(stats)
        if wanted in ("integer", "decimal"):
            column = _as_numbers(base, stats, decimal_separator, shown_points, delimiter)
        elif wanted == "date":
            column = _as_dates(base, stats, orders[at], shown_orders)
        elif wanted == "boolean":
            digits = (
                {shape: stats.numbers.get(shape, 0) for shape in "09"} if stats.declared else {}
            )
            readable = {"boolean": stats.booleans, **digits}
            column = _typed_column(base, stats, "boolean", Booleans(stats.declared), readable)
        else:
            column = base if at in declared else _as_text(base, stats)
        columns.append(replace(column, kind=declared[at]) if at in declared else column)  # type: ignore[arg-type]
    return columns


def _likeliest_kind(stats: ColumnStats) -> str:
    counts = {
        "decimal": sum(stats.numbers.values()),
        "date": sum(stats.days.values()),
        "boolean": stats.booleans,
    }
    kind = max(counts, key=counts.__getitem__)
    return kind if counts[kind] and counts[kind] >= stats.filled / 2 else "string"


def _as_text(base: Column, stats: ColumnStats) -> Column:
    if not stats.filled and not stats.missing:
        return replace(base, kind="unknown")
    values = stats.near_values + sum(stats.numbers.values()) + sum(stats.days.values())
    example = next(iter(stats.examples.values()), "") if values >= stats.filled / 2 else ""
    return replace(base, example=example)


def _readable(stats: ColumnStats, point: str, unit: str | None = None) -> dict[str, int]:
    return {
        shape: count
        for shape, count in stats.numbers.items()
        if Numbers(point, unit_of(shape) if unit is None else unit).parse(shape) is not None
    }


def _fitting_separators(stats: ColumnStats) -> list[str]:
    counts = {point: sum(_readable(stats, point).values()) for point in ".,"}
    return [point for point, count in counts.items() if count == max(counts.values())]


def _fitting_day_formats(stats: ColumnStats) -> list[str]:
    counts: Counter[str] = Counter()
    for formats, count in stats.days.items():
        counts.update(dict.fromkeys(formats.split("\x1f"), count))
    best = [form for form, count in counts.items() if count == max(counts.values())]
    return sorted(best, key=lambda form: not form.startswith("%d"))


def _as_numbers(
    base: Column, stats: ColumnStats, given_separator: str | None, shown: set[str], delimiter: str
) -> Column:
    codes = [shape for shape in stats.numbers if _CODE.fullmatch(shape)]
    if not codes and all(map(_PHONE.fullmatch, stats.numbers)):
        codes = list(stats.numbers)
    if codes and not stats.declared:
        return replace(base, example=stats.examples[codes[0]])
    units = {unit_of(shape) for shape in stats.numbers} - {""}
    if len(units) > 1 and not stats.declared:
        return _as_text(base, stats)
    unit = units.pop() if len(units) == 1 else ""
    # Cells such as 1,234 have two readings. Others, such as 12,5, settle which is meant.
    by_point, by_comma = _readable(stats, "."), _readable(stats, ",")
    both = [shape for shape in by_point if shape in by_comma and set(shape) & set(".,")]
    settling = sum(stats.numbers[shape] for shape in by_point.keys() ^ by_comma.keys())
    example = stats.examples[both[0]] if both else ""
    fitting, rival, notes = (
        [given_separator] if given_separator else _fitting_separators(stats),
        None,
        [],
    )
    point = next(iter(shown)) if len(fitting) == len(shown) + 1 == 2 else fitting[0]
    is_usual = point == "." and delimiter != ";" and "," not in "".join(both)
    if both and not given_separator and not is_usual:
        if len(fitting) == 2 and len(shown) != 1 and delimiter != ",":
            rival = _numbers(stats, ",", unit)
        elif sum(stats.numbers[shape] for shape in both) > settling:
            notes.append(
                f'In "{base.name}", {example} was read as {Numbers(point, unit).parse(example)}; '
                "options.decimal_separator overrides this."
            )
    notation = _numbers(stats, point, unit)
    if not notation.is_exact:
        if notation.scale == 0 and stats.exponents == (0, 0):
            return _as_text(base, stats)  # identifiers, most likely, and a double would merge them
        notes.append(f'"{base.name}" spans over {MAX_DIGITS} digits, so its results are rounded.')
    notes += _number_notes(base.name, stats, unit)
    kind: Kind = "decimal" if notation.scale else "integer"
    column = _typed_column(base, stats, kind, notation, _readable(stats, point, unit), notes)
    return _with_alternative(column, rival, example) if rival else column


def _number_notes(name: str, stats: ColumnStats, unit: str) -> Iterator[str]:
    if unit:
        yield f'The sign {unit} in "{name}" was left out of its numbers.'
    if unit == "%" and (unsigned := [s for s in stats.numbers if "%" not in s and "9" in s]):
        yield (
            f'"{name}" also has numbers without %, such as {stats.examples[unsigned[0]]}. '
            "They were not multiplied by 100, so the column may mix two scales."
        )
    if not stats.declared and (powers := list(filter(_BARE_POWER.fullmatch, stats.numbers))):
        yield (
            f'In "{name}", {stats.examples[powers[0]]} was read as a number with an exponent. '
            f'If it is a code, pass options.column_types={{"{name}": "string"}}.'
        )


def _numbers(stats: ColumnStats, point: str, unit: str) -> Numbers:
    readable = _readable(stats, point, unit)
    digits, scale = 1, 0
    for shape in readable:
        mantissa, exponent, _ = shape.lower().partition("e")
        whole, _, fraction = mantissa.partition(point)
        low, high = stats.exponents if exponent else (0, 0)
        digits = max(digits, len(re.findall(r"\d", whole)) + high)
        scale = max(scale, len(re.findall(r"\d", fraction)) - low)
    plain = sum(readable.values()) == stats.filled and all(map(_PLAIN.fullmatch, readable))
    marks = set("".join(readable)) & set(".,")
    return Numbers(point, unit, digits, scale, bool(marks), plain and marks <= {point})


def _as_dates(base: Column, stats: ColumnStats, fitting: list[str], shown: set[str]) -> Column:
    def notation(day: str) -> Dates:
        return Dates(tuple(day + time for time in sorted(stats.times or [""])))

    if stats.date_format or not fitting:
        day = stats.date_format or "%Y-%m-%d"
        return _typed_column(base, stats, "date", Dates((day,)), stats.days)
    day, rival, notes = fitting[0], None, []
    swapped = day.replace("%d", "%_").replace("%m", "%d").replace("%_", "%m")
    # Nobody writes the month first with dots.
    if swapped in fitting and "." not in day:
        if len(shown & {day, swapped}) == 1:
            [day] = shown & {day, swapped}
            notes.append(
                f'"{base.name}" was read as {day}, like the other dates in the file; '
                "options.date_formats overrides this."
            )
        else:
            rival = notation(swapped)
    if any("%z" in time for time in stats.times):
        notes.append(f'The times in "{base.name}" name a zone, and their days are those of UTC.')
    if "%y" in day:
        notes.append(f'In "{base.name}", years 69 to 99 were read as 19xx and the rest as 20xx.')
    readable = {key: count for key, count in stats.days.items() if day in key.split("\x1f")}
    column = _typed_column(base, stats, "date", notation(day), readable, notes)
    return (
        _with_alternative(column, rival, stats.examples[next(iter(readable))]) if rival else column
    )


def _typed_column(
    base: Column,
    stats: ColumnStats,
    kind: Kind,
    notation: Notation,
    readable: Mapping[str, int],
    notes: Sequence[str] = (),
) -> Column:
    strays = stats.filled - sum(readable.values())
    return replace(
        base,
        kind="string" if strays else kind,
        notation=notation,
        readable=stats.filled - strays,
        strays=strays,
        example=next((cell for key, cell in stats.examples.items() if key not in readable), ""),
        missing=(*base.missing, *stats.missing),
        notes=tuple(notes),
    )


def _with_alternative(column: Column, rival: Notation, example: str) -> Column:
    return replace(column, rival=rival, example=column.example or example)
