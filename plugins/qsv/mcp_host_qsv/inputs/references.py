"""From what a caller wrote for an input to the tables that it stands for."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from mcp_host import ToolError, tabular
from mcp_host_qsv.inputs.files import ONLY_FOR_QSV, WORKBOOKS, InputFile
from mcp_host_qsv.inputs.folders import Folders

_LIST_SUFFIX = ".infile-list"
_NOT_FROM_FOLDERS = (".zip", ".db", ".sqlite", ".sqlite3", ".icf")


@dataclass(frozen=True)
class References:
    folders: Folders
    tables: tabular.Tables
    sheet: str | None = None
    """For each workbook whose reference names none."""
    output_file: str | None = None

    def one(self, text: str) -> InputFile:
        """A table reference. A pattern is one table too."""
        if text.lower().endswith(_LIST_SUFFIX):
            raise ToolError(f'"{text}" holds other files. Name the files themselves.')
        reference = self.folders.from_working_dir(text)
        output = self.output_file and self._resolved(self.output_file)
        skip = (output,) if output else ()
        sources = self.tables.find(reference, skip=skip)
        first, files = sources[0], tuple(source.file for source in sources)
        suffix = first.path.suffix.lower().removeprefix(".")
        file_format = suffix if suffix in ONLY_FOR_QSV else first.format
        part = first.part or (self.sheet if file_format in WORKBOOKS else "") or ""
        whole = reference if first.is_match else first.name
        if first.part:
            whole = whole.removesuffix(f"#{first.part}")
        return InputFile(whole, files, first.path, file_format, part, first.is_match, skip)

    def as_bytes(self, text: str) -> InputFile:
        """For a command that reads a file's own bytes, even an archive's."""
        if (file := self._resolved(text)) and file.is_file():
            return InputFile.as_it_is(self.folders.file(text))
        source = self.one(text)
        if source.is_pattern:
            raise ToolError(f'"{text}" is a pattern, and this command reads one file as it is.')
        return source

    def comma_list(self, text: str) -> list[str]:
        """The names in `a.csv,b.csv`. Empty if the text is one name, with or without a comma."""
        if "," not in text or self._exists(text):
            return []
        parts = [part.strip() for part in text.split(",")]
        return parts if self._exists(parts[0]) else []

    def expand(self, text: str) -> list[str]:
        """The references that a folder, a `.infile-list` or `a.csv,b.csv` stands for."""
        if parts := self.comma_list(text):
            return [name for part in parts for name in self.expand(part)]
        if text.lower().endswith(_LIST_SUFFIX):
            listed = self.folders.file(text).read_text(encoding="utf-8-sig", errors="replace")
            lines = map(str.strip, listed.splitlines())
            names = [name for name in lines if name and not name.startswith("#")]
        elif (folder := self._resolved(text)) and folder.is_dir():
            files = self.folders.data_files(self.folders.folder(text))
            names = [str(file) for file in files if file.suffix.lower() not in _NOT_FROM_FOLDERS]
        else:
            names = [text]
        if not names:
            raise ToolError(f'"{text}" holds no data files.')
        return names

    def _exists(self, text: str) -> bool:
        """Whether the text names a folder or one input."""
        with suppress(ToolError):
            return bool(self.one(text))
        return os.path.exists(self._resolved(text) or "")

    def _resolved(self, text: str) -> Path | None:
        try:
            return self.folders.workspace.resolve(self.folders.from_working_dir(text))
        except ToolError:
            return None  # a saved result, or an error that `one` will word
