"""Labels that a report writes only on the first row of each group."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import median

from mcp_host.tabular.reports.cells import Rows, is_word

_MOST_WORDS = 2


def columns_written_once(rows: Rows) -> list[int]:
    """Those with empty cells below their labels, left of a column that is full."""
    if not rows or all(map(all, rows)):
        return []
    columns = [[cell.strip() for cell in cells] for cells in zip(*rows, strict=True)]
    full = [at for at, cells in enumerate(columns) if sum(map(bool, cells)) >= 0.9 * len(rows)]
    found: list[int] = []
    for at in range(max(full, default=0)):
        labels = list(filter(None, columns[at]))
        if _has_groups(columns[at], labels) and _are_labels(labels, at, is_inner=bool(found)):
            found.append(at)
    return found


def _has_groups(cells: Sequence[str], labels: Sequence[str]) -> bool:
    gaps = len(cells) - len(labels)
    return cells[0] != "" and len(labels) >= 2 and gaps >= max(2, len(cells) / 3)


def _are_labels(labels: Sequence[str], at: int, *, is_inner: bool) -> bool:
    """A label comes again only under another of an outer column. A note is prose."""
    if is_inner:
        repeats = all(label == later for label, later in pairwise(labels))
    else:
        repeats = len(set(labels)) < len(labels)
    if repeats or at == 0:
        return not repeats
    return all(map(is_word, labels)) and median(len(one.split()) for one in labels) <= _MOST_WORDS
