"""Which database there is."""

import os
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from mcp_host import Found, Missing, ToolError, Workspace
from mcp_host_duckdb.settings import Settings

_FIX = "Pass --set duckdb.database=FILE, or run duckdb-mcp FILE."
_MAX_ENTRIES = 5000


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
    found: set[Path] = set()
    for root in workspace.roots:
        found.update(_find_files(root, workspace))
    files = sorted(found)
    if len(files) > 1:
        names = ", ".join(map(workspace.display, files[:10]))
        return Missing(f"There are {len(files)} DuckDB files: {names}.", _FIX)
    if not files:
        return Missing("There is no .duckdb file in a root or its direct subfolders.", _FIX)
    return _check(files[0])


def _check(file: Path) -> Found | Missing:
    if not os.path.isfile(file):
        problem = "is not a file" if os.path.exists(file) else "does not exist"
        return Missing(f"The database {file} {problem}.", _FIX)
    # On Windows a writer keeps us out; a query then explains that.
    with suppress(OSError), file.open("rb") as stream:
        if stream.read(12)[8:] != b"DUCK":
            return Missing(
                f"{file} is not a DuckDB database.",
                f"{_FIX} query_files reads CSV, Parquet and JSON without one.",
            )
    return Found(file)


def _find_files(folder: Path, workspace: Workspace, depth: int = 1) -> Iterator[Path]:
    with suppress(OSError):
        for entry in workspace.entries(folder)[:_MAX_ENTRIES]:
            if entry.name.lower().endswith(".duckdb") and os.path.isfile(entry):
                with suppress(ToolError):  # a link that leads out of reach
                    yield workspace.resolve(entry.path)
            elif depth and not workspace.is_link(entry) and entry.is_dir():
                yield from _find_files(Path(entry.path), workspace, depth - 1)
