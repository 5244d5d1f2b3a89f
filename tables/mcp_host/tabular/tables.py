"""The one door: a table reference in, a `Table` out; and cells in, a file out."""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from mcp_host.errors import ToolError
from mcp_host.storage.identity import FileIdentity
from mcp_host.tabular.delimited.parsing import Progress
from mcp_host.tabular.formats import archives, registry
from mcp_host.tabular.formats.conversion import Conversion, cached_conversion, convert_records
from mcp_host.tabular.formats.drivers import Part, Rows
from mcp_host.tabular.formats.references import Resolver, Source
from mcp_host.tabular.formats.sheets import convert_sheet, with_cell_notices
from mcp_host.tabular.notices import Notice
from mcp_host.tabular.options import Limits, Options
from mcp_host.tabular.reports.names import find_column, position_of
from mcp_host.tabular.reports.total_words import has_total_word
from mcp_host.tabular.reports.totals import Label
from mcp_host.tabular.stacking import Named, stack
from mcp_host.tabular.survey import Request
from mcp_host.tabular.table import CACHE_VERSION, Table, load_table
from mcp_host.tabular.writing.output import Output, OutputFormat

if TYPE_CHECKING:
    from mcp_host.context import Context
    from mcp_host.services import Host

_FOR_TEXT = ("encoding", "delimiter", "quotechar", "escapechar", "doublequote", "trim_spaces")
_FOR_LAYOUT = ("header_mode", "header_rows", "skip_rows")
_FOR_SHEETS = (*_FOR_LAYOUT, "merged_cells", "decimal_separator")


