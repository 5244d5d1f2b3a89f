"""Noticing that the binary changed, and, when asked to, that a newer one was released."""

import json
import logging
import threading
from contextlib import suppress

from mcp_host import Cache
from mcp_host_qsv.binary.program import Binary, version_key
from mcp_host_qsv.settings import Settings

logger = logging.getLogger("mcp_host.qsv")

_TIMEOUT_SECONDS = 10


class Updates:
    def __init__(self, settings: Settings, cache: Cache) -> None:
        self.notices: list[str] = []
        self._settings = settings
        self._cache = cache
        self._has_asked = False

    def record(self, binary: Binary) -> None:
        """Compare a binary with the one that was last seen at its path, by any server."""
        folder = self._cache.entry("qsv.last_seen", None, lambda _: None, key=str(binary.path))
        now = {"version": binary.version, "file": [binary.identity.size, binary.identity.mtime_ns]}
        before = None
        with suppress(OSError, ValueError):
            before = json.loads((folder / "seen.json").read_bytes())
        if before != now:
            with suppress(OSError):
                (folder / "seen.json").write_text(json.dumps(now))
        if before and before != now:
            self._notify(
                f"{binary.path} has changed, from qsv {before['version']} to {binary.version}. "
                "The tools were generated again."
            )
        if self._settings.check_updates and not self._has_asked:
            self._has_asked = True
            threading.Thread(target=self._check, args=(binary.version,), daemon=True).start()

    def _check(self, installed: str) -> None:
        from http.client import HTTPException
        from urllib.request import urlopen

        repository = self._settings.github_repo
        url = f"{self._settings.github_api.rstrip('/')}/repos/{repository}/releases/latest"
        try:
            with urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
                newest = version_key(json.loads(response.read(4 << 20))["tag_name"])
        except (OSError, HTTPException, ValueError, KeyError, TypeError) as error:
            self.notices.append(f"The check for a newer qsv failed: {error}.")
            return
        if newest > version_key(installed):
            self._notify(
                f"qsv {'.'.join(map(str, newest))} is out, and {installed} is installed: "
                f"https://github.com/{repository}/releases"
            )
        else:
            self.notices.append(f"qsv {installed} is the newest release.")

    def _notify(self, notice: str) -> None:
        self.notices.append(notice)
        if self._settings.notify_updates:
            logger.warning("%s", notice)
