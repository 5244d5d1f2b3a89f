"""Putting the files that a step reads into its scratch folder."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from mcp_host import Context, Host, tabular
from mcp_host_qsv.binary.program import Binary
from mcp_host_qsv.commands.traits import parses_dates, runs_on_polars
from mcp_host_qsv.inputs.columns import WORDING
from mcp_host_qsv.inputs.conversions import Converter
from mcp_host_qsv.inputs.files import InputFile
from mcp_host_qsv.inputs.tables import PreparedTable, TablePreparer
from mcp_host_qsv.planning.steps import Input, Step
from mcp_host_qsv.running.results import StepResult
from mcp_host_qsv.settings import Settings

Staged = list[tuple[Input, PreparedTable]]
"""The inputs that were read as tables. Those that qsv gets as they are have no entry."""


@dataclass(frozen=True)
class Stager:
    step: Step
    folder: Path
    previous: StepResult | None
    binary: Binary
    host: Host
    settings: Settings
    context: Context

    def stage(self) -> Staged:
        staged = []
        for each in self.step.inputs:
            (self.folder / each.names[0]).parent.mkdir(parents=True, exist_ok=True)
            if each.source and each.mode in ("bytes", "text"):
                self._stage_unchanged(each, each.source)
            else:
                staged.append((each, self._stage_table(each)))
        for name in self.step.writes:
            (self.folder / name).parent.mkdir()
        for name, file in self.step.copies.items():
            shutil.copyfile(file, self.folder / name)
        for name, text in self.step.texts.items():
            (self.folder / name).write_text(text, encoding="utf-8", errors="replace", newline="")
        return staged

    def _stage_unchanged(self, each: Input, source: InputFile) -> None:
        call = self.step.call
        shutil.copyfile(source.path, self.folder / each.names[0])
        if call.command == "excel" and (sheet := call.text("sheet") or source.part):
            converter = Converter(self.binary, self.host.cache, self.context)
            call.values["sheet"] = converter.sheet(source, sheet)
        if each.mode == "text" and not call.has("delimiter") and not call.command.startswith("ext"):
            call.values["delimiter"] = tabular.detect(source.path).dialect.delimiter

    def _stage_table(self, each: Input) -> PreparedTable:
        zoned = self.step.call.command == "datefmt"  # which would apply input_tz to a bare time
        preparer = TablePreparer(
            self.binary, self.host, self.settings, self.context, each.has_header, zoned
        )
        if each.source:
            typed = each.mode == "values"
            with_lines = "source_line" in self.step.original.text("sql")
            table = preparer.prepare(
                each.source, each.options, self.step.labels, typed=typed, with_lines=with_lines
            )
        else:
            table = self._previous_table(each, preparer)
        for name in each.names:
            table.link_to(self.folder / name)
        return table

    def _previous_table(self, each: Input, preparer: TablePreparer) -> PreparedTable:
        """What qsv wrote is plain already, so it is read again only where types matter."""
        assert self.previous is not None
        output, columns = self.previous.output, self.previous.columns
        is_plain = all(column.fits_a_float and not column.rewritten for column in columns)
        needs_columns = runs_on_polars(self.step.call) or parses_dates(self.step.call)
        if each.mode != "values" or (is_plain and not needs_columns):
            return PreparedTable(output, [], self.previous.row_count)
        return preparer.reread(output, each.options, columns, self.folder / "reread")


def refuse_mixed_notations(staged: Staged, *, by_name: bool) -> None:
    """For inputs whose cells are about to be stacked as they are."""
    stacks: dict[str | int, list[tuple[str, tabular.Column]]] = {}
    for each, table in staged:
        for position, column in enumerate(table.as_read.columns if table.as_read else ()):
            name = each.source.name if each.source else "the step before"
            stacks.setdefault(column.name if by_name else position, []).append((name, column))
    with WORDING.errors():
        for columns in stacks.values():
            tabular.stacked_column(columns)
