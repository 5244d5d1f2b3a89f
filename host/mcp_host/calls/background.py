"""The work that plugins ask for with `host.on_start` and `host.on_close`."""

import inspect
import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial

from mcp_host.context import Context
from mcp_host.errors import Cancelled
from mcp_host.loading.threads import PluginLoop, in_thread

logger = logging.getLogger("mcp_host")

Work = Callable[[], object]


class Background:
    def __init__(self, loop: PluginLoop, timeout_seconds: float) -> None:
        self._loop = loop
        self._timeout_seconds = timeout_seconds
        self._deadline = 0.0
        self._context = Context()
        self._lock = threading.Lock()
        self._released = threading.Event()
        self._starters: list[Work] = []
        self._running: list[Future[None]] = []
        self._closers: list[Work] = []

    @property
    def starting(self) -> bool:
        """Whether there is start-up work that is still worth waiting for."""
        return time.monotonic() < self._deadline and not all(f.done() for f in self._running)

    def on_start(self, work: Work) -> None:
        # Hooks run many times, and the work must run once.
        with self._lock:
            if work not in self._starters:
                self._starters.append(work)
                self._running.append(in_thread(partial(self._start, work)))

    def on_close(self, work: Work) -> None:
        self._closers.append(work)

    def release(self) -> None:
        """Let the work begin, now that there is a catalog for it to refresh."""
        self._deadline = time.monotonic() + self._timeout_seconds
        self._released.set()

    def wait(self, until: Callable[[], bool] = lambda: False) -> None:
        """Wait for the plugins that start in the background, as a command must before it lists."""
        while self.starting and not until():
            time.sleep(0.02)

    def close(self) -> None:
        self._context.cancel()
        self.release()
        closers, self._closers = self._closers, []
        closing = [in_thread(partial(self._run, work, Context())) for work in closers]
        for future in wait(closing, timeout=1).done:
            if error := future.exception():
                logger.error("A plugin failed to close", exc_info=error)

    def _start(self, work: Work) -> None:
        self._released.wait()
        try:
            self._context.check_cancelled()
            self._run(work, self._context)
        except Cancelled:
            return
        except BaseException:
            logger.exception("A plugin's on_start work failed")

    def _run(self, work: Work, context: Context) -> None:
        result = work()
        if inspect.isawaitable(result):
            self._loop.wait_for(result, context)
