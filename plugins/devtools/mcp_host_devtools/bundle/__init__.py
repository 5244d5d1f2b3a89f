"""`mcp-host bundle`."""
