"""SQLite files, which are only ever read."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from mcp_host.errors import ToolError
from mcp_host.tabular.formats.drivers import Format, Part, Rows, choose_part
from mcp_host.tabular.notices import Notice
from mcp_host.tabular.options import Limits
from mcp_host.tabular.sql import sql_name

_TABLES = (
    "SELECT name, type FROM sqlite_master WHERE type IN ('table', 'view') "
    "AND name NOT LIKE 'sqlite\\_%' ESCAPE '\\' ORDER BY name"
)
_TIME_COLUMNS = (
    "SELECT name FROM pragma_table_xinfo(?) WHERE type LIKE 'date%' OR type LIKE 'timestamp%'"
)
_LOGS = ("-wal", "-journal")
_EPOCH = datetime(1970, 1, 1)


class Sqlite(Format):
    signatures = (b"SQLite format 3\0",)
    runs_in_worker = True
    is_finite = False  # a view may never end
    version = 2

    def companions(self, path: Path) -> list[Path]:
        return [path.with_name(path.name + suffix) for suffix in _LOGS]

    def parts(self, path: Path, limits: Limits) -> list[Part]:
        with self._opened(path) as connection:
            return [Part(name, kind) for name, kind in connection.execute(_TABLES)]

    def read(self, path: Path, part: str, limits: Limits) -> Rows:
        notices: list[Notice] = []

        def names_and_rows() -> Iterator[Any]:
            with self._opened(path) as connection:
                tables = [name for name, _ in connection.execute(_TABLES)]
                table = choose_part(path.name, part, tables)
                # Apple's Core Data counts its seconds from 2001.
                units = {} if "Z_METADATA" in tables else _time_units(connection, table)
                for name, unit in units.items():
                    fact = f'The numbers in "{name}" were read as Unix {unit}, in UTC'
                    notices.append(Notice("date_notation", fact, column=name))
                cursor = connection.execute(f"SELECT * FROM {sql_name(table)}")
                names = [column[0] for column in cursor.description]
                yield names
                rows = _decoded_rows(cursor, limits.legacy_encodings, notices)
                yield from _with_times(rows, {names.index(name): units[name] for name in units})

        rows = names_and_rows()
        return Rows(rows, next(rows), notices=notices)

    @contextmanager
    def _opened(self, path: Path) -> Iterator[sqlite3.Connection]:
        """Even a reader makes files beside a database, unless it promises that nobody writes."""
        logs = [log for log in self.companions(path) if log.is_file() and log.stat().st_size]
        try:
            with ExitStack() as stack:
                uri = f"{file_uri(path.as_uri())}?mode=ro&immutable=1"
                if logs:  # they hold changes that the file lacks, so a copy takes them in
                    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
                    for file in (path, *logs):
                        shutil.copyfile(file, folder / file.name)
                    uri = file_uri((folder / path.name).as_uri())
                yield stack.enter_context(closing(sqlite3.connect(uri, uri=True)))
        except sqlite3.Error as error:
            raise ToolError(f"{path.name} cannot be read as SQLite: {error}.") from None


def file_uri(uri: str) -> str:
    """SQLite refuses a host in a URI, so a Windows share goes into its path."""
    return uri if uri.startswith("file:///") else uri.replace("file://", "file:////", 1)


def _decoded_rows(
    cursor: sqlite3.Cursor, encodings: tuple[str, ...], notices: list[Notice]
) -> Iterator[tuple[Any, ...]]:
    """Decoding in Python is slow, so it begins at the first cell that is not UTF-8."""
    try:
        while row := cursor.fetchone():
            yield row
        return
    except sqlite3.OperationalError as error:
        if "Could not decode" not in str(error):
            raise
    cursor.connection.text_factory = lambda data: _text(data, ("utf-8", *encodings))
    fact = f"Text that is not UTF-8 was read as {' or '.join(encodings) or 'escaped bytes'}"
    notices.append(Notice("encoding", fact))
    yield from cursor  # it is still at the row that failed


def _text(data: bytes, encodings: tuple[str, ...]) -> str:
    for encoding in encodings:
        with suppress(UnicodeDecodeError):
            return data.decode(encoding)
    return data.decode(errors="backslashreplace")


def _time_units(connection: sqlite3.Connection, table: str) -> dict[str, str]:
    """The unit of each column that is declared as a time and holds Unix times."""
    units = {}
    for (name,) in connection.execute(_TIME_COLUMNS, [table]).fetchall():
        column = sql_name(name)
        [(low, high)] = connection.execute(
            f"SELECT min(abs({column})), max(abs({column})) FROM {sql_name(table)} "
            f"WHERE typeof({column}) IN ('integer', 'real') AND {column} <> 0"
        )
        if unit := high and _unix_unit(low, high):
            units[name] = unit
    return units


def _unix_unit(low: float, high: float) -> str | None:
    """Nothing for days, for digits such as 2024013112, or for a mix of units."""
    could_be_digits = any(1.99 * size <= low and high < 2.1 * size for size in (1e9, 1e11))
    if could_be_digits:
        return None
    if 1e8 <= high < 1e10:
        return "seconds"
    if low >= 1e10 and 1e11 <= high < 1e13:
        return "milliseconds"
    return None


def _with_times(rows: Iterator[tuple[Any, ...]], units: dict[int, str]) -> Iterator[Any]:
    if not units:
        yield from rows
    for row in map(list, rows):
        for at, unit in units.items():
            if isinstance(row[at], int | float):
                row[at] = _EPOCH + timedelta(**{unit: row[at]})
        yield row
