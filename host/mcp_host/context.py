"""A running call's line to its caller: progress, cancellation and questions."""

import asyncio
import hashlib
import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar, overload

from pydantic import BaseModel, ValidationError

from mcp_host.errors import Cancelled, ToolError
from mcp_host.schema.json_schema import form_schema

logger = logging.getLogger("mcp_host")
Form = TypeVar("Form", bound=BaseModel)

_PROGRESS_INTERVAL = 0.04


@dataclass(frozen=True)
class Caller:
    """Someone who has logged in, as their token describes them."""

    subject: str
    scopes: frozenset[str] = frozenset()
    claims: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)
    """All that the token says, such as `email` or `groups`. The token itself is not kept."""


@dataclass(frozen=True)
class Progress:
    done: float
    total: float | None
    message: str | None


@dataclass(frozen=True)
class Question:
    key: str
    message: str
    schema: dict[str, Any]
    answer: Future[dict[str, Any] | None] = field(default_factory=Future, compare=False)


class Context:
    """Give a function a parameter of this type, and the host passes it in.

    `Context()` is connected to nobody, which suits a unit test.
    """

    def __init__(
        self,
        _send: Callable[[Progress | Question], None] | None = None,
        *,
        caller: Caller | None = None,
        _why_read_only: str = "",
    ) -> None:
        self._send = _send
        self._caller = caller
        self._uri = ""
        self._why_read_only = _why_read_only
        self._lock = threading.Lock()
        self._cancelled = self._will_resume = self._is_abandoned = False
        self._finishing = 0
        self._callbacks: list[Callable[[], object]] = []
        self._reported = (float("-inf"), float("-inf"))
        self._done = self._earlier = 0.0
        self._questions = 0

    @property
    def caller(self) -> Caller | None:
        """Who is calling. None without a login: over stdio, or with the shared token."""
        return self._caller

    @property
    def cancelled(self) -> bool:
        """True once the caller has given up, time has run out or the server is stopping."""
        return self._cancelled

    @property
    def uri(self) -> str:
        """For a resource, the URI that is being read, with nothing decoded."""
        return self._uri

    @property
    def will_resume(self) -> bool:
        """True if the call ended only for the client to ask the user, and then to call again."""
        return self._will_resume

    def check_cancelled(self) -> None:
        """Raise `Cancelled` if the work should stop."""
        if self._cancelled:
            raise Cancelled

    def progress(self, done: float, total: float | None = None, message: str | None = None) -> None:
        """Report progress as often as you like. Raises `Cancelled` if the work should stop.

        Counting again from a lower number starts a new stage.
        """
        self.check_cancelled()
        done, total = float(done), None if total is None else float(total)
        # The protocol requires every report to be higher than the last, so stages add up.
        if done < self._done:
            self._earlier += self._done
        self._done, now = done, time.monotonic()
        last_time, last_done = self._reported
        due = now - last_time >= _PROGRESS_INTERVAL or done == total
        if self._send and due and self._earlier + done > last_done:
            self._reported = (now, self._earlier + done)
            whole = None if total is None else self._earlier + total
            text = message and message[:500].encode(errors="replace").decode()
            self._send(Progress(self._earlier + done, whole, text))

    @contextmanager
    def on_cancel(self, stop: Callable[[], object]) -> Iterator[None]:
        """Have `stop` called from another thread if the call is cancelled inside this block."""
        with self._lock:
            already = self._cancelled
            self._callbacks.append(stop)
        try:
            if already:
                _call_aside(stop)
            self.check_cancelled()
            yield
        finally:
            with self._lock:
                self._callbacks.remove(stop)

    @contextmanager
    def worth_finishing(self) -> Iterator[None]:
        """For work that fills the cache: it goes on if the client stops waiting, so that the next
        call finds it done. The host's timeout still stops it."""
        with self._lock:
            self._finishing += 1
        try:
            yield
        finally:
            with self._lock:
                self._finishing -= 1
            if self._is_abandoned:
                self._abandon()
        self.check_cancelled()

    def _abandon(self) -> None:
        self._is_abandoned = True
        if not self._finishing:
            self.cancel()

    def cancel(self) -> None:
        """Stop the work. The host calls this; so may a unit test."""
        with self._lock:
            callbacks = [] if self._cancelled else list(self._callbacks)
            self._cancelled = True
        for stop in callbacks:
            _call_aside(stop)

    @overload
    def ask(self, message: str, form: type[Form], *, key: str = "") -> Form | None: ...
    @overload
    def ask(
        self, message: str, form: Mapping[str, Any], *, key: str = ""
    ) -> dict[str, Any] | None: ...
    def ask(self, message: str, form: Any, *, key: str = "") -> Any:
        """Ask the user to fill in a flat pydantic model or JSON schema. None means they declined.

        With current clients the function runs again from its start for each answer,
        so ask before you change anything.
        """
        if self._send is None:
            raise ToolError(f"There is nobody to ask: {message}")
        self._questions += 1
        schema = dict(form) if isinstance(form, Mapping) else form_schema(form)
        question = Question(key or f"question_{self._questions}", message, schema)
        with self.on_cancel(question.answer.cancel):
            self._send(question)
            answer = question.answer.result()
        if answer is None or isinstance(form, Mapping):
            return answer
        try:
            return form.model_validate(answer)
        except ValidationError as error:
            raise ToolError(f"The answer does not fit the question: {error}") from None

    @overload
    async def ask_async(self, message: str, form: type[Form], *, key: str = "") -> Form | None: ...
    @overload
    async def ask_async(
        self, message: str, form: Mapping[str, Any], *, key: str = ""
    ) -> dict[str, Any] | None: ...
    async def ask_async(self, message: str, form: Any, *, key: str = "") -> Any:
        """`ask` for async functions."""
        return await asyncio.to_thread(self.ask, message, form, key=key)


current: ContextVar[Context] = ContextVar("mcp_host.current")


def check_cancelled() -> None:
    """Let the host's services notice cancellation without being handed a context."""
    if (context := current.get(None)) is not None:
        context.check_cancelled()


@contextmanager
def unless_cancelled() -> Iterator[None]:
    """For one quick step. Once the running call's `cancel` has returned, it is done or never is."""
    context = current.get(None) or Context()
    with context._lock:
        context.check_cancelled()
        yield


def caller_tag() -> str:
    """The end of the name of a folder that only the running call's caller may read."""
    context = current.get(None)
    if context is None or context.caller is None:
        return ""
    subject = context.caller.subject.encode(errors="surrogatepass")
    return f".{hashlib.sha256(subject).hexdigest()[:32]}"


def why_read_only() -> str:
    """Why the running call may not write although the server may; empty if it may."""
    context = current.get(None)
    return context._why_read_only if context else ""


def _call_aside(stop: Callable[[], object]) -> None:
    """On a thread of its own, because `stop` may wait for the work that it stops."""

    def run() -> None:
        try:
            stop()
        except BaseException:
            logger.exception("A cancellation callback failed")

    threading.Thread(target=run, daemon=True).start()
