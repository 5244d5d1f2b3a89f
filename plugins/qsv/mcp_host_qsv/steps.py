"""A call as it was asked for, and as it will run.

qsv is given only relative names inside a scratch folder. A `Step` says what stands behind each.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mcp_host import FileIdentity, ToolError, tabular
from mcp_host_qsv.calls import Call
from mcp_host_qsv.conversions import Source
from mcp_host_qsv.habits import Reading
from mcp_host_qsv.processes import Reach

PREVIOUS = "\0"
"""Stands for the output of the step before. No caller's value can hold this character."""


@dataclass(frozen=True)
class Request:
    command: str
    values: Mapping[str, Any]
    input_file: str | None = None
    output_file: str | None = None
    overwrite: bool = False
    sheet: str | None = None
    read_options: Mapping[str, Any] = field(default_factory=dict)
    stem: str = "input"
    """What to call the output of the step before."""


@dataclass
class Input:
    source: Source | None
    """None for the output of the step before."""
    names: list[str]
    reading: Reading
    options: tabular.Options
    headed: bool = True
    """qsv expects column names in the first row."""


@dataclass
class Step:
    call: Call
    asked: Call
    """The call with the caller's own paths."""
    suffix: str = ".csv"
    """The format of its output."""
    destination: Path | None = None
    reach: Reach = field(default_factory=Reach)
    inputs: list[Input] = field(default_factory=list)
    copies: dict[str, Path] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)
    writes: dict[str, Path] = field(default_factory=dict)
    updated: dict[Path, FileIdentity] = field(default_factory=dict)
    """Databases that gain a table, as they were when the step was checked."""
    files_read: list[Path] = field(default_factory=list)


def refuse_input(destination: Path, files_read: list[Path]) -> None:
    if destination.exists() and any(destination.samefile(file) for file in files_read):
        raise ToolError(f"{destination.name} is an input of this call. Write to another name.")
