"""Where the table is in a file, and how it is written."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mcp_host.errors import ToolError
from mcp_host.tabular.areas import Region
from mcp_host.tabular.delimited.dialects import Dialect
from mcp_host.tabular.delimited.encodings import Encoding, Piece, read_text
from mcp_host.tabular.delimited.parsing import Block, Parser, Progress, whole_lines
from mcp_host.tabular.doubts import Doubt
from mcp_host.tabular.notices import Notice, excerpt, listed
from mcp_host.tabular.options import Limits
from mcp_host.tabular.origin import Origin
from mcp_host.tabular.reports.names import find_column

KEEP_NOTES = '{options}.notes="keep" reads them as data.'


@dataclass(frozen=True, kw_only=True)
class Layout:
    path: Path
    encoding: Encoding
    dialect: Dialect
    newline: str
    """The line end of the header, which new rows should use too."""
    columns: tuple[str, ...]
    """Names that are unique and not empty."""
    header: tuple[str, ...]
    """The header's cells as the file has them; none if it has no header."""
    width: int
    """Cells in a row. More than `columns` where every row ends in a delimiter."""
    skipped_lines: int
    """Lines above the header."""
    first_line: int
    """The line on which the rows begin, counting from 1."""
    last_line: int | None = None
    """The line on which the rows end, if a footer follows."""
    skip_blank_rows: bool
    limits: Limits
    notes: tuple[Notice, ...]
    """Each thing that was inferred and could surprise, with the option that overrides it."""
    origin: Origin | None = None
    """Where the text came from, if `path` is a conversion of another format."""
    positions: tuple[int, ...] | None = None
    """Which of a row's cells are `columns`, where some are passed over."""
    regions: tuple[Region, ...] = ()
    """The tables of the file or sheet, if it has several."""
    doubts: tuple[Doubt, ...] = ()
    filled_down: tuple[int, ...] = ()
    """The columns whose empty cells take the value above."""
    swapped: tuple[int, ...] = ()
    """The columns whose date cells get their day and month exchanged."""
    drops_malformed: bool = False

    @property
    def name(self) -> str:
        return self.origin.name if self.origin else self.path.name

    @property
    def is_report(self) -> bool:
        """Whether titles, notes and totals may be among its rows."""
        return self.origin is None or self.origin.is_sheet

    @property
    def rows_above_header(self) -> int:
        """As `skip_rows` counts them."""
        return self.origin.first_row - self.origin.top_row if self.origin else self.skipped_lines

    def index(self, column: str) -> int:
        """Find a column by name, or raise an error that suggests the near one."""
        try:
            return find_column(column, self.columns, self.name)
        except ToolError as error:
            if self.origin and self.origin.other_sheets:
                raise ToolError(f"{error} {self.origin.other_sheets}") from None
            raise

    def source_line(self, line: int) -> int:
        """The number that the user sees for a line of `path`: in a sheet, its row."""
        return self.origin.row_of(line) if self.origin else line

    def source_column(self, at: int) -> int:
        """Where one of `columns` is in the file or the sheet, counting from 1."""
        first = self.origin.first_column if self.origin else 1
        return first + (at if self.positions is None else self.positions[at])

    def own_cells(self, row: Sequence[str]) -> Sequence[str]:
        """Of a whole row's cells, those of `columns`."""
        if self.positions is None:
            return row
        return [row[at] for at in self.positions if at < len(row)]

    def place(self, line: int) -> str:
        return f"{'row' if self.origin else 'line'} {self.source_line(line)}"

    def without_footer(self, rows: int) -> "Layout":
        """The layout that ends before the last `rows` rows. Finding them reads the file."""
        footer: deque[tuple[int, list[str]]] = deque(maxlen=rows)
        for block in read_blocks(self):
            footer.extend(row for row in block.numbered_rows() if "".join(row[1]).strip())
        if not footer:
            return replace(self, last_line=self.first_line - 1)
        advice = "{options}.skip_footer_rows asked for that."
        notice = rows_notice(self, "skipped_rows", "at the end were left out", footer, advice)
        return replace(self, last_line=footer[0][0] - 1, notes=(*self.notes, notice))


def rows_notice(
    layout: Layout,
    code: str,
    what: str,
    rows: Sequence[tuple[int, Sequence[str]]],
    advice: str = "",
) -> Notice:
    """A notice that counts some rows and shows the first few."""
    fact = f"{len(rows):,} row(s) {what}: {shown_rows(layout, rows)}"
    return Notice(code, fact, advice, lines=[layout.source_line(line) for line, _ in rows][:100])


def shown_rows(layout: Layout, rows: Sequence[tuple[int, Sequence[str]]]) -> str:
    shown = [f"{layout.place(line)} {excerpt(cells)}" for line, cells in list(rows)[:6]]
    return listed(shown + [""] * (len(rows) - len(shown)), 6)


def read_lines(layout: Layout, progress: Progress | None = None) -> Iterator[Piece]:
    """The text between the header and the footer."""
    size = layout.path.stat().st_size
    pieces = read_text(layout.path, layout.encoding)
    for piece in whole_lines(pieces, layout.first_line, layout.last_line, layout.limits):
        if progress:
            progress(piece.position, size)
        yield piece


def parser_for(layout: Layout, line: int) -> Parser:
    return Parser(layout.name, layout.dialect, layout.limits, line)


def read_blocks(layout: Layout, progress: Progress | None = None) -> Iterator[Block]:
    parser = parser_for(layout, layout.first_line)
    for piece in read_lines(layout, progress):
        if block := parser.feed(piece.text):
            yield block
    if block := parser.finish():
        yield block
