"""DuckDB's own messages, with the way out where ours differs from its."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from mcp_host import ToolError
from mcp_host_duckdb.jobs import ValueMisfitError

_NO_ROOM = re.compile("No space left on device|File too large|Disk quota exceeded")
_POSITION = re.compile(r"^LINE (\d+): (.*)\n( *)(\^+)", re.MULTILINE)


def as_tool_error(error: Exception) -> ToolError:
    if isinstance(error, duckdb.PermissionException):
        return ToolError(
            f"{error}\nA query, and any view that it uses, reads only the database or the files "
            "that query_files was given."
        )
    if isinstance(error, duckdb.OutOfMemoryException | MemoryError):
        cause = str(error).partition("\n")[0]
        return ToolError(
            f"The query ran out of memory or temporary disk space. {cause}\n"
            "Ask for less, or raise the setting duckdb.max_memory_mb or duckdb.max_spill_mb."
        )
    if "but it exists in the" in str(error) and "extension" in str(error):
        cause = str(error).partition("\n")[0]
        return ToolError(f"{cause}\nThis server loads no extensions.")
    if isinstance(error, duckdb.BinderException | duckdb.ConversionException):
        return ValueMisfitError(str(error))
    if "Overflow in multiplication of DECIMAL" in str(error):
        return ToolError(f"{error}\nRound a factor, or cast it to DOUBLE or to DECIMAL(38, 6).")
    if no_room := _NO_ROOM.search(str(error)):
        return ToolError(f"The result could not be written: {no_room[0]}. Nothing was changed.")
    if isinstance(error, duckdb.Error):
        return ToolError(str(error))
    return ToolError(f"{type(error).__name__}: {error}")


@contextmanager
def positions_in(source: str, *, after: str) -> Iterator[None]:
    """Count an error's line in the caller's text, which starts on the second line of `source`."""

    def shift(position: re.Match[str]) -> str:
        line = int(position[1]) - after.count("\n") - 1
        if not 1 <= line < source.count("\n"):
            return ""  # it points into our own SQL
        indent = len(position[3]) - len(position[1]) + len(str(line))
        return f"LINE {line}: {position[2]}\n{' ' * indent}{position[4]}"

    try:
        yield
    except duckdb.Error as error:
        raise type(error)(_POSITION.sub(shift, str(error)).rstrip()) from None
