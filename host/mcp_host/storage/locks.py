"""A lock across threads and processes that leaves no file behind."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mcp_host.context import check_cancelled


@contextmanager
def locked(lock_file: Path) -> Iterator[None]:
    """Hold `lock_file`, waiting until it is free or the running call is cancelled."""
    from filelock import FileLock, Timeout

    lock = FileLock(lock_file)
    while not lock.is_locked:
        check_cancelled()
        with suppress(Timeout):
            lock.acquire(timeout=0.1, poll_interval=0.005)
    try:
        yield
    finally:
        # Unlink while holding: a waiter sees that its file is gone and starts over.
        # Windows refuses this, and there filelock removes the file on release.
        with suppress(OSError):
            lock_file.unlink()
        lock.release()
