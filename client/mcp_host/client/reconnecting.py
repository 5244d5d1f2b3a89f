"""Requests to a server that is started, or reached, again whenever it has gone."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from mcp import Client
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError

from mcp_host.client.connection import Connection, UnavailableError
from mcp_host.mcp_servers import Server, StdioServer

T = TypeVar("T")


class LostError(Exception):
    """The server went while it had a request, which may have taken effect."""


class ReconnectingClient:
    """Connects on the first request. `options` are those of `Connection`."""

    def __init__(self, server: Server, **options: Any) -> None:
        self.server = server
        self.connection: Connection | None = None
        """The latest, which may have ended."""
        self._options = options
        self._alive: list[Connection] = []
        self._is_closed = False

    @property
    def connected(self) -> Client | None:
        """The SDK's client, while the server is up."""
        return self.connection.client if self.connection and self.connection.is_usable else None

    async def connect(self) -> Connection:
        """The connection, made anew if the last has ended. Raises `UnavailableError`."""
        last = self.connection
        if last and not last.is_usable and isinstance(self.server, StdioServer):
            await asyncio.wait([last.task])  # it may hold a lock or a port that the next needs
        if self._is_closed:
            raise UnavailableError("The client was closed.")
        if not (self.connection and self.connection.is_usable):
            self.connection = Connection(self.server, **self._options)
            self._alive = [each for each in self._alive if not each.task.done()]
            self._alive.append(self.connection)
        connection = self.connection
        await connection.ready()
        return connection

    async def request(
        self, send: Callable[[Client], Awaitable[T]], *, repeatable: bool = False
    ) -> T:
        """If the server is lost meanwhile, a `repeatable` request is sent once more."""
        for _ in range(2):
            connection = await self.connect()
            try:
                return await connection.send(send)
            except SessionNotFoundError:  # it has restarted, and turned the request away unread
                connection.retire()
            except ConnectionClosedError:
                connection.retire()
                if not repeatable:
                    break
        raise LostError(connection.transport.problem)

    async def close(self) -> None:
        self._is_closed = True
        for connection in self._alive:
            connection.close()
        if self._alive:
            await asyncio.wait([connection.task for connection in self._alive])
