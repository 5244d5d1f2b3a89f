"""The files that qsv really reads: plain copies in the cache, with an index where that pays.

qsv writes its caches beside its input, follows a symbolic link to do so, and trusts them by date
alone. It is therefore never shown the user's file, and never meets a cache of an earlier run.
"""

import csv
import json
import re
import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from mcp_host import Cache, Context, ToolError, did_you_mean, tabular
from mcp_host_qsv.binary.program import Binary
from mcp_host_qsv.inputs import notations
from mcp_host_qsv.inputs.columns import ColumnInfo, cell_formatter, describe_column, rename_options
from mcp_host_qsv.inputs.conversions import Converter
from mcp_host_qsv.inputs.files import COMPRESSED, CONVERTED, WORKBOOKS, InputFile, link_or_copy
from mcp_host_qsv.settings import Settings

_FORMAT = 5
# qsv writes a workbook's numbers without trailing zeros or commas, so these were typed as text.
_NUMBER_AS_TEXT = re.compile(rb'(?m)(^|,)(-?[\d.]*\d\.\d\d0|"-?[\d.]+,\d+")(,|$)')
_SAMPLE_BYTES = 8 << 20


@dataclass(frozen=True)
class PreparedTable:
    file: Path
    columns: list[ColumnInfo]
    row_count: int | None
    warnings: list[str]

    def link_to(self, target: Path) -> None:
        link_or_copy(self.file, target)
        if (index := Path(f"{self.file}.idx")).exists():
            link_or_copy(index, Path(f"{target}.idx"))


def read_header(file: Path) -> list[str]:
    with file.open(encoding="utf-8", errors="replace", newline="") as stream:
        return next(csv.reader(stream), [])


def reading_options(given: dict[str, Any]) -> tabular.Options:
    known = [field.name for field in fields(tabular.Options)]
    for name in given.keys() - known:
        near = did_you_mean(name, known)
        raise ToolError(f'read_options has no "{name}".{near} Known: {", ".join(known)}.')
    try:
        return TypeAdapter(tabular.Options).validate_python(given) if given else tabular.Options()
    except ValidationError as error:
        problem = error.errors()[0]
        raise ToolError(f"read_options.{problem['loc'][0]}: {problem['msg']}.") from None


