"""What the search for totals finds, and the labels by which a call may ask for such a row."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from mcp_host.tabular.reports.total_words import has_total_word, is_balance_label

SUM_OF_OTHERS = "the sum of the other rows"
MOST_LISTED = 50
"""More doubtful rows of one label than this are named by the label."""


class Label(NamedTuple):
    """Text that a filter asks for, in one column or in any."""

    text: str
    column: str = ""
    exact: bool = True

    def matches(self, cell: str, column: str) -> bool:
        if self.column and self.column.casefold() != column.casefold():
            return False
        wanted, own = self.text.strip().casefold(), cell.strip().casefold()
        return wanted == own if self.exact else wanted in own


class Total(NamedTuple):
    line: int
    cells: list[str]
    label: int | None = None
    """The column of its word for total, unless it has none or data rows have the same."""
    difference: str = ""
    """How it misses the sum of its rows, if it does."""

    def is_named_by(self, label: Label, names: Sequence[str]) -> bool:
        if self.label is None or not has_total_word(label.text):
            return False
        return label.matches(self.cells[self.label], names[self.label])


class DoubtfulRow(NamedTuple):
    """A row that counts as data until the caller says whether it is."""

    line: int
    cells: Sequence[str]
    why: str
    label: int | None = None
    """The column of the text that names it."""
    stands_for_many: bool = False
    """All rows with its label are meant, and they are too many to list."""

    def is_named_by(self, label: Label, names: Sequence[str]) -> bool:
        if self.label is None:
            return False
        is_specific = label.exact or has_total_word(label.text) or is_balance_label(label.text)
        return is_specific and label.matches(self.cells[self.label], names[self.label])


@dataclass
class Findings:
    totals: list[Total] = field(default_factory=list)
    doubtful: list[DoubtfulRow] = field(default_factory=list)
