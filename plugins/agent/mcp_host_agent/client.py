"""`MCPClient`: many servers as one."""

import asyncio
import copy
import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Any, Self

import anyio
import mcp.types as types
from mcp.shared.dispatcher import ProgressFnT

from mcp_host import did_you_mean
from mcp_host.client import ListKind
from mcp_host.mcp_servers import Config, Server
from mcp_host_agent.config import read_servers
from mcp_host_agent.connection import ConfiguredServer
from mcp_host_agent.effects import may_write
from mcp_host_agent.errors import ClientError, one_line
from mcp_host_agent.names import Entry, Names


class MCPClient:
    """Sessions with several MCP servers, for the length of an `async with` block.

    A server that fails is logged, named in `errors` and left out of the lists; the others go on.
    """

    def __init__(
        self, servers: Mapping[str, Server], *, timeout: float = 300, connect_timeout: float = 60
    ) -> None:
        self._connections = {
            name: ConfiguredServer(name, server, timeout, connect_timeout)
            for name, server in servers.items()
        }

    @classmethod
    def from_config(
        cls, config: Config, *, timeout: float = 300, connect_timeout: float = 60
    ) -> Self:
        """A client for the servers of an `mcpServers` config: a JSON file's path, or a dict.

        Args:
            timeout: Seconds for a call, a resource or a prompt.
            connect_timeout: Seconds for a server to start, and for each of its lists.
        """
        return cls(read_servers(config), timeout=timeout, connect_timeout=connect_timeout)

    async def __aenter__(self) -> Self:
        try:
            await asyncio.gather(*(each.open() for each in self._connections.values()))
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_error: object) -> None:
        with anyio.CancelScope(shield=True):
            await asyncio.gather(*(each.close() for each in self._connections.values()))

    @property
    def servers(self) -> list[str]:
        return list(self._connections)

    @property
    def errors(self) -> dict[str, str]:
        """What is wrong, for each server that has failed and not answered since."""
        return {name: each.error for name, each in self._connections.items() if each.error}

    @property
    def instructions(self) -> dict[str, str]:
        """What each connected server wants a model to know."""
        connections = self._connections.items()
        return {name: each.instructions for name, each in connections if each.instructions}

    def only(self, server: str) -> Self:
        """A view of one server, on the same session, in which no name needs qualifying."""
        if server not in self._connections:
            raise ClientError(f'No server "{server}". Servers: {", ".join(self._connections)}.')
        view = copy.copy(self)
        view._connections = {server: self._connections[server]}
        return view

    async def list_tools(self) -> list[types.Tool]:
        """Every server's tools as they are now. A name that two share becomes `server__name`."""
        return await self._list("tools")

    async def list_prompts(self) -> list[types.Prompt]:
        return await self._list("prompts")

    async def list_resources(self) -> list[types.Resource]:
        return await self._list("resources")

    async def list_resource_templates(self) -> list[types.ResourceTemplate]:
        return await self._list("resource_templates")

    async def may_write(self, name: str, arguments: Mapping[str, Any] | None = None) -> bool:
        """False only if the tool's server says that this call changes nothing."""
        return may_write((await self._find("tools", name)).item, arguments or {})

    async def call_tool(
        self,
        name: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        timeout: float | None = None,
        progress_callback: ProgressFnT | None = None,
    ) -> types.CallToolResult:
        """Call a tool. A tool's own failure is a result with `is_error`.

        Raises:
            ClientError: No server has the tool, or several do, or the arguments are not JSON.
            ServerError: The server is unavailable, died, took too long or left a write in doubt.
            MCPError: The server refused the request.
        """
        server, tool = await self._find("tools", name)
        given = dict(arguments or {})
        try:
            # Found out while sending, this would end the session and every call on it.
            types.CallToolRequestParams(name=name, arguments=given).model_dump_json()
        except ValueError as error:
            raise ClientError(
                f'The arguments of "{name}" are not JSON: {one_line(error)}'
            ) from None
        return await self._connections[server].request(
            lambda client: client.call_tool(tool.name, given, progress_callback=progress_callback),
            writes=may_write(tool, given),
            timeout=timeout,
        )

    async def get_prompt(
        self, name: str, arguments: Mapping[str, str] | None = None
    ) -> types.GetPromptResult:
        server, prompt = await self._find("prompts", name)
        return await self._connections[server].request(
            lambda client: client.get_prompt(prompt.name, dict(arguments or {}))
        )

    async def read_resource(self, uri: str) -> types.ReadResourceResult:
        """Read from the server that lists the URI, or else has a template for it."""
        owners = self.servers
        if len(owners) > 1:
            owners = await self._owners(uri)
        if len(owners) != 1:
            who = f"The servers {', '.join(owners)} each have" if owners else "No server lists"
            raise ClientError(
                f'{who} "{uri}". Choose one: client.only(SERVER).read_resource(uri).'
                f"{self._failures()}"
            )
        return await self._connections[owners[0]].request(lambda client: client.read_resource(uri))

    async def _owners(self, uri: str) -> list[str]:
        await self._refresh("resources", self.servers)
        owners = [e.server for e in self._names("resources").entries if e.item.uri == uri]
        if not owners:
            await self._refresh("resource_templates", self.servers)
            templates = self._names("resource_templates").entries
            owners = [e.server for e in templates if _matches_template(uri, e.item.uri_template)]
        return list(dict.fromkeys(owners))

    def _names(self, kind: ListKind) -> Names:
        return Names({name: each.lists.get(kind, []) for name, each in self._connections.items()})

    async def _refresh(self, kind: ListKind, servers: Iterable[str]) -> set[str]:
        """Fetch the lists of these servers, and return the ones that answered."""
        asked = {server: self._connections[server].refresh(kind) for server in servers}
        answered = await asyncio.gather(*asked.values())
        return {server for server, did in zip(asked, answered, strict=True) if did}

    async def _list(self, kind: ListKind) -> list[Any]:
        answered = await self._refresh(kind, self.servers)
        names = self._names(kind)
        return [names.listed(entry) for entry in names.entries if entry.server in answered]

    async def _find(self, kind: ListKind, name: str) -> Entry:
        stale = {server for server, each in self._connections.items() if not each.is_current(kind)}
        await self._refresh(kind, stale)
        found = self._names(kind).find(name)
        if len(found) != 1:
            # Not every server announces its changes.
            await self._refresh(kind, self._connections.keys() - stale)
            found = self._names(kind).find(name)
        if len(found) == 1:
            return found[0]
        noun, names = kind.removesuffix("s"), self._names(kind)
        if found:
            choices = " or ".join(f'"{entry.qualified}"' for entry in found)
            raise ClientError(f'Several servers have a {noun} "{name}". Use {choices}.')
        near = did_you_mean(name, map(names.of, names.entries))
        raise ClientError(f'No server has a {noun} "{name}".{near}{self._failures()}')

    def _failures(self) -> str:
        return "".join(f" {error}" for error in self.errors.values())


def _matches_template(uri: str, template: str) -> bool:
    """Looser than RFC 6570, because some servers let a variable hold slashes."""
    escaped = re.sub(r"[*?[]", r"[\g<0>]", template)
    return fnmatchcase(uri, re.sub(r"\{[^{}]*\}", "*", escaped))
