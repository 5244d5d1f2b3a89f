"""What the inference of every kind of column shares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from mcp_host.tabular.notices import Notice
from mcp_host.tabular.values.column_stats import FEW_TEXTS, ColumnStats
from mcp_host.tabular.values.columns import Column, Kind, Notation
from mcp_host.tabular.values.periods import in_time_order, is_period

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
    has_few_others = len(stats.first_texts) <= FEW_TEXTS
    if not (stats.periods and has_few_others and stats.period_cells + stats.text == stats.filled):
        return base
    is_mostly = 2 * stats.period_cells > stats.filled or all(map(is_period, stats.first_texts))
    periods = in_time_order(stats.periods, stats.first_texts) if is_mostly else []
    return replace(base, periods=(*periods, *stats.missing)) if periods else base


def typed_column(
    base: Column,
    stats: ColumnStats,
    kind: Kind,
    notation: Notation,
    readable: Mapping[str, int],
    notes: Sequence[Notice] = (),
) -> Column:
    """`readable` counts the cells that `notation` reads, under their keys in `stats.examples`."""
    unreadable = stats.filled - sum(readable.values())
    unread = (cell for key, cell in stats.examples.items() if key not in readable)
    return replace(
        base,
        kind="string" if unreadable else kind,
        notation=notation,
        unreadable_cells=unreadable,
        example=next(unread, ""),
        missing=(*base.missing, *stats.missing),
        notes=tuple(notes),
    )


def with_rival(column: Column, rival: Notation, example: str) -> Column:
    return replace(column, rival=rival, example=column.example or example)
