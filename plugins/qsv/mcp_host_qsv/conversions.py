"""Turning workbooks, JSON, Parquet and compressed files into delimited text, once each."""

import csv
import gzip
import json
import os
import re
import shutil
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mcp_host import Cache, Context, ToolError, did_you_mean
from mcp_host_qsv.binary import Binary

DELIMITED = frozenset({".csv", ".tsv", ".tab", ".ssv", ".psv", ".txt"})
WORKBOOKS = frozenset({".xlsx", ".xls", ".xlsm", ".xlsb", ".ods"})
COMPRESSED = frozenset({".gz", ".sz"})
_JSON = frozenset({".json", ".jsonl", ".ndjson"})
_COLUMNAR = {".parquet": "read_parquet", ".arrow": "read_ipc", ".ipc": "read_ipc"}
CONVERTED = WORKBOOKS | COMPRESSED | _JSON | frozenset(_COLUMNAR)


@dataclass(frozen=True)
class Source:
    file: Path
    sheet: str | None = None

    @property
    def suffix(self) -> str:
        return self.file.suffix.lower()

    @property
    def stem(self) -> str:
        """Its name as a table."""
        stem = Path(self.file.stem).stem if self.suffix in COMPRESSED else self.file.stem
        return harmless(stem)


def harmless(name: str) -> str:
    """A file name that no system refuses and that Polars does not take for a pattern."""
    return re.sub(r'[][*?<>:"|\\/,\x00-\x1f\ud800-\udfff]|^\.', "_", name)[:100] or "_"


def lend(file: Path, place: Path) -> None:
    """Put one of our own files somewhere else too. Linking a user's would change its identity."""
    place.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(file, place)
    except OSError:
        shutil.copy2(file, place)


@dataclass(frozen=True)
class Conversions:
    binary: Binary
    cache: Cache
    context: Context

    def delimited(self, source: Source) -> tuple[Path, list[str]]:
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
        return self.delimited(Source(file, source.sheet)) if inner in CONVERTED else (file, notes)

    def sheet(self, source: Source) -> tuple[str, list[str]]:
        """The name of the sheet to read. Given one that the workbook lacks, qsv reads the first."""

        def read_names() -> list[str]:
            with self.cache.scratch() as folder:
                words = ["excel", "--metadata=S", "--", _staged_name(source)]
                self._qsv(words, source, folder / "sheets")
                return [s["name"] for s in json.loads((folder / "sheets").read_bytes())["sheet"]]

        names = self.cache.value("qsv.sheets", source.file, read_names)
        folded, known = [name.casefold() for name in names], ", ".join(names)
        if source.sheet is None:
            note = (
                f'{source.file.name} has the sheets {known}. The first was read; "sheet" chooses.'
            )
            return names[0], [note] * (len(names) > 1)
        if source.sheet.casefold() in folded:
            return names[folded.index(source.sheet.casefold())], []
        if re.fullmatch(r"-?\d+", source.sheet) and -len(names) <= int(source.sheet) < len(names):
            return names[int(source.sheet)], []
        raise ToolError(
            f'No sheet "{source.sheet}" in {source.file.name}.'
            f"{did_you_mean(source.sheet, names)} Sheets: {known}."
        )

    def _convert(self, source: Source, sheet: str, target: Path) -> None:
        name = _staged_name(source)
        if source.suffix in WORKBOOKS:
            self._qsv(["excel", "--flexible", f"--sheet={sheet}", "--", name], source, target)
        elif source.suffix in _COLUMNAR:
            sql = f"select * from {_COLUMNAR[source.suffix]}('{name}')"
            self._qsv(["sqlp", "--", "SKIP_INPUT", sql], source, target)
        elif source.suffix == ".sz":
            self._qsv(["snappy", "decompress", "--", name], source, target)
        elif source.suffix == ".gz":
            self._gunzip(source.file, target)
        else:
            self._tabulate(source.file, target)

    def _qsv(self, words: Sequence[str], source: Source, target: Path) -> None:
        if words[0] not in self.binary.commands:
            raise ToolError(
                f"Reading {source.file.name} needs `qsv {words[0]}`, which this build lacks. "
                "Install the full qsv, or save the file as CSV."
            )
        with self.cache.scratch() as folder:
            shutil.copyfile(source.file, folder / _staged_name(source))
            ended = self.binary.run(words, folder, self.context)
            if ended.code:
                raise ToolError(f"{source.file.name} cannot be read: {ended.messages}")
            shutil.move(ended.stdout, target)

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


def _staged_name(source: Source) -> str:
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
            inner = list(value.values()) if isinstance(value, dict) else []
            value = inner[0] if len(inner) == 1 and isinstance(inner[0], list) else value
            yield from value if isinstance(value, list) else [value]
            return
        for number, line in enumerate(stream, 1):
            try:
                yield from [decode(line)] if line.strip() else []
            except json.JSONDecodeError as error:
                raise ValueError(f"line {number}: {error.msg}") from None


def _cells(record: dict[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        if isinstance(value, dict) and value:
            yield from _cells(value, f"{prefix}{key}.")
        else:
            yield (
                prefix + key,
                value if isinstance(value, str) else "" if value is None else _json(value),
            )


def _json(value: Any) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_json, value))}]"
    if isinstance(value, dict):
        return f"{{{','.join(f'{_json(key)}:{_json(item)}' for key, item in value.items())}}}"
    return value if isinstance(value, _Number) else json.dumps(value, ensure_ascii=False)
