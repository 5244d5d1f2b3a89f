"""From the caller's text to a table expression that our own SQL can select from."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import duckdb
from duckdb import DuckDBPyConnection as Cursor
from duckdb.sqltypes import DuckDBPyType

from mcp_host_duckdb.jobs import ResourceLimits
from mcp_host_duckdb.queries import Query
from mcp_host_duckdb.worker.engine import locked_engine
from mcp_host_duckdb.worker.read_only import check_read_only, serialize

_RESULT = "mcp_host_result"


@dataclass(frozen=True)
class Statement:
    source: str
    """What to put after FROM."""
    parameters: Sequence[Any]
    names: list[str]
    """As the query gives them. In `source`, those that repeat are numbered."""
    types: list[DuckDBPyType]


class Parser:
    """Gives syntax trees. It keeps its engine, which takes longer to start than a tree to make."""

    def __init__(self, limits: ResourceLimits) -> None:
        self._limits = limits
        self._engine: Cursor | None = None

    def tree_of(self, query: Query) -> dict[str, Any] | None:
        self._engine = self._engine or locked_engine(self._limits, [])
        tree: dict[str, Any] = json.loads(serialize(self._engine, query.text))
        return None if tree["error"] or len(tree.get("statements", ())) != 1 else tree


def prepare(cursor: Cursor, query: Query) -> Statement:
    text, is_select = check_read_only(cursor, query.text)
    try:
        relation = cursor.sql(text, params=list(query.parameters))
    except (duckdb.BinderException, duckdb.CatalogException):
        cursor.execute(text, query.parameters)  # fails in the same way, but gives the position
        raise
    if is_select:
        return Statement(f"(\n{text}\n)", query.parameters, relation.columns, relation.types)
    # An EXPLAIN, or a PIVOT that finds its own columns, has run by now.
    cursor.register(_RESULT, relation)
    return Statement(_RESULT, (), relation.columns, relation.types)
