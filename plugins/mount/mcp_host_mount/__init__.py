"""The mount plugin of mcp-host. `plugin.py` declares what it serves."""
