"""An input of a call."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

DELIMITED_SUFFIXES = (".csv", ".tsv", ".tab", ".ssv")
WORKBOOKS = ("xlsx", "xls", "xlsm", "xlsb", "ods")
ONLY_FOR_QSV = ("sz", "arrow", "ipc")
"""Formats that have no driver."""


@dataclass(frozen=True)
class InputFile:
    reference: str
    """A pattern, or a table reference without its `part`."""
    files: tuple[Path, ...]
    """The user's file, or a pattern's matches."""
    path: Path
    """The first of them, or what was unpacked from it."""
    format: str = "csv"
    part: str = ""
    """A sheet, a database's table or a JSON key."""
    is_pattern: bool = False
    skip: tuple[Path, ...] = ()
    """The call's output, which a pattern leaves out."""

    @classmethod
    def as_it_is(cls, file: Path) -> "InputFile":
        return cls(str(file), (file,), file, file.suffix.lower().removeprefix("."))

    @property
    def name(self) -> str:
        return Path(self.reference).name if self.is_pattern else self.files[0].name

    @property
    def is_text_file(self) -> bool:
        return self.format == "csv" and self.path == self.files[0] and not self.is_pattern

    @property
    def stem(self) -> str:
        """Its name as a table."""
        file = Path(self.reference) if self.is_pattern else self.path
        return safe_file_name(Path(file.stem).stem if self.format == "sz" else file.stem)


def safe_file_name(name: str) -> str:
    """A file name that no system refuses and that Polars does not take for a pattern."""
    return re.sub(r'[][*?<>:"|\\/,\x00-\x1f\ud800-\udfff]|^\.', "_", name)[:100] or "_"


def link_or_copy(file: Path, target: Path) -> None:
    """Only for our own files: linking a user's would change its identity."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(file, target)
    except OSError:
        shutil.copy2(file, target)