@dataclass(frozen=True)
class Tables:
    """Reads and writes tables for one call: `Tables(host, context).open("book.xlsx#Q1")`."""

    host: "Host"
    context: "Context | None" = None
    limits: Limits = Limits()  # noqa: RUF009 - frozen
    """The host's own settings are added to these."""

    def __post_init__(self) -> None:
        limits = replace(
            self.limits,
            legacy_encodings=self.host.legacy_encodings,
            max_unpacked_bytes=self.host.max_unpacked_bytes,
        )
        object.__setattr__(self, "limits", limits)

    def find(self, reference: str, *, skip: Collection[Path] = ()) -> list[Source]:
        """What a reference names: one source, or a pattern's matches other than `skip`."""
        return self._resolver().resolve(reference, skip)

    def open(
        self,
        reference: str,
        options: Options | None = None,
        *,
        labels: Sequence[Label] = (),
        skip: Collection[Path] = (),
        shares_options: bool = False,
    ) -> Table:
        """Read a table whole, unless the cache remembers it.

        A total that one of `labels` names by its word for total counts as data. With
        `shares_options`, the options may name columns that only other tables have.
        """
        sources = self.find(reference, skip=skip)
        labels = [label for label in labels if has_total_word(label.text)]
        request = Request(Path(), options or Options(), self.limits, None, labels, shares_options)
        if sources[0].is_match:
            table = self._open_stack(reference, sources, request)
        else:
            table = self._open_source(sources[0], request)
        if not shares_options:
            for old, new in request.options.rename.items():
                if position_of(new, table.layout.columns) is None:
                    find_column(old, table.layout.columns, table.layout.name)
        return replace(table, sources=tuple(sources))

    def parts(self, reference: str) -> list[Part]:
        """The sheets, tables or members of the file that a reference names."""
        resolver = self._resolver()
        source = resolver.source(self.host.workspace.file(resolver.split(reference)[0]))
        if source.format == "zip":
            return [Part(name, "member") for name in archives.zip_members(source.path)]
        if source.format == "gz":
            [source] = self.find(source.name)
        if source.format == registry.TEXT:
            return []
        driver = registry.driver_for(source.format)
        key = json.dumps(_version_of(source))

        def list_parts() -> list[dict[str, object]]:
            return [vars(part) for part in driver.parts(source.path, self.limits)]

        listed = self.host.cache.value("tabular-parts", source.path, list_parts, key=key)
        return [Part(**part) for part in listed]  # type: ignore[arg-type]

    def read(self, source: Source) -> Rows:
        """A driver's own values, with no layout found and nothing cached."""
        return registry.driver_for(source.format).read(source.path, source.part, self.limits)

    @contextmanager
    def output(self, path: str, *, overwrite: bool = False) -> Iterator[Output]:
        """Write a file as `workspace.write` does. Read any input inside the block."""
        workspace = self.host.workspace
        destination = workspace.destination(path, overwrite=overwrite)
        name, output_format = workspace.display(destination), OutputFormat.of(destination.name)
        progress = self._progress(f"Writing {destination.name}")
        with workspace.write(path, overwrite=overwrite) as draft, self.host.cache.scratch() as temp:
            yield Output(name, destination, output_format, draft, temp, self.limits, progress)

    def _resolver(self) -> Resolver:
        host, progress = self.host, self._progress("Unpacking")
        return Resolver(host.workspace, host.cache, self.limits, host.max_pattern_files, progress)

    def _progress(self, message: str) -> Progress:
        def report(done: int, total: int) -> None:
            if self.context:
                self.context.progress(done, total or None, message)

        return report

    def _open_source(self, source: Source, request: Request) -> Table:
        progress = self._progress(f"Reading {source.file.name}")
        if source.file.is_relative_to(self.host.cache.folder):  # a saved result is all data
            skip_rows = request.options.skip_rows or 0
            as_it_is = replace(request.options, skip_rows=skip_rows, totals="keep", notes="keep")
            request = replace(request, options=as_it_is) if source.is_text_file else request
        if source.format == registry.TEXT:
            return load_table(replace(request, path=source.path), self.host.cache, progress)
        options = request.options

        def convert(file: Path) -> Conversion:
            rows = self.read(source)
            if rows.names is None:
                return convert_sheet(source.name, rows, options, file, lambda n: progress(n, 0))
            return convert_records(source.name, rows, rows.names, file, lambda n: progress(n, 0))

        shaping = [getattr(options, name) for name in _FOR_SHEETS]
        key = [_version_of(source), source.name, shaping]
        file, conversion = cached_conversion(self.host.cache, source.path, key, convert)
        if not request.shares_options:
            unused = _FOR_TEXT if conversion.origin.is_sheet else _FOR_TEXT + _FOR_LAYOUT
            _refuse_options(options, unused, source)
        return self._open_converted(file, conversion, request, progress)

    def _open_converted(
        self, file: Path, conversion: Conversion, request: Request, progress: Progress
    ) -> Table:
        request = replace(request, path=file, origin=conversion.origin)
        table = load_table(request, self.host.cache, progress)
        columns = []
        for column in with_cell_notices(table.columns, table.layout, conversion.flagged_cells):
            own = [notice for notice in conversion.notices if notice.column == column.name]
            columns.append(replace(column, notes=(*column.notes, *own)) if own else column)
        general = [notice for notice in conversion.notices if not notice.column]
        return replace(table, columns=tuple(columns), warnings=(*general, *table.warnings))

    def _open_stack(self, reference: str, sources: list[Source], request: Request) -> Table:
        progress = self._progress(f"Reading {reference}")
        options = request.options

        def convert(file: Path) -> Conversion:
            quiet = replace(self, context=None)
            tables: list[Named] = []
            for source in sources:
                progress(len(tables), len(sources))
                reader = self if source.identity.size > 1 << 20 else quiet
                tables.append((source.name, reader._open_match(source, request)))
            return stack(reference, tables, file, lambda count: progress(count, 0))

        files = [(source.name, source.identity, _version_of(source)) for source in sources]
        key = [CACHE_VERSION, reference, files, vars(options), vars(self.limits), request.labels]
        file, conversion = cached_conversion(self.host.cache, None, key, convert)
        # Each file was read with the rest of the options.
        whole = Options(null_values=options.null_values, column_types=options.column_types)
        return self._open_converted(file, conversion, replace(request, options=whole), progress)

    def _open_match(self, source: Source, request: Request) -> Table:
        """A notation that is given for many files must not overrule one that shows its own."""
        request, options = replace(request, shares_options=True), request.options
        try:
            table = self._open_source(source, request)
            if (options.decimal_separator or options.date_formats) and _strays(table):
                own = replace(options, decimal_separator=None, date_formats={})
                table = min(
                    table, self._open_source(source, replace(request, options=own)), key=_strays
                )
        except ToolError as error:
            problem = error.args[0]
            if isinstance(problem, Notice):
                raise ToolError(problem.about(source.name)) from None
            raise
        return table


def _version_of(source: Source) -> list[object]:
    """What a cached reading rests on, besides the file itself."""
    if source.format == registry.TEXT:
        return [CACHE_VERSION]
    driver = registry.driver_for(source.format)
    others = [FileIdentity.settled(f) for f in driver.companions(source.path) if f.is_file()]
    return [CACHE_VERSION, source.format, driver.version, others]


def _strays(table: Table) -> int:
    return sum(column.strays for column in table.columns)


def _refuse_options(options: Options, names: Sequence[str], source: Source) -> None:
    for name in names:
        if getattr(options, name) != getattr(Options(), name):
            fact = f"{source.name} is a .{source.format} file"
            advice = f"{{options}}.{name} applies to delimited files, so leave it out."
            raise ToolError(Notice("options", fact, advice))
