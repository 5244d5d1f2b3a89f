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
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from mcp_host import Context, Found, Host, Missing, ToolError, __version__
from mcp_host.mcp_servers import Server
from mcp_host.mcp_transports import Transport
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
_CHANGES = (
    types.ToolListChangedNotification,
    types.PromptListChangedNotification,
    types.ResourceListChangedNotification,
)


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
        self._server = server
        self._memory = memory
        self._host = host
        self._timeout = settings.connect_timeout_seconds
        self._exchanges = Exchanges(single_user=host.single_user)
        self._client: Client | None = None
        self._has_worked = self._awaits_login = False
        self._attempted = asyncio.Event()
        self._wanted = asyncio.Event()
        self._changed = asyncio.Event()
        # Unlike Task.cancel, a scope lets the SDK finish stopping the server's process.
        self._scope: anyio.CancelScope | None = None
        self._keeper: asyncio.Task[None] | None = None
        self._closed = False

    async def start(self) -> None:
        """Returns once the first attempt is over."""
        attempted = self._attempted
        self._keeper = asyncio.create_task(self._keep_connected())
        await attempted.wait()

    async def close(self) -> None:
        self._closed = True
        self._wanted.set()
        self._hang_up()
        if self._keeper:
            await asyncio.wait([self._keeper], timeout=_EXIT_SECONDS)
        kill_descendants(self._server)

    async def request(
        self, identity: object, send: Callable[[Client, Exchange], Awaitable[T]], context: Context
    ) -> T:
        """Send a request, and relay its progress and questions. `identity` tells it from others."""
        return await self._exchanges.relay(identity, partial(self._send, send), context)

    async def _send(
        self, send: Callable[[Client, Exchange], Awaitable[T]], exchange: Exchange
    ) -> T:
        client = await self._connected()
        try:
            try:
                return await send(client, exchange)
            except SessionNotFoundError:
                # The server has restarted, and turned the request away unread.
                self._lost(client)
                client = await self._connected()
                return await send(client, exchange)
        except ConnectionClosedError:
            self._lost(client)
            raise ToolError(
                f"The server {self.key} stopped answering. The call may have taken effect, so it "
                "was not repeated. The next call connects again."
            ) from None
        except MCPError as error:
            raise ToolError(f"The server {self.key} answered: {error.message}") from None

    async def _connected(self) -> Client:
        if self._client is None:
            self._wanted.set()
            await self._attempted.wait()
        if self._client is None:
            why = self.finding.reason if isinstance(self.finding, Missing) else ""
            raise ToolError(why or f"The server {self.key} stopped as soon as it had started.")
        return self._client

    def _lost(self, client: Client) -> None:
        if client is self._client:
            self._hang_up()

    def _hang_up(self) -> None:
        self._client = None
        if self._scope:
            self._scope.cancel()

    async def _keep_connected(self) -> None:
        delay = _FIRST_RETRY_SECONDS
        while not self._closed:
            began = time.monotonic()
            await self._live_once()
            if time.monotonic() - began > _LAST_RETRY_SECONDS:
                delay = _FIRST_RETRY_SECONDS
            # A login that nobody finished must not open one browser tab after another.
            with anyio.move_on_after(math.inf if self._awaits_login else delay):
                await self._wanted.wait()
            delay = min(delay * 2, _LAST_RETRY_SECONDS)

    async def _live_once(self) -> None:
        """One connection, from the server's start to the end of all its processes."""
        scope = self._scope = anyio.CancelScope(deadline=anyio.current_time() + self._timeout)
        connected = self._awaits_login = False

        def on_end() -> None:
            if connected:
                self._hang_up()

        def on_login(seconds: float) -> None:
            self._awaits_login = not connected
            scope.deadline += seconds

        transport = Transport(self._server, on_end=on_end, on_login=on_login)
        problem = f"It did not answer within {self._timeout:g} seconds."
        try:
            with scope:
                async with self._new_client(transport) as client:
                    await self._list(client)
                    scope.deadline, connected = math.inf, True
                    self._client, self._has_worked, self._awaits_login = client, True, False
                    await self._report(self._summary(), ends_attempt=True)
                    await self._follow_changes(client)
        except Exception as error:
            problem = transport.explain(error)
        self._client = None
        if self._closed:
            return
        await asyncio.to_thread(kill_descendants, self._server)
        if connected:
            stopped = Missing(f"The server {self.key} has stopped.", "The next call restarts it.")
            await self._report(stopped, ends_attempt=False)
        else:
            fix = "Restart to log in." if self._awaits_login else "It is tried again by itself."
            down = Missing(f"The server {self.key} is unavailable. {problem}", fix)
            await self._report(down, ends_attempt=True)

    def _new_client(self, transport: Transport) -> Client:
        return Client(
            transport.open(),
            mode=self._server.mode,
            client_info=types.Implementation(name="mcp-host", version=__version__),
            elicitation_callback=self._exchanges.on_question,
            elicitation_capabilities=types.ElicitationCapability(
                form=types.FormElicitationCapability()
            ),
            message_handler=self._on_message,
            extensions=[_APPS],
            middleware=[partial(without_odd_tools, self.key)],
            validate_tool_results=False,
            cache=None,
        )

    async def _list(self, client: Client) -> None:
        self._changed.clear()
        listings = await fetch_listings(self.key, client)
        if listings != self.listings:
            self.listings = listings
            self._memory.keep(listings)

    def _summary(self) -> Found:
        counts = {kind: len(items) for kind, items in self.listings.items()}
        return Found({**counts, "revision": digest(self.listings)[:8]})

    async def _report(self, finding: Found | Missing, *, ends_attempt: bool) -> None:
        if isinstance(finding, Missing) and finding != self.finding:
            logger.warning("mount: %s", finding.reason)
        self.finding, self.is_served = finding, self._has_worked
        try:
            await asyncio.to_thread(self._host.refresh)
        finally:
            if ends_attempt:
                attempted, self._attempted = self._attempted, asyncio.Event()
                self._wanted.clear()
                attempted.set()

    async def _follow_changes(self, client: Client) -> None:
        async with anyio.create_task_group() as tasks:
            if client.protocol_version in MODERN_PROTOCOL_VERSIONS:
                tasks.start_soon(self._subscribe, client)
            while True:
                await self._changed.wait()
                # A listing that fails is no reason to end the calls that are under way.
                with anyio.move_on_after(self._timeout), suppress(ValueError, MCPError):
                    try:
                        await self._list(client)
                    except ConnectionClosedError:
                        self._lost(client)
                    await self._report(self._summary(), ends_attempt=False)

    async def _subscribe(self, client: Client) -> None:
        """Legacy servers send change notices unasked. Modern ones need a subscription."""
        wanted = {}
        for kind in ("tools", "prompts", "resources"):
            offered = getattr(client.server_capabilities, kind)
            wanted[f"{kind}_list_changed"] = bool(offered and offered.list_changed)
        delay = _FIRST_RETRY_SECONDS
        while any(wanted.values()):
            with suppress(Exception):
                async with client.listen(**wanted) as notices:  # type: ignore[arg-type]
                    delay = _FIRST_RETRY_SECONDS
                    self._changed.set()  # for what changed before the subscription began
                    async for _ in notices:
                        self._changed.set()
            self._changed.set()  # listing shows whether the server has gone
            await anyio.sleep(delay)
            delay = min(delay * 2, _LAST_RETRY_SECONDS)

    async def _on_message(self, message: object) -> None:
        if isinstance(message, _CHANGES):
            self._changed.set()
