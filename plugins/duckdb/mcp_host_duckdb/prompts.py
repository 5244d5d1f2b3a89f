"""Prompts for any database. Each example is valid SQL in the dialect that is served."""

import json
from dataclasses import dataclass
from inspect import cleandoc

from mcp_host import Context
from mcp_host_duckdb.queries import quote
from mcp_host_duckdb.tables import Database, find

# Both engines list other catalogs or their own views too.
_IN_THIS_DATABASE = "table_catalog = current_catalog AND table_schema <> 'information_schema'"


def example(purpose: str, sql: str, *parameters: object) -> str:
    """One step of a prompt. Values stay out of the SQL, as they should in a call."""
    values = f"\nparameters: {json.dumps(parameters, ensure_ascii=False)}" if parameters else ""
    return f"{purpose}\n```sql\n{cleandoc(sql)}\n```{values}"


def steps(task: str, *parts: str) -> str:
    numbered = (f"{number}. {part}" for number, part in enumerate(parts, 1))
    return "\n\n".join([task, *numbered])


@dataclass(frozen=True)
class GeneralPrompts:
    database: Database

    def explore_database_schema(self, context: Context, table: str = "") -> str:
        """Learn what the database holds and how its tables relate.

        Args:
            table: A table to look at closely.
        """
        closer_look = []
        matches = find(self.database.tables(context), table) if table else []
        for found in matches[:3]:
            name = f"{quote(found.schema)}.{quote(found.name)}"
            closer_look += [
                example(f"Read the columns of {found.label}.", f"DESCRIBE {name}"),
                example("Look at a few of its rows.", f"SELECT * FROM {name} LIMIT 5"),
            ]
        return steps(
            f"Explain what {self.database.name} holds. Run {self.database.dialect} SQL with "
            "execute_sql, and pass values as parameters for ? marks.",
            "Call describe_database for the tables, keys and comments. "
            "The resource schema://full has their definitions.",
            example(
                "Find the column names that several tables share: they are the likely joins.",
                f"""
                SELECT column_name, COUNT(*) AS tables
                FROM information_schema.columns
                WHERE {_IN_THIS_DATABASE}
                GROUP BY column_name HAVING COUNT(*) > 1
                ORDER BY tables DESC, column_name""",
            ),
            example(
                "Search for a column by part of its name.",
                f"""
                SELECT table_schema, table_name, column_name, data_type
                FROM information_schema.columns
                WHERE {_IN_THIS_DATABASE}
                  AND lower(column_name) LIKE ?
                ORDER BY 1, 2, 3""",
                "%name%",
            ),
            *closer_look,
            "Say what one row of each main table stands for, how the tables join, and three "
            "questions that the data can answer. Aggregate in SQL: a truncated result is a sample.",
        )

    def system_status_check(self) -> str:
        """Check that the server and its database work, and report their state."""
        return steps(
            f"Check the connection to {self.database.name}.",
            "Call host_status, and note anything hidden, with its fix.",
            "Call get_current_time.",
            example(
                f"Run this {self.database.dialect} SQL with execute_sql. It shows that queries "
                "and parameters work.",
                "SELECT version() AS version, current_timestamp AS engine_time, ? AS echo",
                "ok",
            ),
            example(
                "Count the tables and views.",
                f"""
                SELECT table_schema, table_type, COUNT(*) AS tables
                FROM information_schema.tables
                WHERE {_IN_THIS_DATABASE}
                GROUP BY table_schema, table_type
                ORDER BY 1, 2""",
            ),
            "Report each step as working or failed, with the error's own words.",
        )
