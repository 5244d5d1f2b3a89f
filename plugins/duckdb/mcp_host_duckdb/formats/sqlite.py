"""SQLite files, which are only ever read."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from mcp_host import ToolError
from mcp_host.tabular import Format, Limits, Part, Rows, Value, choose_part
from mcp_host_duckdb.queries import quote

_TABLES = (
    "SELECT name, type FROM sqlite_master WHERE type IN ('table', 'view') "
    "AND name NOT LIKE 'sqlite\\_%' ESCAPE '\\' ORDER BY name"
)
_LOGS = ("-wal", "-journal")


class Sqlite(Format):
    signatures = (b"SQLite format 3\0",)

    def companions(self, path: Path) -> list[Path]:
        return [path.with_name(path.name + suffix) for suffix in _LOGS]

    def parts(self, path: Path, limits: Limits) -> list[Part]:
        with self._opened(path) as connection:
            return [Part(name, kind) for name, kind in connection.execute(_TABLES)]

    def read(self, path: Path, part: str, limits: Limits) -> Rows:
        def values() -> Iterator[list[Value]]:
            with self._opened(path) as connection:
                tables = [name for name, _ in connection.execute(_TABLES)]
                name = choose_part(path.name, part, tables)
                cursor = connection.execute(f"SELECT * FROM {quote(name)}")
                yield [column[0] for column in cursor.description]
                yield from cursor

        rows = values()
        return Rows(rows, list(map(str, next(rows))))

    @contextmanager
    def _opened(self, path: Path) -> Iterator[sqlite3.Connection]:
        """Even a reader makes files beside a database, unless it promises that nobody writes."""
        logs = [log for log in self.companions(path) if log.is_file() and log.stat().st_size]
        try:
            with ExitStack() as stack:
                uri = f"{path.as_uri()}?mode=ro&immutable=1"
                if logs:  # they hold changes that the file lacks, so a copy takes them in
                    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
                    for file in (path, *logs):
                        shutil.copyfile(file, folder / file.name)
                    uri = (folder / path.name).as_uri()
                connection = stack.enter_context(closing(sqlite3.connect(uri, uri=True)))
                connection.execute("PRAGMA trusted_schema = off")
                yield connection
        except sqlite3.Error as error:
            raise ToolError(f"{path.name} cannot be read as SQLite: {error}.") from None
