"""The query_files tool: from the caller's references to a worker's job."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated, Any

from mcp_host import Brief, Context, Host, ToolError, did_you_mean, tabular
from mcp_host_duckdb.files.answering import Answerer
from mcp_host_duckdb.files.inputs import InputOpener
from mcp_host_duckdb.files.usage import usage_of
from mcp_host_duckdb.jobs import FilesJob, FilesResult, MisreadError, OutputFile, ParseJob
from mcp_host_duckdb.pool import Pool
from mcp_host_duckdb.queries import Query
from mcp_host_duckdb.tools import Limit, Parameters

_MAX_WARNINGS = 20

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
        spreadsheet_formula_policy: tabular.Policy = "escape",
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
                policy = spreadsheet_formula_policy
                writing = tables.output(output_file, overwrite=overwrite, formula_policy=policy)
                out = stack.enter_context(writing)
            tree = self._pool.run(ParseJob(asked), context)
            usage = usage_of(tree, query, asked.parameters)
            opener = InputOpener(tables, usage, [out.destination] if out else [])
            inputs = {name: opener.open(name, files[name], options.get(name)) for name in files}
            with self._output(out) as target:
                job = FilesJob(asked, [], target, self._database, self._lock_wait_seconds)
                answerer = Answerer(job, tree, usage, self._pool, context, self._checked)
                while True:
                    try:
                        result, notices = answerer.answer(list(inputs.values()))
                        break
                    except MisreadError as misread:
                        [name] = misread.args
                        inputs[name] = opener.view(name, files[name], None)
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
        elif out.format.delimiter or isinstance(out.format.driver, tabular.Parquet):
            with out.native() as file:
                yield OutputFile(file, out.format.delimiter)
        else:
            with self._host.cache.scratch() as folder:
                yield OutputFile(folder / "rows.parquet", None)
                rows = tabular.Parquet().read(folder / "rows.parquet", "", tabular.Limits())
                out.write_tables({out.table_name: rows})


def _check_names(files: dict[str, str], options: dict[str, tabular.Options]) -> None:
    if not all(name.strip() and "\0" not in name for name in files):
        raise ToolError('Each key of files must be a table name, as in {"sales": "sales.csv"}.')
    if len({name.lower() for name in files}) < len(files):
        raise ToolError("Two table names in files differ only in case, which SQL ignores.")
    for name in options.keys() - files.keys():
        raise ToolError(
            f'options has "{name}", which is not a table name in files.{did_you_mean(name, files)}'
        )
