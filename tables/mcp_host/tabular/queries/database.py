"""DuckDB for one call. It computes; it is never asked to detect or to infer."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mcp_host.errors import Cancelled, ToolError
from mcp_host.tabular.delimited.quoting import sql_line
from mcp_host.tabular.loading import with_source_line
from mcp_host.tabular.sql import sql_path, sql_text
from mcp_host.tabular.table import Table
from mcp_host.tabular.writing.text import Chunks, TextChunks

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

    from mcp_host.context import Context
    from mcp_host.storage.cache import Cache

# Below this, reading the text again is as quick as keeping a columnar copy.
COPY_FROM_BYTES = 4 << 20
_ROW_GROUP_BYTES = 8 << 20
_QUICK_PARQUET = (
    "FORMAT parquet, COMPRESSION lz4, DICTIONARY_SIZE_LIMIT 1024, WRITE_BLOOM_FILTER false"
)
_FETCH_ROWS = 2048
_MOST_CELLS_OF_A_LINE = 100
_WATCH_SECONDS = 0.1


class Database:
    def __init__(
        self,
        connection: "DuckDBPyConnection",
        cache: "Cache",
        context: "Context",
        scratch: Path,
    ) -> None:
        self._connection = connection
        self._cache = cache
        self._context = context
        self._executing = False
        self._views: dict[str, Path] = {}
        self.scratch = scratch

    def show(
        self, table: Table, view: str, *, with_lines: bool = False, may_copy: bool = False
    ) -> None:
        """Make a view of text columns c0, c1, ... (NULL where empty) and `n`, the row's index."""
        if not table.columns:
            raise ToolError(f"{table.layout.name} is empty.")
        if with_lines:
            table = with_source_line(table, self._cache)
        if self._views.get(view) == table.plain_file:
            return
        rows = f"SELECT *, row_number() OVER () - 1 AS n FROM {table.sql_source()}"
        if may_copy and (copy := self._columnar_copy(table)):
            rows = (
                "SELECT COLUMNS('^c[0-9]+$'), file_row_number AS n FROM "
                f"read_parquet({sql_path(copy)}, file_row_number=true, hive_partitioning=false)"
            )
        self.run(f"CREATE OR REPLACE VIEW {view} AS {rows}")
        self._views[view] = table.plain_file

    def digest(self, sql: str) -> object:
        """Equal for queries that give the same rows in the same order."""
        import duckdb

        numbered = f"SELECT row_number() OVER (), CAST(row(*COLUMNS(*)) AS VARCHAR) FROM ({sql})"
        try:
            return self.run(f"SELECT count(*), sum(hash(numbered)) FROM ({numbered}) numbered")
        except (duckdb.ProgrammingError, duckdb.DataError) as error:
            raise ToolError(str(error)) from None

    def _columnar_copy(self, table: Table) -> Path | None:
        """None if the table is small, or if the cache has no room: the text serves as well."""
        import duckdb

        size = table.plain_file.stat().st_size
        if size < COPY_FROM_BYTES:
            return None

        def build(folder: Path) -> None:
            rows = _ROW_GROUP_BYTES * table.row_count // size
            [(copied,)] = self.run(
                f"COPY (FROM {table.sql_source()}) TO {sql_text(str(folder / 'rows.parquet'))} "
                f"({_QUICK_PARQUET}, ROW_GROUP_SIZE {min(max(rows, 2048), 122_880)})"
            )
            table.check_unchanged()
            if copied != table.row_count:
                raise RuntimeError(
                    f"The engine read {copied:,} of the {table.row_count:,} rows in "
                    f"{table.layout.name}, so no answer is given."
                )

        try:
            folder = self._cache.entry("tabular-parquet", table.plain_file, build, key="1")
        except (duckdb.IOException, OSError, ToolError):
            return None
        return folder / "rows.parquet"

    def run(self, sql: str) -> list[tuple[Any, ...]]:
        return self._execute(sql).fetchall()

    def remembered(self, table: Table, sql: str) -> list[Any]:
        """`run` for a query of one table's view alone, once for each version of that table."""
        cache, file = self._cache, table.plain_file
        if file.stat().st_size < COPY_FROM_BYTES:
            return self.run(sql)
        return cache.value("tabular-query", file, lambda: self.run(sql), key=sql)

    def chunks(self, sql: str) -> Iterator[list[tuple[Any, ...]]]:
        """A large result, a few thousand rows at a time. Run nothing else until it ends."""
        self._execute(sql)
        while chunk := self._connection.fetchmany(_FETCH_ROWS):
            self._context.check_cancelled()
            yield chunk

    def text_rows(self, cells: Sequence[str], clauses: str) -> Chunks:
        """`SELECT cells clauses`, as the chunks of `Cells`. Each cell is text, and never NULL."""
        rows = _QueryChunks(self, cells, clauses)
        # A lone column has its own rule for quotes, and a long line's SQL is slow to plan.
        return rows if 1 < len(cells) <= _MOST_CELLS_OF_A_LINE else iter(rows)

    def numbers(self, sql: str) -> Iterator[int]:
        """The one column of a large result."""
        return (number for (number,) in chain.from_iterable(self.chunks(sql)))

    def _watch(self, finished: threading.Event) -> None:
        """On a thread of its own, report the progress of queries, and stop them once cancelled."""
        while not finished.wait(_WATCH_SECONDS):
            # An interrupt that arrives just before a query starts is lost, so it is repeated.
            if self._context.cancelled:
                self._connection.interrupt()
            elif self._executing:
                with suppress(Cancelled):
                    self._context.progress(
                        max(0, self._connection.query_progress()), 100, "Computing"
                    )

    def _execute(self, sql: str) -> "DuckDBPyConnection":
        self._context.check_cancelled()
        self._executing = True
        try:
            return self._connection.execute(sql)
        finally:
            self._executing = False


@dataclass(frozen=True)
class _QueryChunks(TextChunks):
    db: Database
    cells: Sequence[str]
    clauses: str

    def __iter__(self) -> Iterator[Sequence[Sequence[str]]]:
        return self.db.chunks(f"SELECT {', '.join(self.cells)} {self.clauses}")

    def texts(self, delimiter: str, newline: str) -> Iterator[tuple[str, int]]:
        for chunk in self.db.chunks(f"SELECT {sql_line(self.cells, delimiter)} {self.clauses}"):
            yield newline.join([line for (line,) in chunk]) + newline, len(chunk)
