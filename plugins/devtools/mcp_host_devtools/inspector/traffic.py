"""Telling the event log of a server's messages and of its standard error."""

import asyncio
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TextIO

from mcp.shared.message import SessionMessage

from mcp_host_devtools.connection import to_json
from mcp_host_devtools.inspector.event_log import EventLog

_MAX_LINE_BYTES = 10_000


def log_message(event_log: EventLog, direction: Any, item: SessionMessage | Exception) -> None:
    if isinstance(item, Exception):
        event_log.add_stderr(f"Not a JSON-RPC message: {item}")
    else:
        event_log.message(direction, to_json(item.message))


@contextmanager
def stderr_pipe(event_log: EventLog) -> Iterator[TextIO]:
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
