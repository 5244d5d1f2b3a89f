"""Reading numbers and dates column by column, where one file may mix several notations."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from mcp_host import Cache, tabular

AMBIGUOUS = "?"


def by_column(notations: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Each column's notation. Columns of one name that differ leave it ambiguous."""
    found: dict[str, str] = {}
    for name, notation in notations:
        if notation and found.setdefault(name, notation) != notation:
            found[name] = AMBIGUOUS
    return found


def with_either_mark(
    table: tabular.Table, cache: Cache, options: tabular.Options, marks: Mapping[str, str]
) -> tabular.Table:
    """`table` was read with decimal points. `marks` holds what is known of its columns."""

    def choose(by_point: tabular.Column, by_comma: tabular.Column) -> tabular.Column:
        if by_point.unreadable_cells != by_comma.unreadable_cells:
            return by_comma if by_comma.unreadable_cells < by_point.unreadable_cells else by_point
        if (mark := marks.get(by_point.name)) in (".", ","):
            return by_comma if mark == "," else by_point
        numbers = by_point.notation
        if (
            isinstance(numbers, tabular.Numbers)
            and numbers.marked
            and not by_point.unreadable_cells
        ):
            return replace(by_point, rival=by_comma.notation, example="three digits after a mark")
        return by_point

    other = tabular.load(table.layout.path, cache, replace(options, decimal_separator=","))
    return replace(table, columns=tuple(map(choose, table.columns, other.columns)))


def with_date_formats(
    table: tabular.Table, cache: Cache, options: tabular.Options, formats: Mapping[str, str]
) -> tabular.Table:
    """Read dates in their known formats, where those still fit."""
    known = {}
    for column in table.columns:
        date_format = formats.get(column.name, AMBIGUOUS)
        if date_format == AMBIGUOUS or not isinstance(column.notation, tabular.Dates):
            continue
        if column.rival or date_format not in column.notation.formats:
            known[column.name] = date_format
    if not known:
        return table

    def choose(guessed: tabular.Column, declared: tabular.Column) -> tabular.Column:
        if declared.name in known and declared.unreadable_cells <= guessed.unreadable_cells:
            return declared
        return guessed

    other = tabular.load(table.layout.path, cache, replace(options, date_formats={**known}))
    return replace(table, columns=tuple(map(choose, table.columns, other.columns)))
