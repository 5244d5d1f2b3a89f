"""Turning workbooks, JSON, Parquet and compressed files into delimited text, once each."""

import csv
import gzip
import json
import re
import shutil
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mcp_host import Cache, Context, ToolError, did_you_mean
from mcp_host_qsv.binary.program import Binary
from mcp_host_qsv.inputs.files import COLUMNAR, COMPRESSED, CONVERTED, WORKBOOKS, InputFile


@dataclass(frozen=True)
class Converter:
    binary: Binary
    cache: Cache
    context: Context

    def delimited(self, source: InputFile) -> tuple[Path, list[str]]:
        """The source as delimited text, and what the caller should know about that."""
        if source.suffix not in CONVERTED:
            return source.file, []
        inner = Path(source.file.stem).suffix.lower() if source.suffix in COMPRESSED else ""
        name = source.stem + (inner if inner and inner not in COMPRESSED else ".csv")
        sheet, notes = self.sheet(source) if source.suffix in WORKBOOKS else ("", [])

        def build(folder: Path) -> None:
            self._convert(source, sheet, folder / name)

        key = f"1 {self.binary.version} {sheet}"
        file = self.cache.entry("qsv.converted", source.file, build, key=key) / name
        if inner in CONVERTED:
            return self.delimited(InputFile(file, source.sheet))
        return file, notes

    def sheet(self, source: InputFile) -> tuple[str, list[str]]:
        """The name of the sheet to read. Given one that the workbook lacks, qsv reads the first."""

        def read_names() -> list[str]:
            with self.cache.scratch() as folder:
                argv = ["excel", "--metadata=S", "--", _staged_name(source)]
                self._qsv(argv, source, folder / "sheets")
                return [s["name"] for s in json.loads((folder / "sheets").read_bytes())["sheet"]]

        names = self.cache.value("qsv.sheets", source.file, read_names)
        folded = [name.casefold() for name in names]
        known = ", ".join(names)
        if source.sheet is None:
            note = (
                f'{source.file.name} has the sheets {known}. The first was read; "sheet" chooses.'
            )
            return names[0], [note] if len(names) > 1 else []
        if source.sheet.casefold() in folded:
            return names[folded.index(source.sheet.casefold())], []
        if re.fullmatch(r"-?\d+", source.sheet) and -len(names) <= int(source.sheet) < len(names):
            return names[int(source.sheet)], []
        raise ToolError(
            f'No sheet "{source.sheet}" in {source.file.name}.'
            f"{did_you_mean(source.sheet, names)} Sheets: {known}."
        )

    def _convert(self, source: InputFile, sheet: str, target: Path) -> None:
        name = _staged_name(source)
        if source.suffix in WORKBOOKS:
            self._qsv(["excel", "--flexible", f"--sheet={sheet}", "--", name], source, target)
        elif source.suffix in COLUMNAR:
            sql = f"select * from {COLUMNAR[source.suffix]}('{name}')"
            self._qsv(["sqlp", "--", "SKIP_INPUT", sql], source, target)
        elif source.suffix == ".sz":
            self._qsv(["snappy", "decompress", "--", name], source, target)
        elif source.suffix == ".gz":
            self._gunzip(source.file, target)
        else:
            self._tabulate(source.file, target)

    def _qsv(self, argv: Sequence[str], source: InputFile, target: Path) -> None:
        if argv[0] not in self.binary.commands:
            raise ToolError(
                f"Reading {source.file.name} needs `qsv {argv[0]}`, which this build lacks. "
                "Install the full qsv, or save the file as CSV."
            )
        with self.cache.scratch() as folder:
            shutil.copyfile(source.file, folder / _staged_name(source))
            result = self.binary.run(argv, folder, self.context)
            if result.code:
                raise ToolError(f"{source.file.name} cannot be read: {result.messages}")
            shutil.move(result.stdout, target)

    def _gunzip(self, file: Path, target: Path) -> None:
        try:
            with gzip.open(file) as packed, target.open("wb") as plain:
                while chunk := packed.read(1 << 20):
                    self.context.check_cancelled()
                    plain.write(chunk)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise ToolError(f"{file.name} cannot be unpacked: {error}.") from None

    def _tabulate(self, file: Path, target: Path) -> None:
        """`qsv jsonl` drops every key that the first record lacks, so this is done here."""
        names = {name: None for record in self._records(file) for name in record}
        with target.open("w", encoding="utf-8", errors="replace", newline="") as stream:
            writer = csv.DictWriter(stream, list(names))
            writer.writeheader()
            writer.writerows(self._records(file))

    def _records(self, file: Path) -> Iterator[dict[str, str]]:
        try:
            for record in _json_values(file):
                self.context.check_cancelled()
                if not isinstance(record, dict):
                    raise ValueError("it is not a list of objects")
                cells = list(_cells(record, ""))
                if len(dict(cells)) < len(cells):
                    raise ValueError("a key with a dot collides with a nested one")
                yield dict(cells)
        except (ValueError, RecursionError) as error:
            raise ToolError(
                f"{file.name} cannot be read as a table: {error}. "
                'It must be strict JSON. The command "json" with "jaq" picks a table out of it.'
            ) from None


def _staged_name(source: InputFile) -> str:
    return f"input{source.suffix}"


class _Number(str):
    """A JSON number with the digits that it was written with."""


def _json_values(file: Path) -> Iterator[Any]:
    decode = json.JSONDecoder(parse_float=_Number, parse_int=_Number, parse_constant=_Number).decode
    with file.open("rb") as head:
        encoding = json.detect_encoding(head.read(4))
    with file.open(encoding=encoding) as stream:
        if file.suffix.lower() == ".json":
            value = decode(stream.read())
            # An API's answer often wraps its one list of records: {"data": [...]}.
            if isinstance(value, dict) and len(value) == 1:
                [inner] = value.values()
                if isinstance(inner, list):
                    value = inner
            yield from value if isinstance(value, list) else [value]
            return
        for number, line in enumerate(stream, 1):
            try:
                if line.strip():
                    yield decode(line)
            except json.JSONDecodeError as error:
                raise ValueError(f"line {number}: {error.msg}") from None


def _cells(record: dict[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        if isinstance(value, dict) and value:
            yield from _cells(value, f"{prefix}{key}.")
        elif value is None:
            yield prefix + key, ""
        elif isinstance(value, str):
            yield prefix + key, value
        else:
            yield prefix + key, _json(value)


def _json(value: Any) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_json, value))}]"
    if isinstance(value, dict):
        members = [f"{_json(key)}:{_json(item)}" for key, item in value.items()]
        return "{" + ",".join(members) + "}"
    return value if isinstance(value, _Number) else json.dumps(value, ensure_ascii=False)
