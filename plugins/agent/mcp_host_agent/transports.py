"""The SDK's transports, opened from a config entry."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
import httpx2
from mcp.client.sse import sse_client
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from mcp_host.mcp_servers import Server, StdioServer

Streams = tuple[Any, Any]

_MAX_EVENT_BYTES = 64 << 20


@asynccontextmanager
async def open_transport(
    server: Server, on_end: Callable[[], None], on_status: Callable[[int], None]
) -> AsyncIterator[Streams]:
    """Streams for the SDK's client, which tells of neither a hang-up nor an HTTP status.

    `on_end` is called as soon as the server hangs up, so that no later call is sent into the void.
    """
    sender, receiver = anyio.create_memory_object_stream[Any]()

    async def relay(messages: Any) -> None:
        with sender, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
            try:
                async for message in messages:
                    await sender.send(message)
            finally:
                on_end()

    with sender, receiver:
        async with _open(server, on_status) as (read, write), anyio.create_task_group() as tasks:
            tasks.start_soon(relay, read)
            yield receiver, write
            tasks.cancel_scope.cancel()


@asynccontextmanager
async def _open(server: Server, on_status: Callable[[int], None]) -> AsyncIterator[Streams]:
    async def note(response: httpx2.Response) -> None:
        on_status(response.status_code)

    if isinstance(server, StdioServer):
        parameters = StdioServerParameters(
            command=server.command, args=server.args, env=server.env, cwd=server.cwd
        )
        async with stdio_client(parameters) as streams:
            yield streams
    elif server.sse:
        async with sse_client(server.url, server.headers) as streams:
            yield streams
    else:
        # No timeout here: every request has its own, and a subscription may be silent for hours.
        http = httpx2.AsyncClient(
            headers=server.headers, timeout=None, event_hooks={"response": [note]}
        )
        transport = streamable_http_client(
            server.url,
            http_client=http,
            max_sse_event_size=_MAX_EVENT_BYTES,
            keep_open_on_network_error=True,
        )
        async with http, transport as streams:
            yield streams
