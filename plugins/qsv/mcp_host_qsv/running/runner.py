"""Running one checked step in a scratch folder."""

import json
import os
import shutil
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from mcp_host import Context, Host, ToolError, tabular
from mcp_host_qsv.binary.processes import ProcessResult, read_messages
from mcp_host_qsv.binary.program import Binary
from mcp_host_qsv.commands import traits
from mcp_host_qsv.commands.uses import uses_of
from mcp_host_qsv.inputs.columns import ColumnInfo
from mcp_host_qsv.inputs.notations import AMBIGUOUS
from mcp_host_qsv.inputs.tables import PreparedTable, read_header
from mcp_host_qsv.planning import embedded, output_formats
from mcp_host_qsv.planning.steps import Step
from mcp_host_qsv.running.results import StepResult, count_output_rows
from mcp_host_qsv.running.staging import Staged, Stager, refuse_mixed_notations
from mcp_host_qsv.settings import Settings
from mcp_host_qsv.workarounds.arguments import count_from_end, select_by_position, skip_empty_keys
from mcp_host_qsv.workarounds.corrections import (
    correct_coordinates,
    correct_sort,
    require_aggregate,
)
from mcp_host_qsv.workarounds.dates import unify_dates
from mcp_host_qsv.workarounds.keys import merged_spellings
from mcp_host_qsv.workarounds.notices import about_aggregates, about_call, about_values, check_diff
from mcp_host_qsv.workarounds.output_fixes import fix_output
from mcp_host_qsv.workarounds.sql import polars_schemas

_THROUGH_STDOUT = (".csv", ".txt", ".json", ".jsonl")
_MAX_WARNINGS_IN_ERROR = 5


