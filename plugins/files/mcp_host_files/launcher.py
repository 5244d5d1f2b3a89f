"""`filesystem-mcp`: this plugin alone, on the folder in FILESYSTEM_MCP_ROOT."""

import os

from mcp_host import launch


def main() -> None:
    launch("files", roots=[os.environ.get("FILESYSTEM_MCP_ROOT")])
