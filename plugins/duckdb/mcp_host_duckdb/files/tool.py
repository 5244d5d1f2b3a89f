"""The query_files tool: from the caller's references to a worker's job."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from mcp_host import Brief, Context, FileIdentity, Host, ToolError, did_you_mean, tabular
from mcp_host_duckdb.files.checks import join_checks, key_checks
from mcp_host_duckdb.files.inputs import Input
from mcp_host_duckdb.files.usage import Usage, usage_of
from mcp_host_duckdb.formats.parquet import Parquet
from mcp_host_duckdb.jobs import (
    CaseClashError,
    FilesJob,
    FilesResult,
    OutputFile,
    ParseJob,
    ValueMisfitError,
)
from mcp_host_duckdb.pool import Pool
from mcp_host_duckdb.queries import Query
from mcp_host_duckdb.tools import Limit, Parameters

_MAX_WARNINGS = 20
_MAX_NOTES_IN_ERROR = 5
_MAX_REMEMBERED_CHECKS = 1000

OptionsByTable = Annotated[
    dict[str, tabular.Options] | None,
    Brief(
        'Reading overrides by table: {"t":{"delimiter":";"}}. Also encoding, skip_rows, '
        "decimal_separator, date_formats, column_types, rename, totals."
    ),
]


class DataFiles:
    def __init__(
        self, host: Host, pool: Pool, database: Path | None, lock_wait_seconds: float
    ) -> None:
        self._host = host
        self._pool = pool
        self._database = database
        self._lock_wait_seconds = lock_wait_seconds
        self._checked: dict[object, list[Any]] = {}
        """What each check found, by its SQL and the files that it read."""

    def query_files(
        self,
        context: Context,
        query: str,
        files: dict[str, str],
        parameters: Parameters = None,
        limit: Limit = 1000,
        options: OptionsByTable = None,
        output_file: str | None = None,
        overwrite: bool = False,
    ) -> FilesResult:
        """Run one reading DuckDB statement over CSV, Excel, Parquet, JSON and SQLite files: joins,
        windows, pivots, computed columns. Decimals and integers past 2^53 come as strings.

        Args:
            files: Table name to reference: {"t":"a.csv"}, b.xlsx#Sheet, c.zip#a.csv, d.db#table,
                e.json#key, or a pattern to stack, in/*.csv.
            parameters: Values for the ? marks.
            output_file: Save all rows as .csv, .tsv, .xlsx, .parquet, .json or .jsonl.
        """
        tables, options = tabular.Tables(self._host, context), options or {}
        _check_names(files, options)
        asked = Query(query, parameters or (), limit)
        with ExitStack() as stack:
            out = None
            if output_file:  # locked before anything is read, since it may also be an input
                out = stack.enter_context(tables.output(output_file, overwrite=overwrite))
            tree = self._pool.run(ParseJob(asked), context)
            call = _Call(
                tables, usage_of(tree, query, asked.parameters), [out.destination] if out else []
            )
            inputs = [Input(name, path, options.get(name)) for name, path in files.items()]
            for one in inputs:
                one.open(tables, call.usage, call.skip)
            with self._output(out) as target:
                job = FilesJob(asked, [], target, self._database, self._lock_wait_seconds)
                result, notices = self._answer(job, inputs, call, context)
        if out:
            result["output_file"] = out.name
            notices += out.notices
        warnings = tabular.warnings([*result.pop("warnings", []), *notices])
        if (extra := len(warnings) - _MAX_WARNINGS) > 0:
            warnings[_MAX_WARNINGS:] = [f"And {extra:,} more notes on how the files were read."]
        if warnings:
            result["warnings"] = warnings
        return result

    @contextmanager
    def _output(self, out: tabular.Output | None) -> Iterator[OutputFile | None]:
        """DuckDB writes delimited text and Parquet itself. Other formats go by way of Parquet."""
        if out is None:
            yield None
        elif out.format.delimiter or isinstance(out.format.driver, Parquet):
            with out.native() as file:
                yield OutputFile(file, out.format.delimiter)
        else:
            with self._host.cache.scratch() as folder:
                yield OutputFile(folder / "rows.parquet", None)
                rows = Parquet().read(folder / "rows.parquet", "", tabular.Limits())
                out.write_tables({out.table_name: rows})

    def _answer(
        self, job: FilesJob, inputs: Sequence[Input], call: "_Call", context: Context
    ) -> tuple[FilesResult, list[str]]:
        """Run the query, again with another reading of an input where the first cannot serve."""
        first_error = None
        while True:
            views = [one.view for one in inputs if one.view]
            try:
                result, found = self._run(job, inputs, call.usage, context)
                return result, [*found, *(notice for view in views for notice in view.notices())]
            except CaseClashError as clash:
                [one] = [one for one in inputs if one.name == clash.args[0]]
                one.open_as_table(call.tables, call.usage, call.skip)
            except ToolError as error:
                notices = tabular.warnings(n for view in views for n in view.notices())
                # DuckDB says that it cannot sum a VARCHAR, but not which cell made it one.
                explained = ToolError("\n".join([str(error), *notices[:_MAX_NOTES_IN_ERROR]]))
                may_be_text = [view for view in views if view.has_text_to_give()]
                if first_error or not (isinstance(error, ValueMisfitError) and may_be_text):
                    raise first_error or explained from None
                first_error = explained
                for view in may_be_text:
                    view.all_as_text = True

    def _run(
        self, job: FilesJob, inputs: Sequence[Input], usage: Usage, context: Context
    ) -> tuple[FilesResult, list[str]]:
        """The result, and the notices of checking the query's keys."""
        files = [one.for_worker() for one in inputs]
        views = [one.view for one in inputs if one.view]
        columns = {view.name.lower(): set(map(str.lower, view.sql_names)) for view in views}
        checks = [check for view in views for check in key_checks(view)]
        checks += join_checks(usage, files, columns)
        versions = tuple((file, FileIdentity.of(file.file)) for file in files) if checks else ()
        found = {check.sql: self._checked.get((check.sql, versions)) for check in checks}
        due = [sql for sql, rows in found.items() if rows is None]
        result, rows_found = self._pool.run(replace(job, inputs=files, checks=due), context)
        if len(self._checked) > _MAX_REMEMBERED_CHECKS:
            self._checked.clear()
        for sql, rows in zip(due, rows_found, strict=True):
            found[sql] = self._checked[sql, versions] = rows
        return result, [check.notice(row) for check in checks for row in found[check.sql] or ()]


@dataclass(frozen=True)
class _Call:
    tables: tabular.Tables
    usage: Usage
    skip: list[Path]
    """The output, which no pattern may match."""


def _check_names(files: dict[str, str], options: dict[str, tabular.Options]) -> None:
    if not all(name.strip() and "\0" not in name for name in files):
        raise ToolError('Each key of files must be a table name, as in {"sales": "sales.csv"}.')
    if len({name.lower() for name in files}) < len(files):
        raise ToolError("Two table names in files differ only in case, which SQL ignores.")
    for name in options.keys() - files.keys():
        raise ToolError(
            f'options has "{name}", which is not a table name in files.{did_you_mean(name, files)}'
        )
