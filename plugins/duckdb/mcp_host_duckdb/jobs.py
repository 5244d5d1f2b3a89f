"""What the server sends to a worker. Importing this loads no engine."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NotRequired

from mcp_host import ToolError
from mcp_host_duckdb.queries import Query, Result


@dataclass(frozen=True)
class ResourceLimits:
    """What a worker's queries may use."""

    memory_mb: int
    spill_mb: int
    spill_folder: Path


@dataclass(frozen=True)
class DatabaseJob:
    query: Query
    database: Path
    lock_wait_seconds: float


@dataclass(frozen=True)
class InputFile:
    """A file that a query sees as the table `name`."""

    name: str
    file: Path
    format: Literal["delimited", "parquet", "json"]
    select: str = ""
    """For a delimited file, the query that reads it."""


@dataclass(frozen=True)
class OutputFile:
    file: Path
    delimiter: str | None
    """None for Parquet."""


@dataclass(frozen=True)
class FilesJob:
    query: Query
    inputs: list[InputFile]
    output: OutputFile | None = None
    database: Path | None = None
    """Where to look for a table that is none of the inputs."""
    lock_wait_seconds: float = 0
    checks: Sequence[str] = ()
    """Queries of our own on the same inputs. Their rows come back beside the result."""


@dataclass(frozen=True)
class ParseJob:
    """Asks for a query's syntax tree, or None if it has none."""

    query: Query


Job = DatabaseJob | FilesJob | ParseJob


def answer(job: Job, memory_mb: int, spill_mb: int) -> Any:
    """This runs in the worker, which alone loads the engine."""
    from mcp_host_duckdb.worker.session import worker_session

    return worker_session(memory_mb, spill_mb).answer(job)


class CaseClashError(ToolError):
    """The input that it names has names that differ only in case, which DuckDB would confuse."""


class ValueMisfitError(ToolError):
    """The query does not suit the types of its columns."""


class FilesResult(Result):
    output_file: NotRequired[str]
    rows_written: NotRequired[int]
