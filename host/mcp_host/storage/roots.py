"""The user's folders: the one place where a path from a model becomes a path on disk."""

import errno
import os
import re
import sys
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path, PureWindowsPath

from mcp_host.context import caller_tag, check_cancelled
from mcp_host.errors import ToolError

DRAFT_PREFIX = ".mcp-host-"

_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")
_JUNCTION_TAG = 0xA000_0003
_SKIPPED_FOLDERS = {"node_modules", "__pycache__"}


class Roots:
    """Resolves every path, links included, inside a root. Every refusal is a `ToolError`.

    Names that start with a dot are out of reach, since they hold secrets and code that runs
    unasked, as `.env` and `.git/hooks` do.
    """

    def __init__(
        self,
        roots: Sequence[Path],
        allow_hidden: Sequence[str],
        results: Path | None,
        versions: Path | None,
    ) -> None:
        self.roots = tuple(dict.fromkeys(root.resolve() for root in roots))
        self._allow_hidden = allow_hidden
        self._results = results and results.resolve()
        self._versions = versions
        # A mapped drive resolves to its share, but people go on naming it by its letter.
        places = filter(None, [*roots, *self.roots, results, self._results])
        self._drives = {PureWindowsPath(place).drive.casefold() for place in places}

    def resolve(self, path: str | os.PathLike[str]) -> Path:
        """The real location of a path inside a root. It need not exist."""
        return self._confine(os.fspath(path), allow_results=False)

    def folder(self, path: str | os.PathLike[str] = ".") -> Path:
        """An existing folder inside a root."""
        real = self.resolve(path)
        if not os.path.isdir(real):
            problem = "is a file, not a folder" if os.path.exists(real) else "does not exist"
            raise ToolError(f'"{os.fspath(path)}" {problem} in {self.roots[0]}.')
        return real

    def display(self, path: Path) -> str:
        """The name to put in a result: one that any tool takes back."""
        if self.roots and _starts_with(path, self.roots[0]):
            return "/".join(path.parts[len(self.roots[0].parts) :]) or "."
        return str(path)

    def hides(self, real: Path) -> bool:
        """Whether this is out of reach although it is in a root."""
        return self._is_kept_version(real) or bool(self._hidden_name(real))

    def entries(self, folder: str | os.PathLike[str]) -> list[os.DirEntry[str]]:
        """What a real folder holds, by name and without what is hidden. Raises `OSError`."""
        check_cancelled()
        with os.scandir(folder) as found:
            entries = [entry for entry in found if not self._hides_entry(entry)]
        return sorted(entries, key=lambda entry: entry.name)

    def is_link(self, entry: os.DirEntry[str]) -> bool:
        """Whether it is a symbolic link, or a Windows junction."""
        if sys.platform == "win32" and entry.is_dir(follow_symlinks=False):
            tag = entry.stat(follow_symlinks=False).st_reparse_tag
            return tag == _JUNCTION_TAG
        return entry.is_symlink()

    def walk(
        self, suffixes: Collection[str] = (), folder: Path | None = None, *, recursive: bool = True
    ) -> Iterator[Path]:
        """Files below `folder` or all roots, with one of these lower-case suffixes if given.

        What is hidden, `node_modules`, links to folders and links out of reach are passed over.
        """
        waiting = [folder] if folder else self._outermost_roots()[::-1]
        while waiting:
            parent, folders = waiting.pop(), []
            with suppress(OSError):
                for entry in self.entries(parent):
                    if not self.is_link(entry) and entry.is_dir():
                        if recursive and entry.name not in _SKIPPED_FOLDERS:
                            folders.append(parent / entry.name)
                    elif self._is_wanted_file(entry, suffixes):
                        yield parent / entry.name
            waiting += reversed(folders)

    def _is_wanted_file(self, entry: os.DirEntry[str], suffixes: Collection[str]) -> bool:
        if suffixes and not entry.name.lower().endswith(tuple(suffixes)):
            return False
        try:
            return entry.is_file() and (not entry.is_symlink() or bool(self.resolve(entry)))
        except (ToolError, OSError):
            return False

    def _outermost_roots(self) -> list[Path]:
        """Without those that the walk of another reaches."""

        def reaches(outer: Path, root: Path) -> bool:
            return outer in root.parents and not self._hidden_below(outer, root)

        roots = self._need_roots()
        return [root for root in roots if not any(reaches(outer, root) for outer in roots)]

    def _confine(self, text: str, *, allow_results: bool) -> Path:
        roots = self._need_roots()
        if _URL.match(text):
            raise ToolError(f'"{text}" is a URL. Save the file in {roots[0]} and pass its path.')
        if "\0" in text or not text:
            raise ToolError(f"{text!r} is not a path. Name a file in {roots[0]}.")
        if not self._on_another_drive(text):
            given = os.path.join(roots[0], os.path.expanduser(text))
            real = self._with_case_of_root(_real_path(given, text))
            saved = real.parent.parent == self._results
            if saved and real.parent.suffix != caller_tag():
                raise ToolError(
                    f'The saved result "{text}" is another user\'s. Run its tool yourself.'
                )
            if saved and allow_results:
                return real
            self._refuse_hidden(text, Path(os.path.normpath(given)), real)
            if self._is_in_reach(real):
                return real
        raise ToolError(
            f'"{text}" is outside the folders that this server may use: '
            f"{', '.join(map(str, roots))}. Move the file there, or add its folder with --root."
        )

    def _refuse_hidden(self, text: str, given: Path, real: Path) -> None:
        if self._is_kept_version(real):
            raise ToolError(
                f'"{text}" is among the kept versions, which only list_versions and '
                "restore_file may use."
            )
        if name := self._hidden_name(real) or self._hidden_name(given):
            raise ToolError(
                f'"{text}" is out of reach, because "{name}" starts with a dot. '
                "The user can allow that name with the setting host.allow_hidden."
            )

    def _is_in_reach(self, real: Path) -> bool:
        return any(_starts_with(real, root) for root in self.roots) and not self.hides(real)

    def _is_kept_version(self, real: Path) -> bool:
        return self._versions is not None and is_within(real, self._versions)

    def _hidden_name(self, path: Path) -> str:
        """Empty if any root shows the path, as one inside a dot folder does."""
        names = [self._hidden_below(root, path) for root in self.roots if _starts_with(path, root)]
        return min(names, key=len, default="")

    def _hidden_below(self, root: Path, path: Path) -> str:
        return next(filter(self._is_hidden, path.parts[len(root.parts) :]), "")

    def _is_hidden(self, name: str) -> bool:
        if not name.startswith("."):
            return False
        is_allowed = any(fnmatch(name, pattern) for pattern in self._allow_hidden)
        return not is_allowed or name.startswith(DRAFT_PREFIX)

    def _hides_entry(self, entry: os.DirEntry[str]) -> bool:
        if self._versions and entry.name.casefold() == self._versions.name.casefold():
            return self.hides(Path(entry))
        return self._is_hidden(entry.name)

    def _on_another_drive(self, text: str) -> bool:
        """Judged by the text alone: resolving a share makes Windows contact that machine."""
        path = PureWindowsPath(text)
        return path.is_absolute() and path.drive.casefold() not in self._drives

    def _with_case_of_root(self, real: Path) -> Path:
        """On macOS a path keeps the case in which it was typed, and means the same in any."""
        if any(_starts_with(real, root) for root in self.roots):
            return real
        for root in self.roots:
            start, rest = real.parts[: len(root.parts)], real.parts[len(root.parts) :]
            with suppress(OSError):
                if is_within(real, root) and os.path.samefile(Path(*start), root):
                    return root.joinpath(*rest)
        return real

    def _need_roots(self) -> tuple[Path, ...]:
        if not self.roots:
            raise ToolError(
                "This server has no folder to work in, because it was started in the home folder "
                "or at the top of a drive. Start it with --root DIR."
            )
        return self.roots


