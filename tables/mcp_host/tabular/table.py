"""A table that was read whole: its rows, its columns, and what there is to say of them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

from mcp_host.errors import ToolError
from mcp_host.tabular.delimited.blocks import BlockRows, BlockSize, TextBlock, text_blocks
from mcp_host.tabular.delimited.layout import Layout
from mcp_host.tabular.delimited.parsing import Progress
from mcp_host.tabular.delimited.records import Batch
from mcp_host.tabular.doubts import Doubt, Use, Uses, question
from mcp_host.tabular.formats.cell_text import typed_rows
from mcp_host.tabular.formats.drivers import Rows
from mcp_host.tabular.formats.references import Source
from mcp_host.tabular.notices import Notice, Wording, briefly
from mcp_host.tabular.reports.findings import Total
from mcp_host.tabular.reports.names import fold, position_of
from mcp_host.tabular.sql import sql_plain_file
from mcp_host.tabular.values.column_notices import column_notices
from mcp_host.tabular.values.columns import Column
from mcp_host.tabular.values.numbers import Numbers

SOURCE_LINE = Column("source_line", "integer", Numbers(digits=15, plain=True))
"""A column that any query may name: each row's line in its file, or its row in the sheet."""


@dataclass(frozen=True, kw_only=True)
class Table:
    layout: Layout
    columns: tuple[Column, ...]
    row_count: int
    """Rows of data. Malformed ones count; blank ones and totals do not."""
    malformed_count: int
    malformed: tuple[tuple[int, str], ...]
    """Line and problem of the first hundred."""
    warnings: tuple[Notice, ...]
    """What anyone who uses the rows should be told. `notices` adds those of columns."""
    row_doubts: tuple[Doubt, ...]
    plain_file: Path
    """The data as strict comma-separated UTF-8 under `layout.columns`, for any engine.

    It is the file itself if that already is so, else a copy in the cache. Never write to it.
    """
    longest_row: int
    """No row of `plain_file` has more bytes."""
    totals: tuple[Total, ...] = ()
    """The rows that were left out as totals."""
    sources: tuple[Source, ...] = ()
    """The files that `Tables.open` read it from."""
    wording: Wording = field(default_factory=Wording)
    reread: Callable[[Mapping[str, Any]], "Table"] = field(repr=False)
    """Gives the same table under some more reading options."""
    left_out: frozenset[int] = field(default=frozenset(), repr=False)
    block_sizes: Sequence[BlockSize] = field(default=(), repr=False)

    def index(self, name: str) -> int:
        """A column's place. `source_line` comes after the last, unless the table has its own."""
        if name in self._places:
            return self._places[name]
        is_absent = position_of(name, self.layout.columns) is None
        if is_absent and fold(name) == SOURCE_LINE.name:
            return len(self.columns)
        return self.layout.index(name)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.layout.columns)}

    def column(self, name: str) -> Column:
        at = self.index(name)
        return self.columns[at] if at < len(self.columns) else SOURCE_LINE

    def using_all(self, use: Use) -> dict[str, Use]:
        return dict.fromkeys(self.layout.columns, use)

    def notices(self, uses: Uses) -> list[Notice]:
        """The facts that bear on a call which uses these columns."""
        used = (column for column in self.columns if column.name in uses)
        of_columns = (column_notices(column, uses[column.name]) for column in used)
        general = [n for n in self.warnings if not n.only_with or uses.keys() & n.only_with]
        if len(uses) < len(self.columns):
            general = briefly(general)
        return list(map(self.wording.word, chain(general, *of_columns)))

    @property
    def doubts(self) -> list[Notice]:
        """The open ones, for a tool that only shows the table and so never asks."""
        return self.worded(self.doubts_met(self.using_all(Use.SHOW | Use.VALUE | Use.KEY)))

    def doubts_met(self, uses: Uses) -> list[Doubt]:
        of_columns = (column.doubts for column in self.columns if column.name in uses)
        return [doubt for doubt in chain(self.row_doubts, *of_columns) if doubt.is_met_by(uses)]

    def require_settled(self, uses: Uses) -> None:
        """Ask about every doubt that these uses meet. For a call that cannot be run twice."""
        if doubts := self.doubts_met(uses):
            raise question(self.worded(doubts))

    def worded(self, doubts: Iterable[Doubt]) -> list[Notice]:
        return [self.wording.word(doubt.notice()) for doubt in doubts]

    def with_rivals(self, names: Iterable[str]) -> "Table":
        """With these columns read in their other notation."""
        columns = list(self.columns)
        for at in map(self.index, names):
            columns[at] = replace(columns[at], notation=columns[at].rival or columns[at].notation)
        return replace(self, columns=tuple(columns))

    def check_unchanged(self) -> None:
        """Call it after using the rows, and before replying or replacing a file."""
        for source in self.sources:
            if source.has_changed:
                raise ToolError(
                    f"{source.name} was changed by another program during this call, "
                    "so nothing was returned or written. Try again."
                )

    def blocks(
        self, progress: Progress | None = None, *, with_totals: bool = False
    ) -> Iterator[TextBlock]:
        """The text between the header and the footer. A block is parsed only when asked."""
        left_out = self.left_out
        if with_totals:
            left_out = left_out - {total.line for total in self.totals}
        return text_blocks(self.layout, self.block_sizes, left_out, progress)

    def batches(
        self, progress: Progress | None = None, *, with_totals: bool = False
    ) -> Iterator[Batch]:
        """The rows of `plain_file`. A row that is left out is among the records, with no cells."""
        return (block.batch for block in self.blocks(progress, with_totals=with_totals))

    def chunks(self, progress: Progress | None = None) -> Iterator[Sequence[list[str]]]:
        """The same rows, for `Cells`."""
        return map(BlockRows, self.blocks(progress))

    def values(self, progress: Progress | None = None) -> Rows:
        """The rows as typed values. A cell that does not fit its column's type stays text."""
        self.require_settled(self.using_all(Use.VALUE))
        return typed_rows(self.columns, self.chunks(progress), may_mix=True)

    def source_line(self, index: int) -> int:
        """That of one row of data, counting those from 0."""
        for block in self.blocks():
            if index < block.row_count:
                return block.source_lines[index]
            index -= block.row_count
        raise IndexError(index)

    def sql_source(self) -> str:
        """A DuckDB table expression for `plain_file`, with VARCHAR columns c0, c1, ..."""
        return sql_plain_file(self.plain_file, len(self.columns), self.longest_row)
