"""The server's side: `host.workers`.

Only a process can be held to a memory limit, be stopped at any point, and crash alone.
"""

import copy
import os
import pickle
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future
from contextlib import ExitStack, closing, suppress
from queue import Empty, SimpleQueue
from typing import IO, TYPE_CHECKING, Any, Self, TypeVar

from mcp_host.context import Context, check_cancelled
from mcp_host.errors import ToolError
from mcp_host.storage.cache import Cache
from mcp_host.workers.messages import Job, Outcome, receive, send

if TYPE_CHECKING:
    import psutil

T = TypeVar("T")

_WATCH_SECONDS = 0.02
_MOST_IDLE_MB = 500


class Workers:
    """Runs a function in another process. It, its arguments and its result must pickle.

    The functions of one module share their workers, so what the module has loaded or cached is
    usually still there. A worker runs one job at a time, and is killed if its call is cancelled.
    """

    def __init__(self, cache: Cache, *, max_memory_mb: int = 2048, timeout_seconds: float = 120):
        self._cache = cache
        self._max_memory_mb = max_memory_mb
        self._setting = "host.max_worker_memory_mb"
        self._timeout_seconds = timeout_seconds
        self._idle: dict[str, list[_Worker]] = defaultdict(list)
        self._closed = threading.Event()

    def with_memory_limit(self, megabytes: int, setting: str) -> Self:
        """The same workers, for a plugin that has a setting of its own for the limit."""
        other = copy.copy(self)
        other._max_memory_mb, other._setting = megabytes, setting
        return other

    def run(
        self,
        function: Callable[..., T],
        *arguments: Any,
        task: str = "The work",
        context: Context | None = None,
    ) -> T:
        """Return `function(*arguments)`, or raise what it raises.

        `task`, such as "Reading a.ods", begins the error if the worker crashes or passes its limit.
        Cancelling `context` stops the work, as cancelling the running call does.
        """
        job = Job(function, arguments, False, self._timeout_seconds)
        result: T
        [result] = self._results(job, task, context or Context())
        return result

    def stream(
        self,
        function: Callable[..., Iterable[T]],
        *arguments: Any,
        task: str = "The work",
        context: Context | None = None,
    ) -> Generator[T, None, None]:
        """Yield the items of `function(*arguments)`. The worker stays at most a few items ahead."""
        job = Job(function, arguments, True, self._timeout_seconds)
        return self._results(job, task, context or Context())

    def _results(self, job: Job, task: str, context: Context) -> Generator[Any, None, None]:
        check_cancelled()
        request = pickle.dumps(job)
        idle = self._idle[job.function.__module__]
        with ExitStack() as unfinished:
            worker = unfinished.enter_context(closing(self._take(idle)))
            worker.send(request)
            outcome, value = self._next_answer(worker, task, context)
            while outcome is Outcome.ITEM:
                yield value
                outcome, value = self._next_answer(worker, task, context)
            if worker.megabytes() < _MOST_IDLE_MB and not self._closed.is_set():
                unfinished.pop_all()
                idle.append(worker)
        if outcome is Outcome.FAILED:
            raise value
        if not job.streams:
            yield value

    def _take(self, idle: "list[_Worker]") -> "_Worker":
        with suppress(IndexError):
            while not (worker := idle.pop()).is_alive:
                worker.close()
            return worker
        return _Worker(self._cache)

    def _next_answer(self, worker: "_Worker", task: str, context: Context) -> tuple[Outcome, Any]:
        limit = f"{self._max_memory_mb:,} MB of memory"
        way_out = f"Ask for less, or raise the setting {self._setting}."
        while True:
            check_cancelled()
            context.check_cancelled()
            if worker.grew_past(self._max_memory_mb):
                raise ToolError(f"{task} was stopped because it took over {limit}. {way_out}")
            with suppress(Empty):
                answer = worker.receive(timeout=_WATCH_SECONDS)
                break
        if not answer:
            raise ToolError(
                f"{task} crashed (exit code {worker.exit_code()}). The input may be damaged, or "
                f"need more than the machine has free or its limit of {limit}. {way_out}"
            )
        outcome, value = pickle.loads(answer)
        if isinstance(value, MemoryError):
            raise ToolError(f"{task} ran out of memory; its limit is {limit}. {way_out}")
        return outcome, value

    def _close(self) -> None:
        self._closed.set()
        for idle in list(self._idle.values()):
            with suppress(IndexError):
                while True:
                    idle.pop().close()


class _Worker:
    def __init__(self, cache: Cache) -> None:
        self._answers: SimpleQueue[bytes] = SimpleQueue()
        self._room = threading.Semaphore(2)
        self._pid = 0
        self._measured: psutil.Process | None = None
        self._measured_at = 0.0
        started: Future[subprocess.Popen[bytes]] = Future()
        with ExitStack() as stack:
            environment = {**os.environ, "TMPDIR": str(stack.enter_context(cache.scratch()))}
            threading.Thread(target=self._attend, args=[environment, started], daemon=True).start()
            self._process = started.result()
            self._scratch = stack.pop_all()

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def exit_code(self) -> int:
        return self._process.wait()

    def send(self, request: bytes) -> None:
        assert self._process.stdin
        self._measured_at = time.monotonic()
        with suppress(OSError):  # `receive` tells that the worker has ended
            send(self._process.stdin, request)

    def receive(self, timeout: float) -> bytes:
        """The next answer, which is empty if the worker has ended. Raises `Empty` on timeout."""
        answer = self._answers.get(timeout=timeout)
        self._room.release()
        return answer

    def grew_past(self, megabytes: int) -> bool:
        is_due = time.monotonic() - self._measured_at >= _WATCH_SECONDS
        return is_due and self.megabytes() > megabytes

    def megabytes(self) -> float:
        import psutil

        self._measured_at = time.monotonic()
        with suppress(psutil.Error):
            if self._pid:
                self._measured = self._measured or psutil.Process(self._pid)
                return self._measured.memory_info().rss / 2**20
        return 0

    def close(self) -> None:
        assert self._process.stdin
        self._process.kill()
        self._process.wait()
        self._room.release(1 << 20)
        with suppress(OSError):
            self._process.stdin.close()
        self._scratch.close()

    def _attend(self, environment: dict[str, str], started: "Future[Any]") -> None:
        """Start the process and read its answers. Linux kills it when this thread ends."""
        # Without -P, a module in the current folder, where a model can write, would be imported.
        command = [sys.executable, "-P", "-m", "mcp_host.workers.child", str(os.getpid())]
        try:
            process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
            )
        except OSError as error:
            return started.set_exception(ToolError(f"Cannot start a worker: {error.strerror}."))
        started.set_result(process)
        assert process.stdout
        self._read(process.stdout)
        process.wait()

    def _read(self, answers: IO[bytes]) -> None:
        with answers, suppress(OSError):
            # On Windows the process that was started only launches the real one.
            self._pid = int(receive(answers) or 0)
            while self._room.acquire() and (answer := receive(answers)):
                self._answers.put(answer)
        self._answers.put(b"")
