"""Running a plugin's code where it cannot hold up the server or its exit."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import CancelledError, Future
from queue import SimpleQueue
from typing import Any, TypeVar

from mcp_host.context import Context
from mcp_host.errors import Cancelled

T = TypeVar("T")


def in_thread(work: Callable[[], T]) -> Future[T]:
    """Start `work` on a daemon thread. A pool's threads would be waited for at exit."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


class SpareThread:
    """A new thread for each piece of work, started ahead of time so that nobody waits for that."""

    def __init__(self) -> None:
        self._waiting: list[tuple[SimpleQueue[Callable[[], Any]], Future[Any]]] = []
        self._closed = False

    def prepare(self) -> None:
        if not (self._waiting or self._closed):
            inbox: SimpleQueue[Callable[[], Any]] = SimpleQueue()
            self._waiting.append((inbox, in_thread(lambda: inbox.get()())))

    def run(self, work: Callable[[], T]) -> Future[T]:
        try:
            inbox, future = self._waiting.pop()
        except IndexError:
            return in_thread(work)
        inbox.put(work)
        return future

    def close(self) -> None:
        self._closed = True
        if self._waiting:
            self.run(lambda: None)


class PluginLoop:
    """The event loop of async tools. One that blocks it stalls only other async tools."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._loop: asyncio.AbstractEventLoop | None = None

    def wait_for(self, awaitable: Awaitable[Any], context: Context) -> Any:
        finished: Future[Any] = Future()

        async def run() -> None:
            # Caught inside the task, because SystemExit would otherwise stop the loop.
            try:
                cancel = asyncio.current_task().cancel  # type: ignore[union-attr]
                with context.on_cancel(lambda: loop.call_soon_threadsafe(cancel)):
                    finished.set_result(await awaitable)
            except BaseException as error:
                finished.set_exception(error)

        loop = self._started()
        asyncio.run_coroutine_threadsafe(run(), loop)
        try:
            return finished.result()
        except (asyncio.CancelledError, CancelledError):
            raise Cancelled from None

    def close(self) -> None:
        if self._loop:
            self._loop.call_soon_threadsafe(self._loop.stop)

    def _started(self) -> asyncio.AbstractEventLoop:
        with self._lock:
            if self._loop is None:
                loop = self._loop = asyncio.new_event_loop()
                in_thread(lambda: _run_until_stopped(loop))
            return self._loop


def _run_until_stopped(loop: asyncio.AbstractEventLoop) -> None:
    while True:
        try:
            loop.run_forever()
        except (SystemExit, KeyboardInterrupt):  # from a task that a tool left running
            continue
        return loop.close()
