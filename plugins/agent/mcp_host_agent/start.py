"""Starting the chat, for both commands."""

from collections.abc import Mapping
from typing import NoReturn

import click

from mcp_host.mcp_servers import Server
from mcp_host_agent.errors import AgentError
from mcp_host_agent.options import ChatOptions


def start_chat(servers: Mapping[str, Server], options: ChatOptions) -> NoReturn:
    # LangChain takes seconds to import, which `--help` and a usage error should not wait for.
    from mcp_host_agent.chat import Chat

    try:
        chat = Chat(servers, options)
    except AgentError as error:
        raise click.ClickException(str(error)) from None
    raise SystemExit(chat.run())
