"""A database's tables: what an engine tells of them, finding them by name, and fitting a reply."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, Protocol

from mcp_host import Context, ToolError, did_you_mean
from mcp_host_duckdb.queries import Query, Result, quote


@dataclass(frozen=True)
class Table:
    schema: str
    name: str
    kind: str
    comment: str | None
    estimated_rows: int | None
    in_default_schema: bool

    @property
    def label(self) -> str:
        """The name as a query would write it."""
        parts = [self.name] if self.in_default_schema else [self.schema, self.name]
        return ".".join(p if re.fullmatch(r"[^\W\d]\w*", p) else quote(p) for p in parts)

    @property
    def spellings(self) -> set[str]:
        schema, name = self.schema, self.name
        qualified = (f"{s}.{n}" for s in (schema, quote(schema)) for n in (name, quote(name)))
        return {spelling.casefold() for spelling in (name, quote(name), *qualified)}


@dataclass
class Details:
    columns: list[dict[str, Any]] = field(default_factory=list)
    constraints: list[str] = field(default_factory=list)
    estimated_rows: int | None = None

    def add_column(
        self, name: str, type_: str, nullable: bool, default: str | None, comment: str | None
    ) -> None:
        column = {"name": name, "type": type_, "not_null": not nullable}
        self.columns.append(_filled(column | {"default": default, "comment": comment}))


class Database(Protocol):
    """What the tools, resources and prompts need of an engine."""

    @property
    def name(self) -> str: ...

    @property
    def dialect(self) -> str: ...

    def query(self, query: Query, context: Context) -> Result: ...

    def tables(self, context: Context) -> list[Table]: ...

    def details(self, tables: list[Table], context: Context) -> dict[Table, Details]: ...

    def definitions(self, tables: list[Table], context: Context) -> list[str]:
        """The statements that would create these tables."""


def all_rows(database: Database, context: Context, text: str, *parameters: Any) -> list[list[Any]]:
    """For queries on the catalog, where part of an answer would pass for the whole."""
    result = database.query(Query(text, parameters), context)
    if result["truncated"]:
        raise ToolError("The catalog is too large to list. Query information_schema instead.")
    return result["rows"]


def find(tables: list[Table], wanted: str) -> list[Table]:
    """The tables with this name, or else those that match it as a pattern."""
    folded = wanted.strip().casefold()
    found = (
        [table for table in tables if table.label.casefold() == folded]
        or [table for table in tables if folded in table.spellings]
        or [t for t in tables if any(fnmatchcase(name, folded) for name in t.spellings)]
    )
    if not found:
        labels = [table.label for table in tables]
        more = f" and {len(labels) - 20:,} more" if len(labels) > 20 else ""
        raise ToolError(
            f'No table or view "{wanted}".{did_you_mean(wanted, labels)} '
            f"There are: {', '.join(labels[:20]) or 'none'}{more}."
        )
    return found


def outlines(
    tables: list[Table], details: dict[Table, Details]
) -> Iterable[tuple[list[dict[str, Any]], str]]:
    """Ever shorter accounts of the tables, each with what it leaves out."""
    if details:
        full = [_entry(table, details[table]) for table in tables]
        yield full, ""
        if len(tables) == 1:
            return
        names = [
            _entry(table) | {"column_names": [column["name"] for column in details[table].columns]}
            for table in tables
        ]
        yield names, "column types and constraints"
    yield [_entry(table) for table in tables], "columns"
    yield [{"name": table.label} for table in tables], "all but their names"


def _entry(table: Table, details: Details | None = None) -> dict[str, Any]:
    details = details or Details()
    rows = table.estimated_rows if details.estimated_rows is None else details.estimated_rows
    entry = {"name": table.label, "kind": table.kind, "comment": table.comment}
    return (
        _filled(entry)
        | ({} if rows is None else {"estimated_rows": rows})
        | _filled({"columns": details.columns, "constraints": details.constraints})
    )


def _filled(entry: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in entry.items() if value}
