"""A transport that tells the event log of all that passes through it."""

import asyncio
import os
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any, TextIO

import anyio
from mcp.shared.message import SessionMessage

from mcp_host_devtools.connection import to_json, transport
from mcp_host_devtools.inspector.event_log import EventLog
from mcp_host_devtools.targets import Target

_MAX_LINE_BYTES = 10_000


@asynccontextmanager
async def logged_transport(
    target: Target, event_log: EventLog, on_end: Callable[[], object]
) -> AsyncIterator[Any]:
    """`on_end` is called when the server closes the connection."""
    to_client, from_server = anyio.create_memory_object_stream[SessionMessage | Exception]()
    to_server, from_client = anyio.create_memory_object_stream[SessionMessage]()

    async def pump_in(source: Any) -> None:
        with to_client, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
            async for item in source:
                if isinstance(item, Exception):
                    event_log.add_stderr(f"Not a JSON-RPC message: {item}")
                else:
                    event_log.message("received", to_json(item.message))
                await to_client.send(item)
        on_end()

    async def pump_out(sink: Any) -> None:
        with from_client, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
            async for item in from_client:
                event_log.message("sent", to_json(item.message))
                await sink.send(item)

    with _stderr_pipe(event_log) as errors:
        async with transport(target, errors) as (source, sink), anyio.create_task_group() as pumps:
            pumps.start_soon(pump_in, source)
            pumps.start_soon(pump_out, sink)
            yield from_server, to_server
            pumps.cancel_scope.cancel()


@contextmanager
def _stderr_pipe(event_log: EventLog) -> Iterator[TextIO]:
    """What is written to it reaches both our stderr and the event log."""
    loop = asyncio.get_running_loop()
    reading, writing = os.pipe()

    def copy() -> None:
        with open(reading, "rb") as pipe, suppress(RuntimeError):  # the loop has closed
            while line := pipe.readline(_MAX_LINE_BYTES):
                os.write(2, line)
                loop.call_soon_threadsafe(
                    event_log.add_stderr, line.decode(errors="replace").rstrip()
                )

    threading.Thread(target=copy, daemon=True).start()
    with open(writing, "w", encoding="utf-8") as errors:
        yield errors
