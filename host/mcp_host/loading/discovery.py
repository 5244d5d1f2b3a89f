"""Entry points: listing what is installed without importing it, and importing one by name."""

from dataclasses import dataclass
from typing import Any

PLUGINS = "mcp_host.plugins"
COMMANDS = "mcp_host.commands"

HOW_TO_INSTALL = (
    'In a clone of mcp-host, run: pip install ".[all]" (or some of them: ".[csv,duckdb]").'
)


@dataclass(frozen=True)
class Installed:
    name: str
    module: str
    distribution: str
    version: str


def installed(group: str) -> dict[str, list[Installed]]:
    """Entry points by name. A name has several when two distributions claim it."""
    import importlib_metadata

    found: dict[str, list[Installed]] = {}
    for point in sorted(importlib_metadata.entry_points(group=group), key=lambda p: p.name):
        about = point.dist.metadata if point.dist else None
        distribution, version = (about["Name"], about["Version"]) if about else ("", "")
        entry = Installed(point.name, point.module, distribution, version)
        found.setdefault(point.name, []).append(entry)
    return found


def load(group: str, name: str) -> Any:
    """Import exactly one entry point, raising whatever its import raises."""
    from stevedore.named import NamedExtensionManager

    def fail(_manager: object, _point: object, error: BaseException) -> None:
        raise error

    manager: NamedExtensionManager[Any] = NamedExtensionManager(
        group, [name], on_load_failure_callback=fail, on_missing_entrypoints_callback=None
    )
    return manager[name].plugin
