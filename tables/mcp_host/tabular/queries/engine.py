"""Starting DuckDB for a call, within a plugin's limit of memory."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mcp_host.errors import ToolError
from mcp_host.tabular.queries import database
from mcp_host.tabular.queries.database import Database
from mcp_host.tabular.queries.later import Later
from mcp_host.tabular.table import Table

if TYPE_CHECKING:
    from mcp_host.context import Context
    from mcp_host.services import Host


class Engine:
    """`section` names the plugin that has the setting `memory_mb`."""

    def __init__(self, host: "Host", memory_mb: int, section: str) -> None:
        self._cache = host.cache
        self._memory_mb = memory_mb
        self._section = section
        self._later = Later(host)

    @contextmanager
    def open(self, context: "Context", **views: Table) -> Iterator[Database]:
        """With a view of each table. Cancelling the call interrupts it."""
        with self._open(context, views, may_copy=True) as db:
            yield db

    @contextmanager
    def open_for_one_query(self, context: "Context", table: Table) -> Iterator[Database]:
        """With the view `t`. A file's first call reads its text, and leaves the copy for later."""
        is_first = False

        def note_first_call(_folder: Path) -> None:
            nonlocal is_first
            is_first = True

        def make_copy(background: "Context") -> None:
            with self.open(background, t=table):
                pass

        if table.plain_file.stat().st_size >= database.COPY_FROM_BYTES:
            self._cache.entry("tabular-queried", table.plain_file, note_first_call)
        with self._open(context, {"t": table}, may_copy=not is_first) as db:
            yield db
        if is_first:
            self._later.run(make_copy)

    @contextmanager
    def _open(
        self, context: "Context", views: dict[str, Table], *, may_copy: bool
    ) -> Iterator[Database]:
        import duckdb

        with self._cache.scratch() as scratch:
            connection = duckdb.connect(config=self._config(list(views.values()), scratch))
            db, finished = Database(connection, self._cache, context, scratch), threading.Event()
            watcher = threading.Thread(target=db._watch, args=[finished], daemon=True)
            watcher.start()
            try:
                # The bar must be on for query_progress to answer, and must not be drawn.
                connection.execute(
                    "SET enable_progress_bar = true; SET enable_progress_bar_print = false"
                )
                connection.execute("SET TimeZone = 'UTC'")
                for view, table in views.items():
                    db.show(table, view, may_copy=may_copy)
                yield db
            except duckdb.OutOfMemoryException:
                raise ToolError(
                    f"This needs more than {self._memory_mb} MB of memory, or more disk for the "
                    f"cache. Ask for less, or raise the setting {self._section}.memory_mb."
                ) from None
            except duckdb.Error as error:
                context.check_cancelled()
                for table in views.values():
                    table.check_unchanged()
                raise ToolError(f"The query failed: {str(error).splitlines()[0]}") from error
            finally:
                finished.set()
                watcher.join()
                connection.close()
        for table in views.values():
            table.check_unchanged()

    def _config(self, tables: list[Table], scratch: Path) -> dict[str, Any]:
        # The reader's buffers grow with the longest row, and its vectors with the count of columns.
        needed = sum(16 * table.longest_row // 2**20 + len(table.columns) // 4 for table in tables)
        return {
            "memory_limit": f"{self._memory_mb + needed}MB",
            "threads": min(os.cpu_count() or 1, max(1, self._memory_mb // 128)),
            "temp_directory": str(scratch / "spill"),
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "enable_external_file_cache": False,
            "python_enable_replacements": False,
        }
