"""The locked engine: the first of two guards. `read_only.py` is the second."""

from collections.abc import Iterable
from pathlib import Path

import duckdb

from mcp_host_duckdb.jobs import ResourceLimits
from mcp_host_duckdb.queries import literal


def locked_engine(limits: ResourceLimits, files: Iterable[Path | str]) -> duckdb.DuckDBPyConnection:
    """An instance that reaches only these files, loads no extension and keeps its settings."""
    connection = duckdb.connect(
        config={"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    )
    # The order matters: each of the last two freezes some of those before it.
    settings = {
        "temp_directory": literal(limits.spill_folder),
        "max_temp_directory_size": f"'{limits.spill_mb}MiB'",
        "memory_limit": f"'{limits.memory_mb}MiB'",
        "python_enable_replacements": "false",
        "allow_persistent_secrets": "false",
        "allow_community_extensions": "false",
        "TimeZone": "'UTC'",
        "Calendar": "'gregorian'",  # else it follows the locale
        # Above this, a plain LIMIT becomes a join and a sort, which doubles the time of a page.
        "late_materialization_max_rows": "1001",
        "allowed_paths": f"[{', '.join(map(literal, files))}]",
        "enable_external_access": "false",
        "lock_configuration": "true",
    }
    for name, value in settings.items():
        connection.execute(f"SET GLOBAL {name} = {value}")
    return connection
