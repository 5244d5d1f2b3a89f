"""The one lasting connection to a server, which is made again whenever it ends."""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

import anyio
from mcp import Client, types
from mcp.client.extension import advertise
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

from mcp_host import Context, Found, Host, Missing, ToolError
from mcp_host.client import Connection, LostError, ReconnectingClient, UnavailableError
from mcp_host.mcp_servers import Server
from mcp_host_mount.exchanges import Exchange, Exchanges
from mcp_host_mount.listings import ListingsMemory, digest, fetch_listings, without_odd_tools
from mcp_host_mount.processes import kill_descendants
from mcp_host_mount.settings import Settings

logger = logging.getLogger("mcp_host")
T = TypeVar("T")

_FIRST_RETRY_SECONDS = 1.0
_LAST_RETRY_SECONDS = 120.0
_EXIT_SECONDS = 0.6
_APPS = advertise("io.modelcontextprotocol/ui", {"mimeTypes": ["text/html;profile=mcp-app"]})


class Backend:
    """Lives on the plugins' event loop. Hooks read only `listings`, `finding` and `is_served`."""

    def __init__(
        self, key: str, server: Server, memory: ListingsMemory, host: Host, settings: Settings
    ) -> None:
        self.key = key
        self.listings = memory.recall()
        self.finding: Found | Missing = Missing(f"{key} is starting.", "Wait a moment.")
        self.is_served = True
        """False after a failure to start, unless it has worked before and a call may revive it."""
        self._memory = memory
        self._host = host
        self._timeout = settings.connect_timeout_seconds
        self._exchanges = Exchanges(single_user=host.single_user)
        self._has_worked = False
        self._attempted = asyncio.Event()
        self._changed = asyncio.Event()
        self._keeper: asyncio.Task[None] | None = None
        self._client = ReconnectingClient(
            server,
            connect_timeout=self._timeout,
            on_change=self._changed.set,
            clean_up=partial(kill_descendants, server),
            elicitation_callback=self._exchanges.on_question,
            elicitation_capabilities=types.ElicitationCapability(
                form=types.FormElicitationCapability()
            ),
            extensions=[_APPS],
            middleware=[partial(without_odd_tools, key)],
            validate_tool_results=False,
        )

    async def start(self) -> None:
        """Returns once the first attempt is over."""
        self._keeper = asyncio.create_task(self._keep_connected())
        await self._attempted.wait()

    async def close(self) -> None:
        if self._keeper:
            self._keeper.cancel()
        with anyio.move_on_after(_EXIT_SECONDS):
            await self._client.close()
        kill_descendants(self._client.server)

    async def request(
        self, identity: object, send: Callable[[Client, Exchange], Awaitable[T]], context: Context
    ) -> T:
        """Send a request, and relay its progress and questions. `identity` tells it from others."""
        return await self._exchanges.relay(identity, partial(self._send, send), context)

    async def _send(
        self, send: Callable[[Client, Exchange], Awaitable[T]], exchange: Exchange
    ) -> T:
        try:
            return await self._client.request(lambda client: send(client, exchange))
        except UnavailableError as error:
            raise ToolError(f"The server {self.key} is unavailable. {error}") from None
        except LostError as error:
            lost = f"The server {self.key} stopped answering. {error}".strip()
            raise ToolError(
                f"{lost} The call may have taken effect, so it was not repeated. "
                "The next call connects again."
            ) from None
        except MCPError as error:
            raise ToolError(f"The server {self.key} answered: {error.message}") from None

    async def _keep_connected(self) -> None:
        delay = _FIRST_RETRY_SECONDS
        while True:
            began = time.monotonic()
            await self._report(await self._follow_one_life())
            if time.monotonic() - began > _LAST_RETRY_SECONDS:
                delay = _FIRST_RETRY_SECONDS
            # A login that nobody finished must not open one browser tab after another.
            with anyio.move_on_after(math.inf if self._awaits_login else delay):
                while not self._client.connected:  # as it is once a call has revived it
                    await self._next_change()
            delay = min(delay * 2, _LAST_RETRY_SECONDS)

    async def _follow_one_life(self) -> Missing:
        """Keep the listings current until the server ends, and say how it did."""
        try:
            connection = await self._client.connect()
        except UnavailableError as error:
            return self._unavailable(str(error))
        try:
            await self._list(connection)
        except Exception as error:
            connection.close()
            if isinstance(error, TimeoutError):
                return self._unavailable(f"It did not list within {self._timeout:g} seconds.")
            return self._unavailable(" ".join(connection.transport.explain(error)).strip())
        while True:
            await self._next_change()
            if not connection.is_usable:
                return Missing(f"The server {self.key} has stopped.", "The next call restarts it.")
            # A listing that fails is no reason to end the calls that are under way.
            with suppress(TimeoutError, ValueError, MCPError):
                await self._list(connection)

    @property
    def _awaits_login(self) -> bool:
        return bool(self._client.connection and self._client.connection.awaits_login)

    def _unavailable(self, problem: str) -> Missing:
        fix = "Restart to log in." if self._awaits_login else "It is tried again by itself."
        return Missing(f"The server {self.key} is unavailable. {problem}", fix)

    async def _next_change(self) -> None:
        await self._changed.wait()
        self._changed.clear()

    async def _list(self, connection: Connection) -> None:
        self._changed.clear()
        try:
            with anyio.fail_after(self._timeout):
                listings = await connection.send(partial(fetch_listings, self.key))
        except (ConnectionClosedError, SessionNotFoundError):
            connection.retire()
            raise
        if listings != self.listings:
            self.listings = listings
            self._memory.keep(listings)
        self._has_worked = True
        counts = {kind: len(items) for kind, items in listings.items()}
        await self._report(Found({**counts, "revision": digest(listings)[:8]}))

    async def _report(self, finding: Found | Missing) -> None:
        if isinstance(finding, Missing) and finding != self.finding:
            logger.warning("mount: %s", finding.reason)
        self.finding, self.is_served = finding, self._has_worked
        try:
            await asyncio.to_thread(self._host.refresh)
        finally:
            self._attempted.set()
