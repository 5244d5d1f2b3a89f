"""The files that qsv really reads: plain copies in the cache, with an index where that pays.

qsv writes its caches beside its input, follows a symbolic link to do so, and trusts them by date
alone. It is therefore never shown the user's file, and never meets a cache of an earlier run.
"""

import csv
import json
import re
import shutil
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, fields, replace
from datetime import datetime
from decimal import Decimal
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from mcp_host import Cache, Context, ToolError, did_you_mean, tabular
from mcp_host_qsv import notations
from mcp_host_qsv.binary import Binary
from mcp_host_qsv.conversions import COMPRESSED, CONVERTED, WORKBOOKS, Conversions, Source, lend
from mcp_host_qsv.settings import Settings

_FORMAT = 4
# qsv writes a workbook's numbers without trailing zeros or commas, so these were typed as text.
_NUMBER_AS_TEXT = re.compile(rb'(?m)(^|,)(-?[\d.]*\d\.\d\d0|"-?[\d.]+,\d+")(,|$)')
_SAMPLE_BYTES = 8 << 20
_FLOAT_DIGITS, _INTEGER_DIGITS = 15, 18


@dataclass(frozen=True)
class Field:
    """What a command that computes must know about a column."""

    name: str
    kind: str
    """A `tabular.Kind`, or "datetime". It is "string" where values have no safe reading."""
    rewritten: bool
    """The typed copy spells its values differently."""
    notes: list[str]
    doubt: str
    """Why its numbers cannot be read without being told how."""
    decimal_mark: str
    """The mark before its numbers' decimals, if any has a mark. It is "?" where in doubt."""
    scale: int
    """The most digits after that mark."""
    date_format: str
    """How its dates are written, where that is certain."""
    mostly: str
    """What most cells are, even where `kind` is "string": "numbers", "dates" or empty."""
    lookalike: str
    """As in `tabular.Column`."""


@dataclass(frozen=True)
class Prepared:
    file: Path
    fields: list[Field]
    row_count: int | None
    warnings: list[str]

    def lend(self, place: Path) -> None:
        lend(self.file, place)
        if (index := Path(f"{self.file}.idx")).exists():
            lend(index, Path(f"{place}.idx"))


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
class Tables:
    binary: Binary
    cache: Cache
    settings: Settings
    context: Context
    headed: bool = True
    """Whether copies start with column names, invented if need be."""
    zoned: bool = False
    """Whether times that named a zone end in +00:00. Without it, they are bare times in UTC."""

    def prepare(self, source: Source, options: tabular.Options, *, typed: bool) -> Prepared:
        """With `typed`, numbers and dates are spelt as qsv expects and missing values are empty."""
        try:
            prepared = self._entry(source, options, typed=False)
            if typed and any(field.rewritten for field in prepared.fields):
                return self._entry(source, options, typed=True)
            return prepared
        except ToolError as error:
            raise ToolError(_reworded(str(error))) from None

    def reread(
        self, file: Path, options: tabular.Options, earlier: Sequence[Field], folder: Path
    ) -> Prepared:
        """Type a step's output as the user's files were, which the rows left may no longer show."""
        plain = tabular.Options(
            delimiter=",",
            encoding="utf-8",
            skip_rows=0,
            skip_blank_rows=False,
            trim_spaces=False,
            header_mode="first_row" if self.headed else "none",
            null_values=options.null_values,
            decimal_separator=".",
        )
        names = tabular.detect(file, plain).columns
        declared = {name: kind for name, kind in options.column_types.items() if name in names}
        options, cache = replace(plain, column_types=declared), Cache(folder)
        table = tabular.load(file, cache, options, progress=self.context.progress)
        marks = notations.agreed((field.name, field.decimal_mark) for field in earlier)
        if set(marks.values()) - {"."}:
            table = notations.with_either_mark(table, cache, options, marks)
        formats = notations.agreed((field.name, field.date_format) for field in earlier)
        table = notations.with_date_formats(table, cache, options, formats)
        found = [_field(column) for column in table.columns]
        if any(field.rewritten for field in found):
            file = folder / "typed.csv"
            self._rewrite(table, file, typed=True)
        return Prepared(file, found, table.row_count, [])

    def _entry(self, source: Source, options: tabular.Options, *, typed: bool) -> Prepared:
        def build(folder: Path) -> None:
            about = self._write(source, options, typed, folder / "table.csv")
            (folder / "about.json").write_text(json.dumps(about))
            self._index(folder / "table.csv")

        zoned = typed and self.zoned
        form = typed, self.headed, self.settings.index_over_bytes, self.settings.max_scan_bytes
        reading = source.sheet, asdict(options), zoned
        key = json.dumps([_FORMAT, self.binary.version, reading, form])
        folder = self.cache.entry("qsv.table", source.file, build, key=key)
        about = json.loads((folder / "about.json").read_bytes())
        return Prepared(
            folder / "table.csv",
            [Field(**field) for field in about["fields"]],
            about["row_count"],
            about["warnings"],
        )

    def _write(
        self, source: Source, options: tabular.Options, typed: bool, target: Path
    ) -> dict[str, Any]:
        file, warnings = Conversions(self.binary, self.cache, self.context).delimited(source)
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
        if typed or not self.headed:
            self._rewrite(table, target, typed=typed)
        else:
            shutil.copyfile(table.plain_file, target)
        return {
            "fields": [asdict(_field(column)) for column in table.columns],
            "row_count": table.row_count if is_whole else None,
            "warnings": [_reworded(warning) for warning in warnings],
        }

    def _rewrite(self, table: tabular.Table, target: Path, *, typed: bool) -> None:
        changed = [(at, c) for at, c in enumerate(table.columns) if typed and _field(c).rewritten]
        spellers = [(at, _speller(column, self.zoned)) for at, column in changed]
        with target.open("w", encoding="utf-8", newline="") as stream:
            writer = csv.writer(stream)
            if self.headed:
                writer.writerow(table.layout.columns)
            for batch in tabular.batches(table.layout, self.context.progress):
                for row in batch.rows if spellers else ():
                    for at, spell in spellers:
                        row[at] = spell(row[at])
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
                lend(file, folder / file.name)
                # Rows that cannot be indexed fail the command itself, with a better message.
                if self.binary.run(["index", file.name], folder, self.context).code == 0:
                    shutil.move(folder / f"{file.name}.idx", file.parent)


