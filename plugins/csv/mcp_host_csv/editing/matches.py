"""The rows that an edit applies to: the engine finds them, and they meet the file's own records."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Self

from mcp_host import Context, ToolError, tabular
from mcp_host_csv.editing.rewriting import Change, Editor
from mcp_host_csv.inputs import Input, Inputs
from mcp_host_csv.querying.database import open_database
from mcp_host_csv.querying.fields import unambiguous
from mcp_host_csv.querying.filters import Filter, where
from mcp_host_csv.rows import first_row_number, malformed_indexes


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
    def __init__(self, source: Input, indexes: Iterator[int], warnings: list[str]) -> None:
        self._first = first_row_number(source.layout)
        self._indexes = RowIndexes(indexes)
        self._warnings = warnings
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
        with open_database(inputs, context, t=source) as db:
            (query,), warnings = unambiguous(
                db,
                source.table,
                lambda fields: (f"SELECT n FROM t WHERE {where(match, fields)} ORDER BY n",),
            )
            yield cls(source, db.numbers(query), warnings)

    def editor(self, change: Callable[[int, list[str]], Change]) -> Editor:
        """Apply `change(row_number, cells)` to each match that is well formed."""

        def edit(start: int, batch: tabular.Batch) -> dict[int, Change]:
            changes, malformed = {}, malformed_indexes(batch)
            for at in self._indexes.within(start, len(batch.rows)):
                if at in malformed:
                    self._malformed += 1
                    continue
                self.count += 1
                if (new := change(start + at + self._first, batch.rows[at])) != {}:
                    changes[at] = new
            return changes

        return edit

    def warnings(self) -> list[str]:
        untouched = f"{self._malformed:,} malformed row(s) matched too, and were left as they are."
        return [*self._warnings, untouched] if self._malformed else self._warnings
