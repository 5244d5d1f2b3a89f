"""Writing a whole result to the workspace's temporary file."""

import typing

from duckdb import DuckDBPyConnection as Cursor
from duckdb import DuckDBPyRelation as Relation
from duckdb.sqltypes import DuckDBPyType

from mcp_host_duckdb.jobs import FilesResult, OutputFile
from mcp_host_duckdb.queries import literal, quote
from mcp_host_duckdb.worker.errors import positions_in
from mcp_host_duckdb.worker.statements import Statement
from mcp_host_duckdb.worker.values import cast, fetch

_OPTIONS = {
    "csv": "FORMAT csv, HEADER",
    "tsv": "FORMAT csv, HEADER, DELIMITER '\t'",
    "parquet": "FORMAT parquet",
}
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
        return _FOR_PARQUET.get(type_.id) if output.format == "parquet" else None

    names = [quote(name) for name in table.columns]
    cells = []
    for name, type_ in zip(names, table.types, strict=True):
        cells.append(f"{cast(name, type_, storable)} AS {name}")
    if output.format != "parquet":
        # An empty text is written in quotes. Without them, a row of NULLs reads as a blank line.
        is_blank = " AND ".join(f"{name} IS NULL" for name in names)
        cells[0] = f"if({is_blank}, '', CAST({names[0]} AS VARCHAR)) AS {names[0]}"
    [(written,)] = cursor.execute(
        f"COPY (SELECT {', '.join(cells)} FROM {_TABLE}) TO {literal(output.file)} "
        f"({_OPTIONS[output.format]}, USE_TMP_FILE false)"
    ).fetchall()
    saved = Statement(_TABLE, (), table.columns, table.types)
    result = typing.cast(FilesResult, fetch(cursor, saved, min(limit, _PREVIEW_ROWS)))
    result["rows_written"] = written
    warnings = result.setdefault("warnings", [])
    if table.columns != statement.names:
        warnings.append("Columns with the same name were numbered. Name them with AS to choose.")
    if output.format != "parquet":
        warnings += _formula_warnings(cursor, table)
    return result


def _formula_warnings(cursor: Cursor, table: Relation) -> list[str]:
    """Such cells are written as they are, since an apostrophe would change the data."""
    texts = []
    for name, type_ in zip(table.columns, table.types, strict=True):
        if type_.id in ("varchar", "enum"):
            texts.append(f"CAST({quote(name)} AS VARCHAR)")
    [(count,)] = cursor.execute(
        f"SELECT count(*) FROM (SELECT unnest(CAST([{', '.join(texts)}] AS VARCHAR[])) "
        f"FROM {_TABLE} UNION ALL SELECT unnest(?)) cells(cell) "
        "WHERE regexp_matches(cell, ?) AND NOT regexp_full_match(cell, '[-+][0-9.,]*')",
        [table.columns, r"^\s*[=+@-]"],
    ).fetchall()
    if not count:
        return []
    return [
        f"{count:,} cell(s) begin with =, +, - or @ and were written as they are. "
        "A spreadsheet may run them as formulas: import those columns as text."
    ]
