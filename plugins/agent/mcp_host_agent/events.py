"""What `MCPAgent.stream` yields."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Token:
    """The next piece of the model's text."""

    text: str


@dataclass(frozen=True)
class ToolCall:
    """The model asks for a tool. Nothing has been approved or run yet."""

    id: str
    name: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class ToolResult:
    """What the model is told about a call. One that was declined counts as an error."""

    call: ToolCall
    text: str
    is_error: bool


Event = Token | ToolCall | ToolResult
