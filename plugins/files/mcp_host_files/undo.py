"""Listing and restoring the versions that the host keeps."""

from dataclasses import dataclass
from itertools import islice
from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from mcp_host import Version, Workspace

_PAGE = 20


class Kept(TypedDict):
    path: str
    version: int
    replaced_at: str
    tool: str
    size_bytes: int


class Versions(TypedDict):
    versions: list[Kept]
    has_more: bool


class Restored(TypedDict):
    path: str
    version: int
    size_bytes: int


@dataclass(frozen=True)
class Undo:
    workspace: Workspace

    def list_versions(
        self, path: str | None = None, offset: Annotated[int, Field(ge=0)] = 0
    ) -> Versions:
        """List what a file held before each write, newest first. No path: all recent changes."""
        if path and not self.workspace.resolve(path).is_dir():
            kept = self.workspace.versions(path)
        else:
            kept = self.workspace.versions()
            if path:
                folder = self.workspace.folder(path)
                kept = (version for version in kept if version.path.is_relative_to(folder))
        page = list(islice(kept, offset, offset + _PAGE + 1))
        return Versions(versions=list(map(self._show, page[:_PAGE])), has_more=len(page) > _PAGE)

    def restore_file(
        self, path: str, version: int | None = None, overwrite: bool = False
    ) -> Restored:
        """Undo any tool's write: put back a version, by default the last. Can be undone too.

        Args:
            overwrite: Needed only if the file has changed since our last write.
        """
        restored = self.workspace.restore(path, version, overwrite=overwrite)
        name = self.workspace.display(restored.path)
        return Restored(path=name, version=restored.number, size_bytes=restored.size_bytes)

    def _show(self, version: Version) -> Kept:
        return Kept(
            path=self.workspace.display(version.path),
            version=version.number,
            replaced_at=version.replaced_at.astimezone().isoformat(timespec="seconds"),
            tool=version.tool,
            size_bytes=version.size_bytes,
        )
