"""Writing a whole result to the workspace's temporary file."""

import typing

from duckdb import DuckDBPyConnection as Cursor
from duckdb.sqltypes import DuckDBPyType

from mcp_host_duckdb.jobs import FilesResult, OutputFile
from mcp_host_duckdb.queries import literal, quote
from mcp_host_duckdb.worker.errors import positions_in
from mcp_host_duckdb.worker.statements import Statement
from mcp_host_duckdb.worker.values import cast, fetch

# DuckDB would write these to Parquet as doubles, as whole milliseconds, and without their zone.
_FOR_PARQUET = {
    "hugeint": "DECIMAL(38,0)",
    "uhugeint": "DECIMAL(38,0)",
    "interval": "VARCHAR",
    "time with time zone": "VARCHAR",
}
_PREVIEW_ROWS = 10
_TABLE = '"mcp-host output"'


def export(cursor: Cursor, statement: Statement, output: OutputFile, limit: int) -> FilesResult:
    """Run the query once, into a table, so that the file and the rows shown agree."""
    opening = f"CREATE TEMP TABLE {_TABLE} AS FROM "
    with positions_in(statement.source, after=opening):
        cursor.execute(opening + statement.source, statement.parameters)
    table = cursor.sql(f"FROM {_TABLE}")

    def storable(type_: DuckDBPyType) -> str | None:
        return None if output.delimiter else _FOR_PARQUET.get(type_.id)

    names = [quote(name) for name in table.columns]
    cells = []
    for name, type_ in zip(names, table.types, strict=True):
        cells.append(f"{cast(name, type_, storable)} AS {name}")
    options = "FORMAT parquet"
    if output.delimiter:
        options = f"FORMAT csv, HEADER, COMPRESSION none, DELIMITER {literal(output.delimiter)}"
        # An empty text is written in quotes. Without them, a row of NULLs reads as a blank line.
        is_blank = " AND ".join(f"{name} IS NULL" for name in names)
        cells[0] = f"if({is_blank}, '', CAST({names[0]} AS VARCHAR)) AS {names[0]}"
    [(written,)] = cursor.execute(
        f"COPY (SELECT {', '.join(cells)} FROM {_TABLE}) TO {literal(output.file)} "
        f"({options}, USE_TMP_FILE false)"
    ).fetchall()
    saved = Statement(_TABLE, (), table.columns, table.types)
    result = typing.cast(FilesResult, fetch(cursor, saved, min(limit, _PREVIEW_ROWS)))
    result["rows_written"] = written
    warnings = result.setdefault("warnings", [])
    if table.columns != statement.names:
        warnings.append("Columns with the same name were numbered. Name them with AS to choose.")
    return result
