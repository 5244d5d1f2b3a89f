"""The host without a transport. The servers, the command line and the test kit all call this."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from mcp_host import __version__
from mcp_host.calls.background import Background
from mcp_host.calls.builtin import Builtin
from mcp_host.calls.chain import Chain
from mcp_host.calls.runner import Runner
from mcp_host.calls.wiring import open_cache, open_workspace
from mcp_host.errors import StartupError, did_you_mean
from mcp_host.loading import discovery
from mcp_host.loading.catalog import KINDS, Catalog, Detection, Hidden, Kind, build_catalog
from mcp_host.loading.guidance import MAX_TEXT_BYTES
from mcp_host.loading.plugin import BrokenError, Plugin
from mcp_host.loading.settings import HostSettings, SettingsReader
from mcp_host.loading.status import Status, plugin_status, plugin_statuses
from mcp_host.loading.threads import PluginLoop, in_thread
from mcp_host.schema.json_values import scrub
from mcp_host.services import Host
from mcp_host.workers.pool import Workers

logger = logging.getLogger("mcp_host")

FRESH_SECONDS = 2.0


class Change(NamedTuple):
    """A list has changed or, with `uri`, the content of one resource."""

    kind: Kind
    uri: str = ""


class Engine:
    """Loads the plugins and keeps the catalog current. Raises `StartupError` if it cannot.

    `objects` stands in for the installed plugins; `overrides` maps "section.key" to a value.
    """

    def __init__(
        self,
        overrides: Mapping[str, Any],
        *,
        config_file: Path | None = None,
        environment: Mapping[str, str] | None = None,
        objects: Mapping[str, Any] | None = None,
        single_user: bool = True,
    ) -> None:
        self._installed = discovery.installed(discovery.PLUGINS) if objects is None else {}
        self._objects = objects or {}
        known = [*self._installed, *self._objects]
        reader = SettingsReader(known, config_file, environment or {}, overrides)
        self.settings = reader.read("host", HostSettings)
        self.runner = Runner(self.settings)
        self.plugin_loop = PluginLoop()
        self.listeners: list[Callable[[Change], None]] = []
        """Each is told of every change, from any thread."""
        self.background = Background(self.plugin_loop, self.settings.hook_timeout_seconds)
        self._warned: set[Hidden] = set()
        self._detecting = threading.Lock()
        self.host = self._services(config_file, single_user)
        self._own = Plugin("host", self.host, self.settings.hook_timeout_seconds, None)
        fresh_catalog = partial(self.refresh, FRESH_SECONDS)
        self._own.start(lambda: Builtin(self.host, fresh_catalog, self.status), reader)
        try:
            self.plugins = [self._start(name, reader) for name in self._choose(known)]
            self.catalog = self._build(Detection.run([self._own, *self.plugins]))
            self._detected_at = time.monotonic()
            self.chain = Chain(self.plugins, self.settings.middleware, self.catalog.errors)
            for name, error in self.catalog.errors.items():
                if self.settings.plugins is not None:
                    raise StartupError(f"The plugin {name} is broken. {error}")
                logger.warning("Skipping the plugin %s. %s", name, error)
        except BaseException:
            self.close()
            raise
        self.background.release()

    def refresh(self, older_than: float = 0) -> Catalog:
        """Detect again, and rebuild the catalog if anything is different or was broken."""
        with self._detecting:
            old = self.catalog
            if time.monotonic() - self._detected_at < older_than:
                return old
            detection = Detection.run([self._own, *self.plugins])
            retry = any(not p.fault and p.name in old.errors for p in self.plugins)
            if retry or not _same(detection, old.detection):
                self.catalog = self._build(detection)
            self._detected_at = time.monotonic()
            new = self.catalog
        for name in new.errors.keys() - old.errors.keys():
            logger.warning("Skipping the plugin %s. %s", name, new.errors[name])
        for kind in KINDS:
            if new is not old and new.listing(kind) != old.listing(kind):
                self._announce(Change(kind))
        return new

    async def fresh_catalog(self) -> Catalog:
        if time.monotonic() - self._detected_at < FRESH_SECONDS:
            return self.catalog
        return await asyncio.wrap_future(in_thread(partial(self.refresh, FRESH_SECONDS)))

    def status(self) -> Status:
        catalog = self.refresh(FRESH_SECONDS)
        own = plugin_status(self._own, catalog)
        own["settings"] = self.settings.model_dump(mode="json")
        return Status(
            version=__version__,
            roots=[str(root) for root in self.host.workspace.roots],
            read_only=self.settings.read_only,
            plugins=plugin_statuses(self.plugins, catalog, self._installed),
            host=dict(own),
            cache=self.host.cache.stats(),
        )

    def instructions(self) -> str:
        roots = ", ".join(map(str, self.host.workspace.roots)) or "none"
        lines = [
            "Tools for the user's own data. Pass on every entry of a result's warnings that bears "
            "on your answer. A result with a truncation note is incomplete, and the note says how "
            "to get the rest. A path that one tool returns is valid input to the next. "
            "host_status says why a tool is missing.",
            f"Folders (relative paths start at the first): {roots}",
            *(f"{p.name}: {p.summary}" for p in self.plugins if p.summary),
        ]
        if self.settings.tool_list == "compact":
            lines.insert(1, "Few tools are listed. find_tools finds the rest, and any named here.")
        return str(scrub("\n".join(lines))).encode()[:MAX_TEXT_BYTES].decode(errors="ignore")

    def close(self) -> None:
        """Stop all work and remove what it left, within about two seconds."""
        self.runner.stop(timeout_seconds=1)
        self.background.close()
        self.plugin_loop.close()
        self.host.workers._close()
        self.host.workspace._close()
        self.host.cache._close()

    def _announce(self, change: Change) -> None:
        for listener in list(self.listeners):
            listener(change)

    def _services(self, config_file: Path | None, single_user: bool) -> Host:
        settings = self.settings
        cache = open_cache(settings)
        return Host(
            workspace=open_workspace(settings, cache, config_file),
            cache=cache,
            workers=Workers(
                cache,
                max_memory_mb=settings.max_worker_memory_mb,
                timeout_seconds=settings.timeout_seconds,
            ),
            max_result_bytes=settings.max_result_bytes,
            max_media_bytes=settings.max_media_bytes,
            timeout_seconds=settings.timeout_seconds,
            legacy_encodings=tuple(settings.legacy_encodings),
            max_unpacked_bytes=settings.max_unpacked_bytes,
            max_pattern_files=settings.max_pattern_files,
            serves=lambda name: hasattr(self, "catalog") and name in self.catalog.tools,
            refresh=self.refresh,
            resource_changed=lambda uri: self._announce(Change("resources", scrub(str(uri)))),
            single_user=single_user,
            on_start=self.background.on_start,
            on_close=self.background.on_close,
        )

    def _choose(self, known: list[str]) -> list[str]:
        for name in self.settings.middleware:
            if name not in known:
                raise StartupError(
                    f'The required middleware "{name}" is not installed.'
                    f"{did_you_mean(name, known)} Install it, or take it out of host.middleware."
                )
        for name in self.settings.plugins or ():
            if name not in known:
                raise StartupError(
                    f'No plugin "{name}" is installed.{did_you_mean(name, known)} '
                    f"Installed: {', '.join(known) or 'none'}. {discovery.HOW_TO_INSTALL}"
                )
        if self.settings.plugins is None:
            return known
        return list(dict.fromkeys([*self.settings.plugins, *self.settings.middleware]))

    def _start(self, name: str, reader: SettingsReader) -> Plugin:
        claims = self._installed.get(name, [])

        def load() -> Any:
            if name == "host":
                raise BrokenError('The name "host" is the host\'s own. Rename the entry point.')
            if len(claims) > 1:
                owners = " and ".join(claim.distribution for claim in claims)
                raise BrokenError(f"Both {owners} provide a plugin of this name. Uninstall one.")
            return discovery.load(discovery.PLUGINS, name) if claims else self._objects[name]

        timeout_seconds = self.settings.hook_timeout_seconds
        plugin = Plugin(name, self.host, timeout_seconds, claims[0] if claims else None)
        plugin.start(load, reader)
        return plugin

    def _build(self, detection: Detection) -> Catalog:
        catalog = build_catalog([self._own, *self.plugins], detection, self.settings)
        for item in catalog.skipped:
            if item not in self._warned:
                self._warned.add(item)
                logger.warning("Skipping %s of %s. %s", item.key, item.owner, item.why.reason)
        return catalog


def _same(new: Detection, old: Detection) -> bool:
    try:
        return bool(new == old)
    except Exception:  # a plugin's value may refuse to be compared
        return False
