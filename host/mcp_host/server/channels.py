"""Progress and questions for an MCP client. Each era asks its own way."""

import hashlib
import json
from collections.abc import Awaitable, Callable, Collection
from typing import Any, NamedTuple, TypeVar

import mcp.types as types
from mcp.server.context import ServerRequestContext
from mcp.shared.exceptions import MCPError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from mcp_host.calls.runner import AwaitingAnswerError, Channel, cannot_ask
from mcp_host.context import Caller, Progress, Question
from mcp_host.errors import ToolError
from mcp_host.middleware import Call
from mcp_host.schema.json_values import scrub
from mcp_host.server.call_log import CallLog

T = TypeVar("T")
RequestContext = ServerRequestContext[Any, Any]

_FORMS = types.ClientCapabilities(
    elicitation=types.ElicitationCapability(form=types.FormElicitationCapability())
)


RIGHTS = "mcp_host.rights"
"""Where an HTTP request's ASGI scope holds the `Rights` of a caller who logged in."""


class Rights(NamedTuple):
    caller: Caller
    why_read_only: str


def rights_of(request: RequestContext) -> Rights | None:
    """Taken from each request: in a legacy session, a later token may grant less."""
    rights: Rights | None = getattr(request.request, "scope", {}).get(RIGHTS)
    return rights


class InputRequiredError(AwaitingAnswerError):
    """Carries the result that has a modern client ask."""

    def __init__(self, result: types.InputRequiredResult) -> None:
        self.result = result


class ClientChannel(Channel):
    def __init__(
        self,
        request: RequestContext,
        params: types.InputResponseRequestParams,
        log: CallLog | None,
    ) -> None:
        self._request = request
        self._params = params
        self._log = log
        if rights := rights_of(request):
            self.caller, self.why_read_only = rights
        self._modern = request.protocol_version in MODERN_PROTOCOL_VERSIONS

    async def middleware(self, call: Call, proceed: Callable[[Call], Awaitable[T]]) -> T:
        if self._log is None:
            return await proceed(call)
        return await self._log.middleware(self._request, self.caller, call, proceed)

    def require(self, tool: str, capabilities: Collection[str]) -> None:
        declared = self._request.session.client_capabilities
        if missing := sorted(c for c in capabilities if getattr(declared, c, None) is None):
            raise self._lacking(
                {name: {} for name in missing},
                f"{tool} needs a client that supports {' and '.join(missing)}.",
            )

    async def progress(self, progress: Progress) -> None:
        await self._request.session.report_progress(progress.done, progress.total, progress.message)

    async def ask(self, question: Question) -> dict[str, Any] | None:
        if not self._request.session.check_client_capability(_FORMS):
            raise self._lacking({"elicitation": {"form": {}}}, cannot_ask(question))
        message, schema = scrub(question.message), scrub(question.schema)
        if self._modern:
            return self._recall(question.key, message, schema)
        try:
            result = await self._request.session.elicit_form(
                message, schema, self._request.request_id
            )
        except MCPError as error:
            raise ToolError(f"The client could not ask the user: {error.message}") from None
        return _answer(result)

    def _lacking(self, capabilities: dict[str, Any], message: str) -> Exception:
        if not self._modern:
            return ToolError(message)
        data = {"requiredCapabilities": capabilities}
        return MCPError(types.MISSING_REQUIRED_CLIENT_CAPABILITY, scrub(message[:2000]), data)

    def _recall(self, key: str, message: str, schema: dict[str, Any]) -> dict[str, Any] | None:
        """The answer from this round or an earlier one. The sealed state carries earlier ones."""
        state = json.loads(self._params.request_state or '{"asked": {}, "answers": {}}')
        for name, response in (self._params.input_responses or {}).items():
            if isinstance(response, types.ElicitResult):
                state["answers"].setdefault(name, _answer(response))
        # A yes to "Delete 3 rows?" is no yes to "Delete 300 rows?".
        wording = hashlib.sha256(json.dumps([message, schema]).encode()).hexdigest()
        if key in state["answers"] and state["asked"].get(key, wording) == wording:
            answer: dict[str, Any] | None = state["answers"][key]
            return answer
        state["answers"].pop(key, None)
        state["asked"][key] = wording
        form = types.ElicitRequestFormParams(message=message, requested_schema=schema)
        raise InputRequiredError(
            types.InputRequiredResult(
                input_requests={key: types.ElicitRequest(params=form)},
                request_state=json.dumps(state),
            )
        )


def _answer(result: types.ElicitResult) -> dict[str, Any] | None:
    return dict(result.content or {}) if result.action == "accept" else None
