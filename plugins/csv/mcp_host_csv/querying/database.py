"""DuckDB for one call. It computes; it is never asked to detect or to infer."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mcp_host import Cancelled, Context, ToolError
from mcp_host.tabular import sql_path, sql_text
from mcp_host_csv.inputs import Input, Inputs

if TYPE_CHECKING:
    import duckdb

# Below this, reading the text again is as quick as keeping a columnar copy.
COPY_FROM_BYTES = 4 << 20
_ROW_GROUP_BYTES = 8 << 20
_FETCH_ROWS = 2048
_WATCH_SECONDS = 0.1


class Database:
    def __init__(
        self,
        connection: "duckdb.DuckDBPyConnection",
        inputs: Inputs,
        context: Context,
        scratch: Path,
    ) -> None:
        self._connection = connection
        self._inputs = inputs
        self._context = context
        self._executing = False
        self.scratch = scratch

    def attach(self, source: Input, view: str, *, may_copy: bool = True) -> None:
        """Make a view of text columns c0, c1, ... (NULL where empty) and `n`, the row's index."""
        table = source.table
        if not table.columns:
            raise ToolError(f"{source.name} is empty.")
        size = table.plain_file.stat().st_size
        if size < COPY_FROM_BYTES or not may_copy:
            self.run(
                f"CREATE VIEW {view} AS SELECT *, row_number() OVER () - 1 AS n "
                f"FROM {table.sql_source()}"
            )
            return

        def build(folder: Path) -> None:
            rows = _ROW_GROUP_BYTES * table.row_count // size
            [(copied,)] = self.run(
                f"COPY (FROM {table.sql_source()}) TO {sql_text(str(folder / 'rows.parquet'))} "
                f"(FORMAT parquet, ROW_GROUP_SIZE {min(max(rows, 2048), 122_880)})"
            )
            source.check_unchanged()
            if copied != table.row_count:
                raise ToolError(
                    f"The engine read {copied:,} of the {table.row_count:,} rows in {source.name}, "
                    "so no answer is given. This is a fault in mcp-host; please report it."
                )

        folder = self._inputs.host.cache.entry("csv.parquet", table.plain_file, build, key="1")
        self.run(
            f"CREATE VIEW {view} AS SELECT COLUMNS('^c[0-9]+$'), file_row_number AS n FROM "
            f"read_parquet({sql_path(folder / 'rows.parquet')}, file_row_number=true, "
            "hive_partitioning=false)"
        )

    def run(self, sql: str) -> list[tuple[Any, ...]]:
        return self._execute(sql).fetchall()

    def remembered(self, source: Input, sql: str) -> list[Any]:
        """`run` for a query of one table's view alone, once for each version of that table."""
        cache, file = self._inputs.host.cache, source.table.plain_file
        if file.stat().st_size < COPY_FROM_BYTES:
            return self.run(sql)
        return cache.value("csv.query", file, lambda: self.run(sql), key=sql)

    def chunks(self, sql: str) -> Iterator[list[tuple[Any, ...]]]:
        """A large result, a few thousand rows at a time. Run nothing else until it ends."""
        self._execute(sql)
        while chunk := self._connection.fetchmany(_FETCH_ROWS):
            self._context.check_cancelled()
            yield chunk

    def numbers(self, sql: str) -> Iterator[int]:
        """The one column of a large result."""
        return (number for (number,) in chain.from_iterable(self.chunks(sql)))

    def watch(self, finished: threading.Event) -> None:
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

    def _execute(self, sql: str) -> "duckdb.DuckDBPyConnection":
        self._context.check_cancelled()
        self._executing = True
        try:
            return self._connection.execute(sql)
        finally:
            self._executing = False


@contextmanager
def open_for_one_query(inputs: Inputs, context: Context, source: Input) -> Iterator[Database]:
    """With `source` as `t`. A file's first call reads its text, and leaves the copy for later."""
    file, is_first = source.table.plain_file, False

    def note_first_call(_folder: Path) -> None:
        nonlocal is_first
        is_first = True

    def make_copy(background: Context) -> None:
        with open_database(inputs, background, t=source):
            pass

    if file.stat().st_size >= COPY_FROM_BYTES:
        inputs.host.cache.entry("csv.queried", file, note_first_call)
    with open_database(inputs, context, may_copy=not is_first, t=source) as db:
        yield db
    if is_first:
        inputs.later.run(make_copy)


@contextmanager
def open_database(
    inputs: Inputs, context: Context, *, may_copy: bool = True, **views: Input
) -> Iterator[Database]:
    """An engine with a view of each source. Cancelling the call interrupts it."""
    import duckdb

    tables = [source.table for source in views.values()]
    # The reader's buffers grow with the longest row, and its vectors with the number of columns.
    needed = sum(16 * table.longest_row // 2**20 + len(table.columns) // 4 for table in tables)
    with inputs.host.cache.scratch() as scratch:
        connection = duckdb.connect(
            config={
                "memory_limit": f"{inputs.settings.memory_mb + needed}MB",
                "threads": min(os.cpu_count() or 1, max(1, inputs.settings.memory_mb // 128)),
                "temp_directory": str(scratch / "spill"),
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "enable_external_file_cache": False,
                "python_enable_replacements": False,
            }
        )
        running, finished = Database(connection, inputs, context, scratch), threading.Event()
        watcher = threading.Thread(target=running.watch, args=[finished], daemon=True)
        watcher.start()
        try:
            # The bar must be on for query_progress to answer, and must not be drawn.
            connection.execute(
                "SET enable_progress_bar = true; SET enable_progress_bar_print = false"
            )
            connection.execute("SET TimeZone = 'UTC'")
            for view, source in views.items():
                running.attach(source, view, may_copy=may_copy)
            yield running
        except duckdb.OutOfMemoryException:
            raise ToolError(
                f"This needs more than {inputs.settings.memory_mb} MB of memory, or more disk "
                "for the cache. Ask for less, or raise the setting csv.memory_mb."
            ) from None
        except duckdb.Error as error:
            context.check_cancelled()
            for source in views.values():
                source.check_unchanged()
            raise ToolError(f"The query failed: {str(error).splitlines()[0]}") from error
        finally:
            finished.set()
            watcher.join()
            connection.close()
    for source in views.values():
        source.check_unchanged()
