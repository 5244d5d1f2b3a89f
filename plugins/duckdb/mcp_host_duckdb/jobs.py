"""What the server sends to a worker. Importing this loads no engine."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NotRequired

from mcp_host_duckdb.queries import Query, Result


@dataclass(frozen=True)
class ResourceLimits:
    """A worker's first message: what its queries may use."""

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
    format: Literal["csv", "tsv", "parquet"]


@dataclass(frozen=True)
class FilesJob:
    query: Query
    inputs: list[InputFile]
    output: OutputFile | None = None
    database: Path | None = None
    """Where to look for a table that is none of the inputs."""
    lock_wait_seconds: float = 0


class FilesResult(Result):
    output_file: NotRequired[str]
    rows_written: NotRequired[int]
