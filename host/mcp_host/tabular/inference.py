"""Deciding what each column holds, from the evidence of the whole file."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from mcp_host.tabular.columns import Booleans, Column, Kind, Notation
from mcp_host.tabular.dates import Dates
from mcp_host.tabular.numbers import MAX_DIGITS, Numbers
from mcp_host.tabular.tally import Tally, unit_of

_CODE = re.compile(r"\s*[-+]?0\d+\s*")
_PHONE = re.compile(r"\s*\+\d{7,15}\s*")
_BARE_POWER = re.compile(r"\d+[eE]\d+")
_PLAIN = re.compile(r"-?\d+(\.\d+)?")


def infer_columns(
    names: Sequence[str],
    tallies: Sequence[Tally],
    declared: Mapping[int, str],
    *,
    delimiter: str,
    decimal_separator: str | None,
    null_values: Sequence[str],
) -> list[Column]:
    """A column that could be read two ways follows the file's other columns where they agree."""
    points = [_fitting_points(tally) for tally in tallies]
    orders = [_fitting_days(tally) for tally in tallies]
    typed = [at for at, tally in enumerate(tallies) if tally.text < tally.filled / 2]
    shown_points = {points[at][0] for at in typed if len(points[at]) == 1}
    shown_orders = {orders[at][0] for at in typed if len(orders[at]) == 1}
    columns = []
    for at, (name, tally) in enumerate(zip(names, tallies, strict=True)):
        base = Column(name, padded=tally.padded, decomposed=tally.decomposed)
        base = replace(base, missing=tuple(value for value in null_values if value))
        wanted = declared.get(at) or _likeliest(tally)
        if wanted in ("integer", "decimal"):
            column = _as_numbers(base, tally, decimal_separator, shown_points, delimiter)
        elif wanted == "date":
            column = _as_dates(base, tally, orders[at], shown_orders)
        elif wanted == "boolean":
            digits = (
                {shape: tally.numbers.get(shape, 0) for shape in "09"} if tally.declared else {}
            )
            readable = {"boolean": tally.booleans, **digits}
            column = _finish(base, tally, "boolean", Booleans(tally.declared), readable)
        else:
            column = base if at in declared else _as_text(base, tally)
        columns.append(replace(column, kind=declared[at]) if at in declared else column)  # type: ignore[arg-type]
    return columns


def _likeliest(tally: Tally) -> str:
    counts = {
        "decimal": sum(tally.numbers.values()),
        "date": sum(tally.days.values()),
        "boolean": tally.booleans,
    }
    kind = max(counts, key=counts.__getitem__)
    return kind if counts[kind] and counts[kind] >= tally.filled / 2 else "string"


def _as_text(base: Column, tally: Tally) -> Column:
    if not tally.filled and not tally.missing:
        return replace(base, kind="unknown")
    values = tally.near_values + sum(tally.numbers.values()) + sum(tally.days.values())
    example = next(iter(tally.examples.values()), "") if values >= tally.filled / 2 else ""
    return replace(base, example=example)


def _readable(tally: Tally, point: str, unit: str | None = None) -> dict[str, int]:
    return {
        shape: count
        for shape, count in tally.numbers.items()
        if Numbers(point, unit_of(shape) if unit is None else unit).parse(shape) is not None
    }


def _fitting_points(tally: Tally) -> list[str]:
    counts = {point: sum(_readable(tally, point).values()) for point in ".,"}
    return [point for point, count in counts.items() if count == max(counts.values())]


def _fitting_days(tally: Tally) -> list[str]:
    counts: Counter[str] = Counter()
    for formats, count in tally.days.items():
        counts.update(dict.fromkeys(formats.split("\x1f"), count))
    best = [form for form, count in counts.items() if count == max(counts.values())]
    return sorted(best, key=lambda form: not form.startswith("%d"))