@dataclass(frozen=True)
class TablePreparer:
    binary: Binary
    cache: Cache
    settings: Settings
    context: Context
    has_header: bool = True
    """Whether copies start with column names, invented if need be."""
    zoned: bool = False
    """Whether times that named a zone end in +00:00. Without it, they are bare times in UTC."""

    def prepare(self, source: InputFile, options: tabular.Options, *, typed: bool) -> PreparedTable:
        """With `typed`, numbers and dates are spelt as qsv expects and missing values are empty."""
        try:
            prepared = self._entry(source, options, typed=False)
            if typed and any(column.rewritten for column in prepared.columns):
                return self._entry(source, options, typed=True)
            return prepared
        except ToolError as error:
            raise ToolError(rename_options(str(error))) from None

    def reread(
        self, file: Path, options: tabular.Options, earlier: Sequence[ColumnInfo], folder: Path
    ) -> PreparedTable:
        """Type a step's output as the user's files were, which the rows left may no longer show."""
        plain = tabular.Options(
            delimiter=",",
            encoding="utf-8",
            skip_rows=0,
            skip_blank_rows=False,
            trim_spaces=False,
            header_mode="first_row" if self.has_header else "none",
            null_values=options.null_values,
            decimal_separator=".",
        )
        names = tabular.detect(file, plain).columns
        declared = {name: kind for name, kind in options.column_types.items() if name in names}
        options = replace(plain, column_types=declared)
        cache = Cache(folder)
        table = tabular.load(file, cache, options, progress=self.context.progress)
        marks = notations.by_column((column.name, column.decimal_mark) for column in earlier)
        if set(marks.values()) - {"."}:
            table = notations.with_either_mark(table, cache, options, marks)
        formats = notations.by_column((column.name, column.date_format) for column in earlier)
        table = notations.with_date_formats(table, cache, options, formats)
        found = [describe_column(column) for column in table.columns]
        if any(column.rewritten for column in found):
            file = folder / "typed.csv"
            self._rewrite(table, file, typed=True)
        return PreparedTable(file, found, table.row_count, [])

    def _entry(self, source: InputFile, options: tabular.Options, *, typed: bool) -> PreparedTable:
        def build(folder: Path) -> None:
            about = self._write(source, options, typed, folder / "table.csv")
            (folder / "about.json").write_text(json.dumps(about))
            self._index(folder / "table.csv")

        zoned = typed and self.zoned
        form = typed, self.has_header, self.settings.index_over_bytes, self.settings.max_scan_bytes
        reading = source.sheet, asdict(options), zoned
        key = json.dumps([_FORMAT, self.binary.version, reading, form])
        folder = self.cache.entry("qsv.table", source.file, build, key=key)
        about = json.loads((folder / "about.json").read_bytes())
        return PreparedTable(
            folder / "table.csv",
            [ColumnInfo(**column) for column in about["columns"]],
            about["row_count"],
            about["warnings"],
        )

    def _write(
        self, source: InputFile, options: tabular.Options, typed: bool, target: Path
    ) -> dict[str, Any]:
        file, warnings = Converter(self.binary, self.cache, self.context).delimited(source)
        may_guess = source.suffix in WORKBOOKS and not options.decimal_separator
        if source.suffix in CONVERTED - COMPRESSED:
            point = options.decimal_separator or "."
            options = replace(options, delimiter=",", encoding="utf-8", decimal_separator=point)
            if source.suffix not in WORKBOOKS:  # a record of nulls is still a record
                options = replace(options, skip_blank_rows=False)
        progress = partial(self.context.progress, message=f"Reading {source.file.name}")
        table = self._sampled(file, options)
        is_whole = table is None
        if table is None:
            table = tabular.load(file, self.cache, options, progress=progress)
            warnings += table.warnings
            if may_guess and _NUMBER_AS_TEXT.search(file.read_bytes()):
                table = notations.with_either_mark(table, self.cache, options, {})
        else:
            warnings.append(
                f"{file.name} is over qsv.max_scan_bytes, so only its start was checked. Blank or "
                "malformed rows, leading zeros or other notations further down may be misread."
            )
        if typed or not self.has_header:
            self._rewrite(table, target, typed=typed)
        else:
            shutil.copyfile(table.plain_file, target)
        return {
            "columns": [asdict(describe_column(column)) for column in table.columns],
            "row_count": table.row_count if is_whole else None,
            "warnings": [rename_options(warning) for warning in warnings],
        }

    def _rewrite(self, table: tabular.Table, target: Path, *, typed: bool) -> None:
        formatters = []
        for index, column in enumerate(table.columns):
            if typed and describe_column(column).rewritten:
                formatters.append((index, cell_formatter(column, self.zoned)))
        with target.open("w", encoding="utf-8", newline="") as stream:
            writer = csv.writer(stream)
            if self.has_header:
                writer.writerow(table.layout.columns)
            for batch in tabular.batches(table.layout, self.context.progress):
                for index, format_cell in formatters:
                    for row in batch.rows:
                        row[index] = format_cell(row[index])
                writer.writerows(batch.rows)

    def _sampled(self, file: Path, options: tabular.Options) -> tabular.Table | None:
        """A very large file judged by its start, if that is plain CSV."""
        if file.stat().st_size <= self.settings.max_scan_bytes or options.skip_footer_rows:
            return None
        with self.cache.scratch() as folder, file.open("rb") as stream:
            head = stream.read(min(_SAMPLE_BYTES, self.settings.max_scan_bytes))
            lines = head.splitlines(keepends=True)[:-1]
            quotes = sum(line.count(b'"') for line in lines)
            while quotes % 2:  # the cut fell inside a cell
                quotes -= lines.pop().count(b'"')
            sample = folder / "sample.csv"
            sample.write_bytes(b"".join(lines))
            table = tabular.load(sample, Cache(folder), options)
        if table.plain_file != sample:
            return None
        return replace(table, plain_file=file, layout=replace(table.layout, path=file))

    def _index(self, file: Path) -> None:
        if file.stat().st_size > self.settings.index_over_bytes:
            with self.cache.scratch() as folder:
                link_or_copy(file, folder / file.name)
                # Rows that cannot be indexed fail the command itself, with a better message.
                if self.binary.run(["index", file.name], folder, self.context).code == 0:
                    shutil.move(folder / f"{file.name}.idx", file.parent)
