"""Every server of one `mcpServers` file: whether it may be mounted, and its state."""

import logging
from pathlib import Path

from mcp_host import Found, Host, Missing, ToolError, did_you_mean
from mcp_host.mcp_servers import read_servers
from mcp_host_mount.backend import Backend
from mcp_host_mount.listings import ListingsMemory
from mcp_host_mount.names import Names
from mcp_host_mount.processes import is_mounted_from, marked
from mcp_host_mount.proxy import Proxy, capability
from mcp_host_mount.settings import Settings

logger = logging.getLogger("mcp_host")

_FILE = "mount.servers"
_RESTART = "Correct that, and restart."


class Mounts:
    """The file is read once: what it names is run, so it changes only with a restart."""

    def __init__(self, file: Path, settings: Settings, host: Host) -> None:
        self.proxies: list[Proxy] = []
        self._backends: list[Backend] = []
        self._refusals: dict[str, Missing] = {}
        self._settings = settings
        self._host = host
        file = host.workspace.protect(file)
        if is_mounted_from(file):
            reason = f"This server is itself mounted from {file}."
            self._refusals[_FILE] = Missing(reason, "Mounting that again would never end.")
        elif not host.single_user and not settings.shared:
            reason = "Over HTTP, all callers would share each mounted server's state and login."
            self._refusals[_FILE] = Missing(reason, "If that is right, set mount.shared=true.")
        else:
            self._mount(file)

    def findings(self) -> dict[str, Found | Missing]:
        findings: dict[str, Found | Missing] = dict(self._refusals)
        for backend in self._backends:
            findings[capability(backend.key)] = backend.finding
        return findings

    def _mount(self, file: Path) -> None:
        settings, problems = self._settings, dict[str, str]()
        try:
            servers = read_servers(file, problems=problems)
        except ToolError as error:
            self._refusals[_FILE] = Missing(str(error), _RESTART)
            return
        for key, problem in problems.items():
            if key not in settings.skip:
                self._refusals[capability(key)] = Missing(problem, _RESTART)
        known = [*servers, *problems]
        for key in [*settings.prefixes, *settings.trust_annotations, *settings.skip]:
            if key not in known:
                logger.warning(
                    'mount: %s has no server "%s".%s', file, key, did_you_mean(key, known)
                )
        for key, server in servers.items():
            if key in settings.skip:
                continue
            memory = ListingsMemory(self._host.cache.folder, server)
            backend = Backend(key, marked(server, file), memory, self._host, settings)
            names = Names(key, settings.prefixes.get(key, key))
            self._backends.append(backend)
            self.proxies.append(Proxy(backend, names, settings, self._host.max_result_bytes))
            self._host.on_start(backend.start)
            self._host.on_close(backend.close)
