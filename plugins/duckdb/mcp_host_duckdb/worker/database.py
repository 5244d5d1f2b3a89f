"""Queries on the user's database, which is attached only while they keep coming."""

import re
import time
from pathlib import Path

import duckdb

from mcp_host import FileIdentity, ToolError
from mcp_host_duckdb.jobs import DatabaseJob, ResourceLimits
from mcp_host_duckdb.queries import Result, literal, quote
from mcp_host_duckdb.worker.engine import locked_engine
from mcp_host_duckdb.worker.statements import prepare
from mcp_host_duckdb.worker.values import fetch

# As DuckDB words it on POSIX systems and on Windows.
_LOCK_ERROR = re.compile(
    "Could not set lock|already open in|used by another process|Sharing violation"
)
_LOGS = (".wal", ".wal.checkpoint", ".wal.recovery")


class AttachedDatabase:
    """Keeps the engine between queries: starting one costs twenty times as much as attaching."""

    def __init__(self, limits: ResourceLimits) -> None:
        self._limits = limits
        self._engine: duckdb.DuckDBPyConnection | None = None
        self._file = Path()
        self._attached: FileIdentity | None = None
        self._next_cursor: duckdb.DuckDBPyConnection | None = None

    def query(self, job: DatabaseJob) -> Result:
        self._ensure_attached(job)
        self.prepare_cursor()
        cursor, self._next_cursor = self._next_cursor, None
        assert cursor
        # A cursor of its own takes along whatever the query leaves behind.
        with cursor:
            return fetch(cursor, prepare(cursor, job.query), job.query.limit)

    def prepare_cursor(self) -> None:
        """Make the next query's cursor, which is best done while nobody waits."""
        if self._engine and self._attached and not self._next_cursor:
            self._next_cursor = self._engine.cursor()
            self._next_cursor.execute(f"USE {catalog_name(self._file)}")

    def release(self) -> None:
        """Let a writer have the file."""
        if self._engine and self._attached:
            self._attached = self._next_cursor = None
            self._engine.execute(f"DETACH {catalog_name(self._file)}")

    def close(self) -> None:
        if self._engine:
            self._engine.close()
        self._engine = self._attached = self._next_cursor = None

    def _ensure_attached(self, job: DatabaseJob) -> None:
        if self._engine is None or self._file != job.database:
            self.close()
            self._file = job.database
            self._engine = locked_engine(self._limits, files_of(job.database))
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
    if name.lower() in ("main", "memory", "system", "temp"):
        name += "_db"
    return quote(name)


def attach(engine: duckdb.DuckDBPyConnection, file: Path, lock_wait_seconds: float) -> None:
    name, deadline = catalog_name(file), time.monotonic() + lock_wait_seconds
    while True:
        try:
            engine.execute(f"ATTACH {literal(file)} AS {name} (READ_ONLY, TYPE duckdb)")
            return
        except duckdb.Error as error:
            if not _LOCK_ERROR.search(str(error)):
                raise ToolError(f"{file} cannot be opened. {error}") from None
            if time.monotonic() >= deadline:
                named = re.search(r"(?:held|open) in\s+(.*?\(PID \d+\))", str(error))
                holder = named[1] if named else "another program"
                raise ToolError(
                    f"{file.name} is open for writing in {holder}, and DuckDB lets nobody read it "
                    "meanwhile. Try again when that has finished, or open it read-only there."
                ) from None
        time.sleep(0.05)
