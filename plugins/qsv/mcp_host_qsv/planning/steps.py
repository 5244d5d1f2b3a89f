"""A call as it was asked for, and as it will run.

qsv is given only relative names inside a scratch folder. A `Step` says what stands behind each.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mcp_host import FileIdentity, ToolError, tabular
from mcp_host_qsv.binary.processes import Permissions
from mcp_host_qsv.commands.calls import Call
from mcp_host_qsv.commands.traits import InputMode, input_mode
from mcp_host_qsv.inputs.files import InputFile

PREVIOUS = "\0"
"""Stands for the output of the step before. No caller's value can hold this character."""


@dataclass(frozen=True)
class Request:
    command: str
    values: Mapping[str, Any]
    input_file: str | None = None
    output_file: str | None = None
    overwrite: bool = False
    spreadsheet_formula_policy: tabular.Policy = "escape"
    sheet: str | None = None
    read_options: Mapping[str, Any] = field(default_factory=dict)
    stem: str = "input"
    """What to call the output of the step before."""
    is_last: bool = True
    """No step reads its output."""


@dataclass
class Input:
    source: InputFile | None
    """None for the output of the step before."""
    names: list[str]
    mode: InputMode
    options: tabular.Options
    has_header: bool = True
    """qsv expects column names in the first row."""


@dataclass
class Step:
    call: Call
    original: Call
    """The call with the caller's own paths."""
    suffix: str = ".csv"
    """The format of its output."""
    destination: Path | None = None
    converts: bool = False
    """`destination` has a format that qsv does not write."""
    only_shows: bool = False
    """It lists the open doubts, and never asks."""
    labels: list[tabular.Label] = field(default_factory=list)
    permissions: Permissions = field(default_factory=Permissions)
    inputs: list[Input] = field(default_factory=list)
    copies: dict[str, Path] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)
    writes: dict[str, Path] = field(default_factory=dict)
    updated: dict[Path, FileIdentity] = field(default_factory=dict)
    """Databases that gain a table, as they were when the step was checked."""
    files_read: list[Path] = field(default_factory=list)
    warnings: list[tabular.Notice] = field(default_factory=list)

    @property
    def mode(self) -> InputMode:
        return input_mode(self.original)

    def argument_text(self) -> str:
        """All that the caller wrote, scripts included, but for the names of the inputs."""
        inputs = [each.name for each in self.original.form.positionals if each.is_input]
        texts = [self.original.text(name) for name in self.original.values if name not in inputs]
        return " ".join([*texts, *self.texts.values()])


def refuse_input(destination: Path, files_read: list[Path]) -> None:
    if destination.exists() and any(destination.samefile(file) for file in files_read):
        raise ToolError(f"{destination.name} is an input of this call. Write to another name.")
