"""The formats that qsv reads in its own way, and workbooks where no driver is installed."""

import json
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mcp_host import Cache, Context, ToolError, did_you_mean, tabular
from mcp_host_qsv.binary.program import Binary
from mcp_host_qsv.inputs.files import WORKBOOKS, InputFile
from mcp_host_qsv.inputs.json_records import write_records

_SQL_READERS = {"parquet": "read_parquet", "arrow": "read_ipc", "ipc": "read_ipc"}
_JSON = ("json", "jsonl", "ndjson")
_LOSSES = (
    "{name} was converted by qsv, which loses merged cells, hidden rows, durations, padded codes "
    "and formulas with no stored result, and says nothing of them. The package mcp-host-excel "
    'reads them: in a clone of mcp-host, run pip install ".[excel]".'
)


@dataclass(frozen=True)
class Converter:
    binary: Binary
    cache: Cache
    context: Context

    def converts(self, source: InputFile) -> bool:
        """Whether the source is for `delimited`. Any other is for `tabular`."""
        if source.is_pattern:
            return False
        if source.format in WORKBOOKS:
            return not tabular.has_driver(source.format)
        if source.format == "parquet":
            return "sqlp" in self.binary.commands or not tabular.has_driver("parquet")
        return source.format in (*_SQL_READERS, *_JSON, "sz") and not source.part

    def delimited(self, source: InputFile) -> tuple[Path, str, list[str]]:
        """The source as delimited text, the format that held its rows, and warnings."""
        inner = Path(source.path.stem).suffix.lower() if source.format == "sz" else ""
        name = source.stem + (inner if inner not in ("", ".sz") else ".csv")
        sheet = ""
        notes: list[str] = []
        if source.format in WORKBOOKS:
            sheet, notes = self.sheet(source)
            notes.append(_LOSSES.format(name=source.name))

        def build(folder: Path) -> None:
            self._convert(source, sheet, folder / name)

        key = f"2 {self.binary.version} {sheet}"
        file = self.cache.entry("qsv.converted", source.path, build, key=key) / name
        if source.format != "sz":
            return file, source.format, notes
        if inner[1:] in (*WORKBOOKS, *_SQL_READERS, *_JSON):
            return self.delimited(replace(source, path=file, format=inner[1:]))
        return file, "csv", notes

    def sheet(self, source: InputFile) -> tuple[str, list[str]]:
        """The name of the sheet to read. Given one that the workbook lacks, qsv reads the first."""

        def read_names() -> list[str]:
            with self.cache.scratch() as folder:
                argv = ["excel", "--metadata=S", "--", _staged_name(source)]
                self._qsv(argv, source, folder / "sheets")
                return [s["name"] for s in json.loads((folder / "sheets").read_bytes())["sheet"]]

        names = self.cache.value("qsv.sheets", source.path, read_names)
        known = ", ".join(names)
        if not source.part:
            note = f'{source.name} has the sheets {known}. The first was read; "sheet" chooses.'
            return names[0], [note] if len(names) > 1 else []
        if name := find_sheet(source.part, names):
            return name, []
        raise ToolError(
            f'No sheet "{source.part}" in {source.name}.'
            f"{did_you_mean(source.part, names)} Sheets: {known}."
        )

    def _convert(self, source: InputFile, sheet: str, target: Path) -> None:
        name = _staged_name(source)
        if source.format in WORKBOOKS:
            self._qsv(["excel", "--flexible", f"--sheet={sheet}", "--", name], source, target)
        elif source.format in _SQL_READERS:
            sql = f"select * from {_SQL_READERS[source.format]}('{name}')"
            self._qsv(["sqlp", "--", "SKIP_INPUT", sql], source, target)
        elif source.format == "sz":
            self._qsv(["snappy", "decompress", "--", name], source, target)
        else:
            write_records(source.path, target, self.context, as_lines=source.format != "json")

    def _qsv(self, argv: Sequence[str], source: InputFile, target: Path) -> None:
        if argv[0] not in self.binary.commands:
            raise ToolError(
                f"Reading {source.name} needs `qsv {argv[0]}`, which this build lacks. "
                "Install the full qsv, or save the file as CSV."
            )
        with self.cache.scratch() as folder:
            shutil.copyfile(source.path, folder / _staged_name(source))
            result = self.binary.run(argv, folder, self.context)
            if result.code:
                raise ToolError(f"{source.name} cannot be read: {result.messages}")
            shutil.move(result.stdout, target)


def find_sheet(wanted: str, names: Sequence[str]) -> str | None:
    """The sheet of this name in any case, or at this position, from 0 or from the end."""
    folded = [name.casefold() for name in names]
    if wanted.casefold() in folded:
        return names[folded.index(wanted.casefold())]
    if re.fullmatch(r"-?\d+", wanted) and -len(names) <= int(wanted) < len(names):
        return names[int(wanted)]
    return None


def _staged_name(source: InputFile) -> str:
    return f"input.{source.format}"
