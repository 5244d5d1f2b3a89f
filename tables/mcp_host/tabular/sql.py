"""Text and paths in DuckDB's SQL."""

import glob
from pathlib import Path

SPACES = r"\s\v\x1c-\x1f\x85\pZ"
"""What `str.strip` removes, for a character class of RE2, which is DuckDB's engine too."""


def sql_text(text: str) -> str:
    """Any text as a DuckDB expression."""
    parts = ("'" + part.replace("'", "''") + "'" for part in text.split("\0"))
    return f"({' || chr(0) || '.join(parts)})" if "\0" in text else next(parts)


def sql_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def sql_strip(text: str) -> str:
    """`str.strip` as a DuckDB expression over the VARCHAR expression `text`."""
    return f"regexp_replace({text}, '^[{SPACES}]+|[{SPACES}]+$', '', 'g')"


def sql_path(path: Path) -> str:
    """A file for DuckDB to read, which would otherwise take the name a[1].csv for a pattern."""
    return sql_text(glob.escape(str(path)))


def sql_plain_file(path: Path, width: int, longest_row: int) -> str:
    """Empty cells are NULL. Nothing is left to DuckDB's own detection, which guesses."""
    columns = ", ".join(f"'c{at}': 'VARCHAR'" for at in range(width))
    longest = max(longest_row, 2_000_000)
    return (
        f"read_csv({sql_path(path)}, auto_detect=false, header=true, delim=',', quote='\"', "
        f"escape='\"', columns={{{columns}}}, hive_partitioning=false, compression='none', "
        f"max_line_size={longest}, buffer_size={4 * longest})"
    )
