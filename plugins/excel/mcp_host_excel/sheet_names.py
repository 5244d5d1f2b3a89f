"""The names that Excel allows a sheet."""

import re
from collections.abc import Sequence

from mcp_host import ToolError

_FORBIDDEN = re.compile(r"[\[\]:*?/\\\x00-\x1f]")
_MOST_CHARACTERS = 31


def valid_sheet_name(name: str) -> str:
    """The name itself if it is allowed, else the nearest one that is."""
    units = _FORBIDDEN.sub("_", name).encode("utf-16-le", "replace")
    name = units[: 2 * _MOST_CHARACTERS].decode("utf-16-le", "ignore").strip("'")
    if name.casefold() == "history":  # reserved for tracked changes
        return f"{name}_"
    return name if name.strip() else "Sheet1"


def check_sheet_names(names: Sequence[str]) -> None:
    if not names:
        raise ToolError('sheets is empty. Name at least one, as in {"Sales": "sales.csv"}.')
    seen: dict[str, str] = {}
    for name in names:
        if name != valid_sheet_name(name):
            raise ToolError(
                f'Excel does not allow the sheet name "{name}". A name has 1 to 31 characters, '
                'none of []:*?/\\, no apostrophe at either end, and is not "History". '
                f'"{valid_sheet_name(name)}" would do.'
            )
        if seen.setdefault(name.lower(), name) != name:
            raise ToolError(
                f'Excel takes "{seen[name.lower()]}" and "{name}" for one sheet. Rename either.'
            )
