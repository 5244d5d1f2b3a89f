"""Text and paths as DuckDB literals."""

import glob
from pathlib import Path


def sql_text(text: str) -> str:
    """Any text as a DuckDB expression."""
    parts = ("'" + part.replace("'", "''") + "'" for part in text.split("\0"))
    return f"({' || chr(0) || '.join(parts)})" if "\0" in text else next(parts)


def sql_path(path: Path) -> str:
    """A file for DuckDB to read, which would otherwise take the name a[1].csv for a pattern."""
    return sql_text(glob.escape(str(path)))
