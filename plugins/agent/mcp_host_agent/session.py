"""One life of a server: from its start, or the first request to it, until it ends."""

import asyncio
import math
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

import anyio
import mcp.types as types
from mcp import Client
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from mcp_host import __version__
from mcp_host.mcp_servers import Server
from mcp_host.mcp_transports import Transport

T = TypeVar("T")

_CHANGES = (types.ToolListChangedNotification, types.PromptListChangedNotification)


class Session:
    """The SDK's client in a task of its own, where its failures cannot cancel the caller."""

    def __init__(self, server: Server, connect_timeout: float) -> None:
        self.client: Client | None = None
        """Set once `started` is, unless there is a `failure`."""
        self.started = asyncio.Event()
        self.failure = "The client was closed."
        self.usable = True
        self._server = server
        self._connect_timeout = connect_timeout
        self._changes = 0
        self._subscription_lost = False
        self._requests = 0
        # Unlike Task.cancel, a scope lets the SDK finish stopping the server's process.
        self._scope = anyio.CancelScope(deadline=anyio.current_time() + connect_timeout)
        self.task = asyncio.create_task(self._run())

    @property
    def revision(self) -> object:
        """Equal to an earlier value only if the server's lists are not known to have changed."""
        if self._subscription_lost or not self.usable:
            return object()
        return (self, self._changes)

    async def send(self, request: Callable[[Client], Awaitable[T]]) -> T:
        assert self.client
        self._requests += 1
        try:
            return await request(self.client)
        finally:
            self._requests -= 1
            if not self.usable:
                self.retire()

    def retire(self) -> None:
        """Take no new requests, and close when those under way have ended."""
        self.usable = False
        if self.client and not self._requests:
            self.close()

    def close(self) -> None:
        self.usable = False
        self._scope.cancel()

    async def _run(self) -> None:
        transport = Transport(self._server, on_end=self.retire, on_login=self._allow_more)
        client = Client(
            transport.open(),
            mode=self._server.mode,
            client_info=types.Implementation(name="mcp-host-agent", version=__version__),
            message_handler=self._on_message,
            cache=None,
        )
        try:
            with self._scope:
                async with client:
                    self._scope.deadline = math.inf
                    self.client = client
                    self.started.set()
                    await self._listen(client)
                    await anyio.sleep_forever()
            if anyio.current_time() >= self._scope.deadline:
                self.failure = f"It did not answer within {self._connect_timeout:g} seconds."
        except Exception as error:
            self.failure = transport.explain(error)
        finally:
            self.usable = False
            self.started.set()

    async def _listen(self, client: Client) -> None:
        """Legacy servers send change notices unasked. Modern ones need a subscription."""
        capabilities = client.server_capabilities
        tools = bool(capabilities.tools and capabilities.tools.list_changed)
        prompts = bool(capabilities.prompts and capabilities.prompts.list_changed)
        if client.protocol_version not in MODERN_PROTOCOL_VERSIONS or not (tools or prompts):
            return
        with suppress(Exception):  # without notices, the lists are fetched for every call
            async with client.listen(
                tools_list_changed=tools, prompts_list_changed=prompts
            ) as notifications:
                async for _ in notifications:
                    self._changes += 1
        self._subscription_lost = True

    async def _on_message(self, message: object) -> None:
        if isinstance(message, _CHANGES):
            self._changes += 1

    def _allow_more(self, seconds: float) -> None:
        self._scope.deadline += seconds
