"""Write the reference pages and the snapshot of the public API, from the code."""

import dataclasses
import inspect
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import click
from pydantic import BaseModel

from environment import ROOT
from mcp_host import Env, hookspecs
from mcp_host.calls.engine import Engine
from mcp_host.cli import main
from mcp_host.cli.render import type_name
from mcp_host.loading.catalog import Catalog
from mcp_host.loading.plugin import HOOKS
from mcp_host.loading.settings import HostSettings
from programs import QSV, conda_prefix, search_path

PLUGINS = ["csv", "files", "duckdb", "qsv", "icf", "excel", "charts", "mount"]
MODULES = [
    "mcp_host",
    "mcp_host.mcp_servers",
    "mcp_host.mcp_transports",
    "mcp_host.tabular",
    "mcp_host.tabular.queries",
    "mcp_host.testing",
    "mcp_host_agent",
]
NOTICE = "Generated from the code by `scripts/test -e docs`. Edit the code, not this page."


def generate() -> dict[Path, str] | None:
    """The text of each generated file. None without qsv 14.0.0, whose tools are part of it."""
    prefix = conda_prefix(QSV)
    qsv = prefix and shutil.which("qsv", path=search_path(prefix))
    if not qsv:
        return None
    with tempfile.TemporaryDirectory() as root, tempfile.TemporaryDirectory() as cache:
        database = os.path.join(root, "acoustic.duckdb")
        make = [sys.executable, str(ROOT / "examples" / "make_database.py"), database]
        subprocess.run(make, check=True, capture_output=True)
        given = {"host.plugins": PLUGINS, "host.roots": [root], "host.cache_dir": cache}
        with closing(Engine(given | {"qsv.bin_path": qsv})) as engine:
            models = {"host": HostSettings} | {
                p.name: type(p.settings) for p in engine.plugins if p.settings
            }
            return {
                ROOT / "docs/reference/tools.md": "\n".join(_tools_page(engine.catalog)),
                ROOT / "docs/reference/settings.md": "\n".join(_settings_page(models)),
                ROOT / "tests/together/public_api.txt": "\n".join(
                    [*_public(engine.catalog, models), ""]
                ),
            }


def _tools_page(catalog: Catalog) -> Iterator[str]:
    yield f"# Tools, resources and prompts\n\n{NOTICE}\nThe qsv tools are those of qsv 14.0.0.\n"
    for owner in [*PLUGINS, "host"]:
        if all(entry.owner != owner for entry in catalog.tools.values()):
            continue
        yield f"## {owner}\n"
        for name, entry in catalog.tools.items():
            if entry.owner == owner:
                yield from _tool(catalog.tool_listings[name])
        entries = [*catalog.entries("resources").values(), *catalog.entries("prompts").values()]
        others = [entry for entry in entries if entry.owner == owner]
        if others:
            yield f"### Resources and prompts of {owner}\n\n| Name | Description |\n|---|---|"
            yield from (_row(f"`{o.key}`", o.item.description) for o in others)
            yield ""


def _tool(tool: Mapping[str, Any]) -> Iterator[str]:
    yield f"### {tool['name']}\n"
    yield tool["description"].replace("\n", "\n\n") + "\n"
    if arguments := list(_arguments(tool["inputSchema"])):
        yield "| Argument | Type | Default | Description |\n|---|---|---|---|"
        for name, part, required in arguments:
            default = ""
            if required:
                default = "required"
            elif "default" in part:
                default = f"`{json.dumps(part['default'])}`"
            yield _row(f"`{name}`", type_name(part), default, part.get("description", ""))
        yield ""
    if keys := tool.get("outputSchema", {}).get("properties"):
        yield f"Returns {', '.join(f'`{key}`' for key in keys)}.\n"


def _arguments(schema: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any, bool]]:
    for name, part in schema.get("properties", {}).items():
        yield prefix + name, part, name in schema.get("required", ())
        yield from _arguments(part, f"{prefix}{name}.")
        for key, mark in (("items", "[]."), ("additionalProperties", ".*.")):
            if isinstance(part.get(key), dict):
                yield from _arguments(part[key], prefix + name + mark)


def _settings_page(models: Mapping[str, type[BaseModel]]) -> Iterator[str]:
    yield f"# Settings reference\n\n{NOTICE}\n[Settings](../settings.md) says where to put them.\n"
    for section, model in models.items():
        yield f"## {section}\n"
        yield "| Setting | Default | Also read from | Description |\n|---|---|---|---|"
        for name, info in model.model_fields.items():
            aliases = ", ".join(f"`{item.name}`" for item in info.metadata if isinstance(item, Env))
            default = info.get_default(call_default_factory=True)
            shown = ""
            if default not in (None, []):
                shown = f"`{json.dumps(default, default=Path.as_posix)}`"
            shown = shown.replace(Path.home().as_posix(), "~")
            yield _row(f"`{section}.{name}`", shown, aliases, info.description or "")
        yield ""


