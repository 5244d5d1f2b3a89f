"""DuckDB's own messages, with the way out where ours differs from its."""

import re

import duckdb

from mcp_host import ToolError

_POSITION = re.compile(r"^LINE (\d+): (.*)\n( *)(?=\^)", re.MULTILINE)


def explain(error: Exception) -> ToolError:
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
    known = isinstance(error, duckdb.Error)
    return ToolError(str(error) if known else f"{type(error).__name__}: {error}")


def relocate(error: duckdb.Error, text: str, wrapped: str) -> duckdb.Error:
    """Count an error's line from the start of the caller's text, not of the SQL around it."""
    opening, found, _ = wrapped.partition(f"\n{text.strip()}\n")
    if not found:
        return error
    before = opening.count("\n") + 1 - text.removesuffix(text.lstrip()).count("\n")

    def shift(position: re.Match[str]) -> str:
        line = int(position[1]) - before
        if not 1 <= line <= text.count("\n") + 1:
            return position[0]
        narrower = len(position[1]) - len(str(line))
        return f"LINE {line}: {position[2]}\n{' ' * (len(position[3]) - narrower)}"

    return type(error)(_POSITION.sub(shift, str(error)))
