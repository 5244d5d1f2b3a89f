"""Reading an input, or a step's output, as a table."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from mcp_host import Cache, Context, Host, tabular
from mcp_host_qsv.binary.program import Binary
from mcp_host_qsv.inputs import notations
from mcp_host_qsv.inputs.columns import ColumnInfo
from mcp_host_qsv.inputs.conversions import Converter, find_sheet
from mcp_host_qsv.inputs.files import WORKBOOKS, InputFile
from mcp_host_qsv.settings import Settings

# qsv writes a workbook's numbers without trailing zeros or commas, so these were typed as text.
_NUMBER_AS_TEXT = re.compile(rb'(?m)(^|,)(-?[\d.]*\d\.\d\d0|"-?[\d.]+,\d+")(,|$)')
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
        converter = Converter(self.binary, self.host.cache, self.context)
        if converter.converts(source):
            return self._converted(*converter.delimited(source), options)
        is_text = source.format == "csv" and not source.is_pattern
        if is_text and (sampled := self._sampled(source.path, options)):
            return sampled, False
        tables = tabular.Tables(self.host, self.context)
        reference = _reference(source, tables)
        return tables.open(reference, options, labels=labels, skip=source.skip), True

    def _converted(
        self, file: Path, file_format: str, warnings: list[str], options: tabular.Options
    ) -> tuple[tabular.Table, bool]:
        may_guess = file_format in WORKBOOKS and not options.decimal_separator
        if file_format != "csv":
            point = options.decimal_separator or "."
            options = replace(options, delimiter=",", encoding="utf-8", decimal_separator=point)
        if file_format not in ("csv", *WORKBOOKS):
            options = _every_row(options)
        if sampled := self._sampled(file, options):
            return replace(sampled, warnings=(*warnings, *sampled.warnings)), False
        table = self._load(file, options)
        if may_guess and _NUMBER_AS_TEXT.search(file.read_bytes()):
            table = notations.with_either_mark(table, self.host.cache, options, {})
        warnings = [*warnings, *_about_case(table.layout.columns), *table.warnings]
        return replace(table, warnings=tuple(warnings)), True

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
        warning = (
            f"{file.name} is over qsv.max_scan_bytes, so only its start was checked. Totals, blank "
            "or malformed rows, leading zeros or other notations further down may be misread."
        )
        layout = replace(table.layout, path=file)
        return replace(table, plain_file=file, layout=layout, warnings=(warning,))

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


def _about_case(names: Sequence[str]) -> Iterator[str]:
    """Records often spell one key in two ways, which leaves each column partly empty."""
    spellings: dict[str, str] = {}
    for name in names:
        if (other := spellings.setdefault(name.lower(), name)) != name:
            yield f'"{other}" and "{name}" differ only in case, and were read as two columns.'


def _every_row(options: tabular.Options) -> tabular.Options:
    """For records, which have no title, totals or notes. One of nulls is still a record."""
    skip_rows = options.skip_rows or 0
    return replace(options, skip_rows=skip_rows, skip_blank_rows=False, totals="keep", notes="keep")


def _reference(source: InputFile, tables: tabular.Tables) -> str:
    part = source.part
    if part and source.format in WORKBOOKS and not source.is_pattern:
        sheets = [one.name for one in tables.parts(source.reference) if one.kind == "sheet"]
        part = find_sheet(part, sheets) or part
    return f"{source.reference}#{part}" if part else source.reference
