"""Running one checked step in a scratch folder."""

import json
import os
import shutil
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from mcp_host import Context, Host, ToolError, tabular
from mcp_host_qsv.binary.processes import ProcessResult, read_messages
from mcp_host_qsv.binary.program import Binary
from mcp_host_qsv.commands import traits
from mcp_host_qsv.inputs.columns import ColumnInfo
from mcp_host_qsv.inputs.files import link_or_copy
from mcp_host_qsv.inputs.notations import AMBIGUOUS
from mcp_host_qsv.inputs.rows import read_header, read_rows
from mcp_host_qsv.planning import embedded, output_formats
from mcp_host_qsv.planning.steps import Step
from mcp_host_qsv.running.fitting import Fitter
from mcp_host_qsv.running.results import StepResult, count_output_rows
from mcp_host_qsv.running.staging import Staged, Stager
from mcp_host_qsv.settings import Settings
from mcp_host_qsv.workarounds.output_fixes import fix_output
from mcp_host_qsv.workarounds.sql import quote_name, write_schema
from mcp_host_qsv.workarounds.statistics import fix_statistics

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
        earlier = self.previous.columns if self.previous else []
        fitter = Fitter(step, staged, earlier, self.folder, self.binary, self.host, self.context)
        warnings = tabular.warnings([*step.warnings, *fitter.fit()])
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
        if call.command in ("stats", "moarstats") and output.suffix == ".csv":
            range_of = partial(self._range_of_text, staged[0][1].file)
            fix_statistics(output, self._first_input, fitter.whole_columns, range_of)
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

    def _range_of_text(self, table: Path, name: str) -> list[str]:
        """Empty texts if this qsv has no SQL."""

        def find() -> list[str]:
            column = quote_name(name)
            sql = f"SELECT min({column}) AS a, max({column}) AS b FROM t WHERE {column} <> ''"
            schema = json.dumps({"fields": dict.fromkeys(read_header(table), "String")})
            with self.host.cache.scratch() as folder:
                link_or_copy(table, folder / "t.csv")
                write_schema(folder / "t.csv", schema)
                process = self.binary.run(["sqlp", "--", "t.csv", sql], folder, self.context)
                return ["", ""] if process.code else list(read_rows(process.stdout))[-1]

        key = json.dumps([self.binary.identity, str(table), name])
        return self.host.cache.value("qsv.range", None, find, key=key)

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
