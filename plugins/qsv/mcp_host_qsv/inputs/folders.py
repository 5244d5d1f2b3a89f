"""The working folder, and the data files in it."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any

from typing_extensions import TypedDict

from mcp_host import ToolError, Workspace
from mcp_host_qsv.inputs.files import ONLY_FOR_QSV
from mcp_host_qsv.settings import Settings

# What qsv leaves beside a file when a person runs it.
_SIDECARS = (".stats.csv", ".stats.csv.json", ".data.jsonl", "schema.json", ".bivariate.csv")
_TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".ssv", ".psv", ".txt")
_PREVIEW_LINES, _PREVIEW_BYTES = 20, 8000


class Listing(TypedDict):
    files: list[dict[str, Any]]
    truncated: bool


@dataclass
class Folders:
    workspace: Workspace
    settings: Settings
    _chosen: Path | None = None

    def qsv_list_files(self, directory: str = ".", recursive: bool = False) -> Listing:
        """List the data files that qsv can read, with size and date."""
        limit = self.settings.max_listed_files
        files = list(islice(self.data_files(self.folder(directory), recursive), limit + 1))
        return Listing(files=[self._about(f) for f in files[:limit]], truncated=len(files) > limit)

    def qsv_get_working_dir(self) -> str:
        """Return the folder where the qsv tools' relative paths start."""
        return str(self.folder("."))

    def qsv_set_working_dir(self, directory: str) -> str:
        """Start the qsv tools' relative paths at another folder inside the roots."""
        self._chosen = self.folder(directory)
        return str(self._chosen)

    def data_file(self, path: str) -> dict[str, Any]:
        """A data file's size, date and first lines."""
        # In a URI, an absolute path has lost its first slash. A typed one may be relative.
        absolute = path if os.name == "nt" else f"/{path.lstrip('/')}"
        is_relative = not any(Path(absolute).is_relative_to(root) for root in self.workspace.roots)
        exists_inside = is_relative and os.path.exists(self.folder(".") / path)
        file = self.file(path) if exists_inside else self.workspace.file(absolute)
        if file.suffix.lower() not in _data_suffixes():
            raise ToolError(f"{file.name} is not a data file.")
        if file.suffix.lower() not in _TEXT_SUFFIXES:
            return self._about(file)
        from mcp_host.tabular import detect

        with file.open(encoding=detect(file).encoding.codec, errors="replace") as stream:
            lines = stream.read(_PREVIEW_BYTES).lstrip("\ufeff").splitlines()
        return self._about(file) | {"preview": "\n".join(lines[:_PREVIEW_LINES])}

    def uris(self) -> list[str]:
        if not self.workspace.roots:
            return []
        files = self.data_files(self.folder("."))
        return [file.as_uri() for file in islice(files, self.settings.max_listed_files)]

    def from_working_dir(self, text: str) -> str:
        """A caller's path as the workspace should see it."""
        if self._chosen is None or not text or text.startswith("~") or "://" in text:
            return text
        return os.path.join(self._chosen, text)

    def file(self, text: str) -> Path:
        return self.workspace.file(self.from_working_dir(text))

    def folder(self, text: str) -> Path:
        return self.workspace.folder(self.from_working_dir(text))

    def display(self, path: Path) -> str:
        """A name that means the same to the qsv tools and to all others."""
        is_moved = self._chosen not in (None, self.workspace.roots[0])
        return str(path) if is_moved else self.workspace.display(path)

    def data_files(self, folder: Path, recursive: bool = False) -> Iterator[Path]:
        suffixes = _data_suffixes() - {".txt"}
        for file in self.workspace.walk((), folder, recursive=recursive):
            is_data = file.suffix.lower() in suffixes
            if is_data and not file.name.endswith(_SIDECARS) and not file.name.startswith("~$"):
                yield file

    def _about(self, file: Path) -> dict[str, Any]:
        stat = file.stat()
        modified = datetime.fromtimestamp(stat.st_mtime, UTC).isoformat(timespec="seconds")
        return {"path": self.display(file), "size_bytes": stat.st_size, "modified": modified}


def _data_suffixes() -> set[str]:
    from mcp_host.tabular import table_suffixes

    return {*table_suffixes(), *_TEXT_SUFFIXES, *(f".{name}" for name in ONLY_FOR_QSV)}
