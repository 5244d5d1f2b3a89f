"""The options that say what to serve, shared by every command that starts a host."""

import functools
import logging
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from mcp_host.calls.engine import Engine


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """What the user typed for `run`'s options."""

    plugins: tuple[str, ...] = ()
    roots: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()
    """Each is `plugin.key=value`."""
    config: str | None = None
    read_only: bool = False
    tools: tuple[str, ...] = ()
    exclude_tools: tuple[str, ...] = ()

    def arguments(self) -> list[str]:
        """The same options as words for `mcp-host run`, with absolute roots and config file."""
        from mcp_host.loading.settings import expand_path

        pairs = [
            ("--plugins", ",".join(self.plugins)),
            *(("--root", str(expand_path(root).resolve())) for root in self.roots),
            *(("--set", setting) for setting in self.settings),
            ("--config", str(expand_path(self.config).resolve()) if self.config else ""),
            ("--tools", ",".join(self.tools)),
            ("--exclude-tools", ",".join(self.exclude_tools)),
        ]
        words = [word for pair in pairs if pair[1] for word in pair]
        return [*words, "--read-only"] if self.read_only else words


def _split(_context: object, _parameter: object, values: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(part.strip() for value in values for part in value.split(",") if part.strip())


def _pairs(_context: object, _parameter: object, values: tuple[str, ...]) -> tuple[str, ...]:
    for value in values:
        if "=" not in value:
            raise click.BadParameter(f'"{value}" needs the form plugin.key=value.')
    return values


_list_option = functools.partial(click.option, multiple=True, callback=_split)
_OPTIONS = [
    _list_option("--plugins", metavar="A,B", help="Plugins to load. Default: all installed."),
    click.option(
        "--root",
        "roots",
        metavar="DIR",
        multiple=True,
        type=click.Path(file_okay=False, readable=False),
        help="A folder that tools may use; repeat for more. Default: the current folder.",
    ),
    click.option(
        "--set",
        "settings",
        metavar="PLUGIN.KEY=VALUE",
        multiple=True,
        callback=_pairs,
        help="A setting; `mcp-host plugins` lists them.",
    ),
    click.option(
        "--config",
        metavar="FILE",
        type=click.Path(dir_okay=False),
        help="Settings file. Default: mcp-host.toml in your config folder.",
    ),
    click.option("--read-only", is_flag=True, help="Serve only tools that change nothing."),
    _list_option("--tools", metavar="GLOB,...", help="Serve only these tools."),
    _list_option("--exclude-tools", metavar="GLOB,...", help="Hide these tools."),
]


def run_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give a click command `run`'s options, as one argument `options: RunOptions`."""

    @functools.wraps(command)
    def with_options(*args: Any, **values: Any) -> Any:
        options = RunOptions(**{field.name: values.pop(field.name) for field in fields(RunOptions)})
        return command(*args, options=options, **values)

    return functools.reduce(lambda f, option: option(f), reversed(_OPTIONS), with_options)


@contextmanager
def started(options: RunOptions, *, single_user: bool = True) -> Iterator["Engine"]:
    """The engine for one command, which leaves nothing running when the block ends."""
    from mcp_host.calls.engine import Engine
    from mcp_host.loading.settings import default_config_file, expand_path
    from mcp_host.server.process import leave_nothing_running

    _log_to_stderr()
    overrides: dict[str, Any] = dict(setting.split("=", 1) for setting in options.settings)
    for name in ("plugins", "roots", "tools", "exclude_tools", "read_only"):
        if value := getattr(options, name):
            overrides[f"host.{name}"] = list(value) if isinstance(value, tuple) else value
    config: Path | None = expand_path(options.config) if options.config else None
    if config is None and default_config_file().is_file():
        config = default_config_file()
    exit_code = 1
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # until a server takes it over
    try:
        engine = Engine(
            overrides, config_file=config, environment=os.environ, single_user=single_user
        )
        try:
            yield engine
        finally:
            engine.close()
        exit_code = 0
    finally:
        leave_nothing_running(exit_code)


def _log_to_stderr() -> None:
    logger = logging.getLogger("mcp_host")
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(logging.Formatter("mcp-host: %(message)s"))
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.DEBUG if os.environ.get("MCP_HOST_DEBUG") else logging.INFO)
