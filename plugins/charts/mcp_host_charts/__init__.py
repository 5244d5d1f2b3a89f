"""The charts plugin of mcp-host."""
