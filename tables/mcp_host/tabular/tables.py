"""The one door: a table reference in, a `Table` out; and cells in, a file out."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mcp_host.tabular.formats import archives, driving, registry
from mcp_host.tabular.formats.drivers import Part, Rows
from mcp_host.tabular.formats.editing import check_not_open
from mcp_host.tabular.formats.references import Resolver, Source
from mcp_host.tabular.loading import with_source_line
from mcp_host.tabular.notices import Wording
from mcp_host.tabular.opening import Opener, version_of
from mcp_host.tabular.options import Limits, Options
from mcp_host.tabular.read_request import ReadRequest
from mcp_host.tabular.reports.findings import Label
from mcp_host.tabular.reports.names import find_column, position_of
from mcp_host.tabular.stacking.matches import check_file_options, open_stack
from mcp_host.tabular.table import Table
from mcp_host.tabular.writing.formulas import Policy
from mcp_host.tabular.writing.output import Output, OutputFormat

if TYPE_CHECKING:
    from mcp_host.context import Context
    from mcp_host.services import Host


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
        wording: Wording | None = None,
    ) -> Table:
        """Read a table whole, unless the cache remembers it.

        A total that one of `labels` names by its word for total counts as data. With
        `shares_options`, the options may name columns that only other tables have. `wording`
        is for its errors, notices and questions.
        """
        wording = wording or Wording()
        with wording.errors():
            sources = self.find(reference, skip=skip)

        def read(options: Options) -> Table:
            request = ReadRequest(Path(), options, self.limits, None, labels, shares_options)
            with wording.errors():
                table = self._open(reference, sources, request)

            def reread(more: Mapping[str, Any]) -> Table:
                return read(options.updated(more))

            return replace(table, sources=tuple(sources), wording=wording, reread=reread)

        return read(options or Options())

    def glance(self, source: Source) -> Table:
        """For one of many files. A small one is read past the cache, and has no `plain_file`."""
        request = ReadRequest(Path(), Options(), self.limits)
        return self._opener.open(replace(source, is_match=True), request)

    def with_source_line(self, table: Table) -> Table:
        """For an engine: the table's `plain_file` and its `columns` end with `source_line`."""
        return with_source_line(table, self.host.cache)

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

        def list_parts() -> list[dict[str, object]]:
            return list(map(vars, self._opener.drive(driving.list_parts, source)))

        key = json.dumps(version_of(source))
        listed = self.host.cache.value("tabular-parts", source.path, list_parts, key=key)
        return [Part(**part) for part in listed]  # type: ignore[arg-type]

    def outline(self, source: Source) -> Rows:
        """What a driver knows of a table without reading its values."""
        return self._opener.drive(driving.outline, source)

    @contextmanager
    def output(
        self, path: str, *, overwrite: bool = False, formula_policy: Policy = "escape"
    ) -> Iterator[Output]:
        """Write a file as `workspace.write` does. Read any input inside the block."""
        workspace = self.host.workspace
        destination = workspace.destination(path, overwrite=overwrite)
        check_not_open(destination)
        name, output_format = workspace.display(destination), OutputFormat.of(destination.name)
        progress = self._opener.progress(f"Writing {destination.name}")
        with workspace.write(path, overwrite=overwrite) as draft, self.host.cache.scratch() as temp:
            yield Output(
                name, destination, output_format, draft, formula_policy, temp, self.limits, progress
            )

    @property
    def _opener(self) -> Opener:
        return Opener(self.host, self.context, self.limits)

    def _resolver(self) -> Resolver:
        host, progress = self.host, self._opener.progress("Unpacking")
        return Resolver(host.workspace, host.cache, self.limits, host.max_pattern_files, progress)

    def _open(self, reference: str, sources: list[Source], request: ReadRequest) -> Table:
        if not request.shares_options:
            check_file_options(request.options, sources)
        if sources[0].is_match:
            table = open_stack(self._opener, reference, sources, request)
        else:
            table = self._opener.open(sources[0], request)
        for old, new in request.options.rename.items():
            if not request.shares_options and position_of(new, table.layout.columns) is None:
                find_column(old, table.layout.columns, table.layout.name)
        return table
