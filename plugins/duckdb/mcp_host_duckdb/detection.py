"""Which database there is, and whether it has the acoustic-monitoring tables."""

import os
import threading
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

from mcp_host import Cache, Cancelled, Context, FileIdentity, Found, Missing, ToolError, Workspace
from mcp_host_duckdb.acoustic import NEEDED_COLUMNS
from mcp_host_duckdb.embedded import Embedded
from mcp_host_duckdb.settings import Settings
from mcp_host_duckdb.tables import all_rows

_HOW_TO_NAME = "Pass --set duckdb.database=FILE, or run duckdb-mcp FILE."
_MOST_ENTRIES = 5000
_PROBE_SECONDS = 5
_COLUMNS = """
    SELECT lower(table_name), lower(column_name) FROM duckdb_columns()
    WHERE database_name = current_database() AND schema_name = 'main' AND lower(table_name) IN $1"""

NOT_ACOUSTIC = Missing(
    f"There is no DuckDB file with the acoustic-monitoring tables ({', '.join(NEEDED_COLUMNS)}).",
    "Serve one, such as the file that examples/make_database.py makes.",
)


def find_database(settings: Settings, workspace: Workspace) -> Found | Missing:
    """A cluster is not contacted here, so one that is down delays nothing."""
    if settings.trino_url:
        if find_spec("trino"):
            return Found(settings.trino_url)
        return Missing(
            "duckdb.trino_url is set, but the Trino client is not installed.",
            'In a clone of mcp-host, run: pip install ".[trino]"',
        )
    if settings.database:
        return _check(settings.database)
    files = sorted({file for root in workspace.roots for file in _near_top(root, workspace)})
    if len(files) > 1:
        names = ", ".join(map(workspace.display, files[:10]))
        return Missing(f"There are {len(files)} DuckDB files: {names}.", _HOW_TO_NAME)
    if not files:
        return Missing("There is no .duckdb file in a root or its direct subfolders.", _HOW_TO_NAME)
    return _check(files[0])


def is_acoustic(database: Embedded, cache: Cache) -> bool | None:
    """None while the file cannot be read. Each version of the file is opened once."""

    def probe() -> bool:
        context = Context()
        deadline = threading.Timer(_PROBE_SECONDS, context.cancel)
        deadline.start()
        try:
            rows = all_rows(database, context, _COLUMNS, list(NEEDED_COLUMNS))
        finally:
            deadline.cancel()
        return all([t, column] in rows for t, needed in NEEDED_COLUMNS.items() for column in needed)

    log = Path(f"{database.file}.wal")
    try:
        key = str([NEEDED_COLUMNS, log.exists() and FileIdentity.of(log)])
        return cache.value("duckdb-acoustic", database.file, probe, key=key)
    except (ToolError, OSError, Cancelled):
        return None


def _check(file: Path) -> Found | Missing:
    if not os.path.isfile(file):
        problem = "is not a file" if os.path.exists(file) else "does not exist"
        return Missing(f"The database {file} {problem}.", _HOW_TO_NAME)
    # On Windows a writer keeps us out; a query then explains that.
    with suppress(OSError), file.open("rb") as stream:
        if stream.read(12)[8:] != b"DUCK":
            return Missing(
                f"{file} is not a DuckDB database.",
                f"{_HOW_TO_NAME} query_files reads CSV, Parquet and JSON without one.",
            )
    return Found(file)


def _near_top(folder: Path, workspace: Workspace, depth: int = 1) -> Iterator[Path]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in islice(entries, _MOST_ENTRIES):
            if entry.name.startswith("."):
                continue
            if entry.name.lower().endswith(".duckdb") and entry.is_file():
                with suppress(ToolError):  # a link that leads outside
                    yield workspace.resolve(entry.path)
            elif depth and entry.is_dir(follow_symlinks=False):
                yield from _near_top(Path(entry.path), workspace, depth - 1)
