"""The files that qsv really reads: plain copies in the cache, with an index where that pays.

qsv writes its caches beside its input, follows a symbolic link to do so, and trusts them by date
alone. It is therefore never shown the user's file, and never meets a cache of an earlier run.
"""

import json
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from mcp_host import Context, Host, tabular
from mcp_host_qsv.binary.program import Binary
from mcp_host_qsv.inputs.columns import WORDING, ColumnInfo, cell_formatter, describe_column
from mcp_host_qsv.inputs.files import InputFile, link_or_copy
from mcp_host_qsv.inputs.reading import Reader, read_output
from mcp_host_qsv.inputs.rows import read_rows
from mcp_host_qsv.settings import Settings

_FORMAT = 7
_CHUNK_ROWS = 2048


@dataclass(frozen=True)
class PreparedTable:
    file: Path
    columns: list[ColumnInfo]
    row_count: int | None
    as_read: tabular.Table | None = None
    """What it is a copy of. A step's output is read only where types matter."""

    def link_to(self, target: Path) -> None:
        link_or_copy(self.file, target)
        if (index := Path(f"{self.file}.idx")).exists():
            link_or_copy(index, Path(f"{target}.idx"))


@dataclass(frozen=True)
class TablePreparer:
    binary: Binary
    host: Host
    settings: Settings
    context: Context
    has_header: bool = True
    """Whether copies start with column names, invented if need be."""
    zoned: bool = False
    """Whether times that named a zone end in +00:00. Without it, they are bare times in UTC."""

    def prepare(
        self,
        source: InputFile,
        options: tabular.Options,
        labels: Sequence[tabular.Label],
        *,
        typed: bool,
        with_lines: bool,
    ) -> PreparedTable:
        """With `typed`, numbers and dates are spelt as qsv expects and missing values are empty."""
        reader = Reader(self.binary, self.host, self.settings, self.context)
        with WORDING.errors():
            table, is_whole = reader.read(source, options, labels)
        as_read = replace(table, wording=WORDING)
        if with_lines and is_whole and table.index("source_line") == len(table.columns):
            table = tabular.Tables(self.host).with_source_line(table)
        columns = list(map(describe_column, table.columns))
        typed = typed and any(column.rewritten for column in columns)

        def build(folder: Path) -> None:
            if typed or not self.has_header:
                self._rewrite(table, folder / "table.csv", typed)
            else:
                shutil.copyfile(table.plain_file, folder / "table.csv")
            table.check_unchanged()
            self._index(folder / "table.csv")

        spelling = typed and [vars(options), self.zoned, is_whole]
        form = spelling, self.has_header, self.settings.index_over_bytes
        key = json.dumps([_FORMAT, self.binary.version, form])
        folder = self.host.cache.entry("qsv.table", table.plain_file, build, key=key)
        row_count = table.row_count if is_whole else None
        return PreparedTable(folder / "table.csv", columns, row_count, as_read)

    def reread(
        self, file: Path, options: tabular.Options, earlier: Sequence[ColumnInfo], folder: Path
    ) -> PreparedTable:
        """A step's output for a step that computes."""
        options = replace(options, header_mode="first_row" if self.has_header else "none")
        table = read_output(file, options, earlier, folder, self.context)
        found = list(map(describe_column, table.columns))
        if any(column.rewritten for column in found):
            file = folder / "typed.csv"
            self._rewrite(table, file, True)
        return PreparedTable(file, found, table.row_count, replace(table, wording=WORDING))

    def _rewrite(self, table: tabular.Table, target: Path, typed: bool) -> None:
        formatters = []
        for index, column in enumerate(table.columns):
            if typed and describe_column(column).rewritten:
                formatters.append((index, cell_formatter(column, self.zoned)))
        rows = read_rows(table.plain_file)
        with target.open("w", encoding="utf-8", newline="") as stream:
            header = list(islice(rows, 1))
            stream.write(tabular.delimited_text(header if self.has_header else []))
            while chunk := list(islice(rows, _CHUNK_ROWS)):
                self.context.check_cancelled()
                for index, format_cell in formatters:
                    for row in chunk:
                        row[index] = format_cell(row[index])
                stream.write(tabular.delimited_text(chunk))

    def _index(self, file: Path) -> None:
        if file.stat().st_size > self.settings.index_over_bytes:
            with self.host.cache.scratch() as folder:
                link_or_copy(file, folder / file.name)
                # Rows that cannot be indexed fail the command itself, with a better message.
                if self.binary.run(["index", file.name], folder, self.context).code == 0:
                    shutil.move(folder / f"{file.name}.idx", file.parent)
