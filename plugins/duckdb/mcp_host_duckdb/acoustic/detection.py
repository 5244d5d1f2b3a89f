"""Whether the database has the acoustic-monitoring tables."""

import threading
from pathlib import Path

from mcp_host import Cache, Cancelled, Context, FileIdentity, Missing, ToolError
from mcp_host_duckdb.embedded import EmbeddedDatabase
from mcp_host_duckdb.tables import all_rows

_NEEDED_COLUMNS = {
    "dataset": ("id", "name", "type", "description", "active"),
    "location": ("id", "dataset_id", "name", "latitude", "longitude", "active"),
    "cluster": ("id", "location_id", "active"),
    "file": ("id", "cluster_id", "duration", "timestamp_local", "maybe_solar_night", "active"),
}
_TIMEOUT_SECONDS = 5
_COLUMNS = """
    SELECT lower(table_name), lower(column_name) FROM duckdb_columns()
    WHERE database_name = current_database() AND schema_name = 'main' AND lower(table_name) IN $1"""

NOT_ACOUSTIC = Missing(
    f"There is no DuckDB file with the acoustic-monitoring tables ({', '.join(_NEEDED_COLUMNS)}).",
    "Serve one, such as the file that examples/make_database.py makes.",
)


def is_acoustic(database: EmbeddedDatabase, cache: Cache) -> bool | None:
    """None while the file cannot be read. Each version of the file is opened once."""
    log = Path(f"{database.file}.wal")
    try:
        key = str([_NEEDED_COLUMNS, log.exists() and FileIdentity.of(log)])
        return cache.value("duckdb-acoustic", database.file, lambda: _probe(database), key=key)
    except (ToolError, OSError, Cancelled):
        return None


def _probe(database: EmbeddedDatabase) -> bool:
    context = Context()
    deadline = threading.Timer(_TIMEOUT_SECONDS, context.cancel)
    deadline.start()
    try:
        rows = all_rows(database, context, _COLUMNS, list(_NEEDED_COLUMNS))
    finally:
        deadline.cancel()
    for table, columns in _NEEDED_COLUMNS.items():
        if any([table, column] not in rows for column in columns):
            return False
    return True
