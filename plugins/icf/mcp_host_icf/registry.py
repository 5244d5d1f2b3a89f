"""The documents that are served: finding each, choosing its index and opening its cache entry."""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from itertools import chain
from pathlib import Path

from mcp_host import Context, FileIdentity, Host, ToolError
from mcp_host_icf import tables
from mcp_host_icf.about import DocumentInfo
from mcp_host_icf.document import Document
from mcp_host_icf.folders import Folders
from mcp_host_icf.lines import declared_index
from mcp_host_icf.names import name_files, normalize_name, suggest
from mcp_host_icf.settings import Settings

_MAX_WARNINGS = 10


class Registry:
    """Touches no file until it is asked, and looks at the disk again each time."""

    def __init__(self, host: Host, settings: Settings) -> None:
        self._workspace = host.workspace
        self._cache = host.cache
        self._settings = settings
        self._folders = Folders(host.workspace)

    def paths(self, context: Context | None = None, *, rescan: bool = False) -> dict[str, Path]:
        """Every document's file, by name."""
        if rescan:
            self._folders.forget()
        tops, files = [], []
        for path in self._settings.paths or self._workspace.roots or [self._workspace.folder()]:
            try:
                tops.append(self._workspace.folder(path))
            except ToolError:  # a file, or else opening it will say what is wrong
                files.append(path.absolute())
        files += self._folders.files(tops, (context or Context()).check_cancelled)
        return name_files(files)

    def display(self, path: Path) -> str:
        return normalize_name(self._workspace.display(path))

    def one(self, wanted: str, context: Context) -> Document:
        """The document with this name or path."""
        wanted = normalize_name(wanted)
        for rescan in (False, True):
            paths = self.paths(context, rescan=rescan)
            if name := self._name_of(wanted, paths):
                [opened] = self.open({name: paths[name]}, context)
                if isinstance(opened, ToolError):
                    raise opened
                return opened
        problem = f'No document "{wanted[:200]}".'
        if not paths:
            raise ToolError(f"{problem} {self.nothing_found}")
        listed = ", ".join(list(paths)[:20])
        if len(paths) > 20:
            listed += ", ..."
        raise ToolError(f"{problem}{suggest(wanted, paths)} Documents: {listed}.")

    def select(self, wanted: str | None, context: Context) -> tuple[list[Document], list[str]]:
        """One document, or all that can be read; and what the caller should know about them."""
        found: list[Document | ToolError]
        if wanted:
            found = [self.one(wanted, context)]
        else:
            found = list(self.open(self.paths(context), context))
        if not found:
            return [], [self.nothing_found]
        documents = [item for item in found if isinstance(item, Document)]
        warnings = [f"Left out: {item}" for item in found if isinstance(item, ToolError)]
        for document in documents:
            warnings += document.warnings
        if (more := len(warnings) - _MAX_WARNINGS) > 0:
            warnings[_MAX_WARNINGS:] = [f"{more} more like these: see list_documents."]
        return documents, warnings

    def open(self, paths: Mapping[str, Path], context: Context) -> Iterator[Document | ToolError]:
        """Each document, indexed first if need be, or the reason why it cannot be read."""
        for done, (name, path) in enumerate(paths.items()):

            def report(share: float, done: int = done, name: str = name) -> None:
                # In whole percents: the host drops repeats, and each report costs a millisecond.
                context.progress(done + round(share, 2), len(paths), f"Indexing {name}")

            context.check_cancelled()
            try:
                with context.worth_finishing():
                    document = self._open(name, path, report)
                yield document
            except ToolError as error:
                yield error
            except Exception as error:  # whatever one file does, the others are served
                yield ToolError(f"{self.display(path)} could not be indexed: {error!r}.")

    @property
    def nothing_found(self) -> str:
        places = ", ".join(map(str, self._settings.paths or self._workspace.roots))
        return f"There is no .icf file in {places}."

    def prefix_index(self, document: Document, context: Context) -> Path:
        """Built at the first search for a prefix, so that no other search pays for it."""

        def report(share: float) -> None:
            context.progress(share, 1, f"Indexing the words of {document.name}")

        def build(folder: Path) -> None:
            tables.build_prefixes(folder, document.database, document.about["record_count"], report)

        folder = self._cache.entry("icf.prefixes", document.database, build, key=str(tables.FORMAT))
        return folder / tables.PREFIXES

    def _name_of(self, wanted: str, paths: Mapping[str, Path]) -> str | None:
        if wanted in paths:
            return wanted
        for name, path in paths.items():
            if wanted in (self.display(path), str(path)):
                return name
        return None

    def _open(self, name: str, found: Path, report: Callable[[float], None]) -> Document:
        path = self._checked_file(found)
        identity = FileIdentity.settled(path)
        index, note = self._choose_index(found, declared_index(path))

        def build(folder: Path) -> None:
            from mcp_host_icf import indexing  # loads icfpy

            indexing.build(folder, path, index, note, report)

        key = json.dumps([tables.FORMAT, note, index and [str(index), FileIdentity.settled(index)]])
        folder = self._cache.entry("icf", path, build, key=key)
        saved = json.loads((folder / tables.ABOUT).read_bytes())
        if "unreadable" in saved:
            raise ToolError(f"{self.display(found)} {saved['unreadable']}")
        about: DocumentInfo = saved
        if index:
            about["index"]["path"] = self.display(index)
        if note:
            about["index"].setdefault("reason", note)
        return Document(name, path, identity, about, folder / tables.DATABASE)

    def _choose_index(self, source: Path, declared: str) -> tuple[Path | None, str]:
        """The index to use, and why it is not the one that the file names."""
        note = ""
        named = [source.parent / declared.replace("\\", "/")] if declared else []
        siblings = (source.with_suffix(suffix) for suffix in (".icx", ".ICX"))
        for candidate in chain(named, filter(os.path.isfile, siblings)):
            try:
                if os.path.isfile(self._workspace.resolve(candidate)):
                    return self._checked_file(candidate), note
                note = note or f"@index {declared[:200]} does not exist."
            except ToolError as error:
                note = note or f"The index is not used: {error}"
        return None, note

    def _checked_file(self, found: Path) -> Path:
        path, limit = self._workspace.file(found), self._settings.max_file_size
        if (size := path.stat().st_size) > limit:
            raise ToolError(
                f"{self.display(found)} has {size:,} bytes; the limit is {limit:,}. "
                "Raise the settings icf.max_file_size and host.timeout_seconds."
            )
        return path
