"""The host's report on its plugins, from the command line, where no filter or budget cuts it."""

import json
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from mcp_host import RunOptions
from mcp_host_devtools.targets import host_command


def host_report(
    options: RunOptions, variables: Mapping[str, str] | None = None, folder: Path | None = None
) -> dict[str, Any]:
    """If the host does not start, raises `ClickException` with its message."""
    command = host_command("plugins", "--json", *options.arguments())
    done = subprocess.run(
        command, env=variables, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True
    )
    if done.returncode:
        message = done.stderr.decode(errors="replace").strip()
        raise click.ClickException(message.removeprefix("Error: "))
    report: dict[str, Any] = json.loads(done.stdout)
    return report
