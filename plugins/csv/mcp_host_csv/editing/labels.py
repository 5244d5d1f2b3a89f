"""Keeping each row under its own label, where a file writes labels only once for a group."""

from collections.abc import Mapping, Sequence

from mcp_host import tabular
from mcp_host_csv.editing.rewriting import Change


class LabelKeeper:
    """A row that follows a removed or relabelled one gets its label written, if it needs that."""

    def __init__(self, columns: Sequence[int]) -> None:
        self._above = dict.fromkeys(columns, "")
        self._follows_change = False

    def with_labels(
        self, changes: Mapping[int, Change], block: tabular.TextBlock
    ) -> Mapping[int, Change]:
        if not self._above:
            return changes
        result = dict(changes)
        for index, row in enumerate(block.batch.rows):
            change = changes.get(index, {})
            if change is not None:
                labels = {at: change.get(at, row[at]) for at in self._above}
                new = {at: label for at, label in labels.items() if label != self._above[at]}
                if new and self._follows_change:
                    result[index] = {**new, **change}
                self._above = labels
            self._follows_change = change is None or not self._above.keys().isdisjoint(change)
        return result
