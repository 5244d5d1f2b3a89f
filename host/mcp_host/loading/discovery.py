"""Entry points: listing what is installed without importing it, and importing one by name."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from importlib_metadata import EntryPoint

PLUGINS = "mcp_host.plugins"
COMMANDS = "mcp_host.commands"

HOW_TO_INSTALL = (
    'In a clone of mcp-host, run: pip install ".[all]" (or some of them: ".[csv,duckdb]").'
)


class Installed:
    def __init__(self, point: "EntryPoint") -> None:
        self._point = point
        self.name: str = point.name
        self.module: str = point.module

    @property
    def distribution(self) -> str:
        return self._about[0]

    @property
    def version(self) -> str:
        return self._about[1]

    @cached_property
    def _about(self) -> tuple[str, str]:
        """Read on first use, since a launch needs neither."""
        about = self._point.dist.metadata if self._point.dist else None
        return (about["Name"], about["Version"]) if about else ("", "")


def installed(group: str) -> dict[str, list[Installed]]:
    """Entry points by name. A name has several when two distributions claim it."""
    import importlib_metadata

    found: dict[str, list[Installed]] = {}
    for point in sorted(importlib_metadata.entry_points(group=group), key=lambda p: p.name):
        found.setdefault(point.name, []).append(Installed(point))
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
