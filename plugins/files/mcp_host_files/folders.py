"""Listing a folder."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Literal

from typing_extensions import TypedDict

from mcp_host import ToolError, Workspace
from mcp_host_files.settings import Settings


class Entry(TypedDict):
    path: str
    type: Literal["file", "directory", "symlink"]
    size_bytes: int | None


class Listing(TypedDict):
    path: str
    entries: list[Entry]
    truncated: bool


@dataclass(frozen=True)
class Folders:
    workspace: Workspace
    settings: Settings

    def list_directory(self, path: str = ".", recursive: bool = False) -> Listing:
        """List a folder's files, folders and links. Links are not followed."""
        folder, limit = self.workspace.folder(path), self.settings.max_entries
        try:
            entries = list(islice(self._entries(folder, recursive), limit + 1))
        except PermissionError:
            raise ToolError(f'"{path}" cannot be listed: permission denied.') from None
        return Listing(
            path=self.workspace.display(folder),
            entries=entries[:limit],
            truncated=len(entries) > limit,
        )

    def _entries(self, folder: Path, recursive: bool) -> Iterator[Entry]:
        waiting = self.workspace.entries(folder)[::-1]
        while waiting:
            child = waiting.pop()
            name = self.workspace.display(Path(child))
            with suppress(OSError):  # it is gone, or may not be read
                if self.workspace.is_link(child):
                    yield Entry(path=name, type="symlink", size_bytes=None)
                elif child.is_file():
                    yield Entry(path=name, type="file", size_bytes=child.stat().st_size)
                elif child.is_dir():
                    yield Entry(path=name, type="directory", size_bytes=None)
                    if recursive:
                        waiting += reversed(self.workspace.entries(child))