def _reworded(text: str) -> str:
    """In the qsv tools, `options` are qsv's flags."""
    return text.replace(" options.", " read_options.").replace("(options.", "(read_options.")


def _field(column: tabular.Column) -> Field:
    notation, kind, notes = column.notation, str(column.kind), list(column.notes)
    doubt = _reworded(str(column.ambiguity())) if column.rival else ""
    rewritten = bool(column.missing)
    if column.strays:
        kind = "string"
        notes.append(
            f'"{column.name}" counts as text, since {column.strays:,} of its cells '
            f'(such as "{column.example}") are not like the rest. If they mean "no value", '
            "list them in options.null_values."
        )
    elif doubt:
        kind = "string"
        notes.append(f"{doubt} Its cells were passed on as they are.")
    elif isinstance(notation, tabular.Numbers):
        rewritten = rewritten or not notation.plain
        if notation.digits + notation.scale > _FLOAT_DIGITS:
            notes.append(f'"{column.name}" has over 15 digits: it may be rounded, or overflow.')
            kind = "string" if kind == "integer" and notation.digits > _INTEGER_DIGITS else kind
    elif isinstance(notation, tabular.Dates):
        kind = "datetime" if notation.has_time else "date"
        rewritten = rewritten or notation.formats not in (("%Y-%m-%d",), ("%Y-%m-%d %H:%M:%S",))
    rewritten = rewritten or (column.padded and kind != "string")
    numbers = notation if isinstance(notation, tabular.Numbers) else None
    mark = numbers.decimal_separator if numbers and numbers.marked else ""
    dates = notation if isinstance(notation, tabular.Dates) and not doubt else None
    return Field(
        column.name,
        kind,
        rewritten,
        notes=list(map(_reworded, notes)),
        doubt=doubt if numbers else "",
        decimal_mark=notations.UNSURE if numbers and doubt else mark,
        scale=numbers.scale if numbers else 0,
        date_format=dates.formats[0] if dates else "",
        mostly="numbers" if numbers else "dates" if isinstance(notation, tabular.Dates) else "",
        lookalike=column.lookalike,
    )


def _speller(column: tabular.Column, zoned: bool) -> Callable[[str], str]:
    field = _field(column)
    kind, zone = field.kind, "+00:00" * (zoned and "%z" in field.date_format)

    @lru_cache(maxsize=1 << 16)
    def spell(cell: str) -> str:
        if cell in column.missing:
            return ""
        value = None if kind == "string" else column.parse(cell)
        if isinstance(value, datetime):
            return value.isoformat(" ") + zone if kind == "datetime" else value.date().isoformat()
        if isinstance(value, bool):
            return str(value).lower()
        return f"{value:f}" if isinstance(value, Decimal) else cell

    return spell
