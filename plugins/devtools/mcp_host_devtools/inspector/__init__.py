"""`mcp-host inspect`."""
