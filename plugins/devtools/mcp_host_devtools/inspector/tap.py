"""A transport that tells the journal of all that passes through it."""

import asyncio
import os
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any, TextIO

import anyio
from mcp.shared.message import SessionMessage

from mcp_host_devtools.connection import plain, transport
from mcp_host_devtools.inspector.journal import Journal
from mcp_host_devtools.targets import Target

_LONGEST_LINE = 10_000


@asynccontextmanager
async def tapped(
    target: Target, journal: Journal, on_end: Callable[[], object]
) -> AsyncIterator[Any]:
    """`on_end` is called when the server closes the connection."""
    to_client, from_server = anyio.create_memory_object_stream[SessionMessage | Exception]()
    to_server, from_client = anyio.create_memory_object_stream[SessionMessage]()

    async def pump_in(source: Any) -> None:
        with to_client, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
            async for item in source:
                if isinstance(item, Exception):
                    journal.printed(f"Not a JSON-RPC message: {item}")
                else:
                    journal.message("received", plain(item.message))
                await to_client.send(item)
        on_end()

    async def pump_out(sink: Any) -> None:
        with from_client, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
            async for item in from_client:
                journal.message("sent", plain(item.message))
                await sink.send(item)

    with _stderr_pipe(journal) as errors:
        async with transport(target, errors) as (source, sink), anyio.create_task_group() as pumps:
            pumps.start_soon(pump_in, source)
            pumps.start_soon(pump_out, sink)
            yield from_server, to_server
            pumps.cancel_scope.cancel()


@contextmanager
def _stderr_pipe(journal: Journal) -> Iterator[TextIO]:
    """What is written to it reaches both our stderr and the journal."""
    loop = asyncio.get_running_loop()
    reading, writing = os.pipe()

    def copy() -> None:
        with open(reading, "rb") as pipe, suppress(RuntimeError):  # the loop has closed
            while line := pipe.readline(_LONGEST_LINE):
                os.write(2, line)
                loop.call_soon_threadsafe(journal.printed, line.decode(errors="replace").rstrip())

    threading.Thread(target=copy, daemon=True).start()
    with open(writing, "w", encoding="utf-8") as errors:
        yield errors
