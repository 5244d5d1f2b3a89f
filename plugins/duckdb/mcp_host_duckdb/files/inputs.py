"""From a table reference to what the worker reads: a file in its own format, or a table's view."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from mcp_host import ToolError, tabular
from mcp_host_duckdb.files.usage import Usage
from mcp_host_duckdb.files.views import SOURCE_LINE, View, wording_for
from mcp_host_duckdb.jobs import InputFile

_PARQUET = ("parquet", "pq")


@dataclass(frozen=True)
class InputOpener:
    tables: tabular.Tables
    usage: Usage
    skip: Collection[Path]
    """The output, which no pattern may match."""

    def open(self, name: str, reference: str, options: tabular.Options | None) -> View | InputFile:
        """DuckDB reads one Parquet file itself, which is quick and keeps its types."""
        with wording_for(name).errors():
            source = self.tables.find(reference, skip=self.skip)[0]
            if not source.is_match and not source.path.stat().st_size:
                raise ToolError(f"{source.file.name} is empty, so it has no columns to query.")
        is_whole_file = source.format in _PARQUET and not (source.is_match or source.part)
        wants_lines = SOURCE_LINE in map(str.lower, self.usage.spellings)
        if is_whole_file and options in (None, tabular.Options()) and not wants_lines:
            return InputFile(name, source.path)
        return self.view(name, reference, options)

    def view(self, name: str, reference: str, options: tabular.Options | None) -> View:
        own, wording = ("", name.lower()), wording_for(name)
        labels = [label for column, label in self.usage.labels if column.table in own]
        table = self.tables.open(reference, options, labels=labels, skip=self.skip, wording=wording)
        if not table.columns:
            raise ToolError(f"{name}: {table.layout.name} is blank or empty, so it has no columns.")
        return View(name, table, self.usage, self.tables)
