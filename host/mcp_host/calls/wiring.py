"""From the settings to the host's services for plugins."""

from pathlib import Path

import platformdirs

from mcp_host.errors import StartupError
from mcp_host.loading.settings import HostSettings, default_config_file
from mcp_host.loading.threads import in_thread
from mcp_host.storage.cache import Cache
from mcp_host.storage.versions import VersionStore
from mcp_host.storage.workspace import Workspace


def open_cache(settings: HostSettings) -> Cache:
    cache = Cache(
        settings.cache_dir or platformdirs.user_cache_path("mcp-host", appauthor=False),
        max_bytes=settings.cache_max_bytes,
        max_days=settings.cache_max_days,
        grace_seconds=settings.timeout_seconds,
    )
    in_thread(cache._sweep)
    return cache


def open_workspace(settings: HostSettings, cache: Cache, config_file: Path | None) -> Workspace:
    versions = VersionStore(
        settings.state_dir or platformdirs.user_state_path("mcp-host", appauthor=False),
        enabled=settings.keep_versions,
        max_bytes=settings.versions_max_bytes,
        max_days=settings.versions_max_days,
    )
    return Workspace(
        _roots(settings.roots),
        writable=not settings.read_only,
        allow_hidden=settings.allow_hidden,
        results=cache.folder / "results",
        protected=[cache.folder, default_config_file(), config_file or cache.folder],
        _store=versions,
    )


def _roots(given: list[Path]) -> list[Path]:
    for root in given:
        if not root.is_dir():
            problem = "is a file; name its folder" if root.exists() else "does not exist"
            raise StartupError(f"The root {root} {problem}.")
    if given:
        return given
    here = Path.cwd().resolve()
    is_too_wide = here in (Path.home().resolve(), here.parent)
    return [] if is_too_wide else [here]
