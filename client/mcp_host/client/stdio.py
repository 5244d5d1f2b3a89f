"""A server on standard input and output.

The SDK's own transport buffers a line without limit, and does not notice that a server has died
while a child of it still holds the pipe.
"""

import json
import os
import signal
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any, TextIO

import anyio
from anyio.streams.buffered import BufferedByteReceiveStream
from mcp import types
from mcp.client.stdio import get_default_environment
from mcp.os.posix.utilities import terminate_posix_process_tree
from mcp.os.win32 import utilities as windows
from mcp.shared.message import SessionMessage

from mcp_host.mcp_servers import StdioServer

MAX_MESSAGE_BYTES = 64 << 20

_POLL_SECONDS = 0.1
_EXIT_SECONDS = 2
_PIPE_ERRORS = (anyio.IncompleteRead, anyio.ClosedResourceError, anyio.BrokenResourceError, OSError)


class OversizeError(Exception):
    def __str__(self) -> str:
        return f"It sent a message of over {MAX_MESSAGE_BYTES >> 20} MB"


@asynccontextmanager
async def stdio_streams(server: StdioServer, errors: TextIO) -> AsyncIterator[tuple[Any, Any]]:
    """The server, and all that it started, ends with the block."""
    process = await _start(server, errors)
    to_client, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outgoing, from_client = anyio.create_memory_object_stream[SessionMessage]()

    async def read() -> None:
        lines = BufferedByteReceiveStream(process.stdout)
        with to_client, suppress(*_PIPE_ERRORS):
            try:
                while True:
                    await to_client.send(
                        _parse(await lines.receive_until(b"\n", MAX_MESSAGE_BYTES))
                    )
            except anyio.DelimiterNotFound:
                await to_client.send(OversizeError())

    async def write() -> None:
        with from_client:
            try:
                async for item in from_client:
                    text = item.message.model_dump_json(by_alias=True, exclude_unset=True)
                    await process.stdin.send(f"{text}\n".encode())
            except _PIPE_ERRORS:
                to_client.close()

    async def watch() -> None:
        await _exited(process, _POLL_SECONDS)
        _kill_children(process)
        await anyio.sleep(_EXIT_SECONDS)  # for its last messages; usually the pipe closes first
        to_client.close()

    try:
        with incoming, outgoing:
            async with anyio.create_task_group() as tasks:
                for work in (read, write, watch):
                    tasks.start_soon(work)
                yield incoming, outgoing
                tasks.cancel_scope.cancel()
    finally:
        with anyio.CancelScope(shield=True):
            await _stop(process)


def _parse(line: bytes) -> SessionMessage | Exception:
    """A reply that cannot be read fails its request, which would otherwise wait for ever."""
    try:
        return SessionMessage(types.jsonrpc_message_adapter.validate_json(line, by_name=False))
    except ValueError as problem:
        with suppress(ValueError, TypeError, KeyError, RecursionError):
            reply = json.loads(line.decode(errors="replace"))
            if "method" not in reply:
                error = types.ErrorData(code=types.PARSE_ERROR, message="Its reply is malformed.")
                return SessionMessage(
                    types.JSONRPCError(jsonrpc="2.0", id=reply["id"], error=error)
                )
        return problem


async def _start(server: StdioServer, errors: TextIO) -> Any:
    if sys.platform == "win32":
        given = {name.upper(): value for name, value in server.env.items()}
        program = windows.get_windows_executable_command(server.command)
        return await windows.create_windows_process(
            program, server.args, get_default_environment() | given, errors, server.cwd
        )
    return await anyio.open_process(
        [server.command, *server.args],
        env=get_default_environment() | server.env,
        stderr=errors,
        cwd=server.cwd,
        start_new_session=True,
    )


async def _stop(process: Any) -> None:
    """As the specification says: close its input, wait, and only then signal it."""
    with anyio.move_on_after(_EXIT_SECONDS):
        with suppress(*_PIPE_ERRORS):
            await process.stdin.aclose()
        await _exited(process, _POLL_SECONDS / 10)
    if process.returncode is None and sys.platform != "win32":
        await terminate_posix_process_tree(process)
    _kill_children(process)
    with anyio.move_on_after(_EXIT_SECONDS), suppress(*_PIPE_ERRORS):
        await process.aclose()


async def _exited(process: Any, poll_seconds: float) -> None:
    """Not `process.wait()`, which also waits for the pipes to close."""
    while process.returncode is None:
        await anyio.sleep(poll_seconds)


def _kill_children(process: Any) -> None:
    if sys.platform == "win32":
        windows.close_process_job(process)
    else:
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
