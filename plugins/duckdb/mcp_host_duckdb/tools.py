"""The tools and resources that work on the database, whichever engine has it."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from mcp_host import Context, ToolError
from mcp_host_duckdb.queries import Query, Result
from mcp_host_duckdb.tables import Database, describe, find

Parameters = list[str | int | float | bool | None] | None
Limit = Annotated[int, Field(ge=1, le=10_000)]

# Of the reply, for everything but the tables.
_MARGIN_BYTES = 1500
# The least that a table with its columns takes.
_TABLE_BYTES = 150


class Description(TypedDict):
    database: str
    table_count: int
    tables: list[dict[str, Any]]
    warnings: NotRequired[list[str]]


class Time(TypedDict):
    time: str
    timezone: str
    unix: int


@dataclass(frozen=True)
class DatabaseTools:
    database: Database
    max_result_bytes: int

    def execute_sql(
        self, context: Context, query: str, parameters: Parameters = None, limit: Limit = 1000
    ) -> Result:
        """Run one reading statement.

        Args:
            parameters: Values for the ? marks.
        """
        return self.database.query(Query(query, parameters or (), limit), context)

    def describe_database(self, context: Context, table: str | None = None) -> Description:
        """List tables and views with their columns, keys, comments and row estimates.

        Args:
            table: A name, or a pattern such as sales.*
        """
        tables = self.database.tables(context)
        if table:
            tables = find(tables, table)
        room = self.max_result_bytes - _MARGIN_BYTES
        may_fit = 0 < len(tables) * _TABLE_BYTES < room
        details = self.database.details(tables, context) if may_fit else {}
        entries, left_out = describe(tables, details, room)
        result = Description(database=self.database.name, table_count=len(tables), tables=entries)
        if tables and left_out:
            result["warnings"] = [
                f"To fit {len(tables):,} tables, this leaves out {left_out}. Pass table=NAME or a "
                "pattern such as *order* for more, or search information_schema.columns."
            ]
        return result

    def full_schema(self, context: Context) -> str:
        """The definition of every table and view, read from the live database."""
        tables = self.database.tables(context)
        if not tables:
            return "-- The database has no tables."
        return "\n\n".join(self.database.definitions(tables, context))

    def table_schema(self, context: Context, table_name: str) -> str:
        """The definition of one table or view, read from the live database."""
        tables = find(self.database.tables(context), table_name)
        return "\n\n".join(self.database.definitions(tables, context))

    def table_names(self) -> list[str]:
        try:
            return [table.label for table in self.database.tables(Context())]
        except ToolError:  # someone who is typing has no use for an error
            return []


def get_current_time() -> Time:
    """The server's local time, zone and Unix time."""
    now = datetime.now(UTC).astimezone().replace(microsecond=0)
    return Time(time=now.isoformat(), timezone=now.tzname() or "", unix=int(now.timestamp()))
