"""A client for one MCP server, which connects again when the server has gone."""

from mcp_host.client.connection import Connection, UnavailableError
from mcp_host.client.listings import ListKind, list_all
from mcp_host.client.reconnecting import LostError, ReconnectingClient

__all__ = [
    "Connection",
    "ListKind",
    "LostError",
    "ReconnectingClient",
    "UnavailableError",
    "list_all",
]
