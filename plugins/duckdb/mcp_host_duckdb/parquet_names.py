"""The names of a Parquet file's columns, for the worker and for the format driver."""

import glob
from pathlib import Path
from typing import TYPE_CHECKING

from mcp_host_duckdb.queries import literal

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Cursor


def column_names(cursor: "Cursor", path: Path) -> list[str]:
    """As the file has them. DuckDB numbers one that differs from another only in case."""
    query = f"SELECT name, num_children FROM parquet_schema({literal(glob.escape(str(path)))})"
    _root, *fields = cursor.execute(query).fetchall()
    names, inner = [], 0
    for name, children in fields:
        if inner:
            inner -= 1
        else:
            names.append(name)
        inner += children or 0
    return names
