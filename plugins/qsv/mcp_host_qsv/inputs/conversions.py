"""The formats that only qsv reads, and a workbook's sheets as its `excel` names them."""

import json
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mcp_host import Cache, Context, ToolError, did_you_mean, tabular
from mcp_host_qsv.binary.program import Binary
from mcp_host_qsv.inputs.files import DELIMITED_SUFFIXES, InputFile


@dataclass(frozen=True)
class Converter:
    binary: Binary
    cache: Cache
    context: Context

    def delimited(self, source: InputFile) -> Path:
        """Arrow, or text packed with snappy, as delimited text."""
        name, suffix = _staged_name(source), ".csv"
        argv = ["sqlp", "--", "SKIP_INPUT", f"select * from read_ipc('{name}')"]
        if source.format == "sz":
            argv = ["snappy", "decompress", "--", name]
            suffix = Path(source.path.stem).suffix.lower() or suffix
        if suffix not in DELIMITED_SUFFIXES and suffix in tabular.table_suffixes():
            raise ToolError(
                f'{source.name} holds no CSV. Unpack it with "snappy decompress" first.'
            )

        def build(folder: Path) -> None:
            self._qsv(argv, source, folder / f"{source.stem}{suffix}")

        folder = self.cache.entry(
            "qsv.converted", source.path, build, key=f"3 {self.binary.version}"
        )
        return folder / f"{source.stem}{suffix}"

    def sheet(self, source: InputFile, wanted: str) -> str:
        """Given a name that the workbook lacks, qsv would read the first sheet."""

        def read_names() -> list[str]:
            with self.cache.scratch() as folder:
                argv = ["excel", "--metadata=S", "--", _staged_name(source)]
                self._qsv(argv, source, folder / "sheets")
                return [s["name"] for s in json.loads((folder / "sheets").read_bytes())["sheet"]]

        names = self.cache.value("qsv.sheets", source.path, read_names)
        if name := find_sheet(wanted, names):
            return name
        raise ToolError(
            f'No sheet "{wanted}" in {source.name}.{did_you_mean(wanted, names)} '
            f"Sheets: {', '.join(names)}."
        )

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
