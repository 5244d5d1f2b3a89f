"""Reading a whole file once, and remembering what was found."""

import csv
import json
import re
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mcp_host.errors import ToolError
from mcp_host.tabular.column_stats import ColumnStats
from mcp_host.tabular.columns import Column
from mcp_host.tabular.detection import detect
from mcp_host.tabular.dialects import Dialect
from mcp_host.tabular.encodings import Encoding, WrongEncodingError
from mcp_host.tabular.inference import infer_columns
from mcp_host.tabular.layout import Layout
from mcp_host.tabular.options import Limits, Options
from mcp_host.tabular.parsing import Progress
from mcp_host.tabular.records import Batch, batches, margins
from mcp_host.tabular.sql import sql_path

if TYPE_CHECKING:
    from mcp_host.storage.cache import Cache

_FORMAT = 5
_MOST_MALFORMED = 100
_PLAIN = Dialect(",", '"', None, True, False)
_TOTAL = re.compile(
    r"\x1f[ *]*(?:(?:grand|sub)[ -]?)?"
    r"(?:totals?|totale|totaal|sum|suma|(?:gesamt|zwischen)?summe|(?:ins)?gesamt|合計|итого)"
    r"(?:[ :*][^\x1f]{0,20})?(?=\x1f)"
)


@dataclass(frozen=True, kw_only=True)
class Table:
    layout: Layout
    columns: tuple[Column, ...]
    row_count: int
    """Rows that are not blank. Malformed ones count."""
    malformed_count: int
    malformed: tuple[tuple[int, str], ...]
    """Line and problem of the first hundred."""
    warnings: tuple[str, ...]
    """What anyone who uses the rows should be told. Each `Column` has its own notes."""
    plain_file: Path
    """The same rows as strict comma-separated UTF-8 under `layout.columns`, for any engine.

    It is the file itself if that already is so, else a copy in the cache. Never write to it.
    """
    longest_row: int
    """No row of `plain_file` has more bytes."""

    def column(self, name: str) -> Column:
        return self.columns[self.layout.index(name)]

    def sql_source(self) -> str:
        """A DuckDB table expression for `plain_file`, with VARCHAR columns c0, c1, ...

        Empty cells are NULL. Nothing is left to DuckDB's own detection, which guesses.
        """
        path = sql_path(self.plain_file)
        columns = ", ".join(f"'c{at}': 'VARCHAR'" for at in range(len(self.columns)))
        longest = max(self.longest_row, 2_000_000)
        return (
            f"read_csv({path}, auto_detect=false, header=true, delim=',', quote='\"', escape='\"', "
            f"columns={{{columns}}}, hive_partitioning=false, compression='none', "
            f"max_line_size={longest}, buffer_size={4 * longest})"
        )


@dataclass
class _Scan:
    encoding: dict[str, str]
    column_stats: list[Any]
    row_count: int = 0
    blank_rows: int = 0
    malformed_count: int = 0
    malformed: list[tuple[int, str]] = field(default_factory=list)
    total_rows: int = 0
    total_label: str = ""
    longest_row: int = 0


class _IrregularError(Exception):
    """The file needs a plain copy after all."""


def load(
    path: Path,
    cache: "Cache",
    options: Options | None = None,
    limits: Limits | None = None,
    progress: Progress | None = None,
) -> Table:
    """Read every row of a file, unless the cache remembers this version of it."""
    options, limits = options or Options(), limits or Limits()
    shaping = {**asdict(options), "decimal_separator": None, "keep_empty_strings": None}
    shaping["column_types"] = sorted(n for n, t in options.column_types.items() if t != "string")

    def build(folder: Path) -> None:
        try:
            scan = _scan_or_copy(detect(path, options, limits), options, folder, progress)
        except WrongEncodingError:
            scan = _scan_or_copy(
                detect(path, options, limits, whole=True), options, folder, progress
            )
        (folder / "scan.json").write_text(json.dumps(asdict(scan)))

    key = json.dumps(
        [_FORMAT, shaping, limits.max_field_length, limits.max_rows, limits.legacy_encodings]
    )
    folder = cache.entry("tabular", path, build, key=key)
    scan = _Scan(**json.loads((folder / "scan.json").read_text()))
    encoding = Encoding(**scan.encoding)
    layout = detect(path, replace(options, encoding=encoding.name), limits)
    layout = replace(
        layout, encoding=encoding, notes=(*filter(None, [encoding.note]), *layout.notes)
    )
    declared = {layout.index(name): "date" for name in options.date_formats}
    declared |= {layout.index(name): kind for name, kind in options.column_types.items()}
    columns = infer_columns(
        layout.columns,
        [
            ColumnStats(**{**stats, "exponents": tuple(stats["exponents"])})
            for stats in scan.column_stats
        ],
        declared,
        delimiter=layout.dialect.delimiter,
        decimal_separator=options.decimal_separator,
        null_values=options.null_values,
    )
    copy = folder / "plain.csv"
    return Table(
        layout=layout,
        columns=tuple(columns),
        row_count=scan.row_count,
        malformed_count=scan.malformed_count,
        malformed=tuple((line, problem) for line, problem in scan.malformed),
        warnings=(*layout.notes, *_warnings(scan)),
        plain_file=copy if copy.exists() else path,
        longest_row=scan.longest_row,
    )


