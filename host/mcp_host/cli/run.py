"""`mcp-host run`."""

import gc
import json
import os
import sys
from collections.abc import Coroutine
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from mcp_host.cli.options import RunOptions, run_options, started
from mcp_host.cli.render import plugin_lines, printable
from mcp_host.loading.discovery import HOW_TO_INSTALL

if TYPE_CHECKING:
    from mcp_host.calls.engine import Engine


@click.command()
@run_options
@click.option(
    "--transport",
    type=click.Choice(["stdio", "http"]),
    default="stdio",
    show_default=True,
    help="stdio serves the client that starts this command; http serves many, at /mcp.",
)
@click.option(
    "--host",
    metavar="ADDRESS",
    default="127.0.0.1",
    show_default=True,
    help="For http: where to listen. Beyond loopback, it needs MCP_HOST_TOKEN or OAuth.",
)
@click.option(
    "--port",
    metavar="PORT",
    type=click.IntRange(0, 65535),
    default=8000,
    show_default=True,
    help="For http: the port; 0 takes a free one.",
)
def run(options: RunOptions, transport: str, host: str, port: int) -> None:
    """Serve MCP, to one client or to a team."""
    # Taken out before any plugin loads, so that no child process inherits it.
    token = os.environ.pop("MCP_HOST_TOKEN", None)
    # Start-up makes many objects and no garbage, so collecting would only slow it.
    gc.disable()
    if transport == "http":
        return _run_http(options, host, port, token)
    for name in ("host", "port"):
        if click.get_current_context().get_parameter_source(name) is not ParameterSource.DEFAULT:
            raise click.UsageError(f"--{name} needs --transport http.")
    _run_stdio(options)


def _run_stdio(options: RunOptions) -> None:
    from mcp_host.server.process import claim_wire

    wire = claim_wire()
    with started(options) as engine:
        from mcp_host.server.stdio import serve_stdio

        if os.isatty(wire.input):
            click.echo(printable(_greeting(engine, options)), err=True)
        else:
            _warn_if_bare(engine)
        _serve(serve_stdio(engine, wire))


def _run_http(options: RunOptions, host: str, port: int, token: str | None) -> None:
    from mcp_host.server.endpoint import Endpoint

    with started(options, single_user=False) as engine:
        endpoint = Endpoint.checked(host, port, token, oauth=bool(engine.settings.oauth_issuer))
        with endpoint.listen() as listener:
            from mcp_host.server.http import serve_http

            _warn_if_bare(engine)
            _serve(serve_http(engine, endpoint, listener))


def _serve(serving: Coroutine[Any, Any, None]) -> None:
    import asyncio

    gc.freeze()
    gc.enable()
    asyncio.run(serving)


def _warn_if_bare(engine: "Engine") -> None:
    if not engine.plugins:
        click.echo(f"mcp-host: No plugins are installed. {HOW_TO_INSTALL}", err=True)


def _greeting(engine: "Engine", options: RunOptions) -> str:
    """What a person sees who starts the server by hand."""
    status = engine.status()
    here = [] if options.roots else [word for root in status["roots"] for word in ("--root", root)]
    # Without -P, a click.py that a model wrote in the client's folder would be imported.
    words = ["-P", "-m", "mcp_host", "run", *options.arguments(), *here]
    config = {"mcpServers": {"mcp-host": {"command": sys.executable, "args": words}}}
    return "\n".join(
        [
            *plugin_lines(status, settings=False),
            "",
            "This is an MCP server, now waiting for a client on standard input. Ctrl-C stops it.",
            "To connect a client, put this in its config:",
            json.dumps(config),
            "To try a tool here instead: mcp-host tools, then mcp-host call TOOL key=value",
        ]
    )
