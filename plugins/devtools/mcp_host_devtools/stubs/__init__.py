"""`mcp-host generate-types`."""
