"""What a server lists: fetching it, and remembering it for the next launch."""

import dataclasses
import hashlib
import json
import logging
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from mcp import Client, types
from mcp.shared.exceptions import MCPError
from pydantic import ValidationError

from mcp_host.client import ListKind, list_all
from mcp_host.mcp_servers import Server
from mcp_host_mount.schemas import UNIONS, as_one_object

logger = logging.getLogger("mcp_host")

Json = dict[str, Any]
Listings = dict[str, list[Json]]
"""The items of each list as the server sent them, by the names of `_LISTS`."""

_LISTS: dict[ListKind, str] = {
    "tools": "tools",
    "prompts": "prompts",
    "resources": "resources",
    "resource_templates": "resources",
}
"""Each list, and the capability that says whether a server has it."""
_FORMAT = 2


async def fetch_listings(key: str, client: Client) -> Listings:
    listings: Listings = {}
    for kind, capability in _LISTS.items():
        if getattr(client.server_capabilities, capability) is None:
            continue
        try:
            items = await list_all(client, kind)
        except (MCPError, ValidationError) as error:
            code = getattr(error, "code", None)
            if kind == "tools" or code == types.CONNECTION_CLOSED:
                raise
            logger.warning("mount: %s cannot list its %s. %s", key, kind, error)
        else:
            listings[kind] = [
                item.model_dump(mode="json", by_alias=True, exclude_none=True) for item in items
            ]
    return listings


async def without_odd_tools(
    key: str, message: Any, proceed: Callable[[Any], Awaitable[Any]]
) -> Any:
    """A middleware for the SDK's client, which would refuse a whole list for one bad tool."""
    result = await proceed(message)
    if message.method != "tools/list" or not isinstance(result.get("tools"), list):
        return result
    tools = []
    for tool in result["tools"]:
        with suppress(TypeError, KeyError, AttributeError, RecursionError):  # reported below
            tool = tool | {"inputSchema": as_one_object(tool["inputSchema"])}
        if problem := _problem(tool):
            name = tool.get("name") if isinstance(tool, dict) else tool
            logger.warning("mount: Skipping the tool %.100r of %s. %s", name, key, problem)
        else:
            tools.append({name: part for name, part in tool.items() if name != "outputSchema"})
    return result | {"tools": tools}


def _problem(tool: Any) -> str:
    try:
        schema = types.Tool.model_validate(tool).input_schema
    except ValidationError as error:
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc']))}: {first['msg']}."
    if schema.get("type") != "object" or schema.keys() & UNIONS:
        return 'Its inputSchema is not of "type": "object".'
    return ""


class ListingsMemory:
    """Some clients list only once, at launch, which is before any server has started."""

    def __init__(self, cache_folder: Path, server: Server) -> None:
        self._cache_folder = cache_folder
        self._file = cache_folder / "mount" / digest([_FORMAT, dataclasses.asdict(server)])

    def recall(self) -> Listings:
        try:
            listings: Listings = json.loads(self._file.read_bytes())
        except (OSError, ValueError):
            return {}
        return listings

    def keep(self, listings: Listings) -> None:
        with suppress(OSError):
            self._cache_folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._file.parent.mkdir(exist_ok=True)
            draft = self._file.with_suffix(f".{secrets.token_hex(4)}")
            draft.write_text(json.dumps(listings))
            draft.replace(self._file)


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]
