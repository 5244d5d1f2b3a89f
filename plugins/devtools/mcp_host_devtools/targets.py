"""Which server a command talks to: this installation's host, another command, or a URL."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import urlsplit

import click

from mcp_host import RunOptions
from mcp_host.mcp_servers import HttpServer, Server, StdioServer

HOST_NAME = "mcp-host"
"""What the host calls itself to a client."""


def host_command(subcommand: str, *arguments: str) -> list[str]:
    # Without -P, a json.py in the current folder, where a model may write, would be imported.
    return [sys.executable, "-P", "-m", "mcp_host", subcommand, *arguments]


def program(words: Sequence[str]) -> StdioServer:
    """A server that is started as it would be in this shell."""
    return StdioServer(command=words[0], args=list(words[1:]), env=dict(os.environ))


def with_every_tool(options: RunOptions) -> StdioServer:
    """This host, listing also the tools that it usually leaves out, which a program may call."""
    return program(host_command("run", "--set=host.tool_list=full", *options.arguments()))


def shell_line(words: Sequence[str]) -> str:
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def shown(target: Server) -> str:
    if isinstance(target, StdioServer):
        return shell_line([target.command, *target.args])
    parts = urlsplit(target.url)  # a password or a query may hold a secret
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def server_arguments(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give a click command the `server` and `token_env` that `choose_target` takes."""
    server = click.argument("server", metavar="[URL | -- COMMAND...]", nargs=-1)
    token = click.option(
        "--token-env", metavar="NAME", help="The environment variable with a URL's bearer token."
    )
    return server(token(command))


def choose_target(options: RunOptions, server: Sequence[str], token_env: str | None) -> Server:
    is_url = len(server) == 1 and server[0].lower().startswith(("http://", "https://"))
    if token_env and not is_url:
        raise click.UsageError("--token-env goes with a URL.")
    if not server:
        return program(host_command("run", *options.arguments()))
    if options != RunOptions():
        raise click.UsageError(
            "The options of `run` do not reach another server. Put a command's own options "
            "after it, and -- before it."
        )
    if is_url:
        try:
            urlsplit(server[0])
        except ValueError as error:
            raise click.UsageError(
                f"The URL cannot be read: {error}. Write it as in http://127.0.0.1:8000/mcp."
            ) from None
        if token_env and not os.environ.get(token_env):
            raise click.UsageError(f"The environment variable {token_env} is not set.")
        headers = {"Authorization": f"Bearer {os.environ[token_env]}"} if token_env else {}
        return HttpServer(url=server[0], headers=headers)
    if not shutil.which(server[0]):
        raise click.UsageError(
            f'No program "{server[0]}" was found. Give a URL with its http:// or https://, '
            "or -- and then a command as separate words."
        )
    return program(server)
