"""Write the reference pages from the code."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from environment import ROOT
from mcp_host import Env
from mcp_host.calls.engine import Engine
from mcp_host.cli.render import type_name
from mcp_host.loading.catalog import Catalog
from mcp_host.loading.settings import HostSettings
from programs import QSV, conda_prefix, search_path

PLUGINS = ["csv", "files", "duckdb", "qsv", "icf", "excel", "charts", "mount"]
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


if __name__ == "__main__":
    files = generate()
    if files is None:
        sys.exit(
            "This needs qsv 14.0.0 from conda-forge: install micromamba, mamba, conda or pixi."
        )
    for file, text in files.items():
        file.parent.mkdir(exist_ok=True)
        file.write_text(text, encoding="utf-8", newline="\n")
