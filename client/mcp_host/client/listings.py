"""Every page of a server's list."""

from typing import Any, Literal

from mcp import Client
from mcp.shared.exceptions import MCPError
from mcp.types import INVALID_PARAMS, METHOD_NOT_FOUND

ListKind = Literal["tools", "prompts", "resources", "resource_templates"]

_MOST_PAGES = 1000


async def list_all(client: Client, kind: ListKind) -> list[Any]:
    """The SDK's models of the items. A server that has no such list has none."""
    capability = "resources" if kind == "resource_templates" else kind
    if getattr(client.server_capabilities, capability) is None:
        return []
    items: dict[str, Any] = {}
    cursors: list[str | None] = [None]
    while len(cursors) <= _MOST_PAGES:
        try:
            page = await getattr(client, f"list_{kind}")(cursor=cursors[-1])
        except MCPError as error:
            is_end = cursors[-1] == "" and error.code == INVALID_PARAMS
            if not is_end and error.code != METHOD_NOT_FOUND:
                raise
            return list(items.values())
        # An empty cursor is a cursor. A server that means "no more" by it starts over.
        items |= {item.model_dump_json(): item for item in getattr(page, kind)}
        if page.next_cursor in cursors:
            return list(items.values())
        cursors.append(page.next_cursor)
    raise ValueError("its pages never end.")
