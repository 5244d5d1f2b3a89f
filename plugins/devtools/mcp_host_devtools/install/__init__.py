"""`mcp-host install`."""
