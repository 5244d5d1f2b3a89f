"""The worker processes that run DuckDB, one query at a time each.

Only a process can be held to a memory limit and stopped at any point. It also keeps the database's
lock, which the system drops when any part of the holding process closes that file.
"""

import pickle
import subprocess
import sys
import threading
from contextlib import ExitStack, suppress
from queue import Empty, SimpleQueue
from typing import IO, TYPE_CHECKING, Any, overload

from mcp_host import Cache, Cancelled, Context, ToolError
from mcp_host_duckdb.jobs import DatabaseJob, FilesJob, FilesResult, ParseJob, ResourceLimits
from mcp_host_duckdb.queries import Result
from mcp_host_duckdb.settings import Settings

if TYPE_CHECKING:
    import psutil

_WATCH_SECONDS = 0.02
_IDLE_MB = 250


class Pool:
    """Starts a worker when none is idle. The host bounds how many calls run at once."""

    def __init__(self, cache: Cache, settings: Settings) -> None:
        self._cache = cache
        self._settings = settings
        self._lock = threading.Lock()
        self._idle: list[_Worker] = []
        self._closed = False

    @overload
    def run(self, job: DatabaseJob, context: Context) -> Result: ...
    @overload
    def run(self, job: FilesJob, context: Context) -> tuple[FilesResult, list[list[Any]]]: ...
    @overload
    def run(self, job: ParseJob, context: Context) -> dict[str, Any] | None: ...
    def run(self, job: object, context: Context) -> Any:
        context.check_cancelled()
        worker = self._acquire()
        try:
            answer = worker.run(job, context)
        except BaseException:
            worker.stop()
            raise
        self._release(worker)
        if isinstance(answer, ToolError):
            raise answer
        return answer[0]

    def close(self) -> None:
        with self._lock:
            self._closed = True
            idle, self._idle = self._idle, []
        for worker in idle:
            worker.stop()

    def _acquire(self) -> "_Worker":
        with self._lock:
            if self._closed:
                raise Cancelled
            while self._idle:
                if (worker := self._idle.pop()).alive:
                    return worker
                worker.stop()
        return _Worker(self._cache, self._settings)

    def _release(self, worker: "_Worker") -> None:
        with self._lock:
            if not self._closed and worker.megabytes() < _IDLE_MB:
                self._idle.append(worker)
                return
        worker.stop()


class _Worker:
    def __init__(self, cache: Cache, settings: Settings) -> None:
        self._max_mb = settings.max_memory_mb
        self._answers: SimpleQueue[Any] = SimpleQueue()
        self._monitored: psutil.Process | None = None
        with ExitStack() as stack:
            folder = stack.enter_context(cache.scratch())
            # Without -P, a duckdb.py in the current folder, where a model can write, would run.
            command = [sys.executable, "-P", "-m", "mcp_host_duckdb.worker"]
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            self._stack = stack.pop_all()
        threading.Thread(target=self._read, args=[self._process.stdout], daemon=True).start()
        # DuckDB counts only part of what it allocates, so it must spill well before our limit.
        self._send(ResourceLimits(self._max_mb // 2, settings.max_spill_mb, folder))

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def run(self, job: object, context: Context) -> tuple[Any] | ToolError:
        """Return the answer in a tuple. After an exception the worker must be stopped."""
        self._send(job)
        while True:
            with suppress(Empty):
                answer: tuple[Any] | ToolError | None = self._answers.get(timeout=_WATCH_SECONDS)
                break
            context.check_cancelled()
            if self.megabytes() > self._max_mb:
                raise ToolError(
                    f"The query was stopped because it took over {self._max_mb:,} MB of memory. "
                    "Ask for less, or raise the setting duckdb.max_memory_mb."
                )
        if answer is None:
            raise ToolError(
                f"DuckDB ended during the query (exit code {self._process.wait()}); the machine "
                "may be out of memory. Nothing was changed. Try again, or ask for less."
            )
        return answer

    def megabytes(self) -> float:
        import psutil

        if self._monitored:
            with suppress(psutil.Error):
                return self._monitored.memory_info().rss / 2**20
        return 0

    def stop(self) -> None:
        assert self._process.stdin
        self._process.kill()
        self._process.wait()
        with suppress(OSError):
            self._process.stdin.close()
        self._stack.close()

    def _send(self, message: object) -> None:
        assert self._process.stdin
        with suppress(OSError):  # the reader reports that the worker has ended
            self._process.stdin.write(pickle.dumps(message))
            self._process.stdin.flush()

    def _read(self, answers: IO[bytes]) -> None:
        import psutil

        with answers, suppress(EOFError, OSError, pickle.UnpicklingError, psutil.Error):
            # On Windows the process that we started only launches the real one.
            self._monitored = psutil.Process(pickle.load(answers))
            while True:
                self._answers.put(pickle.load(answers))
        self._answers.put(None)