def _scan_or_copy(
    layout: Layout, options: Options, folder: Path, progress: Progress | None
) -> _Scan:
    copy = folder / "plain.csv"
    copy.unlink(missing_ok=True)
    if _starts_plain(layout):
        try:
            return _scan(layout, options, None, progress)
        except _IrregularError:
            pass
    return _scan(layout, options, copy, progress)


def _starts_plain(layout: Layout) -> bool:
    if not (
        layout.dialect == _PLAIN
        and (layout.encoding.codec, layout.encoding.bom) == ("utf-8", "")
        and layout.path.suffix == ".csv"
        and (layout.first_line, layout.last_line) == (2, None)
        and layout.header == layout.columns
        and layout.newline != "\r"
    ):
        return False
    header = margins(layout)[1]
    return Batch(layout, 1, [header], [list(layout.header)], [1]).is_plain


def _scan(layout: Layout, options: Options, copy: Path | None, progress: Progress | None) -> _Scan:
    column_stats = [ColumnStats() for _ in layout.columns]
    for name, kind in options.column_types.items():
        column_stats[layout.index(name)].declared = kind != "string"
    for name, form in options.date_formats.items():
        if "%" not in form:
            raise ToolError(f'The date format "{form}" needs strptime codes, as in "%d/%m/%Y".')
        column_stats[layout.index(name)] = ColumnStats(declared=True, date_format=form)
    scan = _Scan(asdict(layout.encoding), column_stats)
    nulls = set(options.null_values)
    with ExitStack() as stack:
        writer = copy and csv.writer(
            stack.enter_context(copy.open("w", encoding="utf-8", newline=""))
        )
        if writer and layout.columns:
            writer.writerow(layout.columns)
        for batch in batches(layout, progress):
            if writer:
                writer.writerows(batch.rows)
            elif not batch.is_plain:
                raise _IrregularError
            _count(scan, batch, layout)
            for stats, cells in zip(column_stats, zip(*batch.rows, strict=True), strict=False):
                stats.add([cell for cell in cells if cell not in nulls] if nulls else cells)
    return scan


def _count(scan: _Scan, batch: Batch, layout: Layout) -> None:
    scan.row_count += len(batch.rows)
    if scan.row_count > layout.limits.max_rows:
        raise layout.limits.refusal(f"{layout.path.name} has too many rows", "max_rows")
    scan.blank_rows += batch.blank_rows
    malformed = batch.malformed
    scan.malformed_count += len(malformed)
    room = _MOST_MALFORMED - len(scan.malformed)
    scan.malformed += [(record.line, record.problem) for record in malformed[:room]]
    # A character takes four bytes at most, and so does an empty cell or a doubled quote.
    scan.longest_row = max(scan.longest_row, 4 * (len(batch.text) + len(layout.columns)))
    if len(layout.columns) > 1:
        labels = "\x1f".join([row[0] or next(filter(None, row), "") for row in batch.rows]).lower()
        for match in _TOTAL.finditer(f"\x1f{labels}\x1f"):
            scan.total_rows += 1
            scan.total_label = match[0][1:]


def _warnings(scan: _Scan) -> list[str]:
    warnings = []
    if scan.malformed_count:
        first = "; ".join(f"line {line} {problem}" for line, problem in scan.malformed[:5])
        warnings.append(
            f"{scan.malformed_count:,} malformed row(s) were read as far as they fit the columns, "
            f"so their values may be out of place: {first}."
        )
    if scan.blank_rows:
        warnings.append(
            f"Skipped {scan.blank_rows:,} blank row(s); options.skip_blank_rows=false keeps them."
        )
    # Where every row has such a label, it is a value like any other.
    if 0 < scan.total_rows < scan.row_count:
        warnings.append(
            f'{scan.total_rows:,} row(s) look like totals ("{scan.total_label}") yet are counted. '
            "Filter them out; options.skip_footer_rows=1 leaves out the last row."
        )
    return warnings
