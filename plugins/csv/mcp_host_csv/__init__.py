"""The csv plugin of mcp-host. `plugin.py` declares what it serves."""
