"""Reading, writing and restoring the files in the user's folders."""

import hashlib
import os
import re
import time
import unicodedata
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

from mcp_host.context import caller_tag, why_read_only
from mcp_host.errors import ToolError, did_you_mean
from mcp_host.storage.activity import Place, Write, what_changed
from mcp_host.storage.locks import locked
from mcp_host.storage.readers import Readers
from mcp_host.storage.replacing import commit
from mcp_host.storage.roots import DRAFT_PREFIX, Roots, is_within
from mcp_host.storage.space import explaining_no_room
from mcp_host.storage.versions import Version, VersionStore


class Workspace(Roots):
    """What a plugin may do with the user's files. Every refusal is a `ToolError`."""

    def __init__(
        self,
        roots: Sequence[Path],
        *,
        writable: bool = True,
        allow_hidden: Sequence[str] = (),
        results: Path | None = None,
        protected: Sequence[Path] = (),
        _store: VersionStore | None = None,
    ) -> None:
        super().__init__(roots, allow_hidden, results, _store.top if _store else None)
        self._writable = writable
        self._protected = [path.resolve() for path in protected]
        self._unfinished: dict[Path, Callable[[], None]] = {}
        """Each draft, and what releases its lock."""
        self._store = _store
        self._readers = Readers()
        self._finished: deque[Write] = deque(maxlen=1000)

    @property
    def writable(self) -> bool:
        """False on a read-only server, and during a call that may only read."""
        return self._writable and not why_read_only()

    def protect(self, path: str | os.PathLike[str]) -> Path:
        """Let no tool write this file or folder, and return its real path.

        It may lie outside the roots. As everywhere, a relative path starts at the first.
        """
        real = Path(*self.roots[:1], os.path.expanduser(path)).resolve()
        if real not in self._protected:
            self._protected.append(real)
        return real

    def file(self, path: str | os.PathLike[str]) -> Path:
        """An existing file to read: one inside a root, or a result that a tool saved."""
        text = os.fspath(path)
        real = self._confine(text, allow_results=True)
        if os.path.isfile(real):
            if not os.access(real, os.R_OK):
                raise ToolError(f'"{text}" cannot be read: permission denied.')
            self._readers.add(real)
            return real
        if os.path.isdir(real):
            raise ToolError(f'"{text}" is a folder. Name a file in it.')
        if os.path.exists(real):
            raise ToolError(f'"{text}" is a device or a pipe, not a regular file.')
        if not self._is_in_reach(real):
            raise ToolError(f'The saved result "{text}" has expired. Run its tool again.')
        known = [self.display(file) for file in islice(self.walk(), 2000)]
        meant = [name for name in known if _as_typed(name) == _as_typed(text) and name != text]
        if len(meant) == 1:
            return self.file(meant[0])
        raise ToolError(f'No file "{text}" in {self.roots[0]}.{did_you_mean(text, known)}')

    def destination(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
        """Where `write` would put a file. Call it to refuse early, before long work."""
        text = os.fspath(path)
        if not self.writable:
            reason = why_read_only() or "the server was started with --read-only."
            raise ToolError(f'Cannot write "{text}": {reason}')
        real = self.resolve(text)
        if any(is_within(real, kept) for kept in self._protected):
            raise ToolError(f'"{text}" belongs to the server itself. Write somewhere else.')
        if os.path.exists(real):
            if not os.path.isfile(real):
                raise ToolError(f'"{text}" is not a regular file. Name a file to write.')
            if not overwrite:
                raise ToolError(
                    f'"{text}" already exists. Pass overwrite=true to replace it, '
                    "or choose another name."
                )
            if not os.access(real, os.W_OK):
                raise ToolError(f'"{text}" is write-protected. Choose another name.')
        return real

    @contextmanager
    def write(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> Iterator[Path]:
        """Yield an empty temporary file that becomes `path` when the block ends without error.

        The block holds the file's lock across threads and processes, so it can read the old
        content, write the new and check it, and no other write is lost. What it replaces is kept.
        """
        real = self.destination(path, overwrite=overwrite)
        # One name per destination: the next write sweeps up after a killed process.
        folded = unicodedata.normalize("NFC", real.name).casefold()
        stem = DRAFT_PREFIX + hashlib.sha256(os.fsencode(folded)).hexdigest()[:16]
        temporary = real.with_name(f"{stem}.tmp{real.suffix[:16]}")
        lock_file = real.with_name(f"{stem}.lock")
        new_folders = list(takewhile(lambda folder: not os.path.exists(folder), real.parents))
        place = Place(f'"{os.fspath(path)}"', real.parent)
        try:
            for folder in reversed(new_folders):
                folder.mkdir(exist_ok=True)
            self._readers.release(real)
            with explaining_no_room(place), locked(lock_file) as release:
                self.destination(path, overwrite=overwrite)
                self._unfinished[temporary] = release
                try:
                    temporary.unlink(missing_ok=True)
                    temporary.touch(0o600 if real.exists() else 0o666, exist_ok=False)
                    yield temporary
                    self.destination(path, overwrite=overwrite)
                    name = self.display(real)
                    commit(temporary, real, name, self._readers, self._store, self._finished.append)
                finally:
                    temporary.unlink(missing_ok=True)
                    del self._unfinished[temporary]
        except OSError as error:
            other = error.filename and stem not in str(error.filename)
            cause = f"{error.strerror} ({error.filename})" if other else error.strerror or error
            raise ToolError(f"Could not write {place.name}: {cause}. {what_changed()}") from error
        finally:
            for folder in new_folders:
                with suppress(OSError):
                    folder.rmdir()

    def versions(self, path: str | os.PathLike[str] | None = None) -> Iterator[Version]:
        """The kept versions of a file, or of every file in the roots, newest first."""
        file = None if path is None else self.resolve(path)
        for version in self._store.versions(file) if self._store else ():
            if self._is_in_reach(version.path):
                yield version

    def restore(
        self, path: str | os.PathLike[str], number: int | None = None, *, overwrite: bool = False
    ) -> Version:
        """Write a kept version back, by default the last.

        `overwrite` is needed if the file has changed since the last write that kept a version.
        """
        text = os.fspath(path)
        with self.write(text, overwrite=True) as draft:
            kept = list(self.versions(text))
            chosen = self._choose(text, kept, number)
            if not overwrite and chosen.path.exists() and not kept[0]._is_current():
                raise ToolError(
                    f'"{text}" has changed since {kept[0].tool or "this server"} wrote it. Pass '
                    "overwrite=true to restore it anyway; what it holds now becomes a version too."
                )
            chosen._copy_to(draft)
        return chosen

    def _choose(self, text: str, kept: list[Version], number: int | None) -> Version:
        for version in kept:
            if number in (None, version.number):
                return version
        if kept:
            numbers = ", ".join(str(version.number) for version in kept[:20])
            raise ToolError(f'No version {number} of "{text}" is kept. The latest: {numbers}.')
        if not (self._store and self._store.enabled):
            raise ToolError(f'No version of "{text}" is kept: host.keep_versions is off.')
        known = {self.display(version.path) for version in islice(self.versions(), 2000)}
        raise ToolError(
            f'No version of "{text}" is kept: no tool has replaced it, or its versions have '
            f"expired.{did_you_mean(text, known)}"
        )

    def _close(self) -> None:
        for draft, release in list(self._unfinished.items()):
            with suppress(OSError):
                draft.unlink()
            release()

    def _recent_writes(self) -> list[dict[str, Any]]:
        """The running caller's, newest first. They tell what became of a cancelled call."""
        caller, now = caller_tag(), time.monotonic()
        own = [write for write in reversed(self._finished.copy()) if write.caller == caller]
        return [
            {"tool": write.tool, "path": write.name, "seconds_ago": round(now - write.time, 3)}
            for write in own[:10]
        ]


def _as_typed(name: str) -> str:
    """A model composes accents, which macOS stores apart, and sees U+FFFD for what is not UTF-8."""
    return re.sub("[\ud800-\udfff]", "\ufffd", unicodedata.normalize("NFC", name))
