"""Queries on the user's database, which is attached only while they keep coming."""

import re
import time
from pathlib import Path

import duckdb

from mcp_host import FileIdentity, ToolError
from mcp_host_duckdb.jobs import Allowance, DatabaseJob
from mcp_host_duckdb.queries import Result, literal, quote
from mcp_host_duckdb.worker.engine import locked_engine
from mcp_host_duckdb.worker.statements import prepare
from mcp_host_duckdb.worker.values import fetch

# As DuckDB words it on POSIX systems and on Windows.
_HELD = re.compile("Could not set lock|already open in|used by another process")
_LOGS = (".wal", ".wal.checkpoint", ".wal.recovery")


class Attachment:
    """Keeps the engine between queries: starting one costs twenty times as much as attaching."""

    def __init__(self, allowance: Allowance) -> None:
        self._allowance = allowance
        self._engine: duckdb.DuckDBPyConnection | None = None
        self._file = Path()
        self._attached: FileIdentity | None = None
        self._unused: duckdb.DuckDBPyConnection | None = None

    def query(self, job: DatabaseJob) -> Result:
        self._hold(job)
        self.get_ready()
        cursor, self._unused = self._unused, None
        assert cursor
        # A cursor of its own takes along whatever the query leaves behind.
        with cursor:
            return fetch(cursor, prepare(cursor, job.query), job.query.limit)

    def get_ready(self) -> None:
        """Make the next query's cursor, which is best done while nobody waits."""
        if self._engine and self._attached and not self._unused:
            self._unused = self._engine.cursor()
            self._unused.execute(f"USE {catalog_name(self._file)}")

    def release(self) -> None:
        """Let a writer have the file."""
        if self._engine and self._attached:
            self._attached = self._unused = None
            self._engine.execute(f"DETACH {catalog_name(self._file)}")

    def close(self) -> None:
        if self._engine:
            self._engine.close()
        self._engine = self._attached = self._unused = None

    def _hold(self, job: DatabaseJob) -> None:
        if self._engine is None or self._file != job.database:
            self.close()
            self._file = job.database
            self._engine = locked_engine(self._allowance, files_of(job.database))
        try:
            identity = FileIdentity.of(job.database)
        except OSError as error:
            raise ToolError(f"{job.database} cannot be opened: {error.strerror}.") from None
        # No writer gets in while we hold the file, but it can be replaced.
        if identity != self._attached:
            self.release()
            attach(self._engine, job.database, job.lock_wait_seconds)
            self._attached = identity


def files_of(database: Path) -> list[str]:
    return [f"{database}{suffix}" for suffix in ("", *_LOGS)]


def catalog_name(file: Path) -> str:
    """The name that DuckDB gives the file. dbt writes it into every view."""
    name = file.name.lstrip(".").partition(".")[0] or "database"
    return quote(f"{name}_db" if name.lower() in ("main", "memory", "system", "temp") else name)


def attach(engine: duckdb.DuckDBPyConnection, file: Path, lock_wait_seconds: float) -> None:
    name, deadline = catalog_name(file), time.monotonic() + lock_wait_seconds
    while True:
        try:
            engine.execute(f"ATTACH {literal(file)} AS {name} (READ_ONLY, TYPE duckdb)")
            return
        except duckdb.Error as error:
            if not _HELD.search(str(error)):
                raise ToolError(f"{file} cannot be opened. {error}") from None
            if time.monotonic() >= deadline:
                holder = re.search(r"(?:held|open) in\s+(.*?\(PID \d+\))", str(error))
                raise ToolError(
                    f"{file.name} is open for writing in "
                    f"{holder[1] if holder else 'another program'}, and DuckDB lets nobody read it "
                    "meanwhile. Try again when that has finished, or open it read-only there."
                ) from None
        time.sleep(0.05)
