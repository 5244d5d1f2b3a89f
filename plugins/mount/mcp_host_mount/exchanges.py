"""Requests under way at a server, with the progress and questions that pass to their callers."""

import asyncio
import json
import secrets
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from mcp import types

from mcp_host import Context

T = TypeVar("T")

# As long as the host honours a call's earlier answers.
_ANSWER_SECONDS = 600

_sender: ContextVar["Exchange"] = ContextVar("mcp_host_mount.sender")


class Progress(NamedTuple):
    done: float
    total: float | None
    message: str | None


@dataclass
class Question:
    message: str
    schema: dict[str, Any]
    answer: asyncio.Future[dict[str, Any] | None] = field(default_factory=asyncio.Future)
    key: str = field(default_factory=lambda: f"mount_{secrets.token_hex(8)}")


class Exchange:
    """One request, in a task of its own so that it can outlast the call that began it."""

    def __init__(self, identity: str, send: Callable[["Exchange"], Awaitable[Any]]) -> None:
        self.identity = identity
        self.events: asyncio.Queue[Progress | Question | None] = asyncio.Queue()
        self.question: Question | None = None
        """What the user is being asked."""
        self.task = asyncio.create_task(self._run(send))

    async def on_progress(self, progress: float, total: float | None, message: str | None) -> None:
        self.events.put_nowait(Progress(progress, total, message))

    async def relay(self, context: Context) -> Any:
        while (event := self.question or await self.events.get()) is not None:
            if isinstance(event, Progress):
                context.progress(*event)
                continue
            self.question = event
            answer = await context.ask_async(event.message, event.schema, key=event.key)
            self.question = None
            if not event.answer.done():
                event.answer.set_result(answer)
        return self.task.result()

    async def _run(self, send: Callable[["Exchange"], Awaitable[Any]]) -> Any:
        _sender.set(self)
        try:
            return await send(self)
        finally:
            self.events.put_nowait(None)


class Exchanges:
    """A modern client calls again with each answer, and the server must not be called again.

    So a request that has asked is parked, and the same call by the same caller takes it up.
    """

    def __init__(self, *, single_user: bool) -> None:
        self._single_user = single_user
        self._running: list[Exchange] = []
        self._parked: dict[Exchange, asyncio.TimerHandle] = {}

    async def relay(
        self, identity: object, send: Callable[[Exchange], Awaitable[T]], context: Context
    ) -> T:
        whose = json.dumps([context.caller and context.caller.subject, identity], sort_keys=True)
        exchange = self._resume(whose) or Exchange(whose, send)
        self._running.append(exchange)
        try:
            result: T = await exchange.relay(context)
            return result
        finally:
            self._running.remove(exchange)
            if exchange.question and context.will_resume:
                loop = asyncio.get_running_loop()
                self._parked[exchange] = loop.call_later(_ANSWER_SECONDS, self._abandon, exchange)
            else:
                exchange.task.cancel()

    async def on_question(
        self, context: Any, params: types.ElicitRequestParams
    ) -> types.ElicitResult | types.ErrorData:
        exchange = _sender.get(None) or self._only_asker()
        if exchange is None or not isinstance(params, types.ElicitRequestFormParams):
            message = "mcp-host cannot tell whom to ask. Call again."
            return types.ErrorData(code=types.INVALID_REQUEST, message=message)
        question = Question(params.message, dict(params.requested_schema))
        exchange.events.put_nowait(question)
        await asyncio.wait([question.answer, exchange.task], return_when=asyncio.FIRST_COMPLETED)
        if not question.answer.done():
            return types.ElicitResult(action="cancel")
        if (answer := question.answer.result()) is None:
            return types.ElicitResult(action="decline")
        return types.ElicitResult(action="accept", content=answer)

    def _only_asker(self) -> Exchange | None:
        """A legacy server does not say which call asks. Only with one user may we guess."""
        if self._single_user:
            free = [exchange for exchange in self._running if exchange.question is None]
            return free[-1] if free else None
        return self._running[0] if len(self._running) == 1 else None

    def _resume(self, identity: str) -> Exchange | None:
        for exchange in self._parked:
            if exchange.identity == identity:
                self._parked.pop(exchange).cancel()
                return exchange
        return None

    def _abandon(self, exchange: Exchange) -> None:
        del self._parked[exchange]
        exchange.task.cancel()
