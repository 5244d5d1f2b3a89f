"""The one place that says which facts about a column bear on a call, and words them."""

from collections.abc import Iterator

from mcp_host.tabular.doubts import Use
from mcp_host.tabular.notices import Notice
from mcp_host.tabular.values.columns import Booleans, Column
from mcp_host.tabular.values.dates import Dates
from mcp_host.tabular.values.numbers import Numbers
from mcp_host.tabular.values.times import Times

_NOUNS = {Numbers: "a number", Dates: "a date", Times: "a time", Booleans: "true or false"}
_COMPUTES = Use.ORDER | Use.SUM


def column_notices(column: Column, use: Use) -> Iterator[Notice]:
    yield from column.cell_notes
    if use & Use.KEY:
        yield from column.key_notes
    if use & (Use.KEY | Use.ORDER) and column.padded and not column.notation:
        yield _padded(column)
    if use & _COMPUTES or (use & Use.VALUE and column.is_typed):
        yield from column.notes
        if column.unreadable_cells:
            yield _unreadable(column)
        if column.missing and column.notation:
            yield _missing(column)


def noun_of(column: Column) -> str:
    """What one of its values is, as in "not a number"."""
    return _NOUNS[type(column.notation)] if column.notation else "a number"


def _unreadable(column: Column) -> Notice:
    fact = (
        f'{column.unreadable_cells:,} cell(s) of "{column.name}" are not {noun_of(column)}, such '
        f'as "{column.example}", and count as no value'
    )
    return Notice("unreadable_cells", fact, column=column.name)


def _missing(column: Column) -> Notice:
    words = " or ".join(f'"{word}"' for word in column.missing[:5])
    return Notice("missing", f'In "{column.name}", {words} means no value', column=column.name)


def _padded(column: Column) -> Notice:
    fact = (
        f'Some cells of "{column.name}" begin or end with a space, which counts when they are '
        "compared"
    )
    return Notice("padded", fact, column=column.name)
