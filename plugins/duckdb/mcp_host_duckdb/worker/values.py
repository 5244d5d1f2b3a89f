"""Rows as exact JSON. The Python client would round nanoseconds, months and infinite dates."""

from collections.abc import Callable
from itertools import chain
from typing import Any

from duckdb import DuckDBPyConnection as Cursor
from duckdb.sqltypes import DuckDBPyType

from mcp_host_duckdb.queries import Column, Result, collect_rows, quote
from mcp_host_duckdb.worker.errors import positions_in
from mcp_host_duckdb.worker.statements import Statement

Retyping = Callable[[DuckDBPyType], str | None]
"""Gives another type for one that holds no others, or None to keep it."""

_SIGNED_INTEGERS = {"tinyint", "smallint", "integer", "bigint", "hugeint"}
_UNSIGNED_INTEGERS = {f"u{name}" for name in _SIGNED_INTEGERS}
_JSON_NATIVE_TYPES = {"boolean", "double", "null"} | _SIGNED_INTEGERS | _UNSIGNED_INTEGERS


def fetch(cursor: Cursor, statement: Statement, limit: int) -> Result:
    pairs = zip(statement.names, statement.types, strict=True)
    columns = [Column(name=name, type=str(type_)) for name, type_ in pairs]
    # Columns go by position, since names may repeat.
    cells = ", ".join(_exact(f"#{at}", type_) for at, type_ in enumerate(statement.types, 1))
    # The inner LIMIT lets DuckDB sort only the top rows, and convert no others.
    opening = f"SELECT system.main.json_array({cells}) FROM (FROM "
    with positions_in(statement.source, after=opening):
        cursor.execute(f"{opening}{statement.source} LIMIT {limit + 1})", statement.parameters)
        batches = iter(lambda: cursor.fetchmany(1024), [])
        rows = (row for (row,) in chain.from_iterable(batches))
        return collect_rows(columns, rows, limit)


def cast(expression: str, type_: DuckDBPyType, change: Retyping) -> str:
    """The expression with `change` applied at every depth of its type."""
    wanted = retype(type_, change)
    return expression if wanted == retype(type_, _keep) else f"CAST({expression} AS {wanted})"


def retype(type_: DuckDBPyType, change: Retyping) -> str:
    if type_.id not in ("list", "array", "map", "tuple", "struct", "union"):
        return change(type_) or str(type_)
    children: list[tuple[str, Any]] = type_.children
    if type_.id in ("list", "array"):
        size = children[1][1] if type_.id == "array" else ""
        return f"{retype(children[0][1], change)}[{size}]"
    if type_.id in ("map", "tuple"):
        parts = [retype(child, change) for _, child in children]
    else:
        members = children[1:] if type_.id == "union" else children  # the first is its tag
        parts = [f"{quote(name)} {retype(child, change)}" for name, child in members]
    return f"{type_.id.upper()}({', '.join(parts)})"


def _exact(expression: str, type_: DuckDBPyType) -> str:
    """Two casts, after which DuckDB's JSON holds the value whole."""
    prepared = cast(expression, type_, _prepare)
    wanted = retype(type_, _finish)
    return prepared if wanted == retype(type_, _prepare) else f"CAST({prepared} AS {wanted})"


def _prepare(type_: DuckDBPyType) -> str | None:
    if type_.id == "decimal":
        sizes: dict[str, Any] = dict(type_.children)
        # Without room for a whole digit, 0.5 is written as .5.
        return f"DECIMAL(38,{sizes['scale']})" if sizes["precision"] == sizes["scale"] else None
    # Cast directly, the FLOAT 0.1 becomes the DOUBLE 0.10000000149011612.
    return {"float": "VARCHAR", "variant": "JSON"}.get(type_.id)


def _finish(type_: DuckDBPyType) -> str | None:
    if type_.id in _JSON_NATIVE_TYPES:
        return None
    return "DOUBLE" if type_.id == "float" else "VARCHAR"


def _keep(_type: DuckDBPyType) -> None:
    return None
