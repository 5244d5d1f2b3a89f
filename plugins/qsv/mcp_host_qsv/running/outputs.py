"""Writing a call's files to the user's folders. Nothing is written before this."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path

from mcp_host import Cache, Context, FileIdentity, Host, ToolError, tabular
from mcp_host_qsv.inputs.columns import WORDING
from mcp_host_qsv.inputs.files import DELIMITED_SUFFIXES
from mcp_host_qsv.inputs.reading import read_output
from mcp_host_qsv.planning.output_formats import gives_table
from mcp_host_qsv.planning.steps import Step, refuse_input
from mcp_host_qsv.running.results import StepResult


@dataclass(frozen=True)
class OutputWriter:
    host: Host
    context: Context
    overwrite: bool
    formula_policy: tabular.Policy

    def write(self, runs: Sequence[tuple[Step, StepResult]]) -> list[Path]:
        """Return the files written. Their warnings are added to the last result's."""
        copies: list[tuple[Path, Path]] = []
        files_read: list[Path] = []
        updated: dict[Path, FileIdentity] = {}
        for step, result in runs:
            copies += _files_and_destinations(step, result)
            files_read += step.files_read
            updated |= step.updated
        destinations = [destination for _, destination in copies]
        if len(set(destinations)) < len(destinations):
            raise ToolError("Two outputs have the same name. Nothing was written.")
        for destination in destinations:
            refuse_input(destination, files_read)
            self.host.workspace.destination(destination, overwrite=self.overwrite)
        step, result = runs[-1]
        for file, destination in copies:
            with WORDING.errors():
                if file == result.output and (table := self._table_to_convert(step, result)):
                    notices = self._convert(table, destination)
                else:
                    notices = self._copy(file, destination, updated.get(destination))
            result.warnings += tabular.warnings(map(WORDING.word, notices))
        return destinations

    def _table_to_convert(self, step: Step, result: StepResult) -> tabular.Table | None:
        """The output, if its file has another format or would not read back as these values."""
        is_local = any(column.mostly and column.rewritten for column in result.columns)
        is_csv = step.destination and step.destination.suffix.lower() == ".csv"
        may_mislead = is_local and is_csv and gives_table(step.call)
        if not step.converts and not may_mislead:
            return None
        folder = result.output.parent / "written"
        options = step.inputs[0].options if step.inputs else tabular.Options()
        codes = [c.name for c in result.columns if c.kind == "string" and not c.mostly]
        types = dict.fromkeys(codes, "string") | options.column_types
        options = replace(options, header_mode="first_row", column_types=types)  # type: ignore[arg-type]
        table = read_output(result.output, options, result.columns, folder, self.context)
        if step.converts:
            return table
        alone = tabular.load(result.output, Cache(folder), progress=self.context.progress)
        return table if any(map(_is_misread, table.columns, alone.columns)) else None

    def _output(self, destination: Path) -> AbstractContextManager[tabular.Output]:
        tables, policy = tabular.Tables(self.host, self.context), self.formula_policy
        return tables.output(str(destination), overwrite=self.overwrite, formula_policy=policy)

    def _convert(self, table: tabular.Table, destination: Path) -> list[tabular.Notice]:
        with self._output(destination) as output:
            output.write(tabular.Cells(table.columns, table.chunks()))
        return output.notices

    def _copy(
        self, file: Path, destination: Path, expected: FileIdentity | None
    ) -> list[tabular.Notice]:
        if destination.suffix.lower() in DELIMITED_SUFFIXES:
            with self._output(destination) as output, output.native() as target:
                shutil.copyfile(file, target)
            return output.notices
        with self.host.workspace.write(destination, overwrite=self.overwrite) as target:
            if expected and FileIdentity.of(destination) != expected:
                raise ToolError(f"{destination.name} changed meanwhile. Try again.")
            shutil.copyfile(file, target)
        return []


def _is_misread(column: tabular.Column, alone: tabular.Column) -> bool:
    """Whether a column's notation is one that its cells alone do not show."""
    known, found = column.notation, alone.notation
    if column.rival or type(known) is not type(found):
        return False
    if isinstance(known, tabular.Numbers) and isinstance(found, tabular.Numbers) and found.marked:
        has_other_signs = known.ledger_marks != found.ledger_marks
        return (
            bool(alone.rival)
            or has_other_signs
            or known.decimal_separator != found.decimal_separator
        )
    return isinstance(known, tabular.Dates) and (bool(alone.rival) or known != found)


def _files_and_destinations(step: Step, result: StepResult) -> Iterator[tuple[Path, Path]]:
    if step.destination:
        yield result.output, step.destination
    for name, destination in step.writes.items():
        staged = result.output.parent / name
        files = sorted(staged.rglob("*")) if staged.is_dir() else [staged]
        for file in files:
            if file.is_file() and not file.is_symlink():
                yield file, destination / file.relative_to(staged)
