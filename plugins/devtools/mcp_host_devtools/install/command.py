"""Connect a client, such as Claude Desktop or VS Code."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mcp_host import RunOptions, run_options
from mcp_host_devtools.install.clients import CLIENTS, Client
from mcp_host_devtools.install.configs import Config, Entry
from mcp_host_devtools.targets import HOST_NAME

if TYPE_CHECKING:
    from mcp_host_devtools.install.launch import Launch

_EXAMPLES = """\b
Examples:
  mcp-host install claude-desktop --root ~/data
  mcp-host install vscode --project --plugins csv,files --read-only
  mcp-host install codex --remove
"""

# Beside a command, such a key makes a client use the old address, or refuse its whole config.
_REMOTE_KEY = re.compile("url|headers|bearer|oauth", re.IGNORECASE)


@click.command(epilog=_EXAMPLES)
@click.argument("name", metavar="CLIENT", type=click.Choice(list(CLIENTS), case_sensitive=False))
@click.option("--project", is_flag=True, help="Use the current folder's file, not the user's.")
@click.option("--dry-run", is_flag=True, help="Show the change, and write nothing.")
@click.option("--remove", is_flag=True, help="Take the entry out.")
@click.option(
    "--compact",
    is_flag=True,
    help="List at most 12 tools, and a search for the rest. Chosen past a client's limit.",
)
@run_options
def install(
    name: str, project: bool, dry_run: bool, remove: bool, compact: bool, options: RunOptions
) -> None:
    """Add this server to a client's config, once it is proven to start.

    CLIENT is claude-desktop, claude-code, cursor, vscode, codex or gemini. The rest of the file
    stays as it is, and a backup is kept beside it.
    """
    client = CLIENTS[name]
    file = client.file(project=project)
    if remove:
        _remove(client, file, dry_run)
    else:
        _add(client, file, dry_run, _verified(client, file, compact, options))


def _verified(client: Client, file: Path, compact: bool, options: RunOptions) -> "Launch":
    from mcp_host_devtools.install import launch

    variables = (Config(file, client.key).entry or {}).get("env")
    if not isinstance(variables, dict):
        variables = {}
    variables = {name: str(value) for name, value in variables.items()}
    if client.asks_unless_read_only:
        options = launch.with_separate_writes(options)
    if not compact:
        whole = launch.verified_launch(options, variables)
        if client.most_tools is None or len(whole.tools) <= client.most_tools:
            return whole
        too_many = f"{client.title} takes {client.most_tools} tools, not {len(whole.tools)}."
        if launch.sets_tool_list(options):
            click.echo(f"Warning: {too_many} Pass --compact.", err=True)
            return whole
        click.echo(f"{too_many} Choosing the compact list, which has a search for the rest.")
    return launch.verified_launch(launch.compact(options), variables)


def _add(client: Client, file: Path, dry_run: bool, launch: "Launch") -> None:
    click.echo(f"The server starts. Tools: {len(launch.tools)}. Folders: {', '.join(launch.roots)}")
    if launch.hidden_tools:
        click.echo(f"Hidden tools: {launch.hidden_tools}. `mcp-host plugins` says why.")
    for warning in launch.warnings:
        click.echo(f"Warning: {warning}", err=True)

    config = Config(file, client.key)  # afresh: a running client may have written it meanwhile
    old = config.entry or {}
    ours: Entry = {"type": "stdio"} if client.names_transport or "type" in old else {}
    ours |= {"command": launch.words[0], "args": launch.words[1:]}
    if client.needs_required:
        ours["required"] = old.get("required", True)
    theirs = {key: value for key, value in old.items() if not _REMOTE_KEY.search(key)}
    if lost := ", ".join(key for key in old if key not in theirs):
        click.echo(f"Warning: The old entry is for a remote server, and loses {lost}.", err=True)
    if theirs | ours == config.entry:
        click.echo(f"{file} already has this entry.")
    elif dry_run:
        click.echo(f"Would put this in {file}:\n{config.excerpt(ours)}")
    else:
        backup = config.write(theirs | ours)
        _report(f"{'Updated' if config.entry else 'Added'} {HOST_NAME} in {file}", backup)
        click.echo(client.next_step)


def _remove(client: Client, file: Path, dry_run: bool) -> None:
    config = Config(file, client.key)
    if config.entry is None:
        click.echo(f"{file} has no entry {HOST_NAME}.")
    elif dry_run:
        click.echo(f"Would remove {HOST_NAME} from {file}")
    else:
        _report(f"Removed {HOST_NAME} from {file}", config.write(None))


def _report(change: str, backup: Path | None) -> None:
    click.echo(change)
    if backup:
        click.echo(f"Backup: {backup}")
