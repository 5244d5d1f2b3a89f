"""Queries on data files. Each gets an engine that reaches those files and no others."""

import glob
import json
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import duckdb
from duckdb import DuckDBPyConnection as Cursor

from mcp_host import ToolError
from mcp_host.tabular import duckdb_reads_exactly
from mcp_host_duckdb.jobs import FilesJob, FilesResult, InputFile, MisreadError, ResourceLimits
from mcp_host_duckdb.queries import Query, literal, quote
from mcp_host_duckdb.worker.database import attach, catalog_name, files_of
from mcp_host_duckdb.worker.engine import locked_engine
from mcp_host_duckdb.worker.export import export
from mcp_host_duckdb.worker.statements import Statement, prepare
from mcp_host_duckdb.worker.values import fetch

Answer = tuple[FilesResult, list[list[Any]]]
"""The result, and the rows of each of the job's checks."""

# DuckDB has no sum of intervals. A macro hides the built-in, so it is made only where that failed.
_SUM_OF_INTERVALS = (
    "CREATE TEMP MACRO sum(x INTERVAL) AS to_microseconds(system.main.sum(epoch_us(x))::BIGINT), "
    "(x) AS system.main.sum(x)"
)


class _NoSuchTableError(ToolError):
    """The query names a table that the engine does not have."""


def query_files(job: FilesJob, limits: ResourceLimits) -> Answer:
    """The database is opened only for a query that needs it, so that its writer is not kept out."""
    try:
        return _run(job, limits, None)
    except _NoSuchTableError:
        if job.database is None:
            raise
    return _run(job, limits, job.database)


def _run(job: FilesJob, limits: ResourceLimits, database: Path | None) -> Answer:
    files = [str(source.file) for source in job.inputs]
    # DuckDB checks a name both as the pattern that we give it and as the file that it finds.
    files += [glob.escape(file) for file in files]
    if job.output:
        files.append(str(job.output.file))
    if database:
        files += files_of(database)
    with locked_engine(limits, files) as cursor:
        if database:
            attach(cursor, database, job.lock_wait_seconds)
            cursor.execute(f"USE {catalog_name(database)}")
        for source in job.inputs:
            _create_view(cursor, source)
        try:
            statement = _prepare(cursor, _query_of(cursor, job))
        except duckdb.CatalogException as error:
            if "Table with name" not in str(error):
                raise
            names = ", ".join(source.name for source in job.inputs) or "none"
            others = f", and those of {database.name}" if database else ""
            raise _NoSuchTableError(
                f"{error}\nThe tables are the keys of files: {names}{others}."
            ) from None
        if job.digest:
            statement = _digest_of(statement, is_ordered=job.digest == "ordered")
        if job.output:
            result = export(cursor, statement, job.output, job.query.limit)
        else:
            result = cast(FilesResult, fetch(cursor, statement, job.query.limit))
        found = [_check(cursor, sql) for sql in job.checks]
    return result, found


def _query_of(cursor: Cursor, job: FilesJob) -> Query:
    if job.tree is None:
        return job.query
    [(text,)] = cursor.execute("SELECT json_deserialize_sql(?)", [json.dumps(job.tree)]).fetchall()
    return replace(job.query, text=text)


def _digest_of(statement: Statement, *, is_ordered: bool) -> Statement:
    """Numbers count to 13 digits, whatever their type: doubles add up in any order."""
    cells = ["row_number() OVER ()"] if is_ordered else []
    for at, type_ in enumerate(statement.types, 1):
        is_number = type_.id in ("decimal", "double", "float") or type_.id.endswith(
            ("int", "integer")
        )
        cells.append(f"printf('%.13g', #{at}::DOUBLE + 0)" if is_number else f"#{at}::VARCHAR")
    rows = (
        f"SELECT hash([{', '.join(f'{cell}::VARCHAR' for cell in cells)}]) FROM {statement.source}"
    )
    source = f"(SELECT count(*) || ' ' || coalesce(system.main.sum(#1), 0) FROM ({rows}))"
    return Statement(source, statement.parameters, ["digest"], [duckdb.sqltype("VARCHAR")])


def _prepare(cursor: Cursor, query: Query) -> Statement:
    try:
        return prepare(cursor, query)
    except duckdb.BinderException as error:
        if "sum(INTERVAL)" not in str(error):
            raise
    cursor.execute(_SUM_OF_INTERVALS)
    return prepare(cursor, query)


def _check(cursor: Cursor, sql: str) -> list[Any]:
    """A check rests on a rough reading of the query, and its failure must not cost the answer."""
    try:
        return cursor.execute(sql).fetchall()
    except (duckdb.ProgrammingError, duckdb.DataError):
        return []


def _create_view(cursor: Cursor, source: InputFile) -> None:
    # Left on, hive partitioning would make a column out of a folder named year=2024.
    file = f"{literal(glob.escape(str(source.file)))}, hive_partitioning=false"
    try:
        if not source.select and not duckdb_reads_exactly(cursor, source.file):
            raise MisreadError(source.name)
        select = source.select or f"FROM read_parquet({file})"
        cursor.execute(f"CREATE TEMP VIEW {quote(source.name)} AS {select}")
    except (duckdb.InvalidInputException, duckdb.IOException, duckdb.BinderException) as error:
        cause = str(error).partition("\n\nLINE")[0]
        kind = "a table" if source.select else "parquet"
        raise ToolError(f'"{source.name}" cannot be read as {kind}. {cause}') from None
