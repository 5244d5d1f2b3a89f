"""Typed values as the text of cells, in one plain notation, and back."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain, islice
from typing import Any, TypeVar, cast

from mcp_host.tabular.doubts import Use, question
from mcp_host.tabular.formats.drivers import Code, Nested, Rows, Value
from mcp_host.tabular.formats.sheet_numbers import sheet_numbers
from mcp_host.tabular.values.columns import Column
from mcp_host.tabular.values.dates import Dates
from mcp_host.tabular.values.numbers import Numbers
from mcp_host.tabular.values.times import Times, format_duration

T = TypeVar("T")

NUMBER_TYPES = {int, float, Decimal}
_KINDS: dict[str, set[type]] = {
    "string": {str, Code, Nested},
    "integer": {int},
    "decimal": NUMBER_TYPES,
    "boolean": {bool},
    "date": {date, datetime},
    "time": {time},
    "duration": {time, timedelta},
}
_ENDS_IN_ZERO = re.compile(r"[.,]\d*0$")
_CHUNK_CELLS = 50_000


def _positional(number: str) -> str:
    """Without an exponent, unless that would take a great many zeros."""
    if "e" not in number:
        return number
    exact = Decimal(number)
    return f"{exact:f}" if -16 < exact.adjusted() < 24 else number


_FORMATTERS: dict[type, Callable[[Any], str]] = {
    type(None): lambda _: "",
    bool: lambda value: "true" if value else "false",
    float: lambda value: _positional(repr(value)),
    Decimal: lambda value: _positional(str(value).lower()),
    datetime: lambda value: value.isoformat(" "),
    timedelta: format_duration,
    bytes: bytes.hex,
}
_SHEET_FORMATTERS = _FORMATTERS | {float: lambda value: sheet_numbers([value])[0]}


def format_values(values: Iterable[Value], *, in_sheet: bool = False) -> list[str]:
    formatters = _SHEET_FORMATTERS if in_sheet else _FORMATTERS
    return [
        value if type(value) is str else formatters.get(type(value), str)(value) for value in values
    ]


def format_sheet_column(values: Sequence[Value], types: set[type]) -> Sequence[str]:
    """As `format_values`, but several times as fast where all the values have one of `types`."""
    if types <= {str, Code}:
        return cast(Sequence[str], values)
    if types == {float}:
        return sheet_numbers(cast(Sequence[float], values))
    if types in ({date}, {bool}):  # which have few different values
        distinct = list(set(values))
        texts = dict(zip(distinct, format_values(distinct), strict=True))
        return list(map(texts.__getitem__, values))
    return format_values(values, in_sheet=True)


def types_in(values: Sequence[Value], all_types: set[type] | None = None) -> set[type]:
    """The types of the values that are not empty. `all_types` spares finding those of all."""
    types = (all_types or set(map(type, values))) - {type(None)}
    if str in types and not any(type(value) is str and value for value in values):
        types.remove(str)
    return types


def kind_of(types: set[type]) -> str:
    """The kind of a column with values of these types; "" if they have none in common."""
    return next((kind for kind, fitting in _KINDS.items() if types and types <= fitting), "")


def typed_rows(
    columns: Sequence[Column], chunks: Iterable[Iterable[Sequence[str]]], *, may_mix: bool
) -> Rows:
    """A cell that does not fit its column stays text, and unless `may_mix` so do all of them."""
    as_values = {column.name: Use.VALUE for column in columns}
    doubts = [d for column in columns for d in column.own_doubts if d.is_met_by(as_values)]
    if doubts:
        raise question(doubt.notice() for doubt in doubts)
    readers = [_value_reader(column, may_mix=may_mix) for column in columns]
    rows = chain.from_iterable(chunks)
    return Rows(
        ([read(cell) for read, cell in zip(readers, row, strict=True)] for row in rows),
        [column.name for column in columns],
        [c.kind if c.is_typed and not c.unreadable_cells else "string" for c in columns],
        units=[_unit_of(column) for column in columns],
    )


def _unit_of(column: Column) -> str:
    numbers = column.notation
    return numbers.unit if isinstance(numbers, Numbers) and not numbers.is_loose else ""


def _value_reader(column: Column, *, may_mix: bool) -> Callable[[str], Value]:
    if column.is_nested:
        return lambda cell: Nested(cell) if cell else None
    if column.notation is None or (column.unreadable_cells and not may_mix):
        return lambda cell: None if not cell or (cell in column.missing) else cell
    notation = column.notation

    def read(cell: str) -> Value:
        value = column.parse(cell)
        if value is None:
            return cell if cell.strip() and cell not in column.missing else None
        if not column.is_typed and not column.one_spelling and _ENDS_IN_ZERO.search(cell):
            return cell  # among versions such as 3.2b, 3.10 is not 3.1
        if column.rival and column.rival.parse(cell) != value:
            raise column.ambiguity()
        if isinstance(value, datetime) and isinstance(notation, Dates):
            if notation.sql_type == "TIMESTAMPTZ":
                return value.replace(tzinfo=UTC)
            return value if notation.has_time else value.date()
        if isinstance(value, timedelta) and notation == Times():
            return (datetime.min + value).time()
        is_whole = column.kind == "integer" and isinstance(value, Decimal)
        return int(value) if is_whole and value == int(value) else value  # type: ignore[arg-type]

    return read


def plain_text(column: Column) -> Callable[[str], str]:
    """From a cell to the same value with a decimal point or an ISO date. Other cells stay."""
    unit = _unit_of(column)

    def convert(cell: str) -> str:
        value = column.parse(cell)
        if isinstance(value, Decimal):
            if "%" in cell:
                return f"{value.scaleb(2):f}%"
            return f"{value:f} {unit}" if unit and unit in cell else f"{value:f}"
        if isinstance(value, datetime) and isinstance(column.notation, Dates):
            if not column.notation.has_time:
                return value.date().isoformat()
            return value.isoformat(" ") + ("Z" if column.notation.sql_type == "TIMESTAMPTZ" else "")
        return cell

    return convert


def in_chunks(rows: Iterable[T], width: int) -> Iterator[list[T]]:
    remaining = iter(rows)
    while chunk := list(islice(remaining, max(1, _CHUNK_CELLS // max(width, 1)))):
        yield chunk
