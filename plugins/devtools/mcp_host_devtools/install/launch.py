"""The command that serves, from a client's bare environment, what this shell would serve."""

import json
import os
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import click
from mcp.client.stdio import get_default_environment

from mcp_host import RunOptions
from mcp_host_devtools.connection import Json, fetch_tools
from mcp_host_devtools.reports import host_report
from mcp_host_devtools.targets import host_command, program

_MASKED_SECRET = "**********"
_TOOL_LIST = "host.tool_list"

_PROGRAMS = {"qsv.binary": "qsv.bin_path"}
"""Capabilities whose `path` says where a program was found, each with the setting that names it."""


@dataclass(frozen=True)
class Launch:
    words: list[str]
    roots: list[str]
    tools: list[str]
    hidden_tools: int
    warnings: list[str]


def compact(options: RunOptions) -> RunOptions:
    return _with(options, {_TOOL_LIST: "compact"})


def with_separate_writes(options: RunOptions) -> RunOptions:
    """Unless the user has chosen: a later `--set` wins."""
    return _with(replace(options, settings=("host.separate_writes=true", *options.settings)), {})


def sets_tool_list(options: RunOptions) -> bool:
    return any(setting.startswith(f"{_TOOL_LIST}=") for setting in options.settings)


def verified_launch(options: RunOptions, variables: Mapping[str, str]) -> Launch:
    """Work out the command, and start it once as a client would, with the entry's `variables`."""
    in_shell = host_report(options, os.environ | dict(variables))
    if not in_shell["roots"]:
        raise click.UsageError("Name the folder to serve with --root DIR, or run this inside it.")
    options = _made_absolute(options, in_shell)

    bare = get_default_environment() | {"PATH": _system_path()} | dict(variables)
    elsewhere = Path(Path.home().anchor)
    try:
        in_client = host_report(options, bare, elsewhere)
    except click.ClickException as error:
        raise click.ClickException(
            f"The server starts in this shell, but not in a client's environment. {error.message}"
        ) from None
    inherited = _inherited(in_shell, in_client)
    secrets = [name for name, text in inherited.items() if _MASKED_SECRET in text]
    options = _with(options, {n: text for n, text in inherited.items() if n not in secrets})

    words = host_command("run", *options.arguments())
    for word in words:
        if (shown := click.format_filename(word)) != word:
            raise click.ClickException(
                f"A client's config cannot hold {shown}, which is not UTF-8. Rename it."
            )
    _name, listed = fetch_tools(replace(program(words), env=bare, cwd=str(elsewhere)))
    tools = [tool["name"] for tool in listed]
    if inherited:
        in_client = host_report(options, bare, elsewhere)
    served = []  # which is more than it lists
    for plugin in in_client["plugins"]:
        served += plugin.get("tools", ())
    warnings = list(_warnings(in_shell, served, secrets, words))
    return Launch(words, in_shell["roots"], tools, _count_hidden_tools(in_shell), warnings)


def _count_hidden_tools(status: Json) -> int:
    kinds = []
    for plugin in status["plugins"]:
        kinds += [hidden["kind"] for hidden in plugin.get("hidden", ())]
    return kinds.count("tool")


def _made_absolute(options: RunOptions, in_shell: Json) -> RunOptions:
    """Spell out what depends on the current folder, and where this PATH found each program."""
    resolved = _settings(in_shell)
    typed = [setting.partition("=")[0] for setting in options.settings]
    paths = {name: _text(resolved[name]) for name in typed if _is_absolute(resolved.get(name))}
    for plugin in in_shell["plugins"]:
        for capability, finding in plugin.get("capabilities", {}).items():
            if capability in _PROGRAMS and isinstance(finding.get("value"), dict):
                paths[_PROGRAMS[capability]] = finding["value"]["path"]
    roots = options.roots if resolved["host.roots"] else tuple(in_shell["roots"])
    return _with(replace(options, roots=roots), paths)


def _inherited(in_shell: Json, in_client: Json) -> dict[str, str]:
    """The settings that came from this shell's variables."""
    installed = {"host", *(plugin["name"] for plugin in in_client["plugins"])}
    given = _settings(in_client)
    inherited = {}
    for name, value in _settings(in_shell).items():
        if name.partition(".")[0] not in installed or name in _PROGRAMS.values():
            continue
        is_unset = value is None or (name, value) == ("host.roots", [])
        if not is_unset and value != given.get(name):
            inherited[name] = _text(value)
    return inherited


def _with(options: RunOptions, settings: Mapping[str, str]) -> RunOptions:
    merged = dict(setting.split("=", 1) for setting in options.settings) | dict(settings)
    return replace(options, settings=tuple(f"{name}={text}" for name, text in merged.items()))


def _warnings(
    in_shell: Json, tools: list[str], secrets: list[str], words: list[str]
) -> Iterator[str]:
    if not any(plugin["state"] == "ready" for plugin in in_shell["plugins"]):
        yield "No plugin is ready, so the client gets no data tools. See `mcp-host plugins`."
    for plugin in in_shell["plugins"]:
        if plugin["state"] == "unavailable":
            yield f"{plugin['name']} is unavailable. {plugin['reason']} {plugin['fix']}"
        if plugin["state"] == "broken":
            yield f"{plugin['name']} is broken. {plugin['error']}"
        if lost := [name for name in plugin.get("tools", ()) if name not in tools]:
            yield (
                f"Served in this shell, but not to the client: {', '.join(lost)}. Pass what "
                f'{plugin["name"]} needs with --set, or add it to the entry\'s "env".'
            )
    if any((folder / "CACHEDIR.TAG").exists() for folder in Path(sys.prefix).parents):
        yield f"{sys.prefix} is in a cache, as uvx makes them. Clearing that breaks the entry."
    for name in secrets:
        yield f"The secret {name} was not copied from this shell. Put it in mcp-host.toml."
    for word in words:
        if "$" in word:
            yield f"Some clients take $ for the start of a variable, and would misread {word}"


def _settings(status: Json) -> dict[str, Any]:
    settings = {}
    for plugin in (status["host"], *status["plugins"]):
        for key, value in plugin.get("settings", {}).items():
            settings[f"{plugin['name']}.{key}"] = value
    return settings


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
