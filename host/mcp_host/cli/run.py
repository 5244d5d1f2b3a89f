"""`mcp-host run`."""

import gc
import json
import os
import sys
from typing import TYPE_CHECKING

import click

from mcp_host.cli.options import RunOptions, run_options, started
from mcp_host.cli.render import plugin_lines, printable
from mcp_host.discovery import HOW_TO_INSTALL

if TYPE_CHECKING:
    from mcp_host.engine import Engine


@click.command()
@run_options
@click.option("--transport", type=click.Choice(["stdio"]), default="stdio", show_default=True)
def run(options: RunOptions, transport: str) -> None:
    """Serve MCP. A client starts this command."""
    # Start-up makes many objects and no garbage, so collecting would only slow it.
    gc.disable()
    import asyncio

    from mcp_host.process import claim_wire

    wire = claim_wire()
    with started(options) as engine:
        from mcp_host.server.stdio import serve_stdio

        if os.isatty(wire.input):
            click.echo(printable(_greeting(engine, options)), err=True)
        elif not engine.plugins:
            click.echo(f"mcp-host: No plugins are installed. {HOW_TO_INSTALL}", err=True)
        gc.freeze()
        gc.enable()
        asyncio.run(serve_stdio(engine, wire))


def _greeting(engine: "Engine", options: RunOptions) -> str:
    """What a person sees who starts the server by hand."""
    status = engine.status()
    here = [] if options.roots else [word for root in status["roots"] for word in ("--root", root)]
    words = ["-m", "mcp_host", "run", *options.arguments(), *here]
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
