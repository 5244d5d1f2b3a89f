"""Runs calls side by side, up to a limit, each with a deadline and a line to its caller."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any, TypeVar

from mcp_host.context import Context, Progress, Question, current
from mcp_host.errors import ToolError, describe
from mcp_host.settings import HostSettings
from mcp_host.threads import in_thread

logger = logging.getLogger("mcp_host")
T = TypeVar("T")


class Caller:
    """Whoever made a call. This one ignores progress and answers no questions."""

    async def progress(self, progress: Progress) -> None:
        return

    async def ask(self, question: Question) -> dict[str, Any] | None:
        """Return the user's answer, or None if they declined. What this raises ends the call."""
        raise ToolError(
            f"This tool has a question, and the client cannot ask it: {question.message}"
        )


class BusyError(ToolError):
    """The queue is full."""


class CrashError(ToolError):
    """A plugin raised something that was not meant for the caller."""


class Runner:
    def __init__(self, settings: HostSettings) -> None:
        self._timeout = settings.timeout_seconds
        self._slots = asyncio.Semaphore(settings.max_concurrent_calls)
        self._capacity = settings.max_concurrent_calls + settings.max_queued_calls
        self._running: dict[Future[Any], Context] = {}
        self.active = 0
        """Calls that are running or waiting for a slot."""

    async def run(self, label: str, work: Callable[[Context], T], caller: Caller) -> T:
        """Run `work` on its own thread. Any failure of it comes out as a `ToolError`."""
        if self.active >= self._capacity:
            raise BusyError(f"The server is busy with {self.active} calls. Try again shortly.")
        self.active += 1
        try:
            async with self._slots, asyncio.timeout(self._timeout):
                future = await self._follow(work, caller)
        except TimeoutError:
            raise ToolError(
                f"{label} was stopped after {self._timeout:g} seconds. "
                "Ask for less, or raise the setting host.timeout_seconds."
            ) from None
        finally:
            self.active -= 1
        error = future.exception()
        if error is None or isinstance(error, ToolError):
            return future.result()
        logger.error("%s failed", label, exc_info=error)
        raise CrashError(f"{label} failed unexpectedly: {describe(error)}")

    def stop(self, patience: float) -> None:
        """Cancel all work, and give it a moment to clean up."""
        running = dict(self._running)
        for context in running.values():
            context.cancel()
        wait(running, timeout=patience)

    async def _follow(self, work: Callable[[Context], T], caller: Caller) -> Future[T]:
        """Relay the work's events in order until it ends. Leaving early cancels it."""
        loop = asyncio.get_running_loop()
        events: asyncio.Queue[Progress | Question | None] = asyncio.Queue()

        def send(event: Progress | Question | None) -> None:
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(events.put_nowait, event)

        def start() -> T:
            current.set(context)
            return work(context)

        def finish(done: Future[T]) -> None:
            del self._running[done]
            send(None)

        context = Context(send)
        future = in_thread(start)
        self._running[future] = context
        future.add_done_callback(finish)
        try:
            while (event := await events.get()) is not None:
                if isinstance(event, Progress):
                    await caller.progress(event)
                else:
                    event.answer.set_result(await caller.ask(event))
        except BaseException:
            context.cancel()
            raise
        return future
