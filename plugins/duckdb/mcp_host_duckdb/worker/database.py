"""Queries on the user's database, which is attached only while one runs."""

import re
import time
from pathlib import Path

import duckdb

from mcp_host import ToolError
from mcp_host_duckdb.jobs import Allowance, DatabaseJob
from mcp_host_duckdb.queries import Result, literal, quote
from mcp_host_duckdb.worker.engine import locked_engine
from mcp_host_duckdb.worker.values import bind, fetch

# As DuckDB words it on POSIX systems and on Windows.
_HELD = re.compile("Could not set lock|already open in|used by another process")
_LOGS = (".wal", ".wal.checkpoint", ".wal.recovery")


class Databases:
    """Keeps the engine between queries: starting one costs twenty times as much as attaching."""

    def __init__(self, allowance: Allowance) -> None:
        self._allowance = allowance
        self._engines: dict[Path, duckdb.DuckDBPyConnection] = {}

    def query(self, job: DatabaseJob) -> Result:
        engine = self._engine_for(job.database)
        name = quote(_catalog_name(job.database))
        _attach(engine, job, name)
        try:
            # A cursor of its own takes along whatever the query leaves behind.
            with engine.cursor() as cursor:
                cursor.execute(f"USE {name}")
                return fetch(*bind(cursor, job.query), job.query.limit)
        finally:
            engine.execute(f"DETACH {name}")

    def close(self) -> None:
        while self._engines:
            self._engines.popitem()[1].close()

    def _engine_for(self, database: Path) -> duckdb.DuckDBPyConnection:
        if database not in self._engines:
            self.close()
            files = [f"{database}{suffix}" for suffix in ("", *_LOGS)]
            self._engines[database] = locked_engine(self._allowance, files)
        return self._engines[database]


def _catalog_name(database: Path) -> str:
    """The name that DuckDB gives the file. dbt writes it into every view."""
    name = database.name.lstrip(".").partition(".")[0] or "database"
    return f"{name}_db" if name.lower() in ("main", "memory", "system", "temp") else name


def _attach(engine: duckdb.DuckDBPyConnection, job: DatabaseJob, name: str) -> None:
    deadline = time.monotonic() + job.lock_wait_seconds
    while True:
        try:
            engine.execute(f"ATTACH {literal(job.database)} AS {name} (READ_ONLY, TYPE duckdb)")
            return
        except duckdb.Error as error:
            if not _HELD.search(str(error)):
                raise ToolError(f"{job.database} cannot be opened. {error}") from None
            if time.monotonic() >= deadline:
                holder = re.search(r"(?:held|open) in\s+(.*?\(PID \d+\))", str(error))
                raise ToolError(
                    f"{job.database.name} is open for writing in "
                    f"{holder[1] if holder else 'another program'}, and DuckDB lets nobody read it "
                    "meanwhile. Try again when that has finished, or open it read-only there."
                ) from None
        time.sleep(0.05)
