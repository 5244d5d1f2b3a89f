"""From a path that a model names to a file that is safe to read, within the limits."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

from mcp_host import Context, FileIdentity, Host, ToolError, tabular
from mcp_host_csv.settings import Settings

SUFFIXES = (".csv", ".tsv")

# Who can turn another format into CSV, best first.
_SPREADSHEET = [("qsv_command", 'command="excel" and an output_file')]
_CONVERTERS = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), _SPREADSHEET),
    **dict.fromkeys(
        (".json", ".jsonl", ".ndjson"),
        (("query_files", "an output_file"), ("qsv_select", 'selection="1-" and an output_file')),
    ),
    ".parquet": [("query_files", "an output_file")],
}


@dataclass(frozen=True)
class Input:
    """One version of a file, read whole."""

    name: str
    table: tabular.Table
    options: tabular.Options
    identity: FileIdentity

    @property
    def layout(self) -> tabular.Layout:
        return self.table.layout

    def check_unchanged(self) -> None:
        if not self.layout.path.exists() or FileIdentity.of(self.layout.path) != self.identity:
            raise ToolError(
                f"{self.name} was changed by another program during this call, "
                "so nothing was returned or written. Try again."
            )


@dataclass(frozen=True)
class Inputs:
    host: Host
    settings: Settings

    @property
    def limits(self) -> tabular.Limits:
        return tabular.Limits(
            max_rows=self.settings.max_rows,
            max_columns=self.settings.max_columns,
            max_field_length=self.settings.max_field_length,
            section="csv",
            legacy_encodings=self.host.legacy_encodings,
        )

    def names(self) -> list[str]:
        workspace, most = self.host.workspace, self.settings.max_files
        files = list(islice(workspace.walk(SUFFIXES), most + 1))
        if len(files) > most:
            raise ToolError(
                f"There are more than {most:,} CSV files. "
                "Serve a smaller folder, or raise the setting csv.max_files."
            )
        return sorted(map(workspace.display, files))

    def file(self, path: str) -> Path:
        file = self.host.workspace.file(path)
        if file.suffix.lower() not in SUFFIXES:
            converters = _CONVERTERS.get(file.suffix.lower(), ())
            ways = [f"Convert it with {t}, {how}." for t, how in converters if self.host.serves(t)]
            way_out = ways[0] if ways else "Save it as CSV, or rename it if it is CSV already."
            raise ToolError(f"{path} is not a .csv or .tsv file. {way_out}")
        self.check_size(path, file)
        return file

    def open(
        self,
        path: str,
        options: tabular.Options | None,
        context: Context,
        numeric: Iterable[str] = (),
    ) -> Input:
        """Read a file. Text columns named in `numeric` give what numbers they hold."""
        file, options = self.file(path), options or tabular.Options()
        identity = FileIdentity.settled(file)
        table = self._load(file, options, context)
        declared = {table.layout.index(name) for name in options.column_types}
        columns = [
            table.column(name) for name in numeric if table.layout.index(name) not in declared
        ]
        if texts := [c for c in columns if c.kind == "string" and c.notation is None]:
            types = {column.name: "decimal" for column in texts} | options.column_types
            table = self._load(file, replace(options, column_types=types), context)  # type: ignore[arg-type]
            notes = [
                f'"{column.name}" has text such as "{column.example}"; its numbers were used.'
                for column in texts
                if column.example
            ]
            table = replace(table, warnings=(*table.warnings, *notes))
        return Input(self.host.workspace.display(file), table, options, identity)

    def check_size(self, name: str, file: Path) -> None:
        if (size := file.stat().st_size) > self.settings.max_file_size:
            raise ToolError(
                f"{name} has {size:,} bytes; the limit is {self.settings.max_file_size:,}. "
                "Raise the setting csv.max_file_size."
            )

    def page_size(self, argument: str, asked: int | None, usual: int) -> int:
        """How many items to return. A default gives way to the setting; a request is refused."""
        most = self.settings.max_returned_rows
        if asked is None or asked == usual:
            return min(usual, most)
        if asked > most:
            raise ToolError(
                f"{argument} is {asked:,}; the limit is {most:,}. Ask for less, page with offset "
                "where there is one, or raise the setting csv.max_returned_rows."
            )
        return asked

    def _load(self, file: Path, options: tabular.Options, context: Context) -> tabular.Table:
        progress = partial(context.progress, message=f"Reading {file.name}")
        return tabular.load(file, self.host.cache, options, self.limits, progress)


def list_csv_files(inputs: Inputs) -> list[str]:
    """List the CSV and TSV files in the served folders."""
    return inputs.names()


def file_names(inputs: Inputs) -> dict[str, list[str]]:
    """The CSV and TSV files in the served folders."""
    return {"files": inputs.names()}


def named_warnings(several: Iterable[Input]) -> list[str]:
    return [f"{source.name}: {warning}" for source in several for warning in source.table.warnings]
