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
    select: str = ""
    """The query that reads it. Without one it is Parquet, which the engine reads as it is."""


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
    tree: dict[str, Any] | None = None
    """The syntax tree to run in place of the query's text."""
    digest: Literal["ordered", "unordered"] | None = None
    """Asks only for one row that is equal where the results are, for comparing readings."""


@dataclass(frozen=True)
class ParseJob:
    """Asks for a query's syntax tree, or None if it has none."""

    query: Query


Job = DatabaseJob | FilesJob | ParseJob


def answer(job: Job, memory_mb: int, spill_mb: int) -> Any:
    """This runs in the worker, which alone loads the engine."""
    from mcp_host_duckdb.worker.session import worker_session

    return worker_session(memory_mb, spill_mb).answer(job)


class MisreadError(ToolError):
    """The Parquet input that it names has names or numbers that the engine would misread."""


class ValueMisfitError(ToolError):
    """The query does not suit the types of its columns."""


class FilesResult(Result):
    output_file: NotRequired[str]
    rows_written: NotRequired[int]
