"""An input file, and the kinds of file that can be read."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

DELIMITED = frozenset({".csv", ".tsv", ".tab", ".ssv", ".psv", ".txt"})
WORKBOOKS = frozenset({".xlsx", ".xls", ".xlsm", ".xlsb", ".ods"})
COMPRESSED = frozenset({".gz", ".sz"})
JSON = frozenset({".json", ".jsonl", ".ndjson"})
COLUMNAR = {".parquet": "read_parquet", ".arrow": "read_ipc", ".ipc": "read_ipc"}
CONVERTED = WORKBOOKS | COMPRESSED | JSON | frozenset(COLUMNAR)


@dataclass(frozen=True)
class InputFile:
    file: Path
    sheet: str | None = None

    @property
    def suffix(self) -> str:
        return self.file.suffix.lower()

    @property
    def stem(self) -> str:
        """Its name as a table."""
        stem = Path(self.file.stem).stem if self.suffix in COMPRESSED else self.file.stem
        return safe_file_name(stem)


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
