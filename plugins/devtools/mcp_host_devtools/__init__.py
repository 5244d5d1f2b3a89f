"""Commands that connect clients to mcp-host, and help to write and ship its plugins."""
