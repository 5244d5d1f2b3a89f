"""`csv-mcp`: this plugin alone, on the folder in CSV_MCP_ROOT."""

import os

from mcp_host import launch


def main() -> None:
    launch("csv", roots=[os.environ.get("CSV_MCP_ROOT")])
