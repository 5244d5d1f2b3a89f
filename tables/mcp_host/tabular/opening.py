"""Opening one source: converting its format, and choosing among the tables in it."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from mcp_host.errors import ToolError
from mcp_host.storage.identity import FileIdentity
from mcp_host.tabular.areas import Area, Region
from mcp_host.tabular.delimited.naming import NO_HEADER
from mcp_host.tabular.delimited.parsing import Progress
from mcp_host.tabular.formats import driving, registry
from mcp_host.tabular.formats.conversion import Conversion, cached_conversion
from mcp_host.tabular.formats.editing import EditableFormat
from mcp_host.tabular.formats.flagged_cells import with_flagged_cells
from mcp_host.tabular.formats.references import Source
from mcp_host.tabular.loading import CACHE_VERSION, about_other_tables, load_table
from mcp_host.tabular.notices import Notice
from mcp_host.tabular.options import Limits, Options
from mcp_host.tabular.read_request import ReadRequest
from mcp_host.tabular.reports.names import fold
from mcp_host.tabular.table import Table

if TYPE_CHECKING:
    from mcp_host.context import Context
    from mcp_host.services import Host

T = TypeVar("T")

_FOR_TEXT = ("encoding", "delimiter", "quotechar", "escapechar", "doublequote", "trim_spaces")
_FOR_LAYOUT = ("header_mode", "header_rows", "skip_rows")
_FOR_SHEETS = (*_FOR_LAYOUT, "notes", "merged_cells", "decimal_separator")
# One of many such files is read sooner than it is looked up in the cache.
_SMALL_BYTES = 1 << 18


@dataclass(frozen=True)
class Opener:
    host: "Host"
    context: "Context | None"
    limits: Limits

    def open(self, source: Source, request: ReadRequest, header: Sequence[str] = ()) -> Table:
        """Of several tables in it, the one with this `header`, or else the largest."""
        options = for_file(request.options, source)
        if source.is_text_file and source.file.is_relative_to(self.host.cache.folder):
            options = _as_saved_result(options)
        request = replace(request, options=options, file=source.name_without_part)
        table = self._open_chosen(source, request, header)
        readings = (reading for doubt in table.layout.doubts for reading in doubt.readings)
        if evident := next((reading for reading in readings if reading.is_evident), None):
            settled = replace(request, options=options.updated(evident.options))
            table = self._open_chosen(source, settled, header)
            return replace(table, warnings=(*table.warnings, NO_HEADER))
        return table

    def _open_chosen(self, source: Source, request: ReadRequest, header: Sequence[str]) -> Table:
        table = self._open_part(source, request)
        regions = _with_own_size(table)
        if not regions or not request.options.chooses_table or _is_range(source):
            return table
        chosen = max(regions, key=lambda one: (_has_header(one, header), one.size, one.is_read))
        if chosen.is_read:
            return table
        sheet = table.layout.origin.sheet if table.layout.origin else ""
        table = self._open_part(source.with_part(chosen.part(sheet)), request)
        regions = [region._replace(is_read=region is chosen) for region in regions]
        notices = about_other_tables(request.file, sheet, regions)
        return replace(table, warnings=(*notices, *table.warnings))

    def open_converted(self, file: Path, conversion: Conversion, request: ReadRequest) -> Table:
        request = replace(request, path=file, origin=conversion.origin)
        table = load_table(
            request, self.host.cache, self.progress(f"Reading {conversion.origin.name}")
        )
        columns = with_flagged_cells(
            table.columns, table.layout, conversion.flagged_cells, table.left_out, request.options
        )
        for at, column in enumerate(columns):
            if own := [notice for notice in conversion.notices if notice.column == column.name]:
                columns[at] = replace(column, cell_notes=(*column.cell_notes, *own))
        general = [notice for notice in conversion.notices if not notice.column]
        return replace(
            table,
            columns=tuple(columns),
            warnings=(*general, *table.warnings),
            row_doubts=(*conversion.doubts, *table.row_doubts),
        )

    def drive(self, function: Callable[..., T], source: Source, *arguments: Any) -> T:
        """Call one of the functions of `driving`."""
        if not registry.driver_for(source.format).runs_in_worker:
            return function(source, self.limits, *arguments)
        task = f"Reading {source.file.name}"
        return self.host.workers.run(
            function, source, self.limits, *arguments, task=task, context=self.context
        )

    def progress(self, message: str) -> Progress:
        def report(done: int, total: int) -> None:
            if self.context:
                self.context.progress(done, total or None, message)

        return report

    def _open_part(self, source: Source, request: ReadRequest) -> Table:
        if source.format != registry.TEXT:
            with self._finishing(is_finite=registry.driver_for(source.format).is_finite):
                return self._open_with_driver(source, request)
        request = replace(request, path=source.path, area=Area.parse(source.part))
        if source.is_match and source.path.stat().st_size <= _SMALL_BYTES:
            return load_table(request, None, None)
        with self._finishing(is_finite=True):
            return load_table(
                request, self.host.cache, self.progress(f"Reading {source.file.name}")
            )

    def _open_with_driver(self, source: Source, request: ReadRequest) -> Table:
        options, progress = request.options, self.progress(f"Reading {source.file.name}")

        def convert(file: Path) -> Conversion:
            progress(0, 0)
            if registry.driver_for(source.format).runs_in_worker:
                return self.drive(driving.convert, source, options, file)
            return driving.convert(source, self.limits, options, file, lambda n: progress(n, 0))

        shaping = [getattr(options, name) for name in _FOR_SHEETS]
        key = [version_of(source), source.name, shaping]
        file, conversion = cached_conversion(self.host.cache, source.path, key, convert)
        if not request.shares_options:
            unused = _FOR_TEXT if conversion.origin.is_sheet else _FOR_TEXT + _FOR_LAYOUT
            _refuse_options(options, unused, source)
        table = self.open_converted(file, conversion, request)
        can_look = isinstance(registry.driver_for(source.format), EditableFormat)
        return _pointing_to_cells(table) if can_look and self.host.serves("read_cells") else table

    def _finishing(self, *, is_finite: bool) -> AbstractContextManager[None]:
        """A client that gives up on a first reading will ask again."""
        return self.context.worth_finishing() if self.context and is_finite else nullcontext()


def version_of(source: Source) -> list[object]:
    """What a cached reading rests on, besides the file itself."""
    if source.format == registry.TEXT:
        return [CACHE_VERSION]
    driver = registry.driver_for(source.format)
    others = [FileIdentity.settled(f) for f in driver.companions(source.path) if f.is_file()]
    return [CACHE_VERSION, source.format, driver.version, others]


def names_of(source: Source) -> list[str]:
    """What a key of `options.files` may call it, the most exact last."""
    return list(dict.fromkeys([source.file.name, source.name.rpartition("/")[2], source.name]))


def for_file(options: Options, source: Source) -> Options:
    for name in names_of(source) if options.files else ():
        if own := options.files.get(name):
            checked = Options.from_json(own, f'files["{name}"]')
            options = options.updated({key: getattr(checked, key) for key in own})
    return options


def _pointing_to_cells(table: Table) -> Table:
    """A look at the cells settles most doubts about a sheet's rows."""
    hint = "read_cells shows the sheet as it is."
    doubts = (replace(doubt, hint=doubt.hint or hint) for doubt in table.row_doubts)
    return replace(table, row_doubts=tuple(doubts))


def _as_saved_result(options: Options) -> Options:
    """All of it is data, under a header of our own."""
    return replace(
        options,
        skip_rows=options.skip_rows or 0,
        header_rows=options.header_rows or 1,
        totals="keep",
        notes="keep",
        fill_down=options.fill_down or [],
    )


def _is_range(source: Source) -> bool:
    return "!" in source.part or (source.format == registry.TEXT and bool(source.part))


def _with_own_size(table: Table) -> list[Region]:
    """A region may go on past the rows by which it was chosen."""
    return [
        region._replace(size=max(region.size, table.row_count)) if region.is_read else region
        for region in table.layout.regions
    ]


def _has_header(region: Region, header: Sequence[str]) -> bool:
    return bool(header) and set(map(fold, region.header)) - {""} == set(map(fold, header)) - {""}


def _refuse_options(options: Options, names: Sequence[str], source: Source) -> None:
    for name in names:
        if getattr(options, name) != getattr(Options(), name):
            fact = f"{source.name} is a .{source.format} file"
            advice = f"{{options}}.{name} applies to delimited files, so leave it out."
            raise ToolError(Notice("options", fact, advice))
