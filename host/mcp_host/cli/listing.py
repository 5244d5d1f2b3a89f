"""`mcp-host plugins` and `mcp-host tools`."""

import click

from mcp_host.cli.options import RunOptions, run_options, started
from mcp_host.cli.render import complete_tool, own_stdout, plugin_lines, printable, tool_help
from mcp_host.errors import did_you_mean

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@click.command()
@run_options
@json_option
def plugins(options: RunOptions, as_json: bool) -> None:
    """Show each plugin: what it serves, what is hidden and why."""
    from mcp_host.schema.json_values import encode

    with own_stdout() as out, started(options) as engine:
        engine.background.wait()
        status = engine.status()
        text = "\n".join(plugin_lines(status, settings=True))
        click.echo(encode(status).decode() if as_json else printable(text), out)


@click.command(epilog="\b\nExamples:\n  mcp-host tools\n  mcp-host tools query_csv")
@click.argument("name", metavar="[TOOL]", required=False, shell_complete=complete_tool)
@run_options
@json_option
def tools(name: str | None, options: RunOptions, as_json: bool) -> None:
    """List the tools, or show one tool's arguments."""
    from mcp_host.loading.tool_list import tool_list
    from mcp_host.schema.json_values import encode

    with own_stdout() as out, started(options) as engine:
        engine.background.wait(until=lambda: name in engine.catalog.tools)
        listings = engine.catalog.tool_listings
        if name is None:
            listings = {tool["name"]: tool for tool in tool_list(engine.catalog, engine.settings)}
        elif name not in listings:
            if why := engine.catalog.why_hidden("tools", name):
                raise click.ClickException(f"{name} is not available. {why.reason} {why.fix}")
            raise click.ClickException(f'No tool "{name}".{did_you_mean(name, listings)}')
        if as_json:
            text = encode(listings[name] if name else {"tools": [*listings.values()]}).decode()
        elif name:
            text = tool_help(listings[name])
        else:
            width = max(map(len, listings), default=0)
            summaries = {
                n: t["description"].split("\n")[0].split(". ")[0] for n, t in listings.items()
            }
            text = "\n".join(f"{n:{width}}  {s.rstrip('.')}" for n, s in summaries.items())
        click.echo(text if as_json else printable(text), out)
