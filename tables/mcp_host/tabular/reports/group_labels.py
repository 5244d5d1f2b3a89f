"""Labels that a report writes only on the first row of each group."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import median

from mcp_host.tabular.reports.cells import Rows, filled, is_word

_MOST_WORDS = 2
_MOST_FILLED = 0.8


def columns_written_once(rows: Rows) -> list[int]:
    """Those with empty cells below their labels, left of a column that is full."""
    if not rows or all(map(all, rows)):
        return []
    columns = [[cell.strip() for cell in cells] for cells in zip(*rows, strict=True)]
    headings = sum(filled(row) == 1 and row[0].strip() != "" for row in rows)
    least = max(2, 0.9 * (len(rows) - headings))
    full = [at for at, cells in enumerate(columns) if filled(cells) >= least]
    found: list[int] = []
    for at in range(max(full, default=0)):
        if _has_groups(columns[at]) and _are_labels(columns[at], at, is_inner=bool(found)):
            found.append(at)
    return found


def _has_groups(cells: Sequence[str]) -> bool:
    """One gap is more likely a missing value."""
    return cells[0] != "" and 2 <= filled(cells) <= min(_MOST_FILLED * len(cells), len(cells) - 2)


def _are_labels(cells: Sequence[str], at: int, *, is_inner: bool) -> bool:
    """A label is not written again within its group. A note is prose, or often the same."""
    labels = list(filter(None, cells))
    repeats = sum(label == later for label, later in pairwise(labels))
    if is_inner:  # under another label of the outer column, it may come again at once
        is_note = repeats == len(labels) - 1
    elif at == 0:
        is_note = repeats > 0
    else:
        is_note = len(set(labels)) < len(labels)
    if is_note or at == 0:
        return not is_note
    is_short = median(len(one.split()) for one in labels) <= _MOST_WORDS
    return all(map(is_word, labels)) and (is_short or all(map(str.istitle, labels)))
