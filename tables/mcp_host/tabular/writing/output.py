"""The one writer. A file's suffix decides its format."""

import gzip
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

from mcp_host.errors import ToolError
from mcp_host.tabular.delimited.parsing import Progress
from mcp_host.tabular.formats import registry
from mcp_host.tabular.formats.cell_text import in_chunks, typed_rows
from mcp_host.tabular.formats.drivers import Format, Rows, Value
from mcp_host.tabular.notices import Notice
from mcp_host.tabular.options import Limits
from mcp_host.tabular.writing.formulas import FormulaGuard, Policy
from mcp_host.tabular.writing.text import Cells, TextWriter


@dataclass(frozen=True)
class OutputFormat:
    suffix: str
    """Without a dot, and without any `.gz` after it."""
    is_gzipped: bool
    driver: Format | None
    """None for delimited text."""

    @classmethod
    def of(cls, name: str) -> "OutputFormat":
        suffix, is_gzipped = registry.suffix_of(name), registry.suffix_of(name) == "gz"
        if is_gzipped:
            suffix = registry.suffix_of(Path(name).stem) or registry.TEXT
        driver = None if suffix in registry.DELIMITERS else registry.writer_for(suffix)
        if driver is None and suffix not in registry.DELIMITERS:
            raise ToolError(
                f"output_file must end in .csv, .tsv, .xlsx, .parquet, .json or .jsonl, perhaps "
                f'followed by .gz; "{name}" does not.'
            )
        return cls(suffix, is_gzipped, driver)

    @property
    def delimiter(self) -> str | None:
        """The one that the suffix promises, if the format is delimited text."""
        return registry.DELIMITERS.get(self.suffix)


@dataclass
class Output:
    """A file in the making. It takes its place when the block of `Tables.output` ends."""

    name: str
    destination: Path
    format: OutputFormat
    draft: Path
    formula_policy: Policy
    _scratch: Path
    _limits: Limits
    _progress: Progress | None = None
    notices: list[Notice] = field(default_factory=list)

    @property
    def table_name(self) -> str:
        """For a format that names even its only table."""
        return re.sub(r"[^\w -]", "_", self.destination.name.partition(".")[0])[:31] or "Table"

    def write(self, cells: Cells) -> int:
        """Write one table, and return its count of rows."""
        if self.format.delimiter is None:
            return self.write_tables({self.table_name: cells})[self.table_name]
        with self._file() as file:
            writer = TextWriter(
                file, self.name, self.format.delimiter, self._limits, self._progress
            )
            count, delimiter, notices = writer.write(cells, self._scratch)
            self.notices += notices
            self._guard(file, delimiter)
        return count

    def write_tables(self, tables: Mapping[str, Cells | Rows]) -> dict[str, int]:
        """Write a format that types its values, and return each table's count of rows."""
        driver = self.format.driver
        if driver is None or (len(tables) > 1 and not driver.holds_many_tables):
            raise ToolError(f"{self.name} cannot hold named tables. End its name in .xlsx.")
        counts = dict.fromkeys(tables, 0)

        def counted(name: str, rows: Rows) -> Iterator[list[Value]]:
            for chunk in in_chunks(rows.values, len(rows.names or ())):
                counts[name] += len(chunk)
                if self._progress:
                    self._progress(counts[name], 0)
                yield from map(list, chunk)

        typed = {name: _typed(table, driver) for name, table in tables.items()}
        given = {name: replace(rows, values=counted(name, rows)) for name, rows in typed.items()}
        with self._file() as file:
            driver.write(file, given)
        self.notices += chain.from_iterable(rows.notices for rows in given.values())
        return counts

    @contextmanager
    def native(self, *, is_new_text: bool = True) -> Iterator[Path]:
        """For an engine that writes this format itself: the file that it should fill.

        An edit, whose other bytes must stay, says that it is no new text.
        """
        with self._file() as file:
            yield file
            if is_new_text and self.format.delimiter and file.stat().st_size:
                self._guard(file, _delimiter_of(file, self.format.delimiter))

    def _guard(self, file: Path, delimiter: str) -> None:
        guard = FormulaGuard(self.formula_policy)
        guard.protect_file(file, delimiter, self._scratch)
        self.notices += guard.notices()

    @contextmanager
    def _file(self) -> Iterator[Path]:
        if not self.format.is_gzipped:
            yield self.draft
            return
        unpacked = self._scratch / f"table.{self.format.suffix}"
        yield unpacked
        # Without a name or a time in it, the same rows give the same bytes.
        with (
            unpacked.open("rb") as source,
            self.draft.open("wb") as target,
            gzip.GzipFile("", "wb", 6, target, mtime=0) as packed,
        ):
            shutil.copyfileobj(source, packed)


def _typed(table: Cells | Rows, driver: Format) -> Rows:
    if isinstance(table, Rows):
        return table
    return typed_rows(table.columns, table.chunks, may_mix=driver.mixes_types)


def _delimiter_of(file: Path, promised: str) -> str:
    """An engine may have been told to use another than the suffix promises."""
    with file.open(encoding="utf-8", errors="replace") as stream:
        header = stream.readline(1 << 16)
    return next((mark for mark in (promised, *";\t|") if mark in header), promised)
