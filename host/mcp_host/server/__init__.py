"""The only part of the host that knows the MCP SDK."""
