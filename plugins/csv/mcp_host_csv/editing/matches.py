"""The rows that an edit applies to: the engine finds them, and they meet the file's own records."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Self

from mcp_host import Context, ToolError, tabular
from mcp_host.tabular.queries import Fields, unambiguous
from mcp_host_csv.editing.rewriting import Change, Editor
from mcp_host_csv.filters import Filter, where
from mcp_host_csv.inputs import Input, Inputs
from mcp_host_csv.rows import malformed_indexes

Notices = list[tabular.Notice | str]


class RowIndexes:
    """Hands out a stream of row indexes a batch at a time."""

    def __init__(self, indexes: Iterator[int]) -> None:
        self._indexes = indexes
        self._next = next(indexes, None)

    def within(self, start: int, size: int) -> Iterator[int]:
        """The indexes that fall in this batch, counted from its start."""
        while self._next is not None and self._next < start + size:
            yield self._next - start
            self._next = next(self._indexes, None)


class Matches:
    def __init__(self, indexes: Iterator[int], notices: Notices) -> None:
        self._indexes = RowIndexes(indexes)
        self._notices = notices
        self._malformed = 0
        self.count = 0

    @classmethod
    @contextmanager
    def found(
        cls, inputs: Inputs, context: Context, source: Input, match: Sequence[Filter]
    ) -> Iterator[Self]:
        if not match:
            raise ToolError(
                "match needs at least one filter, so that no edit hits every row by chance."
            )

        def plan(fields: Fields) -> tuple[str]:
            # A row's index moves when a reading leaves out another row.
            row = fields.shown("source_line").cell if fields.is_trial else "n"
            return (f"SELECT {row} FROM t WHERE {where(match, fields)} ORDER BY n",)

        with inputs.engine.open_for_one_query(context, source.table) as db:
            (query,), notices = unambiguous(db, source.table, plan)
            yield cls(db.numbers(query), notices)

    def editor(self, change: Callable[[tabular.TextBlock, int, list[str]], Change]) -> Editor:
        """Apply `change(block, index in it, cells)` to each match that is well formed."""

        def edit(start: int, block: tabular.TextBlock) -> dict[int, Change]:
            indexes = list(self._indexes.within(start, block.row_count))
            if not indexes:
                return {}
            changes = {}
            malformed = () if block.is_plain else malformed_indexes(block.batch)
            for at, cells in zip(indexes, block.rows_at(indexes), strict=True):
                if at in malformed:
                    self._malformed += 1
                    continue
                self.count += 1
                if (new := change(block, at, cells)) != {}:
                    changes[at] = new
            return changes

        return edit

    def notices(self) -> Notices:
        untouched = f"{self._malformed:,} malformed row(s) matched too, and were left as they are."
        return [*self._notices, untouched] if self._malformed else self._notices
