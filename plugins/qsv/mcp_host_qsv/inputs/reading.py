"""Reading an input, or a step's output, as a table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from mcp_host import Cache, Context, Host, tabular
from mcp_host_qsv.binary.program import Binary
from mcp_host_qsv.inputs import notations
from mcp_host_qsv.inputs.columns import ColumnInfo
from mcp_host_qsv.inputs.conversions import Converter, find_sheet
from mcp_host_qsv.inputs.files import ONLY_FOR_QSV, WORKBOOKS, InputFile
from mcp_host_qsv.settings import Settings

_SAMPLE_BYTES = 8 << 20


@dataclass(frozen=True)
class Reader:
    binary: Binary
    host: Host
    settings: Settings
    context: Context

    def read(
        self, source: InputFile, options: tabular.Options, labels: Sequence[tabular.Label]
    ) -> tuple[tabular.Table, bool]:
        """The table, and whether all of it was checked."""
        if source.format in ONLY_FOR_QSV and not source.is_pattern:
            return self._converted(source, options)
        is_text = source.format == "csv" and not (source.is_pattern or source.part)
        if is_text and (sampled := self._sampled(source.path, options)):
            return sampled, False
        tables = tabular.Tables(self.host, self.context)
        reference = _reference(source, tables)
        return tables.open(reference, options, labels=labels, skip=source.skip), True

    def _converted(self, source: InputFile, options: tabular.Options) -> tuple[tabular.Table, bool]:
        file = Converter(self.binary, self.host.cache, self.context).delimited(source)
        if source.format != "sz":
            point = options.decimal_separator or "."
            options = replace(options, delimiter=",", encoding="utf-8", decimal_separator=point)
            options = _every_row(options)
        if sampled := self._sampled(file, options):
            return sampled, False
        return self._load(file, options), True

    def _sampled(self, file: Path, options: tabular.Options) -> tabular.Table | None:
        """A very large file judged by its start, if that is plain CSV."""
        if file.stat().st_size <= self.settings.max_scan_bytes or options.skip_footer_rows:
            return None
        size = min(_SAMPLE_BYTES, self.settings.max_scan_bytes)

        def build(folder: Path) -> None:
            with file.open("rb") as stream:
                lines = stream.read(size).splitlines(keepends=True)[:-1]
            quotes = sum(line.count(b'"') for line in lines)
            while quotes % 2:  # the cut fell inside a cell
                quotes -= lines.pop().count(b'"')
            (folder / "sample.csv").write_bytes(b"".join(lines))

        sample = self.host.cache.entry("qsv.sample", file, build, key=str(size)) / "sample.csv"
        table = self._load(sample, options)
        if table.plain_file != sample:
            return None
        fact = f"{file.name} is over qsv.max_scan_bytes, so only its start could be checked"
        readings = (
            tabular.Reading("to take it for plain CSV, with no totals", {"totals": "keep"}),
        )
        hint = "Raising that setting checks all of it."
        doubts = (
            []
            if options.totals == "keep"
            else [tabular.Doubt("unchecked", fact, readings, hint=hint)]
        )
        return replace(
            table,
            plain_file=file,
            layout=replace(table.layout, path=file),
            warnings=(tabular.Notice("format_limits", fact),),
            row_doubts=(*table.layout.doubts, *doubts),
        )

    def _load(self, file: Path, options: tabular.Options) -> tabular.Table:
        limits = tabular.Limits(legacy_encodings=self.host.legacy_encodings)
        progress = partial(self.context.progress, message=f"Reading {file.name}")
        return tabular.load(file, self.host.cache, options, limits, progress)


def read_output(
    file: Path,
    given: tabular.Options,
    earlier: Sequence[ColumnInfo],
    folder: Path,
    context: Context,
) -> tabular.Table:
    """Type what qsv wrote as the user's files were typed, which the rows left may not show."""
    plain = tabular.Options(
        delimiter=",",
        encoding="utf-8",
        trim_spaces=False,
        header_mode=given.header_mode,
        null_values=given.null_values,
        decimal_separator=".",
    )
    plain = _every_row(plain)
    names = tabular.detect(file, plain).columns
    declared = {name: kind for name, kind in given.column_types.items() if name in names}
    options, cache = replace(plain, column_types=declared), Cache(folder)
    table = tabular.load(file, cache, options, progress=context.progress)
    marks = notations.by_column((column.name, column.decimal_mark) for column in earlier)
    if set(marks.values()) - {"."}:
        table = notations.with_either_mark(table, cache, options, marks)
    formats = notations.by_column((column.name, column.date_format) for column in earlier)
    return notations.with_date_formats(table, cache, options, formats)


def _every_row(options: tabular.Options) -> tabular.Options:
    """For records, which have no title, totals or notes. One of nulls is still a record."""
    skip_rows = options.skip_rows or 0
    return replace(
        options,
        skip_rows=skip_rows,
        header_rows=options.header_rows or 1,
        skip_blank_rows=False,
        totals="keep",
        notes="keep",
        fill_down=options.fill_down or [],
    )


def _reference(source: InputFile, tables: tabular.Tables) -> str:
    part = source.part
    if part and source.format in WORKBOOKS and not source.is_pattern:
        sheets = [one.name for one in tables.parts(source.reference) if one.kind == "sheet"]
        part = find_sheet(part, sheets) or part
    return f"{source.reference}#{part}" if part else source.reference
