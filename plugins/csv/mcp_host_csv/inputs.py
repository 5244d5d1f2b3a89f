"""The tables that a call reads, within this plugin's limits."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path

from mcp_host import Context, Host, ToolError, did_you_mean, tabular
from mcp_host.tabular.queries import Engine
from mcp_host_csv.settings import Settings

_LISTED_SUFFIXES = (".csv", ".tsv")


@dataclass(frozen=True)
class Input:
    """One version of a table, read whole."""

    name: str
    table: tabular.Table
    options: tabular.Options

    @property
    def layout(self) -> tabular.Layout:
        return self.table.layout

    def shown_notices(self) -> list[tabular.Notice]:
        """For a call that passes on every cell as it is."""
        return self.table.notices(self.table.using_all(tabular.Use.SHOW))


@dataclass(frozen=True)
class Inputs:
    host: Host
    settings: Settings

    @cached_property
    def engine(self) -> Engine:
        return Engine(self.host, self.settings.memory_mb, "csv")

    def tables(self, context: Context) -> tabular.Tables:
        limits = tabular.Limits(
            max_rows=self.settings.max_rows,
            max_columns=self.settings.max_columns,
            max_field_length=self.settings.max_field_length,
            max_file_size=self.settings.max_file_size,
            section="csv",
        )
        return tabular.Tables(self.host, context, limits)

    def names(self) -> list[str]:
        workspace, most = self.host.workspace, self.settings.max_files
        files = list(islice(workspace.walk(_LISTED_SUFFIXES), most + 1))
        if len(files) > most:
            raise ToolError(
                f"There are more than {most:,} CSV files. "
                "Serve a smaller folder, or raise the setting csv.max_files."
            )
        return sorted(map(workspace.display, files))

    def open(
        self,
        path: str,
        options: tabular.Options | None,
        context: Context,
        *,
        labels: Sequence[tabular.Label] = (),
        skip: Collection[Path] = (),
    ) -> Input:
        options = options or tabular.Options()
        table = self.tables(context).open(path, options, labels=labels, skip=skip)
        return Input(_name(path, table), table, options)

    def open_all(
        self,
        paths: Sequence[str],
        options: tabular.Options | None,
        file_options: Mapping[str, tabular.Options] | None,
        context: Context,
        skip: Collection[Path] = (),
    ) -> list[Input]:
        """Read several. Each takes `options`, overridden by its own entry in `file_options`."""
        file_options = file_options or {}
        for name in file_options.keys() - set(paths):
            raise ToolError(
                f'file_options has "{name}", which is no input.{did_you_mean(name, paths)}'
            )
        opened = []
        for path in paths:
            own = _overridden(options or tabular.Options(), file_options.get(path))
            wording = tabular.Wording(path, f"file_options[{json.dumps(path, ensure_ascii=False)}]")
            tables = self.tables(context)
            table = tables.open(path, own, skip=skip, shares_options=True, wording=wording)
            opened.append(Input(_name(path, table), table, own))
        return opened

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


def list_csv_files(inputs: Inputs) -> list[str]:
    """List the CSV and TSV files in the served folders."""
    return inputs.names()


def file_names(inputs: Inputs) -> dict[str, list[str]]:
    """The CSV and TSV files in the served folders."""
    return {"files": inputs.names()}


def _name(reference: str, table: tabular.Table) -> str:
    first = table.sources[0]
    return reference if first.is_match else first.name


def _overridden(shared: tabular.Options, own: tabular.Options | None) -> tabular.Options:
    defaults = vars(tabular.Options())
    given = {key: value for key, value in vars(own or shared).items() if value != defaults[key]}
    return replace(shared, **given)
