"""Fitting a call to its staged inputs: asking, refusing or correcting before qsv runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mcp_host import Context, Host, ToolError, tabular
from mcp_host_qsv.binary.program import Binary
from mcp_host_qsv.commands import traits
from mcp_host_qsv.commands.uses import uses_of
from mcp_host_qsv.inputs.columns import FLOAT_DIGITS, ColumnInfo
from mcp_host_qsv.inputs.files import DELIMITED_SUFFIXES
from mcp_host_qsv.inputs.rows import read_header
from mcp_host_qsv.inputs.tables import PreparedTable
from mcp_host_qsv.planning.steps import Input, Step
from mcp_host_qsv.running.staging import Staged, refuse_mixed_notations
from mcp_host_qsv.workarounds import arguments, corrections, number_doubts, refusals
from mcp_host_qsv.workarounds.dates import unify_dates
from mcp_host_qsv.workarounds.notices import about_values
from mcp_host_qsv.workarounds.sql import polars_schemas, write_schema
from mcp_host_qsv.workarounds.sums import exact_sums


@dataclass(frozen=True)
class Fitter:
    step: Step
    staged: Staged
    earlier: Sequence[ColumnInfo]
    """What is known of the columns of the step before's output."""
    folder: Path
    binary: Binary
    host: Host
    context: Context

    def fit(self) -> list[tabular.Notice]:
        """Return what the caller should be told."""
        call = self.step.call
        notices = self._ask_about_doubts()
        headers = []
        if traits.expects_header(call):
            headers = [read_header(table.file) for _, table in self.staged]
        notices += self._select_by_position(headers)
        columns = self._first_columns(headers)
        self._check_inputs_together(headers)
        self._check_input(columns)
        self._correct(columns)
        if self.staged and traits.parses_dates(call):
            notices += unify_dates(call, self._files[0], self.staged[0][1].columns)
        if traits.runs_on_polars(call) and self.step.mode == "values":
            self._write_schemas()
        return notices

    @property
    def whole_columns(self) -> list[ColumnInfo]:
        """Those of every input, unless one was judged only by its start."""
        tables = [table for _, table in self.staged]
        if any(table.columns and table.row_count is None for table in tables):
            return []
        return [column for table in tables for column in table.columns or self.earlier]

    @property
    def _files(self) -> list[Path]:
        return [self.folder / each.names[0] for each in self.step.inputs]

    def _ask_about_doubts(self) -> list[tabular.Notice]:
        """qsv is not run twice, so any doubt about the cells that it uses is asked."""
        call, text = self.step.original, self.step.argument_text()
        notices: list[tabular.Notice] = []
        doubts: list[tabular.Notice] = []
        for each, prepared in self.staged:
            uses = uses_of(call, text, [column.name for column in prepared.columns])
            if each.mode == "values":
                refusals.check_values(call, text, prepared.columns, uses)
                notices += about_values(prepared.columns, uses)
            if not (table := prepared.as_read):
                continue
            if each.source and len(self.staged) > 1:
                table = replace(table, wording=replace(table.wording, table=each.source.name))
            if each.source:
                notices += table.notices(uses)
            if each.source and self.step.only_shows:
                notices += table.doubts
            else:
                doubts += self._doubts(each, table, uses)
        if doubts:
            raise tabular.question(doubts)
        return notices

    def _doubts(
        self, each: Input, table: tabular.Table, uses: dict[str, tabular.Use]
    ) -> Iterator[tabular.Notice]:
        cache, met = self.host.cache, table.doubts_met(uses)
        if not each.source:  # the step that read the file has asked about the rest
            met = [doubt for doubt in met if doubt.code == "ambiguous"]
        elif all(table.column(name).is_typed for name in uses):
            met = [doubt for doubt in met if doubt.code != "garbled"]
        yield from table.worded(met)
        if each.mode == "values" and not any(doubt.code == "too_long" for doubt in met):
            declared = each.options.column_types
            yield from number_doubts.too_long(table, uses, declared, cache, self.context)
        if each.source and self.step.call.command == "sqlp":
            yield from number_doubts.merged_spellings(table, uses, cache, self.context)

    def _select_by_position(self, headers: list[list[str]]) -> list[tabular.Notice]:
        call = self.step.call
        before = dict(call.values)
        notices = arguments.select_by_position(call, headers)
        for name, value in call.values.items():
            if value != before[name]:
                self.step.original.values[name] = value
        return notices

    def _first_columns(self, headers: list[list[str]]) -> list[ColumnInfo]:
        if self.staged and (columns := self.staged[0][1].columns):
            return columns
        known = {column.name: column for column in self.earlier}
        names = headers[0] if headers else []
        return [known.get(name) or ColumnInfo(name, "string", False) for name in names]

    def _check_inputs_together(self, headers: list[list[str]]) -> None:
        call = self.step.call
        match call.label:
            case "cat rows":
                refuse_mixed_notations(self.staged, by_name=False)
                refusals.check_same_columns(headers)
            case "cat rowskey":
                refuse_mixed_notations(self.staged, by_name=True)
            case "diff":
                refusals.check_diff(call, *self._files)
            case "joinp" if call.has("full") and not call.has("nulls"):
                refusals.check_empty_keys(call, *self._files)

    def _check_input(self, columns: list[ColumnInfo]) -> None:
        call = self.step.call
        match call.command:
            case "datefmt" if not call.has("ts_resolution"):
                refusals.check_not_numbers(call, columns)
            case "edit" if (row_count := self.staged[0][1].row_count) is not None:
                refusals.check_row_exists(call, row_count)
            case "enum" if call.has("hash") and not call.text("hash").isdecimal():
                refusals.check_hashes(self._run_on_input("select", "--", call.text("hash")))
            case "extdedup" if call.has("select"):
                refusals.check_one_column(call)
            case "extdedup" | "extsort" if self._reads_a_table():
                refusals.check_rows_are_lines(call, self._files[0])
            case "json" | "jsonl":
                refusals.check_json(call, self._files[0])
            case "validate" | "template" | "luau" | "py":
                refusals.check_local_numbers(call, self.step.argument_text(), columns)

    def _reads_a_table(self) -> bool:
        source = self.step.inputs[0].source
        return bool(self.staged) or not source or source.path.suffix.lower() in DELIMITED_SUFFIXES

    def _correct(self, columns: list[ColumnInfo]) -> None:
        call = self.step.call
        match call.command:
            case "geoconvert" if call.has("latitude") and call.has("longitude"):
                corrections.correct_coordinates(call, self._trial)
            case "joinp" if call.has("nulls"):
                corrections.correct_nulls(call, self._trial)
            case "joinp":
                arguments.skip_empty_keys(call)
            case "pivotp":
                corrections.require_aggregate(call, self._files[0])
            case "slice":
                arguments.count_from_end(call, lambda: self._count_rows(self.staged[0][1]))
            case "sort" | "sortcheck":
                corrections.correct_sort(call, columns)
            case "sqlp":
                self._make_sums_exact()
            case "stats" | "moarstats":
                corrections.keep_decimals(call, columns)

    def _trial(self, argv: list[str], table: str) -> str:
        def run() -> str:
            with self.host.cache.scratch() as folder:
                (folder / "trial.csv").write_text(table)
                return self.binary.run(argv, folder, self.context).stdout.read_text()

        return self.host.cache.value("qsv.trial", None, run, key=repr((self.binary.identity, argv)))

    def _make_sums_exact(self) -> None:
        columns = sorted(self.whole_columns, key=lambda column: column.scale)
        decimals = [column for column in columns if column.kind == "decimal"]
        if any(column.digits > FLOAT_DIGITS for column in decimals):
            return
        scales = {column.name: column.scale for column in decimals}
        sql = self.step.call.text("sql")
        if script := self.step.texts.get(sql):
            (self.folder / sql).write_text(exact_sums(script, scales), encoding="utf-8", newline="")
        else:
            self.step.call.values["sql"] = exact_sums(sql, scales)

    def _write_schemas(self) -> None:
        schemas = polars_schemas(self.step.call, [table.columns for _, table in self.staged])
        for (each, _), schema in zip(self.staged, schemas, strict=True):
            for name in each.names:
                write_schema(self.folder / name, schema)

    def _count_rows(self, table: PreparedTable) -> int:
        argv = ["count"]
        if self.step.call.has("no_headers"):
            argv.append("--no-headers")
        elif table.row_count is not None:
            return table.row_count
        if "no_polars" in self.binary.usage("count").flags:
            argv.append("--no-polars")
        return int(self._run_on_input(*argv, "--").read_bytes())

    def _run_on_input(self, *argv: str) -> Path:
        name = self.step.inputs[0].names[0]
        process = self.binary.run([*argv, name], self.folder, self.context)
        if process.code:
            raise ToolError(f"qsv {self.step.call.label} failed: {process.messages}")
        return process.stdout
