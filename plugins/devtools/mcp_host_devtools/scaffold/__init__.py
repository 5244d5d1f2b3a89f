"""`mcp-host new`."""