@dataclass
class StepRunner:
    step: Step
    folder: Path
    previous: StepResult | None
    binary: Binary
    host: Host
    settings: Settings
    context: Context
    cache_counts: Counter[str]
    """Requests and misses of cached statistics."""

    def run(self) -> StepResult:
        step, call = self.step, self.step.call
        staged = Stager(
            step, self.folder, self.previous, self.binary, self.host, self.settings, self.context
        ).stage()
        warnings = [*step.warnings, *self._input_warnings(staged), *self._fit_to_inputs(staged)]
        output = self.folder / f"output{step.suffix}"
        by_name = step.suffix not in _THROUGH_STDOUT and output_formats.writes_by_name(call)
        if by_name or call.has("join_inputs"):  # whose statistics would go to a temporary file
            call.values["output"] = output.name
        try:
            process, cached = self._launch_or_reuse(staged, output)
        except ToolError as error:
            # qsv says that it cannot sum a text, but not which cell made the column one.
            raise ToolError("\n".join([str(error), *warnings[:_MAX_WARNINGS_IN_ERROR]])) from None
        fix_output(call, output, self._first_input if step.inputs else None, process.messages)
        input_rows = staged[0][1].row_count if staged else None
        extra_files = self._beside_input(traits.EXTRA_FILES)
        return StepResult(
            output,
            process.code,
            process.messages,
            count_output_rows(call, output, process.messages, input_rows),
            warnings,
            self._columns_as_written(staged, output),
            [file for file in extra_files if file.suffix != ".idx"],
            cached,
        )

    @property
    def _first_input(self) -> Path:
        return self.folder / self.step.inputs[0].names[0]

    def _input_warnings(self, staged: Staged) -> list[str]:
        """qsv is not run twice, so any doubt about the cells that it uses is asked."""
        step, warnings, doubts = self.step, [], []
        for each, prepared in staged:
            names = [column.name for column in prepared.columns]
            uses = uses_of(step.original, step.argument_text(), names)
            notes: list[tabular.Notice | str] = []
            if each.mode == "values":
                notes += about_values(step.original, step.argument_text(), prepared.columns, uses)
            table = prepared.as_read
            if table and not each.source:
                unsettled = (doubt for doubt in table.doubts_met(uses) if doubt.code == "ambiguous")
                doubts += table.worded(unsettled)
            elif table and each.source:
                if len(staged) > 1:
                    table = replace(table, wording=replace(table.wording, table=each.source.name))
                notes += table.notices(uses)
                if step.only_shows:
                    notes += table.doubts
                else:
                    doubts += self._doubts(table, uses)
            warnings += tabular.warnings(notes)
        if doubts:
            raise tabular.question(doubts)
        return warnings

    def _doubts(self, table: tabular.Table, uses: dict[str, tabular.Use]) -> list[tabular.Notice]:
        reads_text = any(not table.column(name).is_typed for name in uses)
        met = [doubt for doubt in table.doubts_met(uses) if reads_text or doubt.code != "garbled"]
        doubts = table.worded(met)
        if self.step.call.command == "sqlp":
            doubts += merged_spellings(table, uses, self.host.cache, self.context)
        return doubts

    def _fit_to_inputs(self, staged: Staged) -> list[str]:
        """Do what needs the inputs' columns, and return what the caller should be told."""
        call = self.step.call
        tables = [table for _, table in staged]
        if traits.runs_on_polars(call) and self.step.mode == "values":
            self._write_schemas(staged)
        headers = []
        if traits.expects_header(call):
            headers = [read_header(table.file) for table in tables]
        before = dict(call.values)
        warnings = select_by_position(call, headers)
        for name, value in call.values.items():
            if value != before[name]:
                self.step.original.values[name] = value
        if call.label in ("cat rows", "cat rowskey"):
            refuse_mixed_notations(staged, by_name=call.label == "cat rowskey")
        if call.command == "diff":
            check_diff(call, tables[0].file, tables[1].file)
        first = tables[0] if tables else PreparedTable(self.folder, [], None)
        self._correct(first, headers)
        warnings += about_call(call, headers, first.columns, first.row_count)
        all_columns = [column for table in tables for column in table.columns]
        warnings += about_aggregates(call, self.step.argument_text(), all_columns)
        if tables and traits.parses_dates(call):
            warnings += unify_dates(call, self._first_input, first.columns)
        warnings += self._about_empty_keys()
        skip_empty_keys(call)
        if call.command == "slice":
            count_from_end(call, lambda: self._count_input_rows(first))
        return warnings

    def _correct(self, first: PreparedTable, headers: list[list[str]]) -> None:
        call = self.step.call
        if call.command in ("sort", "sortcheck"):
            correct_sort(call, first.columns or self._earlier_columns(headers))
        elif call.command == "pivotp":
            require_aggregate(call, first.file)
        elif call.command == "geoconvert" and call.has("latitude"):
            correct_coordinates(call, self.binary, self.host.cache, self.context)

    def _earlier_columns(self, headers: list[list[str]]) -> list[ColumnInfo]:
        """What is known of the columns of the step before's output."""
        known = {column.name: column for column in self.previous.columns} if self.previous else {}
        names = headers[0] if headers else []
        return [known.get(name) or ColumnInfo(name, "string", False) for name in names]

    def _write_schemas(self, staged: Staged) -> None:
        schemas = polars_schemas(self.step.call, [table.columns for _, table in staged])
        for (each, _), schema in zip(staged, schemas, strict=True):
            for name in each.names:
                # qsv's help gives both names.
                for start in (name, name.removesuffix(".csv")):
                    (self.folder / f"{start}.pschema.json").write_text(schema)

    def _about_empty_keys(self) -> list[str]:
        """A full join keeps both sides, so no filter can stop empty keys from matching."""
        call = self.step.call
        if call.command != "joinp" or not call.has("full") or call.has("nulls"):
            return []
        for each, option in zip(self.step.inputs, ("columns1", "columns2"), strict=True):
            keys = call.text(option).split(",")
            header = read_header(self.folder / each.names[0])
            positions = [str(number) for number, name in enumerate(header, 1) if name in keys]
            argv = ["search", "--quick", f"--select={','.join(positions)}", "^$", each.names[0]]
            if self.binary.run(argv, self.folder, self.context).code:
                return []
        return [
            'Both files have empty keys, which may have matched each other. "join" ignores them.'
        ]

    def _count_input_rows(self, table: PreparedTable) -> int:
        argv = ["count"]
        if self.step.call.has("no_headers"):
            argv.append("--no-headers")
        elif table.row_count is not None:
            return table.row_count
        if "no_polars" in self.binary.usage("count").flags:
            argv.append("--no-polars")
        argv += ["--", self.step.inputs[0].names[0]]
        process = self.binary.run(argv, self.folder, self.context)
        if process.code:
            raise ToolError(f"The rows cannot be counted: {self._restore_names(process.messages)}")
        return int(process.stdout.read_bytes())

    def _launch_or_reuse(self, staged: Staged, output: Path) -> tuple[ProcessResult, bool]:
        """The result, and whether it came from the cache, as statistics can."""
        call = self.step.call
        if call.command not in traits.CACHED or self.previous or call.has("force", "bivariate"):
            return self._launch(output), False
        cached = True

        def build(folder: Path) -> None:
            nonlocal cached
            cached = False
            self.cache_counts["misses"] += 1
            process = self._launch(output)
            output.replace(folder / "output")
            (folder / "messages").write_text(process.messages, encoding="utf-8")

        self.cache_counts["requests"] += 1
        # A table's folder is named for its source's identity.
        files = [str(table.file) for _, table in staged]
        key = json.dumps([2, self.binary.identity, files, call.argv()])
        folder = self.host.cache.entry("qsv.statistics", None, build, key=key)
        shutil.copyfile(folder / "output", output)
        return ProcessResult(0, output, (folder / "messages").read_text(encoding="utf-8")), cached

    def _launch(self, output: Path) -> ProcessResult:
        call = self.step.call
        process = self.binary.run(call.argv(), self.folder, self.context, self.step.permissions)
        messages = self._restore_names(process.messages)
        has_split = call.has("split_ragged") and self._beside_input(traits.EXTRA_FILES)
        is_answer = traits.is_answer(call, process.code, messages)
        if not is_answer and not (has_split and process.code == 1):
            reason = messages or self._restore_names(read_messages(process.stdout))
            if "Selector" in reason and self.step.inputs[0].mode != "bytes":
                reason += f" Columns: {', '.join(read_header(self._first_input)[:60])}."
            raise ToolError(f"qsv {call.label} failed (exit code {process.code}): {reason}")
        if not output.exists():
            result_files = self._beside_input(traits.RESULT_FILES)
            if result_files and not call.has(*traits.PRINTING_OPTIONS):
                result_files[0].replace(output)
            else:
                process.stdout.replace(output)
        return ProcessResult(process.code, output, messages)

    def _columns_as_written(self, staged: Staged, output: Path) -> list[ColumnInfo]:
        columns = [column for _, table in staged for column in table.columns]
        if self.step.mode == "values":
            return [column for column in columns if column.decimal_mark == AMBIGUOUS]
        if self.previous:
            columns += self.previous.columns
        if self.step.call.command in ("rename", "safenames") and output.suffix == ".csv":
            names = dict(zip(read_header(self._first_input), read_header(output), strict=False))
            return [replace(column, name=names.get(column.name, column.name)) for column in columns]
        return columns

    def _beside_input(self, patterns: dict[str, str]) -> list[Path]:
        pattern = patterns.get(self.step.call.command)
        if pattern is None or not self.step.inputs:
            return []
        first = self._first_input
        return sorted(file for file in first.parent.glob(pattern) if file != first)

    def _restore_names(self, text: str) -> str:
        """Name files and tables in a message as the caller does."""
        text = text.replace(f"{self.folder}{os.sep}", "").replace(embedded.TABLE, "_t_")
        for each in self.step.inputs:
            if folder := each.names[-1].rpartition("/")[0]:
                text = text.replace(f"{folder}/", "")
        for name in self.step.writes:
            text = text.replace(name, name.partition("/")[2])
        return text
