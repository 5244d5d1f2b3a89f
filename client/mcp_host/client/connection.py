"""One life of a server: from its start, or the first request to it, until it ends."""

import asyncio
import math
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TextIO, TypeVar

import anyio
from mcp import Client, types
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from mcp_host import __version__
from mcp_host.client.transports import Observer, Transport
from mcp_host.mcp_servers import Server

T = TypeVar("T")

_SUBSCRIBE_SECONDS = 2
_LAST_RETRY_SECONDS = 120


class UnavailableError(Exception):
    """The server did not start or answer."""

    def __init__(self, reason: str, advice: str = "") -> None:
        super().__init__(f"{reason} {advice}".strip())
        self.reason = reason
        """Without the advice, which speaks of an `mcpServers` entry."""


class Connection:
    """The SDK's client in a task of its own, where its failures cannot cancel the caller.

    `on_change` is called when it is ready, when a list may have changed, and when it has ended.
    `clean_up` runs in a thread once the server has stopped. `options` are for the SDK's client.
    """

    def __init__(
        self,
        server: Server,
        *,
        name: str = "mcp-host",
        connect_timeout: float = 60,
        on_change: Callable[[], object] = lambda: None,
        observe: Observer | None = None,
        errors: TextIO | None = None,
        clean_up: Callable[[], object] | None = None,
        **options: Any,
    ) -> None:
        self.client: Client | None = None
        self.is_usable = True
        self.awaits_login = False
        """A person was asked to log in, and has not."""
        self._failure = UnavailableError("The client was closed.")
        self._started = asyncio.Event()
        self._timeout = connect_timeout
        self._on_change = on_change
        self._clean_up = clean_up
        self._changes = self._requests = 0
        self._misses_changes = False
        self.transport = Transport(server, self.retire, self._on_login, observe, errors)
        client = Client(
            self.transport.open(),
            mode=server.mode,
            client_info=types.Implementation(name=name, version=__version__),
            message_handler=self._on_message,
            cache=None,
            **options,
        )
        # Unlike Task.cancel, a scope lets the transport finish stopping the server's process.
        self._scope = anyio.CancelScope(deadline=anyio.current_time() + connect_timeout)
        self.task = asyncio.create_task(self._run(client))

    @property
    def revision(self) -> object:
        """Equal to an earlier value only if the server's lists are not known to have changed."""
        if self._misses_changes or not self.is_usable:
            return object()
        return (self, self._changes)

    async def ready(self) -> Client:
        """Raises `UnavailableError`."""
        await self._started.wait()
        if self.client is None:
            raise self._failure
        return self.client

    async def send(self, request: Callable[[Client], Awaitable[T]]) -> T:
        client = await self.ready()
        self._requests += 1
        try:
            return await request(client)
        finally:
            self._requests -= 1
            if not self.is_usable:
                self.retire()

    def retire(self) -> None:
        """Take no new requests, and close when those under way have ended."""
        self.is_usable = False
        if self.client and not self._requests:
            self.close()

    def close(self) -> None:
        """Wait for `task` to know that the server has stopped."""
        self.is_usable = False
        self._scope.cancel()

    async def _run(self, client: Client) -> None:
        try:
            with self._scope:
                async with client, anyio.create_task_group() as tasks:
                    self._scope.deadline, subscribed = math.inf, anyio.Event()
                    tasks.start_soon(self._subscribe, client, subscribed)
                    with anyio.move_on_after(_SUBSCRIBE_SECONDS):
                        await subscribed.wait()
                    self.client, self.awaits_login = client, False
                    self._started.set()
                    self._on_change()
                    await anyio.sleep_forever()
            if anyio.current_time() >= self._scope.deadline:
                silence = f"It did not answer within {self._timeout:g} seconds."
                self._failure = UnavailableError(silence)
        except Exception as error:
            self._failure = UnavailableError(*self.transport.explain(error))
        finally:
            self.is_usable = False
            self._started.set()
        if self._clean_up:
            await asyncio.to_thread(self._clean_up)
        self._on_change()

    async def _subscribe(self, client: Client, subscribed: anyio.Event) -> None:
        """Legacy servers send change notices unasked. Modern ones need a subscription."""
        wanted: dict[str, Any] = {}
        for kind in ("tools", "prompts", "resources"):
            offered = getattr(client.server_capabilities, kind)
            wanted[f"{kind}_list_changed"] = bool(offered and offered.list_changed)
        delay = 1
        while any(wanted.values()) and client.protocol_version in MODERN_PROTOCOL_VERSIONS:
            with suppress(Exception):
                async with client.listen(**wanted) as notices:
                    self._misses_changes, delay = False, 1
                    self._note_change()  # for what changed before the subscription began
                    subscribed.set()
                    async for _ in notices:  # `_on_message` gets them too
                        pass
            if not self._misses_changes:
                self._misses_changes = True
                self._note_change()  # listing shows whether the server has gone
            subscribed.set()
            await anyio.sleep(delay)
            delay = min(delay * 2, _LAST_RETRY_SECONDS)
        subscribed.set()

    async def _on_message(self, message: object) -> None:
        if str(getattr(message, "method", "")).endswith("/list_changed"):
            self._note_change()

    def _note_change(self) -> None:
        self._changes += 1
        if self.client:
            self._on_change()

    def _on_login(self, seconds: float) -> None:
        self.awaits_login = self.client is None
        self._scope.deadline += seconds
