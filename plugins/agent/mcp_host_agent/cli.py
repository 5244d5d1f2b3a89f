"""Ask a language model about your data, once or in a chat."""

from typing import Any

import click

from mcp_host import RunOptions, run_options
from mcp_host_agent.config import read_servers
from mcp_host_agent.errors import ConfigError
from mcp_host_agent.hosts import host_server
from mcp_host_agent.options import ChatOptions, chat_options
from mcp_host_agent.start import start_chat


@click.command()
@chat_options("MCP_HOST_AGENT_MODEL")
@click.option("--servers", metavar="FILE", help="Use the servers of an mcpServers config instead.")
@run_options
def agent(options: RunOptions, servers: str | None, **chat: Any) -> None:
    """Answer REQUEST, or chat until /quit, with the tools of the installed plugins.

    Your requests and the tools' results are sent to the model's provider. You are asked before
    each write; without a terminal, writes are declined.
    """
    if servers is None:
        start_chat({"mcp-host": host_server(options)}, ChatOptions(**chat))
    if words := options.arguments():
        raise click.UsageError(f"{words[0]} is for the host, and would not apply to --servers.")
    try:
        start_chat(read_servers(servers), ChatOptions(**chat))
    except ConfigError as error:
        raise click.ClickException(str(error)) from None
