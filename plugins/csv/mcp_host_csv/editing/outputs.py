"""A tool's output file: written through tabular, within this plugin's limits, and hashed."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NotRequired, TextIO

from typing_extensions import TypedDict

from mcp_host import Context, ToolError, tabular
from mcp_host_csv.inputs import Inputs


class Written(TypedDict):
    output_file: str
    file_written: bool
    sha256: NotRequired[str]
    recomputed: NotRequired[list[dict[str, Any]]]
    new_errors: NotRequired[list[str]]
    warnings: list[str]


class Counted(Written):
    row_count: int


@dataclass
class Output:
    """A file in the making. In a dry run there is no `file`, and text goes nowhere."""

    context: Context
    limits: tabular.Limits
    name: str
    destination: Path
    format: tabular.OutputFormat
    file: tabular.Output | None
    policy: tabular.Policy
    draft: Path | None = None
    report: tabular.EditReport | None = None
    """What an edit through the format did besides."""
    sha256: str = ""
    notices: list[tabular.Notice | str] = field(default_factory=list)

    def guard(self, *, writes_text: bool) -> tabular.FormulaGuard:
        """For the cells that go through `text`. A new `table` is guarded by its writer."""
        return tabular.FormulaGuard(self.policy if writes_text else "preserve")

    @contextmanager
    def text(self, encoding: tabular.Encoding) -> Iterator[TextIO]:
        """For exact bytes. It is strictly encoded, so a dry run refuses what the real one would."""
        try:
            with (
                self._path() as path,
                open(path, "w", encoding=encoding.codec, newline="") as stream,
            ):
                stream.write(encoding.bom)
                yield stream
        except UnicodeEncodeError as error:
            raise ToolError(
                f'"{error.object[error.start]}" cannot be written in {encoding.name}, '
                "the file's encoding. Nothing was written. Use another character, or first "
                "make a UTF-8 copy with query_csv and output_file."
            ) from None
        self._finish()

    def table(self, cells: tabular.Cells) -> int:
        """Write a new table, and return its number of rows."""
        if self.file is None:
            return sum(map(len, cells.chunks))
        count = self.file.write(cells)
        self._finish()
        return count

    @contextmanager
    def whole_file(self) -> Iterator[Path]:
        """For a format that writes its file itself. In a dry run that is thrown away."""
        with TemporaryDirectory() as folder:
            yield self.draft or Path(folder, "draft")
        self._finish()

    def check_rows(self, rows: int) -> None:
        if rows > self.limits.max_rows:
            raise self.limits.refusal(f"{self.name} would have {rows:,} rows", "max_rows")

    def result(self, *notices: Iterable[tabular.Notice | str]) -> Written:
        every = [notice for group in (*notices, self.notices) for notice in group]
        written = Written(
            output_file=self.name, file_written=bool(self.draft), warnings=tabular.warnings(every)
        )
        if self.draft:
            written["sha256"] = self.sha256
        if self.report:
            written["warnings"] = [*self.report.warnings, *written["warnings"]]
            written["recomputed"] = self.report.recomputed
            written["new_errors"] = self.report.new_errors
        return written

    @contextmanager
    def _path(self) -> Iterator[Path | str]:
        if self.file is None:
            yield os.devnull
            return
        with self.file.native(is_new_text=False) as path:
            yield path

    def _finish(self) -> None:
        if self.file:
            self.notices += self.file.notices
        if self.draft:
            self.limits.check_size(self.name, self.draft.stat().st_size)
            with self.draft.open("rb") as stream:
                self.sha256 = hashlib.file_digest(stream, "sha256").hexdigest()


@contextmanager
def output(
    inputs: Inputs,
    context: Context,
    path: str,
    *,
    overwrite: bool,
    policy: tabular.Policy,
    dry_run: bool = False,
    kept_format: str = "",
) -> Iterator[Output]:
    """Hold the destination's lock for the block. Read the source inside it: it may be the same.

    `kept_format` is the source's, where that format writes the edited file itself.
    """
    workspace, tables = inputs.host.workspace, inputs.tables(context)
    real = workspace.destination(path, overwrite=overwrite or dry_run)
    tabular.check_not_open(real)
    name = workspace.display(real)
    output_format = tabular.OutputFormat.of(f"table.{kept_format}" if kept_format else real.name)
    out = Output(context, tables.limits, name, real, output_format, None, policy)
    if dry_run:
        if real.exists() and not overwrite:
            out.notices.append(f"{name} exists, so writing will need overwrite=true.")
        yield out
    elif kept_format:
        with workspace.write(path, overwrite=overwrite) as out.draft:
            yield out
    else:
        with tables.output(path, overwrite=overwrite, formula_policy=policy) as out.file:
            out.draft = out.file.draft
            yield out


@contextmanager
def optional_output(
    inputs: Inputs, context: Context, path: str | None, *, overwrite: bool, policy: tabular.Policy
) -> Iterator[Output | None]:
    if not path:
        yield None
        return
    with output(inputs, context, path, overwrite=overwrite, policy=policy) as out:
        yield out


def own_file(out: Output | None) -> list[Path]:
    """What a pattern must not match."""
    return [out.destination] if out else []
