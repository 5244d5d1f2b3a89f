"""What the inference of every kind of column shares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from mcp_host.tabular.values.column_stats import ColumnStats
from mcp_host.tabular.values.columns import Column, Kind, Notation

PLENTY = 100
"""This many cells in a notation prove it as well as any more would."""


@dataclass
class FileEvidence:
    """What a file as a whole says about a column that could be read two ways."""

    delimiter: str
    given_separator: str | None
    separators: set[str] = field(default_factory=set)
    """The decimal separators that some column shows beyond doubt."""
    day_formats: set[str] = field(default_factory=set)
    has_dotted_dates: bool = False


def as_text(base: Column, stats: ColumnStats) -> Column:
    if not stats.filled and not stats.missing:
        return replace(base, kind="unknown")
    values = stats.near_values + sum(stats.numbers.values()) + sum(stats.days.values())
    values += max(stats.times_of_day, stats.durations)
    if values < stats.filled / 2:
        return base
    return replace(base, example=next(iter(stats.examples.values()), ""))


def typed_column(
    base: Column,
    stats: ColumnStats,
    kind: Kind,
    notation: Notation,
    readable: Mapping[str, int],
    notes: Sequence[str] = (),
) -> Column:
    """`readable` counts the cells that `notation` reads, under their keys in `stats.examples`."""
    strays = stats.filled - sum(readable.values())
    unread = (cell for key, cell in stats.examples.items() if key not in readable)
    return replace(
        base,
        kind="string" if strays else kind,
        notation=notation,
        readable=stats.filled - strays,
        strays=strays,
        example=next(unread, ""),
        missing=(*base.missing, *stats.missing),
        notes=tuple(notes),
    )


def with_rival(column: Column, rival: Notation, example: str) -> Column:
    return replace(column, rival=rival, example=column.example or example)
