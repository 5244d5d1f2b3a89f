"""Finding the `.icf` files below a folder, at the cost of one `stat` for each unchanged folder."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mcp_host import ToolError, Workspace

# A folder's time may not move for a second change within the same tick; FAT's is two seconds.
_TICK_NS = 2_000_000_000
_MOST_FOLDERS = 2000


def may_have_files(workspace: Workspace) -> bool:
    """It runs at every listing of tools, so a tree too large to search counts as having some."""
    waiting = deque(map(str, workspace.roots))
    for _ in range(_MOST_FOLDERS):
        if not waiting:
            return False
        with suppress(OSError):
            for entry in workspace.entries(waiting.popleft()):
                if entry.name.lower().endswith(".icf"):
                    return True
                if _is_searched(workspace, entry):
                    waiting.append(entry.path)
    return True


def _is_searched(workspace: Workspace, entry: os.DirEntry[str]) -> bool:
    return not workspace.is_link(entry) and entry.is_dir() and entry.name != "node_modules"


class _Listing(NamedTuple):
    stamp: tuple[int, int, int] | None
    folders: list[str]
    files: list[Path]


class Folders:
    """`Workspace.walk` lists every folder each time, which is too slow to do on every call."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._listings: dict[str, _Listing] = {}

    def forget(self) -> None:
        """List everything again next time: some file systems never update a folder's time."""
        self._listings = {}

    def files(self, tops: Iterable[Path], check_cancelled: Callable[[], None]) -> list[Path]:
        known, seen = self._listings, {}
        waiting = list(map(str, tops))
        while waiting:
            check_cancelled()
            folder = waiting.pop()
            if folder not in seen:
                with suppress(OSError):
                    seen[folder] = self._list(folder, known.get(folder))
                    waiting += seen[folder].folders
        self._listings = seen
        return [file for listing in seen.values() for file in listing.files]

    def _list(self, folder: str, known: _Listing | None) -> _Listing:
        stat = os.stat(folder)
        stamp = (stat.st_ino, stat.st_mtime_ns, stat.st_ctime_ns)
        if known and known.stamp == stamp:
            return known
        settled = time.time_ns() - max(stamp[1:]) > _TICK_NS
        listing = _Listing(stamp if settled else None, [], [])
        for entry in self._workspace.entries(folder):
            if _is_searched(self._workspace, entry):
                listing.folders.append(entry.path)
            elif entry.name.lower().endswith(".icf") and self._is_served(entry.path):
                listing.files.append(Path(entry.path))
        return listing

    def _is_served(self, path: str) -> bool:
        try:
            return os.path.isfile(self._workspace.resolve(path))
        except ToolError:
            return False
