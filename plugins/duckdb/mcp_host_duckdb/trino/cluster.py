"""A Trino catalog as the database."""

from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from mcp_host import Context, ToolError
from mcp_host_duckdb.queries import Query, Result, literal, quote
from mcp_host_duckdb.settings import Settings
from mcp_host_duckdb.tables import Details, Table, all_rows

_TABLES = """
    SELECT t.table_schema, t.table_name, IF(t.table_type = 'VIEW', 'view', 'table'), c.comment,
           NULL, t.table_schema IS NOT DISTINCT FROM current_schema
    FROM information_schema.tables t
    LEFT JOIN system.metadata.table_comments c
      ON c.catalog_name = ? AND c.schema_name = t.table_schema AND c.table_name = t.table_name
    WHERE t.table_schema <> 'information_schema'
    ORDER BY 6 DESC, 1, 2"""
_COLUMNS = """
    SELECT table_schema, table_name, column_name, data_type, is_nullable = 'YES', column_default,
           comment
    FROM information_schema.columns WHERE table_schema IN ({}) AND table_name IN ({})
    ORDER BY ordinal_position"""


@dataclass(frozen=True)
class Cluster:
    name: str
    """Its URL."""
    settings: Settings
    dialect = "Trino"

    def query(self, query: Query, context: Context) -> Result:
        from mcp_host_duckdb.trino.client import run

        return run(self.name, self.settings, query, context)

    def tables(self, context: Context) -> list[Table]:
        catalog = unquote(urlsplit(self.name).path.strip("/").partition("/")[0])
        return [Table(*row) for row in all_rows(self, context, _TABLES, catalog.lower())]

    def details(self, tables: list[Table], context: Context) -> dict[Table, Details]:
        found = {(table.schema, table.name): Details() for table in tables}
        schemas = sorted({table.schema for table in tables})
        names = sorted({table.name for table in tables})
        text = _COLUMNS.format(_placeholders(schemas), _placeholders(names))
        for schema, table, *column in all_rows(self, context, text, *schemas, *names):
            found.get((schema, table), Details()).add_column(*column)
        # Statistics take a query for each table, and not every connector has them.
        if len(tables) == 1 and tables[0].kind == "table":
            with suppress(ToolError):
                rows = all_rows(self, context, f"SHOW STATS FOR {_name(tables[0])}")[-1][4]
                [details] = found.values()
                details.estimated_rows = round(rows) if isinstance(rows, float) else None
        return {table: found[table.schema, table.name] for table in tables}

    def definitions(self, tables: list[Table], context: Context) -> list[str]:
        """Trino's own text for one table. For more, that would take a query each."""
        if len(tables) == 1:
            with suppress(ToolError):  # access control may keep it from us
                text = f"SHOW CREATE {tables[0].kind} {_name(tables[0])}"
                return [f"{all_rows(self, context, text)[0][0]};"]
        return [_definition(*pair) for pair in self.details(tables, context).items()]


def _name(table: Table) -> str:
    return f"{quote(table.schema)}.{quote(table.name)}"


def _placeholders(values: list[str]) -> str:
    return ", ".join("?" * len(values))


def _definition(table: Table, details: Details) -> str:
    lines = []
    for column in details.columns:
        line = f"   {quote(column['name'])} {column['type']}"
        if column.get("not_null"):
            line += " NOT NULL"
        lines.append(line + _comment(column.get("comment")))
    columns = ",\n".join(lines)
    return f"CREATE {table.kind.upper()} {_name(table)} (\n{columns}\n){_comment(table.comment)};"


def _comment(text: str | None) -> str:
    return f" COMMENT {literal(text)}" if text else ""
