"""The user's folders: the one place where a path from a model becomes a path on disk."""

import hashlib
import os
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path, PureWindowsPath

from mcp_host.context import caller_tag, check_cancelled, why_read_only
from mcp_host.errors import ToolError, did_you_mean
from mcp_host.storage.activity import what_changed
from mcp_host.storage.locks import locked
from mcp_host.storage.readers import Readers
from mcp_host.storage.replacing import commit
from mcp_host.storage.space import way_out
from mcp_host.storage.versions import Version, VersionStore

_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")
_SKIPPED_FOLDERS = {"node_modules", "__pycache__"}


class Workspace:
    """Resolves every path, links included, inside a root. Every refusal is a `ToolError`."""

    def __init__(
        self,
        roots: Sequence[Path],
        *,
        writable: bool = True,
        results: Path | None = None,
        protected: Sequence[Path] = (),
        _store: VersionStore | None = None,
    ) -> None:
        self.roots = tuple(dict.fromkeys(root.resolve() for root in roots))
        # A mapped drive resolves to its share, but people go on naming it by its letter.
        places = (*roots, *self.roots, *filter(None, [results, results and results.resolve()]))
        self._drives = {PureWindowsPath(place).drive.casefold() for place in places}
        self._writable = writable
        self._results = results and results.resolve()
        self._protected = [path.resolve() for path in protected]
        self._unfinished: dict[Path, Callable[[], None]] = {}
        """Each draft, and what releases its lock."""
        self._store = _store
        self._readers = Readers()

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

    def hides(self, real: Path) -> bool:
        """Whether this is among the kept versions, which a listing of your own must leave out."""
        return self._store is not None and _is_within(real, self._store.top)

    def resolve(self, path: str | os.PathLike[str]) -> Path:
        """The real location of a path inside a root. It need not exist."""
        return self._confine(os.fspath(path), allow_results=False)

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
        if self._root_of(real) is None:
            raise ToolError(f'The saved result "{text}" has expired. Run its tool again.')
        known = [self.display(file) for file in islice(self.walk(), 2000)]
        for name in known:
            # macOS stores accents as separate characters; a model types them composed.
            if unicodedata.normalize("NFC", name) == unicodedata.normalize("NFC", text) != name:
                return self.file(name)
        raise ToolError(f'No file "{text}" in {self.roots[0]}.{did_you_mean(text, known)}')

    def folder(self, path: str | os.PathLike[str] = ".") -> Path:
        """An existing folder inside a root."""
        real = self.resolve(path)
        if not os.path.isdir(real):
            problem = "is a file, not a folder" if os.path.exists(real) else "does not exist"
            raise ToolError(f'"{os.fspath(path)}" {problem} in {self.roots[0]}.')
        return real

    def display(self, path: Path) -> str:
        """The name to put in a result: one that any tool takes back."""
        if self.roots and path.is_relative_to(self.roots[0]):
            return path.relative_to(self.roots[0]).as_posix()
        return str(path)

    def walk(self, suffixes: Collection[str] = (), folder: Path | None = None) -> Iterator[Path]:
        """Files below `folder` or all roots, with one of these lower-case suffixes if given.

        Dot files, dot folders, `node_modules`, kept versions and links that lead outside are
        passed over.
        """
        outermost = [
            root for root in self._need_roots() if set(root.parents).isdisjoint(self.roots)
        ]
        for top in [folder] if folder else outermost:
            for parent, folders, files in os.walk(top):
                check_cancelled()
                if self.hides(Path(parent)):
                    folders.clear()
                    continue
                folders[:] = sorted(name for name in folders if _is_walked(parent, name))
                for name in sorted(files):
                    if name[0] == "." or (suffixes and not name.lower().endswith(tuple(suffixes))):
                        continue
                    file = Path(parent, name)
                    escapes = file.is_symlink() and not self._root_of(Path(os.path.realpath(file)))
                    if not escapes and os.path.isfile(file):
                        yield file

    def destination(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
        """Where `write` would put a file. Call it to refuse early, before long work."""
        text = os.fspath(path)
        if not self.writable:
            reason = why_read_only() or "the server was started with --read-only."
            raise ToolError(f'Cannot write "{text}": {reason}')
        real = self.resolve(text)
        if any(_is_within(real, kept) for kept in self._protected):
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
        stem = f".mcp-host-{hashlib.sha256(os.fsencode(folded)).hexdigest()[:16]}"
        temporary = real.with_name(f"{stem}.tmp{real.suffix[:16]}")
        lock_file = real.with_name(f"{stem}.lock")
        new_folders = [folder for folder in real.parents if not os.path.exists(folder)]
        try:
            real.parent.mkdir(parents=True, exist_ok=True)
            self._readers.release(real)
            with locked(lock_file) as release:
                self.destination(path, overwrite=overwrite)
                self._unfinished[temporary] = release
                try:
                    temporary.unlink(missing_ok=True)
                    temporary.touch(0o600 if real.exists() else 0o666, exist_ok=False)
                    yield temporary
                    self.destination(path, overwrite=overwrite)
                    commit(temporary, real, self.display(real), self._readers, self._store)
                finally:
                    temporary.unlink(missing_ok=True)
                    del self._unfinished[temporary]
        except OSError as error:
            other = error.filename and stem not in str(error.filename)
            cause = f"{error.strerror} ({error.filename})" if other else error.strerror or error
            raise ToolError(
                f'Could not write "{os.fspath(path)}": {cause}. {what_changed()}{way_out(error)}'
            ) from error
        finally:
            for folder in new_folders:
                with suppress(OSError):
                    folder.rmdir()

    def versions(self, path: str | os.PathLike[str] | None = None) -> Iterator[Version]:
        """The kept versions of a file, or of every file in the roots, newest first."""
        file = None if path is None else self.resolve(path)
        for version in self._store.versions(file) if self._store else ():
            if self._root_of(version.path):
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

    def _confine(self, text: str, *, allow_results: bool) -> Path:
        roots = self._need_roots()
        if _URL.match(text):
            raise ToolError(f'"{text}" is a URL. Save the file in {roots[0]} and pass its path.')
        if "\0" in text or not text:
            raise ToolError(f"{text!r} is not a path. Name a file in {roots[0]}.")
        if not self._on_another_drive(text):
            real = Path(os.path.realpath(roots[0] / os.path.expanduser(text)))
            # At a link that loops, realpath stops following links and only tidies the rest.
            real = Path(os.path.realpath(real))
            if os.path.realpath(real) != str(real):
                raise ToolError(f'"{text}" goes through links that form a loop.')
            real = self._with_case_of_root(real)
            if self.hides(real):
                raise ToolError(
                    f'"{text}" is among the kept versions, which only list_versions and '
                    "restore_file may use."
                )
            saved = real.parent.parent == self._results
            if saved and real.parent.suffix != caller_tag():
                raise ToolError(
                    f'The saved result "{text}" is another user\'s. Run its tool yourself.'
                )
            if (saved and allow_results) or self._root_of(real):
                return real
        raise ToolError(
            f'"{text}" is outside the folders that this server may use: '
            f"{', '.join(map(str, roots))}. Move the file there, or add its folder with --root."
        )

    def _on_another_drive(self, text: str) -> bool:
        """Judged by the text alone: resolving a share makes Windows contact that machine."""
        path = PureWindowsPath(text)
        return path.is_absolute() and path.drive.casefold() not in self._drives

    def _with_case_of_root(self, real: Path) -> Path:
        """On macOS a path keeps the case in which it was typed, and means the same in any."""
        if self._root_of(real):
            return real
        for root in self.roots:
            start, rest = real.parts[: len(root.parts)], real.parts[len(root.parts) :]
            with suppress(OSError):
                if _is_within(real, root) and os.path.samefile(Path(*start), root):
                    return root.joinpath(*rest)
        return real

    def _root_of(self, real: Path) -> Path | None:
        if self.hides(real):
            return None
        return next((root for root in self.roots if real.is_relative_to(root)), None)

    def _need_roots(self) -> tuple[Path, ...]:
        if not self.roots:
            raise ToolError(
                "This server has no folder to work in, because it was started in the home folder "
                "or at the top of a drive. Start it with --root DIR."
            )
        return self.roots


def _is_within(path: Path, top: Path) -> bool:
    """Whatever the case and the form of accents, as on macOS and Windows."""
    inner, outer = (
        unicodedata.normalize("NFC", f"{one}{os.sep}").casefold() for one in (path, top)
    )
    return inner.startswith(outer)


def _is_walked(parent: str, name: str) -> bool:
    """`os.walk` follows no link, but it would enter a Windows junction."""
    if name[0] == "." or name in _SKIPPED_FOLDERS:
        return False
    real = os.path.realpath(os.path.join(parent, name))
    return real == os.path.join(os.path.realpath(parent), name)
