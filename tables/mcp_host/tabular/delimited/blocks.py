"""The blocks that a scan found, read again without parsing those that nobody looks into."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from mcp_host.tabular.delimited.dialects import count_lines, is_standard
from mcp_host.tabular.delimited.layout import Layout, parser_for
from mcp_host.tabular.delimited.parsing import Block, Progress
from mcp_host.tabular.delimited.records import Batch

_STRICT_ROW = re.compile(r'[^"\n]*+(?:"[^"]*+"[^"\n]*+)*\n?')


class BlockSize(NamedTuple):
    characters: int
    lines: int
    rows: int
    is_plain: bool
    """As `Batch.is_plain`."""
    has_blank_rows: bool = False
    above: Sequence[str] = ()
    """As in `Batch`."""


@dataclass(frozen=True)
class TextBlock:
    """Whole records, as the file has them."""

    text: str
    line: int
    row_count: int
    is_plain: bool
    """Every record is a well-formed row."""
    layout: Layout
    _left_out: Collection[int] = ()
    _above: Sequence[str] = ()

    @cached_property
    def batch(self) -> Batch:
        parsed = parse_text(self.layout, self.text, self.line)
        return Batch(self.layout, *parsed, self._left_out, self._above)

    @cached_property
    def source_lines(self) -> Sequence[int]:
        """Each row's line in the user's file, or its row in the sheet."""
        lines: Sequence[int] = range(self.line, self.line + self.row_count)
        if not self.is_plain or count_lines(self.text) != self.row_count:
            lines = self.batch.row_lines
        return list(map(self.layout.source_line, lines)) if self.layout.origin else lines

    @cached_property
    def row_texts(self) -> list[str] | None:
        """Each row as it is written, where that can be told without parsing."""
        if not (self.is_plain and is_standard(self.layout.dialect)):
            return None
        return _STRICT_ROW.findall(self.text)[: self.row_count]

    def rows_at(self, indexes: Sequence[int]) -> list[list[str]]:
        """The cells of some of its rows."""
        if texts := self.row_texts:
            return list(self.layout.dialect.reader([texts[at] for at in indexes]))
        return [self.batch.rows[at] for at in indexes]

    def with_text(self, text: str) -> Batch:
        """Other text in its place, parsed with no row left out, for checking an edit."""
        return Batch(self.layout, *parse_text(self.layout, text, self.line))


class BlockRows(Sequence[list[str]]):
    """A block as a chunk of `Cells`. A writer may copy its text, and never parse it."""

    def __init__(self, block: TextBlock) -> None:
        self._block = block

    def __len__(self) -> int:
        return self._block.row_count

    def __getitem__(self, index: Any) -> Any:
        return self._block.batch.rows[index]

    def __iter__(self) -> Iterator[list[str]]:
        return iter(self._block.batch.rows)

    def text_in(self, delimiter: str, newline: str) -> str | None:
        """Its text, if that is strict and has this form already."""
        block, layout = self._block, self._block.layout
        has_form = (layout.dialect.delimiter, layout.newline) == (delimiter, newline)
        is_strict = block.is_plain and is_standard(layout.dialect) and len(layout.columns) > 1
        return block.text if has_form and is_strict and block.text.endswith("\n") else None


def parse_text(layout: Layout, text: str, line: int) -> Block:
    """Parse text that ends between two records, or with the file."""
    return parser_for(layout, line).finish(text) or Block(line, [], [], [])


def text_blocks(
    layout: Layout,
    sizes: Sequence[BlockSize],
    left_out: Collection[int] = (),
    progress: Progress | None = None,
) -> Iterator[TextBlock]:
    total = sum(size.characters for size in sizes)
    line, done = layout.first_line, 0
    with layout.path.open(encoding=layout.encoding.codec, newline="") as stream:
        stream.read(len(layout.encoding.bom))
        for _ in range(layout.first_line - 1):
            stream.readline()
        for size in sizes:
            done += size.characters
            if progress:
                progress(done, total)
            text = stream.read(size.characters)
            yield TextBlock(text, line, size.rows, size.is_plain, layout, left_out, size.above)
            line += size.lines