def _as_numbers(
    base: Column, tally: Tally, told: str | None, shown: set[str], delimiter: str
) -> Column:
    codes = [shape for shape in tally.numbers if _CODE.fullmatch(shape)]
    if not codes and all(map(_PHONE.fullmatch, tally.numbers)):
        codes = list(tally.numbers)
    if codes and not tally.declared:
        return replace(base, example=tally.examples[codes[0]])
    units = {unit_of(shape) for shape in tally.numbers} - {""}
    if len(units) > 1 and not tally.declared:
        return _as_text(base, tally)
    unit = units.pop() if len(units) == 1 else ""
    # Cells such as 1,234 have two readings. Others, such as 12,5, settle which is meant.
    by_point, by_comma = _readable(tally, "."), _readable(tally, ",")
    both = [shape for shape in by_point if shape in by_comma and set(shape) & set(".,")]
    settling = sum(tally.numbers[shape] for shape in by_point.keys() ^ by_comma.keys())
    example = tally.examples[both[0]] if both else ""
    fitting, rival, notes = [told] if told else _fitting_points(tally), None, []
    point = next(iter(shown)) if len(fitting) == len(shown) + 1 == 2 else fitting[0]
    is_usual = point == "." and delimiter != ";" and "," not in "".join(both)
    if both and not told and not is_usual:
        if len(fitting) == 2 and len(shown) != 1 and delimiter != ",":
            rival = _numbers(tally, ",", unit)
        elif sum(tally.numbers[shape] for shape in both) > settling:
            notes.append(
                f'In "{base.name}", {example} was read as {Numbers(point, unit).parse(example)}; '
                "options.decimal_separator overrides this."
            )
    notation = _numbers(tally, point, unit)
    if not notation.is_exact:
        if notation.scale == 0 and tally.exponents == (0, 0):
            return _as_text(base, tally)  # identifiers, most likely, and a double would merge them
        notes.append(f'"{base.name}" spans over {MAX_DIGITS} digits, so its results are rounded.')
    notes += _surprises(base.name, tally, unit)
    kind: Kind = "decimal" if notation.scale else "integer"
    column = _finish(base, tally, kind, notation, _readable(tally, point, unit), notes)
    return _with_rival(column, rival, example) if rival else column


def _surprises(name: str, tally: Tally, unit: str) -> Iterator[str]:
    if unit:
        yield f'The sign {unit} in "{name}" was left out of its numbers.'
    if unit == "%" and (unsigned := [s for s in tally.numbers if "%" not in s and "9" in s]):
        yield (
            f'"{name}" also has numbers without %, such as {tally.examples[unsigned[0]]}. '
            "They were not multiplied by 100, so the column may mix two scales."
        )
    if not tally.declared and (powers := list(filter(_BARE_POWER.fullmatch, tally.numbers))):
        yield (
            f'In "{name}", {tally.examples[powers[0]]} was read as a number with an exponent. '
            f'If it is a code, pass options.column_types={{"{name}": "string"}}.'
        )


def _numbers(tally: Tally, point: str, unit: str) -> Numbers:
    readable = _readable(tally, point, unit)
    digits, scale = 1, 0
    for shape in readable:
        mantissa, exponent, _ = shape.lower().partition("e")
        whole, _, fraction = mantissa.partition(point)
        low, high = tally.exponents if exponent else (0, 0)
        digits = max(digits, len(re.findall(r"\d", whole)) + high)
        scale = max(scale, len(re.findall(r"\d", fraction)) - low)
    plain = sum(readable.values()) == tally.filled and all(map(_PLAIN.fullmatch, readable))
    marks = set("".join(readable)) & set(".,")
    return Numbers(point, unit, digits, scale, bool(marks), plain and marks <= {point})


def _as_dates(base: Column, tally: Tally, fitting: list[str], shown: set[str]) -> Column:
    def notation(day: str) -> Dates:
        return Dates(tuple(day + time for time in sorted(tally.times or [""])))

    if tally.date_format or not fitting:
        day = tally.date_format or "%Y-%m-%d"
        return _finish(base, tally, "date", Dates((day,)), tally.days)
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
    if any("%z" in time for time in tally.times):
        notes.append(f'The times in "{base.name}" name a zone, and their days are those of UTC.')
    if "%y" in day:
        notes.append(f'In "{base.name}", years 69 to 99 were read as 19xx and the rest as 20xx.')
    readable = {key: count for key, count in tally.days.items() if day in key.split("\x1f")}
    column = _finish(base, tally, "date", notation(day), readable, notes)
    return _with_rival(column, rival, tally.examples[next(iter(readable))]) if rival else column


def _finish(
    base: Column,
    tally: Tally,
    kind: Kind,
    notation: Notation,
    readable: Mapping[str, int],
    notes: Sequence[str] = (),
) -> Column:
    strays = tally.filled - sum(readable.values())
    return replace(
        base,
        kind="string" if strays else kind,
        notation=notation,
        readable=tally.filled - strays,
        strays=strays,
        example=next((cell for key, cell in tally.examples.items() if key not in readable), ""),
        missing=(*base.missing, *tally.missing),
        notes=tuple(notes),
    )


def _with_rival(column: Column, rival: Notation, example: str) -> Column:
    return replace(column, rival=rival, example=column.example or example)
