"""Write typed Python calls for a server's tools."""

from collections.abc import Sequence
from pathlib import Path

import click

from mcp_host import RunOptions, run_options
from mcp_host_devtools.stubs import module
from mcp_host_devtools.targets import HOST_NAME, choose_target, server_arguments, with_every_tool

_EXAMPLES = """\b
Examples:
  mcp-host generate-types --output tools.py --plugins csv
  mcp-host generate-types --output tools.py --check
  mcp-host generate-types --output tools.py http://127.0.0.1:8000/mcp
  mcp-host generate-types --output tools.py -- python server.py
"""


@click.command(epilog=_EXAMPLES)
@click.option(
    "--output",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The module to write. It is touched only when it differs.",
)
@click.option("--check", is_flag=True, help="Write nothing; exit with 1 if it is out of date.")
@server_arguments
@run_options
def generate_types(
    output: Path, check: bool, server: Sequence[str], token_env: str | None, options: RunOptions
) -> None:
    """Write a Python module of types and typed calls for a server's tools.

    The server is this host, unless a URL or a command is given. Use the module as
    `await Tools(client).some_tool(argument=value)`.
    """
    from mcp_host_devtools.connection import fetch_tools

    target = choose_target(options, server, token_env)
    name, tools = fetch_tools(target if server else with_every_tool(options))
    source = module.render(tools, budgeted=name == HOST_NAME)
    if check and not module.is_current(output, source):
        raise click.ClickException(f"{output} is out of date. Run this again without --check.")
    if not check and module.write(output, source):
        click.echo(f"Wrote {output}. Tools: {len(tools)}.")
    else:
        click.echo(f"{output} is up to date.")
