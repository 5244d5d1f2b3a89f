"""Keeping this server's writes from replacing a file, unnoticed, under a call that reads it."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mcp_host.context import check_cancelled
from mcp_host.storage.activity import Activity, running

# A bound, since the reader may be waiting for a person, or for the writer itself.
_MOST_WAIT_SECONDS = 30.0
_POLL_SECONDS = 0.1


class Readers:
    """A write waits for the calls that hold its file, and marks the other readers overtaken."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._calls: set[Activity] = set()
        self._replacing: set[Path] = set()

    @contextmanager
    def watching(self, call: Activity) -> Iterator[None]:
        with self._changed:
            self._calls.add(call)
        try:
            yield
        finally:
            with self._changed:
                self._calls.remove(call)
                self._changed.notify_all()

    def add(self, file: Path) -> None:
        """The running call is about to read `file`."""
        with self._changed:
            while file in self._replacing:
                self._wait()
            with suppress(OSError):
                running().reads.setdefault(file, file.stat().st_ino)

    def release(self, file: Path) -> None:
        """The running call is about to wait for this file's lock, and reads it afterwards."""
        call = running()
        with self._changed:
            call.reads.pop(file, None)
            call.overtaken.discard(file)
            self._changed.notify_all()

    @contextmanager
    def replacing(self, file: Path) -> Iterator[None]:
        """Wait for those who hold `file`, and keep new readers out during the block."""
        deadline = time.monotonic() + _MOST_WAIT_SECONDS
        with self._changed:
            # The writer has done its reading. Two that still held files could wait for each other.
            running().reads.clear()
            self._changed.notify_all()
            while self._is_held(file) and time.monotonic() < deadline:
                self._wait()
            for call in self._calls:
                if file in call.reads:
                    call.overtaken.add(file)
            self._replacing.add(file)
        try:
            yield
        finally:
            with self._changed:
                self._replacing.discard(file)
                self._changed.notify_all()

    def _is_held(self, file: Path) -> bool:
        return any(call.holds_files and file in call.reads for call in self._calls)

    def _wait(self) -> None:
        check_cancelled()
        self._changed.wait(_POLL_SECONDS)
