"""Serve MCP, and reload when a plugin's source changes."""

import sys
import threading
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

import click

from mcp_host import RunOptions, run_options
from mcp_host_devtools.dev.backend import BackendError
from mcp_host_devtools.dev.relay import Relay
from mcp_host_devtools.dev.reloader import Reloader, log
from mcp_host_devtools.dev.sources import changes, plugin_sources
from mcp_host_devtools.reports import host_report
from mcp_host_devtools.targets import host_command

_EXAMPLES = """\b
Examples:
  mcp-host dev --plugins weather --types tools.py
  mcp-host inspect --reload --plugins weather
"""


@click.command(epilog=_EXAMPLES)
@click.option(
    "--types",
    type=click.Path(dir_okay=False, resolve_path=True, path_type=Path),
    help="Keep this module current, as `generate-types` writes it.",
)
@click.option(
    "--watch",
    multiple=True,
    type=click.Path(exists=True, resolve_path=True, path_type=Path),
    help="A further file or folder whose changes cause a reload.",
)
@run_options
def dev(types: Path | None, watch: Sequence[Path], options: RunOptions) -> None:
    """Serve on stdio as `run` does, and reload when a plugin's source changes.

    The client stays connected and is told of the new lists. After an edit that breaks a plugin,
    the last good version keeps serving.
    """
    places = [*plugin_sources(options.plugins), *watch]
    words = options.arguments()
    if options.config:
        places.append(Path(words[words.index("--config") + 1]))
    if not places:
        host_report(options)  # a misspelt plugin gets the host's message
        raise click.ClickException(
            "There is no plugin source to watch. In your plugin's folder, run: pip install -e ."
        )
    for place in places:
        if not place.exists():
            raise click.ClickException(f"{place} does not exist.")

    finished = threading.Event()
    batches = changes(places, types, finished)
    with closing(Relay(host_command("run", *words), sys.stdout.buffer)) as relay:
        threading.Thread(target=_listen, args=(relay, finished), daemon=True).start()
        next(batches, None)  # the watch begins here, before the first version is examined
        try:
            reloader = Reloader(relay, options, types)
        except BackendError as error:
            raise click.ClickException(f"There is no version to serve. {error}") from None
        log(f"Watching {', '.join(map(str, places))}")
        with suppress(KeyboardInterrupt):
            for changed in batches:
                reloader.step(changed)


def _listen(relay: Relay, finished: threading.Event) -> None:
    # Not sys.stdin: Python aborts at exit if a thread is still reading that.
    with suppress(OSError), open(0, "rb", closefd=False) as lines:
        for line in lines:
            relay.from_client(line)
    finished.set()
