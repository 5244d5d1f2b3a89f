"""The client's tools as a model sees them."""

import hashlib
import inspect
import json
import re
from collections.abc import Awaitable, Callable
from typing import Any

import mcp.types as types

from mcp_host_agent.client import MCPClient
from mcp_host_agent.events import ToolCall

Approve = Callable[[ToolCall], bool | Awaitable[bool]]

DECLINED = "Not run: the user did not approve it. Do not try another way; ask what they want."
MAX_RESULT_CHARS = 60_000


class Toolbox:
    """The tools go to LangChain as schemas. Its tool classes would take an argument named
    `config` or `run_manager` for their own."""

    def __init__(self, client: MCPClient, approve: Approve | None) -> None:
        self.client = client
        self._approve = approve
        self._names: dict[str, str] = {}

    async def schemas(self) -> list[dict[str, Any]]:
        tools = {_safe_name(tool.name): tool for tool in await self.client.list_tools()}
        self._names |= {name: tool.name for name, tool in tools.items()}
        return [
            {
                "type": "function",
                "function": {
                    "name": name,
                    "description": tool.description or tool.title or tool.name,
                    "parameters": {"properties": {}, **tool.input_schema},
                },
            }
            for name, tool in tools.items()
        ]

    def real_name(self, name: str) -> str:
        return self._names.get(name, name)

    async def approves(self, call: ToolCall) -> bool:
        if self._approve is None:
            return False
        answer: object = self._approve(call)
        if inspect.isawaitable(answer):
            answer = await answer
        # Only True counts: the "n" of a callback that returns input() is truthy too.
        return answer is True


def result_text(result: types.CallToolResult) -> str:
    parts = [_block_text(block) for block in result.content]
    has_text = any(isinstance(block, types.TextContent) for block in result.content)
    if result.structured_content is not None and not has_text:
        parts.append(json.dumps(result.structured_content, ensure_ascii=False))
    text = "\n".join(parts) or "[The tool returned nothing.]"
    if len(text) <= MAX_RESULT_CHARS:
        return text
    return (
        f"{text[:MAX_RESULT_CHARS]}\n[Cut: these are the first {MAX_RESULT_CHARS:,} of "
        f"{len(text):,} characters. Ask the tool for less.]"
    )


def _block_text(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent(text=text):
            return text
        case types.EmbeddedResource(resource=types.TextResourceContents(uri=uri, text=text)):
            return f"{uri}:\n{text}"
        case types.ResourceLink(uri=uri):
            return f"[Link: {uri}]"
    return f"[The tool returned {block.type} content, which cannot be shown here.]"


def _safe_name(name: str) -> str:
    """Providers refuse a whole request for one name with a dot, or of over 64 characters."""
    safe = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    if safe == name and 0 < len(name) <= 64:
        return name
    return f"{safe[:55]}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"
