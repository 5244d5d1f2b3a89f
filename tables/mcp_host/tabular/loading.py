"""From a delimited file to its `Table`, through the cache."""

import json
import pickle
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from mcp_host.tabular.areas import Region
from mcp_host.tabular.delimited.blocks import text_blocks
from mcp_host.tabular.delimited.parsing import Progress
from mcp_host.tabular.delimited.plain_copy import is_plain, write_numbered_copy, write_plain_copy
from mcp_host.tabular.notices import Notice, excerpt, listed, seriousness
from mcp_host.tabular.options import Limits, Options
from mcp_host.tabular.read_request import ReadRequest
from mcp_host.tabular.reading import FileReading, read_file
from mcp_host.tabular.reports.cells import filled
from mcp_host.tabular.reports.total_words import has_total_word
from mcp_host.tabular.row_doubts import malformed_fact, row_doubts
from mcp_host.tabular.table import SOURCE_LINE, Table

if TYPE_CHECKING:
    from mcp_host.storage.cache import Cache

CACHE_VERSION = 14
"""Raise it whenever the reading of a file changes."""

_OF_VALUES_ALONE = ("keep_empty_strings", "two_digit_years_from", "duplicate_files", "files")


def load(
    path: Path,
    cache: "Cache",
    options: Options | None = None,
    limits: Limits | None = None,
    progress: Progress | None = None,
) -> Table:
    """Read every row of a delimited file, unless the cache remembers this version of it."""
    return load_table(ReadRequest(path, options or Options(), limits or Limits()), cache, progress)


def load_table(request: ReadRequest, cache: "Cache | None", progress: Progress | None) -> Table:
    """Without a cache, the table has its rows but no `plain_file` of its own."""
    if cache is None:
        reading, plain_file = read_file(request, progress), request.path
    else:
        reading, plain_file = _remembered(request, cache, progress)
    layout, scan = reading.layout, reading.scan
    columns = request.columns(layout, scan.column_stats)
    longest = max((size.characters for size in scan.blocks), default=0)
    notices = [*layout.notes, *_notices(reading, request), *reading.notices]
    return Table(
        layout=layout,
        columns=tuple(columns),
        row_count=scan.row_count,
        malformed_count=scan.malformed_count,
        malformed=tuple(scan.malformed),
        warnings=tuple(sorted(notices, key=seriousness)),
        row_doubts=(*layout.doubts, *row_doubts(reading, request)),
        plain_file=plain_file,
        # A character takes four bytes at most, and so does an empty cell or a doubled quote.
        longest_row=4 * (longest + len(columns)),
        totals=tuple(reading.totals),
        reread=lambda more: load_table(
            replace(request, options=request.options.updated(more)), cache, progress
        ),
        left_out=frozenset(reading.left_out),
        block_sizes=scan.blocks,
    )


def with_source_line(table: Table, cache: "Cache") -> Table:
    """For an engine: its `plain_file` and its `columns` end with `source_line`."""
    names = (*table.layout.columns, SOURCE_LINE.name)

    def build(folder: Path) -> None:
        write_numbered_copy(names, table.blocks(), folder / "numbered.csv")

    folder = cache.entry("tabular-numbered", table.plain_file, build, key=str(CACHE_VERSION))
    return replace(table, columns=(*table.columns, SOURCE_LINE), plain_file=folder / "numbered.csv")


def _remembered(
    request: ReadRequest, cache: "Cache", progress: Progress | None
) -> tuple[FileReading, Path]:
    def build(folder: Path) -> None:
        copy = folder / "plain.csv"
        reading = read_file(replace(request, copy_to=copy), progress)
        layout, sizes = reading.layout, reading.scan.blocks
        if is_plain(layout):  # then the last scan wrote none
            copy.unlink(missing_ok=True)
            if not all(size.is_plain for size in sizes):
                write_plain_copy(
                    layout, text_blocks(layout, sizes, reading.left_out, progress), copy
                )
        reading.layout, reading.scan.last_texts = replace(layout, origin=None), []
        (folder / "reading.pickle").write_bytes(pickle.dumps(reading))

    folder = cache.entry("tabular", request.path, build, key=_key(request))
    reading: FileReading = pickle.loads((folder / "reading.pickle").read_bytes())
    reading.layout = replace(reading.layout, limits=request.limits, origin=request.origin)
    copy = folder / "plain.csv"
    return reading, copy if copy.exists() else request.path


def _key(request: ReadRequest) -> str:
    options = request.options
    shaping = vars(options) | dict.fromkeys(_OF_VALUES_ALONE)
    # To say that the rows are right as they are read needs no second scan.
    shaping["skip_lines"], shaping["fill_down"] = options.skip_lines or [], options.fill_down or []
    shaping["malformed_rows"] = options.malformed_rows == "drop"
    shaping["column_types"] = sorted(n for n, t in options.column_types.items() if t != "string")
    name = request.origin and request.origin.name
    labels = [label for label in request.labels if has_total_word(label.text)]
    # These differ from plugin to plugin and shape no reading, so all plugins share one scan.
    limits = vars(request.limits) | {"section": None, "max_file_size": None}
    return json.dumps(
        [CACHE_VERSION, shaping, limits, labels, request.shares_options, name, request.area]
    )


def about_other_tables(file: str, sheet: str, regions: Sequence[Region]) -> list[Notice]:
    """A lone text, such as a title, is no table."""
    [chosen] = [region for region in regions if region.is_read]
    others = [one for one in regions if not one.is_read and (one.size or filled(one.header) > 1)]
    others.sort(key=lambda one: -one.size)
    shown = [f"{file}#{region.part(sheet)} {excerpt(region.header, 30)}" for region in others]
    fact = f"Read {chosen.name or chosen.area}, and not {listed(shown, 3)}"
    return [Notice("more_tables", fact, lines=[one.area.top for one in others])] if others else []


def _notices(reading: FileReading, request: ReadRequest) -> Iterator[Notice]:
    layout, scan = reading.layout, reading.scan
    if len(layout.regions) > 1:
        sheet = layout.origin.sheet if layout.origin else ""
        yield from about_other_tables(request.file or layout.name, sheet, layout.regions)
    if scan.malformed_count:
        fate = "were left out" if layout.drops_malformed else "were read as far as they fit"
        lines = [layout.source_line(line) for line, _ in scan.malformed]
        yield Notice("malformed", malformed_fact(reading, fate), lines=lines)
    if scan.blank_rows and not layout.origin:  # a sheet's empty rows are only spacing
        yield Notice("blank_rows", f"Skipped {scan.blank_rows:,} blank row(s)")
    for code, indexes, what in (
        ("filled_down", layout.filled_down, "Empty cells took the value above"),
        ("swapped_dates", layout.swapped, "Date cells had their day and month exchanged"),
    ):
        if indexes:
            yield Notice(code, f"{what} in {listed([layout.columns[at] for at in indexes])}")
