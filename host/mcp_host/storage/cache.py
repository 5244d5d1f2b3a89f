"""Derived files, kept in the user's private cache folder and never beside their source."""

import hashlib
import json
import os
import secrets
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from mcp_host import __version__
from mcp_host.errors import ToolError
from mcp_host.storage.identity import FileIdentity
from mcp_host.storage.locks import locked

T = TypeVar("T")

_VERSION = "v1"
_MANIFEST = ".manifest.json"
_DAY = 86_400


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
        if self._use(folder):
            return folder
        with locked(self._area("locks") / digest):
            if self._use(folder):
                return folder
            self._counts["misses"] += 1
            with self.scratch() as scratch:
                draft = scratch / "entry"
                draft.mkdir()
                build(draft)
                if source and FileIdentity.of(source) != identity:
                    raise ToolError(f"{source.name} changed while it was being read. Try again.")
                files = _files(draft)
                (draft / _MANIFEST).write_text(json.dumps({"kind": kind, "files": files}))
                shutil.rmtree(folder, ignore_errors=True)
                draft.rename(self._area("entries") / digest)
        self._note_growth(sum(size for size, _ in files.values()))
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
        folder = Path(tempfile.mkdtemp(dir=self._area("scratch")))
        self._scratch.add(folder)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            self._scratch.discard(folder)

    @contextmanager
    def result(self, name: str) -> Iterator[Path]:
        """Yield the path for a new file called `name`, which `workspace.file` will accept.

        It is for output too large for a reply. The path cannot be guessed, so clients of one
        server do not meet each other's results. It is removed if the block fails.
        """
        folder = self._area("results") / secrets.token_hex(12)
        folder.mkdir()
        self._scratch.add(folder)
        try:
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
                "Set host.cache_dir to a folder that you can write."
            ) from error
        return self.folder / name

    def _use(self, folder: Path) -> bool:
        """Mark an entry as used, if every file that was built is still as it was."""
        try:
            built = json.loads((folder / _MANIFEST).read_bytes())["files"]
            if any(_stamp(folder / name) != stamp for name, stamp in built.items()):
                return False
            os.utime(folder)
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            return False
        self._counts["hits"] += 1
        return True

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
        for folder in self.folder.glob("scratch/*"):
            if folder not in self._scratch and _idle(folder) > _DAY + self._grace:
                shutil.rmtree(folder, ignore_errors=True)  # left by a process that was killed


def _stamp(file: Path) -> list[int]:
    stat = file.stat()
    return [stat.st_size, stat.st_mtime_ns]


def _files(folder: Path) -> dict[str, list[int]]:
    files = (file for file in folder.rglob("*") if file.is_file())
    return {file.relative_to(folder).as_posix(): _stamp(file) for file in files}


def _size(folder: Path) -> int:
    with suppress(OSError):  # another process may be removing it
        return sum(size for size, _ in _files(folder).values())
    return 0


def _idle(folder: Path) -> float:
    with suppress(OSError):
        return time.time() - folder.stat().st_mtime
    return 0


def _sha256(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