def is_within(path: Path, top: Path) -> bool:
    """Whatever the case and the form of accents, as on macOS and Windows."""
    inner, outer = (
        unicodedata.normalize("NFC", f"{one}{os.sep}").casefold() for one in (path, top)
    )
    return inner.startswith(outer)


def _starts_with(path: Path, root: Path) -> bool:
    """As `is_relative_to`, which is many times slower."""
    inner, outer = (os.path.normcase(os.path.join(one, "")) for one in (path, root))
    return inner.startswith(outer)


def _real_path(given: str, text: str) -> Path:
    with suppress(RecursionError):
        with suppress(OSError):
            return Path(os.path.realpath(given, strict=True))
        # At a link that loops, realpath stops following links and only tidies the rest.
        real = os.path.realpath(os.path.realpath(given))
        problem = _stat_error(real)
        if problem == errno.ENAMETOOLONG:
            raise ToolError(f'"{text[:200]}" is too long a path for this system. Shorten it.')
        if problem != errno.ELOOP and os.path.realpath(real) == real:
            return Path(real)
    raise ToolError(
        f'"{text}" goes through links that form a loop, or through too many. Name the file itself.'
    )


def _stat_error(path: str) -> int | None:
    try:
        os.stat(path)
    except OSError as error:
        return error.errno
    return None
