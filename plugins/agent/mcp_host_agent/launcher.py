"""`csv-agent`: the chat on the csv and files plugins."""

import os
from dataclasses import replace
from typing import Any

import click

from mcp_host import RunOptions, run_options
from mcp_host.mcp_servers import StdioServer
from mcp_host_agent.hosts import host_server
from mcp_host_agent.options import ChatOptions, chat_options
from mcp_host_agent.start import start_chat


@click.command(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@chat_options("CSV_AGENT_MODEL")
@run_options
def main(options: RunOptions, **chat: Any) -> None:
    """Answer REQUEST, or chat until /quit, about CSV and text files.

    The CSV tools work in CSV_MCP_ROOT (default: the current folder), and the file tools in
    FILESYSTEM_MCP_ROOT (default: the same). --plugins and --root add to these.
    """

    def host(plugins: tuple[str, ...], root: str | None) -> StdioServer:
        roots = (root, *options.roots) if root else options.roots
        settings = ("host.tool_list=full", *options.settings)
        return host_server(replace(options, plugins=plugins, roots=roots, settings=settings))

    csv_root = os.environ.get("CSV_MCP_ROOT")
    files_root = os.environ.get("FILESYSTEM_MCP_ROOT") or csv_root
    if files_root == csv_root:
        servers = {"mcp-host": host(("csv", "files", *options.plugins), csv_root)}
    else:
        # A host's roots are open to all its plugins, so each root needs a host of its own.
        servers = {
            "csv": host(("csv", *options.plugins), csv_root),
            "files": host(("files",), files_root),
        }
    start_chat(servers, ChatOptions(**chat))
