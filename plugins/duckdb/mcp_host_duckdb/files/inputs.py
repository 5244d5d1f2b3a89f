"""From a table reference to what the worker reads: a file in its own format, or a table's view."""

import shutil
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from mcp_host import Cache, ToolError, tabular
from mcp_host_duckdb.files.usage import Usage
from mcp_host_duckdb.files.views import View, wording_for
from mcp_host_duckdb.formats import json_text
from mcp_host_duckdb.jobs import InputFile

_PARQUET = ("parquet", "pq")
_JSON = ("json", "jsonl", "ndjson")


@dataclass
class Input:
    name: str
    reference: str
    options: tabular.Options | None
    file: InputFile | None = None
    """Set where DuckDB reads the format itself, which keeps nested values and exact types."""
    view: View | None = None

    def open(self, tables: tabular.Tables, usage: Usage, skip: Collection[Path]) -> None:
        with wording_for(self.name).errors():
            source = tables.find(self.reference, skip=skip)[0]
            if not source.is_match and not source.path.stat().st_size:
                raise ToolError(f"{source.file.name} is empty, so it has no columns to query.")
            is_native = not source.is_match and self.options in (None, tabular.Options())
            if is_native and source.format in _PARQUET and not source.part:
                self.file = InputFile(self.name, source.path, "parquet")
            elif is_native and source.format in _JSON:
                self.file = InputFile(self.name, _plain_json(source, tables), "json")
        if self.file is None:
            self.open_as_table(tables, usage, skip)

    def open_as_table(self, tables: tabular.Tables, usage: Usage, skip: Collection[Path]) -> None:
        own = ("", self.name.lower())
        labels = [label for column, label in usage.labels if column.table in own]
        with wording_for(self.name).errors():
            table = tables.open(self.reference, self.options, labels=labels, skip=skip)
            if not table.columns:
                raise ToolError(f"{table.layout.name} is blank or empty, so it has no columns.")
        self.file, self.view = None, View(self.name, table, usage)

    def for_worker(self) -> InputFile:
        if self.view:
            return InputFile(self.name, self.view.table.plain_file, "delimited", self.view.select())
        assert self.file
        return self.file


def _plain_json(source: tabular.Source, tables: tabular.Tables) -> Path:
    """The records as UTF-8 without a byte order mark, which DuckDB misreads."""
    cache: Cache = tables.host.cache
    encoding = json_text.encoding_of(source.path)
    if encoding == "utf-8" and not source.part:
        return source.path

    def build(folder: Path) -> None:
        with (folder / "plain.json").open("w", encoding="utf-8", errors="replace") as plain:
            if source.part:
                records = json_text.records_under(source.path, source.part, tables.limits)
                plain.writelines(f"{json_text.to_json(record)}\n" for record in records)
            else:
                with source.path.open(encoding=encoding) as marked:
                    shutil.copyfileobj(marked, plain)

    try:
        return cache.entry("duckdb-json", source.path, build, key=source.part) / "plain.json"
    except UnicodeError:
        raise ToolError(f"{source.file.name} is not valid {encoding}. Save it as UTF-8.") from None
