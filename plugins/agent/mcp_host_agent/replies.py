"""Checking a model's reply before any of its tool calls is run."""

import json
import uuid
from typing import Any

from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.messages.tool import ToolCall, tool_call

_STOP_KEYS = ("finish_reason", "stop_reason", "stopReason", "done_reason", "status")
_TRUNCATION_REASONS = {
    "the model reached its limit of output": {"length", "max_tokens", "model_length"},
    "the provider's filter stopped it": {"content_filter", "content_filtered", "refusal", "safety"},
    "the provider broke it off": {"error", "incomplete"},
}


def truncation_reason(reply: AIMessage) -> str | None:
    """What ended the reply early, if anything did."""
    reasons = {str(reply.response_metadata.get(key)).lower() for key in _STOP_KEYS}
    for why, names in _TRUNCATION_REASONS.items():
        if reasons & names:
            return why
    return None


def without_lone_surrogates(text: str) -> str:
    """Half a surrogate pair cannot be encoded, so in memory it would fail every later request."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def validate_calls(reply: AIMessage, chunks: list[AIMessageChunk]) -> set[str]:
    """Make every call of the reply one that can be answered. Return the ids that must not run.

    LangChain completes streamed arguments that break off. Run so, a call would write half a file,
    or delete rows by half a filter.
    """
    streamed = (chunks[0] + chunks[1:]).tool_call_chunks if chunks else []
    broken_off = {chunk["id"] for chunk in streamed if not _is_complete_json(chunk["args"])}
    given: list[Any] = [*reply.tool_calls, *reply.invalid_tool_calls]
    calls: dict[str, ToolCall] = {}
    invalid_ids = set()
    for call in given:
        # Some local servers give no ids, or the same one to every call.
        key = call["id"]
        if not key or key in calls:
            key = uuid.uuid4().hex[:9]
        lost_end = truncation_reason(reply) and call is given[-1]
        if lost_end or call["id"] in broken_off or not isinstance(call["args"], dict):
            invalid_ids.add(key)
        arguments = {} if key in invalid_ids else call["args"]
        calls[key] = tool_call(name=call["name"] or "unnamed", args=arguments, id=key)
    reply.tool_calls, reply.invalid_tool_calls = list(calls.values()), []
    return invalid_ids


def _is_complete_json(arguments: str | None) -> bool:
    try:
        json.dumps(json.loads(arguments or "{}", strict=False), ensure_ascii=False).encode()
    except ValueError:
        return False
    return True
