"""What a worker keeps from one job to the next: its engines, and for a moment the database."""

import os
import sys
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import duckdb

from mcp_host import ToolError
from mcp_host_duckdb.jobs import DatabaseJob, Job, MisreadError, ParseJob, ResourceLimits
from mcp_host_duckdb.worker.database import AttachedDatabase
from mcp_host_duckdb.worker.errors import as_tool_error
from mcp_host_duckdb.worker.files import query_files
from mcp_host_duckdb.worker.statements import Parser

# Calls come in bursts, and those after the first find the catalog and the data in memory.
_STAY_ATTACHED_SECONDS = 0.25
_PAUSE_SECONDS = 0.0005


@cache
def worker_session(memory_mb: int, spill_mb: int) -> "WorkerSession":
    # SQL may read the spill folder, so never `tempfile`'s fallback, which others share.
    return WorkerSession(ResourceLimits(memory_mb, spill_mb, Path(os.environ["TMPDIR"])))


class WorkerSession:
    def __init__(self, limits: ResourceLimits) -> None:
        sys.setrecursionlimit(5000)  # for the syntax tree of the deepest query that DuckDB takes
        self._limits = limits
        self._database, self._parser = AttachedDatabase(limits), Parser(limits)
        self._answered = threading.Condition()
        threading.Thread(target=self._between_jobs, daemon=True).start()

    def answer(self, job: Job) -> Any:
        with self._answered:
            self._answered.notify()
            try:
                return self._run(job)
            except MisreadError:
                raise
            except ToolError as error:  # a subclass would make the server import the engine
                raise ToolError(str(error)) from None
            except Exception as error:
                if isinstance(error, duckdb.FatalException | duckdb.InternalException):
                    self._database.close()  # such an instance refuses all further work
                raise as_tool_error(error) from None

    def _run(self, job: Job) -> Any:
        if isinstance(job, DatabaseJob):
            return self._database.query(job)
        if isinstance(job, ParseJob):
            return self._parser.tree_of(job.query)
        self._database.release()
        return query_files(job, self._limits)

    def _between_jobs(self) -> None:
        with self._answered:
            while True:
                self._answered.wait(_PAUSE_SECONDS)  # the answer goes out first
                self._tend(self._database.prepare_cursor)
                if not self._answered.wait(_STAY_ATTACHED_SECONDS):
                    self._tend(self._database.release)
                    self._answered.wait()

    def _tend(self, step: Callable[[], None]) -> None:
        try:
            step()
        except duckdb.Error:
            self._database.close()
