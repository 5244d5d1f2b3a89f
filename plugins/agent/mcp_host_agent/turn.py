"""One request's run through LangChain's agent loop."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import (
    AgentMiddleware,
    ModelRequest,
    ModelResponse,
    ToolCallRequest,
)
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, SystemMessage, ToolMessage

from mcp_host_agent.errors import AgentError, StepLimitError, one_line
from mcp_host_agent.events import Event, Token, ToolCall, ToolResult
from mcp_host_agent.memory import Exchange, Memory
from mcp_host_agent.models import failure
from mcp_host_agent.replies import truncation_reason, validate_calls, without_lone_surrogates
from mcp_host_agent.toolbox import DECLINED, Toolbox, result_text

NOT_STARTED = "Not run: the turn was stopped first."
INTERRUPTED = "The turn was stopped while this call ran. It may have taken effect."
INVALID_ARGUMENTS = (
    "Not run: the arguments were cut off or are not a JSON object. Send the call again."
)


@dataclass
class _Step:
    """A tool call. Its message is in memory from the start, and always says how far it got."""

    call: ToolCall
    message: ToolMessage
    is_valid: bool
    after: asyncio.Event | None
    done: asyncio.Event = field(default_factory=asyncio.Event)


class Turn(AgentMiddleware):
    def __init__(
        self, request: str, toolbox: Toolbox, memory: Memory, system_prompt: str, max_steps: int
    ) -> None:
        self.answer = ""
        self._toolbox = toolbox
        self._memory = memory
        self._request = request
        self._exchange: Exchange = []
        self._system_prompt = system_prompt
        self._max_steps = max_steps
        self._model_calls = 0
        self._chunks: list[AIMessageChunk] = []
        self._steps: dict[str | None, _Step] = {}

    async def events(self, model: BaseChatModel) -> AsyncGenerator[Event, None]:
        self._exchange = self._memory.begin(without_lone_surrogates(self._request))
        outputs: Any = create_agent(model, middleware=[self]).astream(
            {"messages": [*self._exchange]}, stream_mode=["messages", "custom"]
        )
        async with aclosing(outputs):
            async for mode, (item, extra) in outputs:
                if mode == "custom":
                    if item:
                        yield item
                    extra.set()
                elif isinstance(item, AIMessageChunk) and extra["langgraph_node"] == "model":
                    self._chunks.append(item)
                    if item.text:
                        yield Token(str(item.text))

    async def awrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[ModelResponse]]
    ) -> ModelResponse:
        if self._model_calls >= self._max_steps:
            raise StepLimitError(f"Stopped at the limit of {self._max_steps} steps, unanswered.")
        self._model_calls += 1
        self._chunks = []
        request = request.override(
            tools=[*await self._toolbox.schemas()],
            system_message=self._system_message(),
            messages=self._memory.messages_for(self._exchange),
        )
        try:
            response = await handler(request)
        except Exception as error:
            raise failure(error) from error
        reply = response.result[0]
        assert isinstance(reply, AIMessage)
        await _emit(request, None)
        if reply.text and not self._chunks:  # a model that cannot stream
            await _emit(request, Token(str(reply.text)))
        self._record_reply(reply)
        return response

    async def awrap_tool_call(self, request: ToolCallRequest, handler: object) -> ToolMessage:
        step = self._steps[request.tool_call["id"]]
        # LangChain starts a reply's calls at once, but one may need what the one before it wrote.
        if step.after:
            await step.after.wait()
        await _emit(request, step.call)
        text, is_error = await self._run(step)
        step.message.content = text
        step.message.status = "error" if is_error else "success"
        await _emit(request, ToolResult(step.call, text, is_error))
        step.done.set()
        return step.message

    def _system_message(self) -> SystemMessage:
        client = self._toolbox.client
        notes = [f'Server "{name}" says:\n{text}' for name, text in client.instructions.items()]
        return SystemMessage("\n\n".join([self._system_prompt, *notes, *client.errors.values()]))

    def _record_reply(self, reply: AIMessage) -> None:
        invalid_ids = validate_calls(reply, self._chunks)
        if not reply.tool_calls and (why := truncation_reason(reply)):
            raise AgentError(f"The answer is incomplete: {why}.")
        if not reply.tool_calls and not reply.text.strip():
            raise AgentError("The model gave no answer.")
        if isinstance(reply.content, str):
            reply.content = without_lone_surrogates(reply.content)
        self.answer = str(reply.text)
        self._exchange.append(reply)
        previous = None
        for given in reply.tool_calls:
            call = ToolCall(str(given["id"]), self._toolbox.real_name(given["name"]), given["args"])
            message = ToolMessage(
                NOT_STARTED, tool_call_id=call.id, name=given["name"], status="error"
            )
            self._steps[call.id] = step = _Step(call, message, call.id not in invalid_ids, previous)
            self._exchange.append(message)
            previous = step.done

    async def _run(self, step: _Step) -> tuple[str, bool]:
        """The text for the model, and whether it tells of an error."""
        call, client = step.call, self._toolbox.client
        if not step.is_valid:
            return INVALID_ARGUMENTS, True
        try:
            writes = await client.may_write(call.name, call.arguments)
        except Exception as error:
            return f"Error: {one_line(error)}", True
        if writes and not await self._toolbox.approves(call):
            return DECLINED, True
        step.message.content = INTERRUPTED
        try:
            result = await client.call_tool(call.name, call.arguments)
        except Exception as error:
            return f"Error: {one_line(error)}", True
        # OpenAI's protocol has no flag for a failed call, so the text must say it.
        text = result_text(result)
        if result.is_error:
            return f"Error: {text}", True
        return text, False


async def _emit(request: ModelRequest | ToolCallRequest, event: Event | None) -> None:
    """Return when the reader has dealt with the event and all before it.

    So a call is shown before it is approved, and never runs if the reader stops at it.
    """
    read = asyncio.Event()
    request.runtime.stream_writer((event, read))
    await read.wait()
