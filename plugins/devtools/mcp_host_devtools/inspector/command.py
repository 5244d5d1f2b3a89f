"""Try a server's tools, resources and prompts in a web page."""

import threading
import webbrowser
from collections.abc import Sequence
from contextlib import suppress

import click

from mcp_host import RunOptions, run_options
from mcp_host_devtools.targets import choose_target, host_command, program, server_arguments

_EXAMPLES = """\b
Examples:
  mcp-host inspect --root ~/data
  mcp-host inspect --reload --plugins weather
  mcp-host inspect http://127.0.0.1:8000/mcp
  mcp-host inspect -- python server.py --verbose
"""


@click.command(epilog=_EXAMPLES)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, metavar="PORT", help="Default: a free one."
)
@click.option("--no-browser", is_flag=True, help="Only print the page's address.")
@click.option("--reload", is_flag=True, help="Follow edits to the plugins, as `dev` does.")
@server_arguments
@run_options
def inspect(
    port: int,
    no_browser: bool,
    reload: bool,
    server: Sequence[str],
    token_env: str | None,
    options: RunOptions,
) -> None:
    """Try a server's tools, resources and prompts in a web page.

    The server is this host, unless a URL or a command is given. The page is served to this
    machine only, and its address holds a token that is new at each launch.
    """
    import asyncio

    from mcp_host_devtools.inspector.serving import serve

    if reload and server:
        raise click.UsageError("--reload is for this host's plugins, not for another server.")
    target = choose_target(options, server, token_env)
    if reload:
        target = program(host_command("dev", *options.arguments()))

    def announce(address: str) -> None:
        click.echo(f"The inspector is at {address}\nCtrl-C stops it.")
        if not no_browser:  # a browser in the terminal would not return
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()

    with suppress(KeyboardInterrupt):
        asyncio.run(serve(target, port, announce))
