"""Running DuckDB in the host's workers, with this plugin's limits.

A process of its own also keeps the database's lock, which the system drops when any part of the
holding process closes that file.
"""

from typing import Any, overload

from mcp_host import Context, Workers
from mcp_host_duckdb.jobs import (
    DatabaseJob,
    FilesJob,
    FilesResult,
    Job,
    ParseJob,
    answer,
)
from mcp_host_duckdb.queries import Result
from mcp_host_duckdb.settings import Settings


class Pool:
    def __init__(self, workers: Workers, settings: Settings) -> None:
        self._workers = workers.with_memory_limit(settings.max_memory_mb, "duckdb.max_memory_mb")
        # DuckDB counts only part of what it allocates, so it must spill well before our limit.
        self._limits = (settings.max_memory_mb // 2, settings.max_spill_mb)

    @overload
    def run(self, job: DatabaseJob, context: Context) -> Result: ...
    @overload
    def run(self, job: FilesJob, context: Context) -> tuple[FilesResult, list[list[Any]]]: ...
    @overload
    def run(self, job: ParseJob, context: Context) -> dict[str, Any] | None: ...
    def run(self, job: Job, context: Context) -> Any:
        return self._workers.run(answer, job, *self._limits, task="The query", context=context)
