"""The query_files tool: from the caller's paths to a worker's job."""

import codecs
import shutil
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from mcp_host import Brief, Context, Host, ToolError, did_you_mean, tabular
from mcp_host_duckdb import delimited
from mcp_host_duckdb.jobs import FilesJob, FilesResult, InputFile, OutputFile
from mcp_host_duckdb.pool import Pool
from mcp_host_duckdb.queries import Query
from mcp_host_duckdb.tools import Limit, Parameters

_PARQUET = (".parquet", ".pq")
_JSON = (".json", ".jsonl", ".ndjson")
_OUTPUTS: dict[str, Literal["csv", "tsv", "parquet"]] = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".parquet": "parquet",
}
_BOM_ENCODINGS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_MAX_WARNINGS = 20
_MAX_NOTES_IN_ERROR = 5

OptionsByTable = Annotated[
    dict[str, tabular.Options] | None,
    Brief(
        'CSV overrides by table: {"t":{"delimiter":";"}}. Also encoding, skip_rows, '
        "decimal_separator, date_formats, column_types."
    ),
]


@dataclass(frozen=True)
class DataFiles:
    host: Host
    pool: Pool
    database: Path | None
    lock_wait_seconds: float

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
        """Run one reading DuckDB statement over CSV, TSV, Parquet and JSON files: joins, windows,
        pivots, computed columns. Decimals and integers past 2^53 come as strings.

        Args:
            files: Table name to path: {"t":"a.csv"}.
            parameters: Values for the ? marks.
            output_file: Save all rows as .csv, .tsv or .parquet.
        """
        workspace, options = self.host.workspace, options or {}
        _check_names(files, options)
        with ExitStack() as stack:
            output = None
            if output_file:
                destination = workspace.destination(output_file, overwrite=overwrite)
                output_format = _output_format(output_file)
                # Locked before anything is read, since the output may also be an input.
                temporary = stack.enter_context(workspace.write(output_file, overwrite=overwrite))
                output = OutputFile(temporary, output_format)
            inputs, notes = [], []
            for name, path in files.items():
                file = workspace.file(path)
                input_file, file_notes = self._input(name, file, options.get(name), query, context)
                inputs.append(input_file)
                notes += file_notes
            job = FilesJob(
                Query(query, parameters or (), limit),
                inputs,
                output,
                self.database,
                self.lock_wait_seconds,
            )
            try:
                result = self.pool.run(job, context)
            except ToolError as error:
                # DuckDB says that it cannot sum a VARCHAR, but not which cell made it one.
                raise ToolError("\n".join([str(error), *notes[:_MAX_NOTES_IN_ERROR]])) from None
        if output_file:
            result["output_file"] = workspace.display(destination)
        warnings = result.pop("warnings", []) + notes
        if (extra := len(warnings) - _MAX_WARNINGS) > 0:
            warnings[_MAX_WARNINGS:] = [f"And {extra:,} more notes on how the files were read."]
        if warnings:
            result["warnings"] = warnings
        return result

    def _input(
        self, name: str, file: Path, options: tabular.Options | None, query: str, context: Context
    ) -> tuple[InputFile, list[str]]:
        suffix = file.suffix.lower()
        if options and suffix in (*_PARQUET, *_JSON):
            raise ToolError(f"options.{name} applies to delimited files, and {file.name} is none.")
        if not file.stat().st_size:
            raise ToolError(f"{name}: {file.name} is empty, so it has no columns to query.")
        if suffix in _PARQUET:
            return InputFile(name, file, "parquet"), []
        if suffix in _JSON:
            return InputFile(name, self._plain_json(file), "json"), []
        try:
            table = tabular.load(file, self.host.cache, options, progress=context.progress)
        except ToolError as error:
            raise ToolError(delimited.for_table(str(error), name)) from None
        if not table.columns:
            raise ToolError(f"{name}: {file.name} is blank, so it has no columns to query.")
        input_file = InputFile(name, table.plain_file, "delimited", delimited.select(table, name))
        notes = [delimited.for_table(note, name) for note in delimited.notes(table, query)]
        return input_file, notes

    def _plain_json(self, file: Path) -> Path:
        """Windows programs save JSON with a byte order mark, which DuckDB misreads."""
        with file.open("rb") as stream:
            start = stream.read(3)
        encoding = _BOM_ENCODINGS.get(start) or _BOM_ENCODINGS.get(start[:2])
        if not encoding:
            return file

        def build(folder: Path) -> None:
            with (
                file.open(encoding=encoding) as marked,
                (folder / "plain.json").open("w", encoding="utf-8") as plain,
            ):
                shutil.copyfileobj(marked, plain)

        try:
            return self.host.cache.entry("duckdb-json", file, build) / "plain.json"
        except UnicodeError:
            raise ToolError(f"{file.name} is not valid {encoding}. Save it as UTF-8.") from None


def _check_names(files: dict[str, str], options: dict[str, tabular.Options]) -> None:
    if not all(name.strip() and "\0" not in name for name in files):
        raise ToolError('Each key of files must be a table name, as in {"sales": "sales.csv"}.')
    if len({name.lower() for name in files}) < len(files):
        raise ToolError("Two table names in files differ only in case, which SQL ignores.")
    for name in options.keys() - files.keys():
        raise ToolError(
            f'options has "{name}", which is not a table name in files.{did_you_mean(name, files)}'
        )


def _output_format(path: str) -> Literal["csv", "tsv", "parquet"]:
    if output_format := _OUTPUTS.get(Path(path).suffix.lower()):
        return output_format
    raise ToolError(f'output_file "{path}" must end in {", ".join(_OUTPUTS)}.')
