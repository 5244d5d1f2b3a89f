"""A small process that ends qsv if the server is killed, since nothing else would.

It is told of each qsv over a pipe, which closes however the server ends. It runs this file as a
script, so the file imports nothing of ours.
"""

import os
import signal
import subprocess
import sys
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress


class Watchdog:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._pids: set[int] = set()

    @contextmanager
    def watching(self, pid: int) -> Iterator[None]:
        with self._lock:
            self._pids.add(pid)
            self._send()
        try:
            yield
        finally:
            with self._lock:
                self._pids.discard(pid)
                self._send()

    def _send(self) -> None:
        """Each line lists every qsv that is running."""
        with suppress(OSError):  # a call is worth more than its watchdog
            if self._process is None or self._process.poll() is not None:
                self._process = _start()
                weakref.finalize(self, self._process.communicate)
            assert self._process.stdin is not None
            self._process.stdin.write(" ".join(map(str, self._pids)).encode() + b"\n")


def _start() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", __file__],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # or it would be killed with the server's group
    )


def kill_tree(pid: int) -> None:
    """End qsv and its children: many commands start qsv again."""
    if sys.platform == "win32":
        import psutil

        with suppress(psutil.Error):
            parent = psutil.Process(pid)
            for process in [*parent.children(recursive=True), parent]:
                with suppress(psutil.Error):
                    process.kill()
    else:
        with suppress(OSError):
            os.killpg(pid, signal.SIGKILL)


def main() -> None:
    running: list[str] = []
    for line in sys.stdin:
        running = line.split()
    for pid in running:
        kill_tree(int(pid))


if __name__ == "__main__":
    main()
