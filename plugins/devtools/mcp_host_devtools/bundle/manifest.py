"""What a desktop app reads of a bundle: what it is, how to start it, and what to ask the user."""

from collections.abc import Sequence
from typing import Any

from packaging.version import Version

from mcp_host_devtools.bundle.wheels import Wheel
from mcp_host_devtools.targets import HOST_NAME

ENTRY_POINT = "server.py"

_FOLDERS = {
    "type": "directory",
    "title": "Folders",
    "description": "The folders that the tools may use. Relative paths start at the first.",
    "multiple": True,
    "required": True,
}

# Each needs a default: without one, the app passes on the unfilled `${...}` as the value.
_SETTINGS: dict[str, dict[str, Any]] = {
    "host.read_only": {
        "type": "boolean",
        "title": "Read-only",
        "description": "Serve only the tools that change nothing.",
        "default": False,
    },
    "duckdb.database": {
        "type": "file",
        "title": "DuckDB database",
        "description": "A database to query, read-only. Data files can be queried without one.",
        "default": "",
    },
    "qsv.bin_path": {
        "type": "file",
        "title": "qsv program",
        "description": "Where qsv is. If this is empty, it is looked for in the usual places.",
        "default": "",
    },
}


def manifest(plugins: Sequence[str], wheels: Sequence[Wheel]) -> dict[str, Any]:
    host, *others = wheels
    settings = {
        name.replace(".", "_"): field
        for name, field in _SETTINGS.items()
        if name.partition(".")[0] in ("host", *plugins)
    }
    variables = {f"MCP_HOST_{key.upper()}": f"${{user_config.{key}}}" for key in settings}
    # Not --no-sync: a bundle has no environment until its first start makes one.
    run = ["run", "--directory", "${__dirname}", ENTRY_POINT]
    return {
        "manifest_version": "0.4",
        "name": HOST_NAME,
        "version": semver(host.version),
        "description": f"Work on your own data with the plugins {', '.join(plugins)}.",
        "long_description": "\n".join(f"- {w.name}: {w.summary}" for w in others if w.plugins),
        "author": {"name": "The mcp-host contributors"},
        "server": {
            "type": "uv",
            "entry_point": ENTRY_POINT,
            "mcp_config": {
                "command": "uv",
                "args": [*run, ",".join(plugins), "${user_config.folders}"],
                "env": variables,
            },
        },
        "tools_generated": True,
        "prompts_generated": True,
        "compatibility": {
            "platforms": ["darwin", "win32", "linux"],
            "runtimes": {"python": ">=3.11"},
        },
        "user_config": {"folders": _FOLDERS, **settings},
    }


def project(wheels: Sequence[Wheel]) -> dict[str, Any]:
    """The pyproject.toml from which uv makes the environment. Our packages come from the bundle."""
    return {
        "project": {
            "name": "mcp-host-bundle",
            "version": wheels[0].version.public,
            "requires-python": ">=3.11",
            "dependencies": [f"{wheel.name}=={wheel.version}" for wheel in wheels],
        },
        "tool": {
            "uv": {
                "package": False,
                "sources": {w.name: {"path": f"wheels/{w.file.name}"} for w in wheels},
            }
        },
    }


def semver(version: Version) -> str:
    stages: list[object] = list(version.pre or ())
    if version.is_devrelease:
        stages += ["dev", version.dev]
    release = f"{version.major}.{version.minor}.{version.micro}"
    return f"{release}-{'.'.join(map(str, stages))}" if stages else release
