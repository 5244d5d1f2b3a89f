"""Labels that a report writes only on the first row of each group."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from mcp_host.tabular.notices import Notice
from mcp_host.tabular.values.columns import Column

_LEAST_GROUPS = 2


def are_written_once(cells: Sequence[str]) -> bool:
    """Whether a column starts with a label, repeats none, and has empty cells below several."""
    texts = [cell.strip() for cell in cells]
    labels = list(filter(None, texts))
    groups = sum(bool(text) and not below for text, below in pairwise(texts))
    is_sparse = len(labels) <= 2 * len(texts) / 3
    return groups >= _LEAST_GROUPS and is_sparse and texts[0] != "" and _all_differ(labels)


def with_notice(column: Column) -> Column:
    notice = Notice(
        "labels_once",
        f'"{column.name}" seems to name each group only on its first row, and the empty cells '
        "below were not counted under that name",
        "If they belong to it, fill them first, as with fill_down in clean_csv.",
        column=column.name,
    )
    return replace(column, key_notes=(*column.key_notes, notice))


def _all_differ(labels: Sequence[str]) -> bool:
    return len(set(labels)) == len(labels)
