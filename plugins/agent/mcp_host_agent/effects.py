"""Whether a call may change anything, going by what its server says of the tool."""

from collections.abc import Mapping
from typing import Any

from mcp.types import Tool

WRITES_WITH = "mcp-host/writes_with"
"""The `_meta` key of a tool that writes only when it is given one of these arguments."""


def may_write(tool: Tool, arguments: Mapping[str, Any]) -> bool:
    if tool.annotations and tool.annotations.read_only_hint:
        return False
    names = (tool.meta or {}).get(WRITES_WITH)
    if not names or not isinstance(names, list):
        return True
    return any(not isinstance(name, str) or arguments.get(name) for name in names)
