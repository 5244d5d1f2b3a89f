"""Serving one client over standard input and output."""

import asyncio
import os
import queue
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any, cast

from mcp.server.stdio import stdio_server

from mcp_host.calls.engine import Engine
from mcp_host.loading.threads import in_thread
from mcp_host.server.process import Wire, until_signalled
from mcp_host.server.protocol import HostServer

# Lets `echo REQUEST | mcp-host run` see the answer to a quick call.
_GRACE_SECONDS = 0.5


async def serve_stdio(engine: Engine, wire: Wire) -> None:
    """Serve until the input closes or a signal arrives."""
    server = HostServer(engine)
    pipes = _Pipes(wire, engine)

    async def serve() -> None:
        async with stdio_server(cast(Any, pipes), cast(Any, pipes)) as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    try:
        await until_signalled(serve())
    finally:
        pipes.drain()


class _Pipes:
    """The wire as the SDK's text streams.

    A daemon thread does each direction, so a client that stalls cannot keep the server from ending.
    """

    def __init__(self, wire: Wire, engine: Engine) -> None:
        self._wire = wire
        self._engine = engine
        self._loop = asyncio.get_running_loop()
        self._incoming: asyncio.Queue[bytes] = asyncio.Queue()
        self._outgoing: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        in_thread(self._read)
        self._writer = in_thread(self._write)

    async def __aiter__(self) -> AsyncIterator[str]:
        while line := await self._incoming.get():
            if not line.isspace():
                yield line.decode(errors="replace")
        deadline = time.monotonic() + _GRACE_SECONDS
        await asyncio.sleep(0.01)
        while self._engine.runner.active and time.monotonic() < deadline:
            await asyncio.sleep(0.01)

    async def write(self, text: str) -> None:
        self._outgoing.put(text.encode())

    async def flush(self) -> None:
        return

    def drain(self) -> None:
        self._outgoing.put(b"")
        with suppress(TimeoutError):
            self._writer.result(timeout=_GRACE_SECONDS)

    def _read(self) -> None:
        with suppress(OSError), open(self._wire.input, "rb", closefd=False) as stream:
            for line in stream:
                self._deliver(line)
        self._deliver(b"")

    def _write(self) -> None:
        try:
            while data := memoryview(self._outgoing.get()):
                while data:
                    data = data[os.write(self._wire.output, data) :]
        except OSError:  # the client has gone
            self._deliver(b"")

    def _deliver(self, line: bytes) -> None:
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(self._incoming.put_nowait, line)
