"""Runs calls side by side, up to a limit, each with a deadline and a line to its caller."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Collection
from concurrent.futures import Future, InvalidStateError, wait
from contextlib import suppress
from typing import Any, TypeVar

from mcp_host.context import Caller, Context, Progress, Question, current
from mcp_host.errors import ToolError, describe
from mcp_host.loading.settings import HostSettings
from mcp_host.loading.threads import SpareThread
from mcp_host.middleware import Call
from mcp_host.storage import activity
from mcp_host.storage.activity import Activity, what_changed

logger = logging.getLogger("mcp_host")
T = TypeVar("T")

# A thread cannot be killed. Cancelled work keeps its slot while it winds down, so that cancelling
# is no way around the limit, but not for ever, so that work which hangs cannot stop the server.
_WIND_DOWN_SECONDS = 1.0
_MOST_ABANDONED = 64
_AFTER_THE_REPLY_SECONDS = 0.0005


class Channel:
    """The way back to whoever made a call. This one ignores progress and asks no questions."""

    caller: Caller | None = None
    why_read_only = ""
    """Why this call may not write, if it may not."""

    async def middleware(self, call: Call, proceed: Callable[[Call], Awaitable[T]]) -> T:
        """The front end's own, outside the plugins': it also sees calls that never get to run."""
        return await proceed(call)

    def require(self, tool: str, capabilities: Collection[str]) -> None:
        """End the call by raising, if the caller is known to lack one of these capabilities."""

    async def progress(self, progress: Progress) -> None:
        return

    async def ask(self, question: Question) -> dict[str, Any] | None:
        """Return the user's answer, or None if they declined. What this raises ends the call."""
        raise ToolError(cannot_ask(question))


def cannot_ask(question: Question) -> str:
    return f"This tool has a question, and the client cannot ask it: {question.message}"


class AwaitingAnswerError(Exception):
    """Ends a call so that the client can ask the user and call again."""


class BusyError(ToolError):
    """The server has no room for the call, or is stopping."""


class OvertimeError(ToolError):
    """The call passed its deadline."""


class CrashError(ToolError):
    """A plugin raised something that was not meant for the caller."""


class Runner:
    def __init__(self, settings: HostSettings) -> None:
        self._timeout = settings.timeout_seconds
        self._slots = asyncio.Semaphore(settings.max_concurrent_calls)
        self._capacity = settings.max_concurrent_calls + settings.max_queued_calls
        self._calls: set[asyncio.Timeout] = set()
        self._running: dict[Future[Any], Context] = {}
        self._spare = SpareThread()
        self._stopping = False

    @property
    def active(self) -> int:
        """Calls that are running or waiting for a slot."""
        return len(self._calls)

    @property
    def stuck(self) -> bool:
        """Whether so much cancelled work is still running that no more is taken on."""
        return len(self._running) >= _MOST_ABANDONED and (
            sum(context.cancelled for context in self._running.copy().values()) >= _MOST_ABANDONED
        )

    async def run(self, label: str, work: Callable[[Context], T], channel: Channel) -> T:
        """Run `work` on its own thread. Any failure of it comes out as a `ToolError`."""
        self._admit()
        interruption, slot = asyncio.timeout(None), _Slot(self._slots)
        self._calls.add(interruption)
        events = _Events(slot)
        context = Context(events.send, caller=channel.caller, _why_read_only=channel.why_read_only)
        call = Activity()

        def start() -> T:
            current.set(context)
            activity.current.set(call)
            return work(context)

        try:
            async with interruption:
                await slot.take()
                async with asyncio.timeout(self._timeout):
                    future = await self._follow(start, context, events, channel)
        except TimeoutError:
            context.cancel()
            written = f" {what_changed(call)}" if call.writes else ""
            if interruption.expired():
                message = f"{label} was interrupted: the server is stopping.{written}"
                raise BusyError(message) from None
            raise OvertimeError(
                f"{label} was stopped after {self._timeout:g} seconds.{written} "
                "Ask for less, or raise the setting host.timeout_seconds."
            ) from None
        finally:
            self._calls.remove(interruption)
        error = future.exception()
        if error is None or isinstance(error, ToolError):
            return future.result()
        logger.error("%s failed", label, exc_info=error)
        raise CrashError(f"{label} failed unexpectedly: {describe(error)}")

    async def drain(self, seconds: float) -> None:
        """Refuse new calls and let the others finish. Those that take longer end in an error."""
        self._stopping = True
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    while self._calls:
                        await asyncio.sleep(0.02)
        finally:
            for interruption in self._calls:
                if not interruption.expired():
                    interruption.reschedule(0)

    def stop(self, timeout_seconds: float) -> None:
        """Cancel all work, and give it a moment to clean up."""
        self._spare.close()
        running = self._running.copy()
        for context in running.values():
            context.cancel()
        wait(running, timeout=timeout_seconds)

    def _admit(self) -> None:
        if self._stopping:
            raise BusyError("The server is stopping. Try again shortly.")
        if self.active >= self._capacity:
            raise BusyError(f"The server is busy with {self.active} calls. Try again shortly.")
        if self.stuck:
            raise BusyError(
                f"The server is busy with {_MOST_ABANDONED} cancelled calls that have not stopped. "
                "Try again shortly, and restart it if this lasts."
            )

    async def _follow(
        self, start: Callable[[], T], context: Context, events: "_Events", channel: Channel
    ) -> Future[T]:
        """Relay the work's events in order until it ends. Leaving early cancels it."""
        loop, slot = asyncio.get_running_loop(), events.slot
        deadline = loop.time() + self._timeout

        def finish(done: Future[T]) -> None:
            del self._running[done]
            events.send(None)

        try:
            future = self._spare.run(start)
            self._running[future] = context
            future.add_done_callback(finish)
            while (event := await events.queue.get()) is not None:
                if isinstance(event, Progress):
                    await channel.progress(event)
                else:
                    await _put_question(event, channel, slot)
        except BaseException as error:
            context._will_resume = isinstance(error, AwaitingAnswerError)
            context._abandon()
            if context.cancelled:
                deadline = loop.time()
            loop.call_at(deadline, context.cancel)
            loop.call_at(deadline + _WIND_DOWN_SECONDS, slot.free)
            raise
        slot.free()
        loop.call_later(_AFTER_THE_REPLY_SECONDS, self._spare.prepare)
        return future


class _Events:
    """From a call's thread to the server's loop. None is the last."""

    def __init__(self, slot: "_Slot") -> None:
        self.slot = slot
        self.queue: asyncio.Queue[Progress | Question | None] = asyncio.Queue()
        self._loop = asyncio.get_running_loop()

    def send(self, event: Progress | Question | None) -> None:
        with suppress(RuntimeError):  # the loop has closed
            if event is None:
                self._loop.call_soon_threadsafe(self.slot.free)
            self._loop.call_soon_threadsafe(self.queue.put_nowait, event)


class _Slot:
    """One call's place among those that run at once. Freeing it twice does no harm."""

    def __init__(self, slots: asyncio.Semaphore) -> None:
        self._slots = slots
        self._held = False

    async def take(self) -> None:
        await self._slots.acquire()
        self._held = True

    def free(self) -> None:
        if self._held:
            self._held = False
            self._slots.release()


async def _put_question(question: Question, channel: Channel, slot: _Slot) -> None:
    slot.free()  # others need not wait while a person thinks
    answer = await channel.ask(question)
    await slot.take()
    with suppress(InvalidStateError):  # the work was cancelled meanwhile
        question.answer.set_result(answer)
