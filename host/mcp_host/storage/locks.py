"""A lock across threads and processes that leaves no file behind."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mcp_host.context import check_cancelled


@contextmanager
def locked(lock_file: Path) -> Iterator[Callable[[], None]]:
    """Hold `lock_file`, waiting until it is free or the running call is cancelled.

    It yields a function that lets go early, for a server that stops in mid-block.
    """
    from filelock import FileLock, Timeout

    lock = FileLock(lock_file, thread_local=False)  # a block may end on another thread
    while not lock.is_locked:
        check_cancelled()
        with suppress(Timeout):
            lock.acquire(timeout=0.1, poll_interval=0.005)

    def release() -> None:
        # Unlink while holding: a waiter sees that its file is gone and starts over.
        # Windows refuses this, and there filelock removes the file on release.
        if lock.is_locked:
            with suppress(OSError):
                lock_file.unlink()
            lock.release()

    try:
        yield release
    finally:
        release()


def is_held(lock_file: Path) -> bool:
    """Whether a living process holds it. The file of one that was killed is removed."""
    from filelock import FileLock, Timeout

    try:
        with FileLock(lock_file, blocking=False), suppress(OSError):
            lock_file.unlink()
    except Timeout:
        return True
    return False
