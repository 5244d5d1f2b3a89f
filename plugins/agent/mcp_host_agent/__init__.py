"""A client for many MCP servers, and an agent over their tools."""

from importlib import import_module
from typing import TYPE_CHECKING

from mcp_host_agent.errors import AgentError, ClientError, ConfigError, ServerError, StepLimitError
from mcp_host_agent.events import Event, Token, ToolCall, ToolResult

__all__ = [
    "AgentError",
    "ClientError",
    "ConfigError",
    "Event",
    "MCPAgent",
    "MCPClient",
    "ServerError",
    "StepLimitError",
    "Token",
    "ToolCall",
    "ToolResult",
]

if TYPE_CHECKING:
    from mcp_host_agent.agent import MCPAgent
    from mcp_host_agent.client import MCPClient
else:
    # These load on first use: the client needs no LangChain, and `--help` no SDK.
    _MODULES = {"MCPAgent": "agent", "MCPClient": "client"}

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
