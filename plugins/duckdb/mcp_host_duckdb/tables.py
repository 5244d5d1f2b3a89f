"""A database's tables: what an engine tells of them, finding them by name, and fitting a reply."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, Protocol

from mcp_host import Context, ToolError, did_you_mean, reply_bytes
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
        if self.in_default_schema:
            return _quote_if_needed(self.name)
        return f"{_quote_if_needed(self.schema)}.{_quote_if_needed(self.name)}"

    @property
    def spellings(self) -> set[str]:
        """Each way to write the name, with and without quotes and schema, in lower case."""
        spellings = []
        for name in (self.name, quote(self.name)):
            spellings += [name, f"{self.schema}.{name}", f"{quote(self.schema)}.{name}"]
        return {spelling.casefold() for spelling in spellings}

    def matches(self, pattern: str) -> bool:
        return any(fnmatchcase(spelling, pattern) for spelling in self.spellings)


@dataclass
class Details:
    columns: list[dict[str, Any]] = field(default_factory=list)
    constraints: list[str] = field(default_factory=list)
    estimated_rows: int | None = None

    def add_column(
        self, name: str, type_: str, nullable: bool, default: str | None, comment: str | None
    ) -> None:
        column = {"name": name, "type": type_, "not_null": not nullable}
        self.columns.append(_without_empty(column | {"default": default, "comment": comment}))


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
        or [table for table in tables if table.matches(folded)]
    )
    if not found:
        labels = [table.label for table in tables]
        more = f" and {len(labels) - 20:,} more" if len(labels) > 20 else ""
        raise ToolError(
            f'No table or view "{wanted}".{did_you_mean(wanted, labels)} '
            f"There are: {', '.join(labels[:20]) or 'none'}{more}."
        )
    return found


def describe(
    tables: list[Table], details: dict[Table, Details], max_bytes: int
) -> tuple[list[dict[str, Any]], str]:
    """The fullest description that fits, or else the shortest, and what it leaves out."""
    for entries, left_out in _descriptions(tables, details):
        if reply_bytes(entries) <= max_bytes:
            return entries, left_out
    return entries, left_out


def _descriptions(
    tables: list[Table], details: dict[Table, Details]
) -> Iterable[tuple[list[dict[str, Any]], str]]:
    """Ever shorter descriptions of the tables, each with what it leaves out."""
    if details:
        full = [_entry(table, details[table]) for table in tables]
        yield full, ""
        if len(tables) == 1:
            return
        names = []
        for table in tables:
            column_names = [column["name"] for column in details[table].columns]
            names.append(_entry(table) | {"column_names": column_names})
        yield names, "column types and constraints"
    yield [_entry(table) for table in tables], "columns"
    yield [{"name": table.label} for table in tables], "all but their names"


def _entry(table: Table, details: Details | None = None) -> dict[str, Any]:
    details = details or Details()
    rows = table.estimated_rows if details.estimated_rows is None else details.estimated_rows
    entry = _without_empty({"name": table.label, "kind": table.kind, "comment": table.comment})
    if rows is not None:
        entry["estimated_rows"] = rows
    return entry | _without_empty({"columns": details.columns, "constraints": details.constraints})


def _quote_if_needed(name: str) -> str:
    return name if re.fullmatch(r"[^\W\d]\w*", name) else quote(name)


def _without_empty(entry: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in entry.items() if value}
