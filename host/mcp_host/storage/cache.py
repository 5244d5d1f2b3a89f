"""Derived files, kept in the user's private cache folder and never beside their source."""

import hashlib
import json
import os
import secrets
import shutil
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from mcp_host import __version__
from mcp_host.context import caller_tag
from mcp_host.errors import ToolError
from mcp_host.storage.activity import Place, running, what_changed
from mcp_host.storage.identity import FileIdentity
from mcp_host.storage.locks import is_held, locked
from mcp_host.storage.manifests import Manifests
from mcp_host.storage.renaming import patiently
from mcp_host.storage.space import explaining_no_room

T = TypeVar("T")

_VERSION = "v1"
_DAY = 86_400
_SECRET_BYTES = 32


class Cache:
    """Each entry is a folder, built once and valid for as long as its source is unchanged.

    Past `max_bytes` the entries used longest ago go first. One used in the last `grace_seconds`
    stays, since a call in this or another process may still be reading it.
    """

    def __init__(
        self,
        folder: Path,
        *,
        max_bytes: int = 8 << 30,
        max_days: float = 30,
        grace_seconds: float = 120,
    ) -> None:
        self.folder = folder.resolve() / _VERSION
        self._max_bytes = max_bytes
        self._max_age = max_days * _DAY
        self._grace = grace_seconds
        self._counts: Counter[str] = Counter()
        self._added = max_bytes  # so that the first addition trims
        self._scratch: set[Path] = set()
        self._manifests = Manifests()

    def entry(
        self,
        kind: str,
        source: Path | None,
        build: Callable[[Path], object],
        *,
        key: str = "",
        by_content: bool = False,
    ) -> Path:
        """Return the folder that `build(folder)` filled for this source, building it if need be.

        `kind` names the sort of entry; put a format version and the options that shape it in `key`.
        `by_content` tells sources apart by SHA-256 instead of by `FileIdentity`.
        """
        identity = source and FileIdentity.settled(source)
        about: object = (source and str(source), identity)
        if source and by_content:
            about = _sha256(source)
        # What a plugin derives may rest on how this release of the host reads a file.
        name = json.dumps([__version__, kind, about, key])
        digest = hashlib.sha256(name.encode()).hexdigest()[:32]
        folder = self.folder / "entries" / digest
        running().cache_entries[folder] = self._drop_if_damaged
        if self._use(folder):
            return folder
        with self._explaining_no_room(), locked(self._area("locks") / digest):
            if self._use(folder):
                return folder
            self._counts["misses"] += 1
            self._sweep()
            with self.scratch() as scratch:
                draft = scratch / "entry"
                draft.mkdir()
                build(draft)
                if source and FileIdentity.of(source) != identity:
                    raise ToolError(f"{source.name} changed while it was being read. Try again.")
                self._manifests.write(draft, kind)
                shutil.rmtree(folder, ignore_errors=True)
                patiently(partial(os.replace, draft, self._area("entries") / digest))
        self._note_growth(_size(folder))
        return folder

    def value(
        self, kind: str, source: Path | None, compute: Callable[[], T], *, key: str = ""
    ) -> T:
        """Remember what `compute()` returns for this source. It comes back as JSON gives it."""

        def build(folder: Path) -> None:
            (folder / "value.json").write_text(json.dumps(compute()))

        file = self.entry(kind, source, build, key=key) / "value.json"
        value: T = json.loads(file.read_text())
        return value

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A private folder that is removed when the block ends or the server stops."""
        name = secrets.token_hex(8)
        # The lock tells other processes that the folder's owner is alive.
        with self._explaining_no_room(), locked(self._area("locks") / name):
            folder = self._area("scratch") / name
            folder.mkdir(mode=0o700)
            self._scratch.add(folder)
            try:
                yield folder
            finally:
                shutil.rmtree(folder, ignore_errors=True)
                self._scratch.discard(folder)

    @contextmanager
    def result(self, name: str) -> Iterator[Path]:
        """Yield the path for a new file called `name`, which `workspace.file` will accept.

        It is for output too large for a reply. The path cannot be guessed, and a caller who logged
        in can read only their own. It is removed if the block fails.
        """
        folder = self._area("results") / f"{secrets.token_hex(12)}{caller_tag()}"
        self._scratch.add(folder)
        try:
            with self._explaining_no_room():
                folder.mkdir()
                yield folder / Path(name).name
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        finally:
            self._scratch.discard(folder)
        os.utime(folder)
        self._note_growth(_size(folder))

    def stats(self) -> dict[str, Any]:
        """What the cache holds, and this process's hits and misses."""
        sizes = [_size(folder) for folder in self._kept()]
        return {
            "folder": str(self.folder),
            "entries": len(sizes),
            "size_bytes": sum(sizes),
            "max_bytes": self._max_bytes,
            "hits": self._counts["hits"],
            "misses": self._counts["misses"],
        }

    def _secret(self) -> bytes:
        """Random bytes that all who share this folder agree on, and that trimming leaves alone."""
        file = self._area("secrets") / "key"
        with locked(self._area("locks") / "secret"):
            if not file.exists() or file.stat().st_size < _SECRET_BYTES:
                file.touch(0o600)
                file.write_bytes(secrets.token_bytes(_SECRET_BYTES))
            return file.read_bytes()

    def _close(self) -> None:
        for folder in list(self._scratch):
            shutil.rmtree(folder, ignore_errors=True)

    def _area(self, name: str) -> Path:
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            (self.folder / name).mkdir(exist_ok=True)
        except OSError as error:
            raise ToolError(
                f"The cache folder {self.folder} cannot be made: {error.strerror}. "
                f"{what_changed()} Set host.cache_dir to a folder that you can write."
            ) from error
        return self.folder / name

    def _explaining_no_room(self) -> AbstractContextManager[None]:
        advice = " The setting host.cache_dir moves the cache."
        return explaining_no_room(Place(f"in the cache folder {self.folder}", self.folder, advice))

    def _use(self, folder: Path) -> bool:
        """Mark an entry as used, if every file that was built is still as it was."""
        if not self._manifests.looks_intact(folder):
            return False
        try:
            os.utime(folder)
        except OSError:
            return False
        self._counts["hits"] += 1
        return True

    def _drop_if_damaged(self, folder: Path) -> bool:
        if not folder.exists() or self._manifests.is_intact(folder):
            return False
        shutil.rmtree(folder, ignore_errors=True)
        return True

    def _sweep(self) -> None:
        """Remove the scratch folders of processes that were killed."""
        for folder in set(self.folder.glob("scratch/*")) - self._scratch:
            with suppress(OSError):
                if not is_held(self.folder / "locks" / folder.name):
                    shutil.rmtree(folder, ignore_errors=True)

    def _kept(self) -> list[Path]:
        return [*self.folder.glob("entries/*"), *self.folder.glob("results/*")]

    def _note_growth(self, size: int) -> None:
        # Trimming looks at every entry, so wait for a hundredth of the cap to be added.
        self._added += size
        if self._added >= self._max_bytes / 100:
            self._added = 0
            self._trim()

    def _trim(self) -> None:
        entries = [(_idle(folder), _size(folder), folder) for folder in self._kept()]
        total = sum(size for _, size, _ in entries)
        for idle, size, folder in sorted(entries, reverse=True)[:-1]:
            if idle > self._grace and (total > self._max_bytes or idle > self._max_age):
                shutil.rmtree(folder, ignore_errors=True)
                total -= size


def _size(folder: Path) -> int:
    with suppress(OSError):  # another process may be removing it
        return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
    return 0


def _idle(folder: Path) -> float:
    with suppress(OSError):
        return time.time() - folder.stat().st_mtime
    return 0


def _sha256(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
