"""The blocks that a scan found, read again without parsing those that nobody looks into."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from mcp_host.tabular.delimited.layout import Layout, parser_for
from mcp_host.tabular.delimited.parsing import Block, Progress
from mcp_host.tabular.delimited.records import Batch


class BlockSize(NamedTuple):
    characters: int
    lines: int
    rows: int
    is_plain: bool
    """As `Batch.is_plain`."""
    has_blank_rows: bool = False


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

    @cached_property
    def batch(self) -> Batch:
        return Batch(self.layout, *parse_text(self.layout, self.text, self.line), self._left_out)

    def with_text(self, text: str) -> Batch:
        """Other text in its place, parsed with no row left out, for checking an edit."""
        return Batch(self.layout, *parse_text(self.layout, text, self.line))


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
            yield TextBlock(text, line, size.rows, size.is_plain, layout, left_out)
            line += size.lines
