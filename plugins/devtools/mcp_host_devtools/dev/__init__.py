"""`mcp-host dev`."""
