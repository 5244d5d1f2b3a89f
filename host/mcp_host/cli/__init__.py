"""The `mcp-host` command. Each subcommand imports the host only when it runs."""

import ast
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

import click

from mcp_host import __version__
from mcp_host.cli.call import call
from mcp_host.cli.listing import plugins, tools
from mcp_host.cli.run import run
from mcp_host.errors import StartupError, describe
from mcp_host.garbage import collect_less_garbage
from mcp_host.loading import discovery


class _Commands(click.Group):
    """Adds the commands of the `mcp_host.commands` entry points, importing one when it is typed."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(dict.fromkeys([*self.commands, *discovery.installed(discovery.COMMANDS)]))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in self.commands or cmd_name not in discovery.installed(discovery.COMMANDS):
            return self.commands.get(cmd_name)
        try:
            command = discovery.load(discovery.COMMANDS, cmd_name)
        except (Exception, SystemExit) as error:
            raise click.ClickException(
                f"The command {cmd_name} is broken: {describe(error)}"
            ) from None
        if not isinstance(command, click.Command):
            raise click.ClickException(f"The entry point {cmd_name} is not a click command.")
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rows = {name: command.get_short_help_str(70) for name, command in self.commands.items()}
        for name, (origin, *_) in discovery.installed(discovery.COMMANDS).items():
            rows.setdefault(name, _first_line(origin.module) or f"From {origin.distribution}.")
        with formatter.section("Commands"):
            formatter.write_dl(list(rows.items()))

    def main(self, *args: Any, **kwargs: Any) -> Any:
        collect_less_garbage()
        # On Windows click would expand *, % and $ even within quotes, in patterns and in SQL.
        return super().main(*args, **{"windows_expand_args": False, **kwargs})

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except StartupError as error:
            raise click.ClickException(str(error)) from None


def _first_line(module: str) -> str:
    """The summary in a module's docstring, read without importing it or its package."""
    folders = None
    with suppress(OSError, SyntaxError, AttributeError, TypeError):
        for name in module.split("."):
            spec: Any = PathFinder.find_spec(name, folders)
            folders = spec.submodule_search_locations
        return (ast.get_docstring(ast.parse(Path(spec.origin).read_bytes())) or "").split("\n")[0]
    return ""


@click.group(
    cls=_Commands,
    commands=[run, plugins, tools, call],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="mcp-host")
def main() -> None:
    """Serve your data to an AI client, through the plugins that are installed."""


def launch(
    plugin: str,
    *,
    roots: Iterable[str | Path | None] = (),
    settings: Mapping[str, object] | None = None,
    arguments: Iterable[str] | None = None,
) -> None:
    """Be `mcp-host run --plugins PLUGIN`, for a plugin's own launcher. It exits when done.

    Empty roots are passed over. `arguments` are further options of `run`: by default, the
    command line's.
    """
    words = [f"--plugins={plugin}", *(f"--root={root}" for root in roots if root)]
    words += [f"--set={name}={value}" for name, value in (settings or {}).items()]
    main(["run", *words, *(sys.argv[1:] if arguments is None else arguments)], "mcp-host")
