"""The log of a shared server: a line of JSON for each call and for each refused request."""

import asyncio
import json
import logging
import sys
import time
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from typing import Any, TypeVar

from mcp.server.context import ServerRequestContext

from mcp_host.calls.results import Reply
from mcp_host.calls.runner import AwaitingAnswerError, BusyError, CrashError, OvertimeError
from mcp_host.context import Caller
from mcp_host.middleware import Call
from mcp_host.schema.json_values import encode

T = TypeVar("T")

_OUTCOMES: dict[type[BaseException], str] = {
    asyncio.CancelledError: "cancelled",
    BusyError: "busy",
    CrashError: "crashed",
    AwaitingAnswerError: "input_required",
    OvertimeError: "timeout",
}
_LONGEST_NAME = 200
_LONGEST_ARGUMENTS = 2000


class CallLog:
    def __init__(self, *, with_arguments: bool) -> None:
        self._with_arguments = with_arguments
        # Outside the tree of loggers, so that no plugin's logging set-up repeats or drops a line.
        self._logger = logging.Logger("mcp_host.calls")
        self._logger.addHandler(logging.StreamHandler(sys.stderr))

    async def middleware(
        self,
        request: ServerRequestContext[Any, Any],
        caller: Caller | None,
        call: Call,
        proceed: Callable[[Call], Awaitable[T]],
    ) -> T:
        line: dict[str, Any] = {call.kind: call.name[:_LONGEST_NAME], "outcome": "ok"}
        start = time.perf_counter()
        try:
            reply = await proceed(call)
            if isinstance(reply, Reply) and reply.is_error:
                line["outcome"] = "error"
            return reply
        except BaseException as error:
            outcomes = (word for kind, word in _OUTCOMES.items() if isinstance(error, kind))
            line["outcome"] = next(outcomes, "error")
            raise
        finally:
            line["ms"] = round((time.perf_counter() - start) * 1000, 1)
            line["protocol"] = request.protocol_version
            if caller:
                line["caller"] = caller.subject[:_LONGEST_NAME]
            if self._with_arguments:
                line["arguments"] = _shortened(call.arguments)
            self.write("call", getattr(request.request, "client", None), **line)

    def write(self, event: str, client: tuple[str, int] | None, **fields: object) -> None:
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        line = {"time": now, "event": event, **fields, "client": client and client[0]}
        self._logger.info(json.dumps(line))


def _shortened(arguments: dict[str, Any]) -> Any:
    text = encode(arguments).decode()  # a client may send NaN, which JSON lacks
    if len(text) > _LONGEST_ARGUMENTS:
        return f"{text[:_LONGEST_ARGUMENTS]}..."
    return json.loads(text)
