"""Where the table is in a file, and how it is written."""

import sys
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from mcp_host.tabular.dialects import Dialect
from mcp_host.tabular.encodings import Encoding
from mcp_host.tabular.headers import find_column
from mcp_host.tabular.options import Limits
from mcp_host.tabular.parsing import Block, Progress, parse_blocks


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
    notes: tuple[str, ...]
    """Each thing that was inferred and could surprise, with the option that overrides it."""

    def index(self, column: str) -> int:
        """Find a column by name, or raise an error that suggests the near one."""
        return find_column(column, self.columns, self.path.name)

    def without_footer(self, rows: int) -> "Layout":
        """The layout that ends before the last `rows` rows. Finding them reads the file."""
        starts: deque[int] = deque(maxlen=rows)
        for block in self._blocks():
            for line, cells in block.numbered_rows():
                if "".join(cells[: len(self.columns)]).strip():
                    starts.append(line)
        return replace(self, last_line=(starts[0] if starts else self.first_line) - 1)

    def _blocks(self, progress: Progress | None = None) -> Iterator[Block]:
        """The lines between the header and the footer, as parsed."""
        last_line = sys.maxsize if self.last_line is None else self.last_line
        lines = range(self.first_line, last_line + 1)
        return parse_blocks(self.path, self.encoding, self.dialect, self.limits, lines, progress)
