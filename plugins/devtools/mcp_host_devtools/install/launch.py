"""The command that serves, from a client's bare environment, what this shell would serve."""

import json
import os
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import click
from mcp.client.stdio import get_default_environment

from mcp_host import RunOptions
from mcp_host_devtools.connection import Json, fetch_tools
from mcp_host_devtools.reports import host_report
from mcp_host_devtools.targets import Program, host_command

_MASKED_SECRET = "**********"

_PROGRAMS = {"qsv.bin_path": "qsv.path"}
"""Settings that name a program, each with the capability that says where it was found."""


@dataclass(frozen=True)
class Launch:
    words: list[str]
    roots: list[str]
    tools: list[str]
    warnings: list[str]


def proven_launch(options: RunOptions, variables: Mapping[str, str]) -> Launch:
    """Work out the command, and start it once as a client would, with the entry's `variables`."""
    bare = get_default_environment() | {"PATH": _system_path()} | dict(variables)
    elsewhere = Path(Path.home().anchor)
    with ThreadPoolExecutor() as pool:
        unaided = pool.submit(host_report, RunOptions(config=options.config), bare, elsewhere)
        here = host_report(options, os.environ | dict(variables))
    if not here["roots"]:
        raise click.UsageError("Name the folder to serve with --root DIR, or run this inside it.")
    anyway = {} if unaided.exception() else _settings(unaided.result())
    pinned, secrets = _pin(options, here, anyway)
    words = host_command("run", *pinned.arguments())
    _name, listed = fetch_tools(Program(words, bare, elsewhere))
    tools = [tool["name"] for tool in listed]
    return Launch(words, here["roots"], tools, list(_warnings(here, tools, secrets, words)))


def _pin(options: RunOptions, here: Json, anyway: Json) -> tuple[RunOptions, list[str]]:
    """Spell out what came from this folder and this shell, and name the secrets left out.

    `anyway` has the settings that a client would get with no options.
    """
    wanted = _settings(here)
    typed = dict(setting.split("=", 1) for setting in options.settings)
    settings = {
        name: _text(wanted[name]) if _is_absolute(wanted.get(name)) else text
        for name, text in typed.items()
    }
    secrets = []
    for name, value in wanted.items():
        has_option = name.startswith("host.") and getattr(options, name.removeprefix("host."), None)
        if name in typed or has_option or value is None or value == anyway.get(name):
            continue
        if _MASKED_SECRET in _text(value):
            secrets.append(name)
        else:
            settings[name] = _text(value)
    found = {
        name: finding.get("value")
        for plugin in here["plugins"]
        for name, finding in plugin.get("capabilities", {}).items()
    }
    for name, capability in _PROGRAMS.items():
        if _is_absolute(found.get(capability)):
            settings[name] = found[capability]
    roots = options.roots if wanted["host.roots"] else tuple(here["roots"])
    words = tuple(f"{name}={text}" for name, text in settings.items())
    return replace(options, roots=roots, settings=words), secrets


def _warnings(here: Json, tools: list[str], secrets: list[str], words: list[str]) -> Iterator[str]:
    if not any(plugin["state"] == "ready" for plugin in here["plugins"]):
        yield "No plugin is ready, so the client gets no data tools. See `mcp-host plugins`."
    for plugin in here["plugins"]:
        if plugin["state"] == "unavailable":
            yield f"{plugin['name']} is unavailable. {plugin['reason']} {plugin['fix']}"
        if lost := [name for name in plugin.get("tools", ()) if name not in tools]:
            yield (
                f"Served in this shell, but not to the client: {', '.join(lost)}. Pass what "
                f'{plugin["name"]} needs with --set, or add it to the entry\'s "env".'
            )
    for name in secrets:
        yield f"The secret {name} was not copied from this shell. Put it in mcp-host.toml."
    for word in words:
        if "$" in word:
            yield f"Some clients take $ for the start of a variable, and would misread {word}"


def _settings(status: Json) -> dict[str, Any]:
    return {
        f"{plugin['name']}.{key}": value
        for plugin in (status["host"], *status["plugins"])
        for key, value in plugin.get("settings", {}).items()
    }


def _is_absolute(value: Any) -> bool:
    parts = value if isinstance(value, list) and value else [value]
    return all(isinstance(part, str) and os.path.isabs(part) for part in parts)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _system_path() -> str:
    """The PATH of an app that was started from the desktop, not from a shell."""
    if os.name == "nt":
        return os.path.join(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32")
    return "/usr/bin:/bin"
