"""A DuckDB file as the database."""

from dataclasses import dataclass
from pathlib import Path

from mcp_host import Context
from mcp_host_duckdb.jobs import DatabaseJob
from mcp_host_duckdb.pool import Pool
from mcp_host_duckdb.queries import Query, Result, literal, quote
from mcp_host_duckdb.tables import Details, Table, all_rows

_IN_THIS_DATABASE = "database_name = current_database()"
_TABLES = f"""
    SELECT schema_name, table_name, 'table', comment, estimated_size, schema_name = 'main'
    FROM duckdb_tables() WHERE {_IN_THIS_DATABASE}
    UNION ALL
    SELECT schema_name, view_name, 'view', comment, NULL, schema_name = 'main'
    FROM duckdb_views() WHERE {_IN_THIS_DATABASE} AND NOT internal
    ORDER BY 6 DESC, 1, 2"""
_COLUMNS = f"""
    SELECT schema_name, table_name, column_name, data_type, is_nullable, column_default, comment
    FROM duckdb_columns() WHERE {_IN_THIS_DATABASE} AND table_name IN $1 AND column_name IS NOT NULL
    ORDER BY column_index"""
_CONSTRAINTS = f"""
    SELECT schema_name, table_name, constraint_text FROM duckdb_constraints()
    WHERE {_IN_THIS_DATABASE} AND table_name IN $1 AND constraint_type <> 'NOT NULL'
    ORDER BY constraint_index"""
_DEFINITIONS = f"""
    SELECT schema_name, table_name, sql FROM (
        SELECT 1 AS step, database_name, schema_name, table_name, sql FROM duckdb_tables()
        UNION ALL SELECT 1, database_name, schema_name, view_name, sql FROM duckdb_views()
        UNION ALL SELECT 2, database_name, schema_name, table_name, sql FROM duckdb_indexes()
    ) WHERE {_IN_THIS_DATABASE} AND table_name IN $1 AND sql IS NOT NULL ORDER BY step, sql"""


@dataclass(frozen=True)
class EmbeddedDatabase:
    file: Path
    pool: Pool
    lock_wait_seconds: float
    dialect = "DuckDB"

    @property
    def name(self) -> str:
        return self.file.name

    def query(self, query: Query, context: Context) -> Result:
        return self.pool.run(DatabaseJob(query, self.file, self.lock_wait_seconds), context)

    def tables(self, context: Context) -> list[Table]:
        return [Table(*row) for row in all_rows(self, context, _TABLES)]

    def details(self, tables: list[Table], context: Context) -> dict[Table, Details]:
        found = {(table.schema, table.name): Details() for table in tables}
        names = [table.name for table in tables]
        for schema, table, *column in all_rows(self, context, _COLUMNS, names):
            found.get((schema, table), Details()).add_column(*column)
        for schema, table, constraint in all_rows(self, context, _CONSTRAINTS, names):
            found.get((schema, table), Details()).constraints.append(constraint)
        return {table: found[table.schema, table.name] for table in tables}

    def definitions(self, tables: list[Table], context: Context) -> list[str]:
        found: dict[tuple[str, str], list[str]] = {(t.schema, t.name): [] for t in tables}
        names = [table.name for table in tables]
        for schema, name, sql in all_rows(self, context, _DEFINITIONS, names):
            found.get((schema, name), []).append(sql.strip())
        definitions = []
        for table, details in self.details(tables, context).items():
            statements = found[table.schema, table.name] + _comments(table, details)
            definitions.append("\n".join(statements))
        return definitions


def _comments(table: Table, details: Details) -> list[str]:
    name = f"{quote(table.schema)}.{quote(table.name)}"
    comments = {f"{table.kind.upper()} {name}": table.comment}
    for column in details.columns:
        comments[f"COLUMN {name}.{quote(column['name'])}"] = column.get("comment")
    return [f"COMMENT ON {what} IS {literal(text)};" for what, text in comments.items() if text]