def _row(*cells: str) -> str:
    escaped = [" ".join(cell.split()).replace("|", "\\|") for cell in cells]
    return f"| {' | '.join(escaped)} |"


def _public(catalog: Catalog, models: Mapping[str, type[BaseModel]]) -> Iterator[str]:
    """One line for each promise, in the forms that `compatibility.py` compares."""
    for module in map(import_module, MODULES):
        for name in module.__all__:
            yield from _members(f"{module.__name__}.{name}", getattr(module, name))
    yield from (f"hook {name}{_parameters(getattr(hookspecs, name))}" for name in HOOKS)
    for section, model in models.items():
        yield from (f"setting {section}.{name}" for name in model.model_fields)
    yield from _served(catalog)
    for model in models.values():
        for info in model.model_fields.values():
            yield from (f"variable {item.name}" for item in info.metadata if isinstance(item, Env))
    for script in sorted(entry_points(group="console_scripts"), key=lambda script: script.name):
        if script.module.startswith("mcp_host"):
            yield f"program {script.name}"
    yield from _command("mcp-host", main)


def _served(catalog: Catalog) -> Iterator[str]:
    for tool in catalog.listing("tools"):
        yield f"tool {tool['name']}"
        for side, schema in (
            ("takes", tool["inputSchema"]),
            ("gives", tool.get("outputSchema", {})),
        ):
            for name, part, required in _arguments(schema):
                mark = "" if required else "?"
                yield f"tool {tool['name']} {side} {name}{mark}: {type_name(part)}"
    yield from (f"resource {uri}" for uri in catalog.resources)
    for prompt in catalog.listing("prompts"):
        yield f"prompt {prompt['name']}({', '.join(a['name'] for a in prompt['arguments'])})"
        for argument in prompt["arguments"]:
            mark = "" if argument.get("required") else "?"
            yield f"prompt {prompt['name']} takes {argument['name']}{mark}: string"


def _command(name: str, command: click.Command) -> Iterator[str]:
    """Its flags, its positional arguments by number, and its subcommands."""
    yield f"command {name}"
    positional = [p for p in command.params if isinstance(p, click.Argument)]
    for parameter in command.params:
        spellings = [*parameter.opts, *parameter.secondary_opts]
        if parameter in positional:
            spellings = [f"#{positional.index(parameter) + 1}"]
        mark = "" if parameter.required else "?"
        for spelling in spellings:
            yield f"command {name} takes {spelling}{mark}: {_value_type(parameter)}"
    if isinstance(command, click.Group):
        context = click.Context(command)
        for word in sorted(command.list_commands(context)):
            subcommand = command.get_command(context, word)
            assert subcommand
            yield from _command(f"{name} {word}", subcommand)


def _value_type(parameter: click.Parameter) -> str:
    if isinstance(parameter, click.Option) and parameter.is_flag:
        return "boolean"
    if isinstance(parameter.type, click.Choice):
        return " | ".join(parameter.type.choices)
    return "string"


def _members(name: str, value: Any) -> Iterator[str]:
    if not inspect.isclass(value):
        yield name + _parameters(value)
        return
    yield name + _parameters(value.__init__)
    fields = [f.name for f in dataclasses.fields(value)] if dataclasses.is_dataclass(value) else []
    for member in sorted({*vars(value), *fields}):
        if not member.startswith("_"):
            yield f"{name}.{member}{_parameters(getattr(value, member, None))}"


def _parameters(function: Any) -> str:
    """Names, kinds and which are optional. Annotations print differently in each Python."""
    if not (inspect.isfunction(function) or inspect.ismethod(function)):
        return ""
    bare = []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.default is not parameter.empty:
            parameter = parameter.replace(default=...)
        if parameter.name != "self":
            bare.append(parameter.replace(annotation=parameter.empty))
    return str(inspect.Signature(bare)).replace("=Ellipsis", "?")


if __name__ == "__main__":
    files = generate()
    if files is None:
        sys.exit(
            "This needs qsv 14.0.0 from conda-forge: install micromamba, mamba, conda or pixi."
        )
    for file, text in files.items():
        file.parent.mkdir(exist_ok=True)
        file.write_text(text, encoding="utf-8", newline="\n")
