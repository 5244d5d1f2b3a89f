"""Working out a file's layout from its start."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from mcp_host.tabular.areas import Area, Region
from mcp_host.tabular.delimited.dialects import (
    PLAIN,
    SEP_LINE,
    Dialect,
    detect_dialect,
    split_lines,
)
from mcp_host.tabular.delimited.encodings import Encoding, detect_encoding, read_text
from mcp_host.tabular.delimited.layout import KEEP_NOTES, Layout, rows_notice
from mcp_host.tabular.delimited.naming import with_columns
from mcp_host.tabular.notices import Notice, excerpt, listed
from mcp_host.tabular.options import Limits, Options
from mcp_host.tabular.origin import Origin
from mcp_host.tabular.reports import headers
from mcp_host.tabular.reports.cells import Rows, filled, is_rule
from mcp_host.tabular.reports.endings import Line, find_ending
from mcp_host.tabular.reports.regions import find_regions

_HEAD_BYTES = 1 << 16
SAMPLE_ROWS = 200


def detect(
    path: Path,
    options: Options | None = None,
    limits: Limits | None = None,
    *,
    whole: bool = False,
    area: Area | None = None,
) -> Layout:
    """Work out a file's layout from its start. With `whole`, all its bytes decide the encoding.

    `area` is the lines and cells to look in. Without it, the largest table is chosen.
    """
    options, limits = options or Options(), limits or Limits()
    with path.open("rb") as stream:
        head = stream.read(_HEAD_BYTES)
    encoding = detect_encoding(path, head, options.encoding, limits.legacy_encodings, whole=whole)
    skipped = (options.skip_rows or 0) + (area.top - 1 if area else 0)
    text = _sample(path, encoding, skipped, limits)
    dialect, notes = detect_dialect(text, path.suffix, replace(options, skip_rows=skipped))
    if not skipped and options.skip_rows is None and SEP_LINE.match(text):
        skipped = 1
    sample = _Sample.parse(text, dialect, skipped)
    if options.skip_rows:
        notes += _describe_skipped(sample.lines[:skipped])
    regions: tuple[Region, ...] = ()
    if area is None and options.chooses_table and options.header_mode == "first_row":
        is_whole = len(sample.rows) < SAMPLE_ROWS and path.stat().st_size < _HEAD_BYTES // 2
        regions = _regions(sample, is_whole=is_whole)
    if regions:
        area = next(region.area for region in regions if region.is_read)
        sample = _Sample.parse(text, dialect, area.top - 1)
    positions = None
    if area:
        sample = sample.up_to(area.bottom)
        positions = sample.positions_in(area)
    rows = sample.cells_at(positions)
    span = headers.locate_header(rows, options)
    notes += headers.describe_titles(rows[: span.start], f"line {sample.starts[span.start]}")
    layout = replace(
        _layout(path, encoding, dialect, limits, sample, span, options),
        notes=tuple(filter(None, [encoding.note, *notes])),
        doubts=(encoding.doubt,) if encoding.doubt else (),
        positions=positions,
        regions=regions,
        last_line=area and area.bottom,
    )
    return _with_columns(layout, sample, span, options)


def _regions(sample: "_Sample", *, is_whole: bool) -> tuple[Region, ...]:
    """With lines for rows, which differ where a cell has a line break."""
    regions = []
    for region in find_regions(sample.rows, is_whole=is_whole, keeps_remarks=True):
        top, left, bottom, right = region.area
        last_line = bottom and sample.starts[bottom] - 1
        regions.append(region._replace(area=Area(sample.starts[top - 1], left, last_line, right)))
    return tuple(regions)


def detect_converted(
    path: Path, origin: Origin, options: Options, limits: Limits, positions: Sequence[int] | None
) -> Layout:
    """The layout of a conversion, which is plain text with its header on the first line."""
    encoding = Encoding("utf-8", "utf-8")
    sample = _Sample.parse(_sample(path, encoding, 0, limits), PLAIN, 0)
    has_header = sample.rows and (options.header_mode == "first_row" or not origin.is_sheet)
    span = range(1 if has_header else 0)
    layout = _layout(path, encoding, PLAIN, limits, sample, span, options)
    kept = None if positions is None else tuple(positions)
    layout = replace(layout, origin=origin, positions=kept, regions=origin.regions)
    return _with_columns(layout, sample, span, options)


@dataclass(frozen=True)
class _Sample:
    lines: list[str]
    rows: list[list[str]]
    starts: list[int]
    """The line on which each row starts, and then the line after the last."""

    @classmethod
    def parse(cls, text: str, dialect: Dialect, skipped: int) -> "_Sample":
        sample = cls(split_lines(text), [], [skipped + 1])
        reader = dialect.reader(sample.lines[skipped:])
        for row in islice(reader, SAMPLE_ROWS):
            sample.rows.append(row)
            sample.starts.append(skipped + reader.line_num + 1)
        return sample

    def up_to(self, last_line: int | None) -> "_Sample":
        count = len(self.rows) if last_line is None else bisect_right(self.starts[:-1], last_line)
        return _Sample(self.lines, self.rows[:count], self.starts[: count + 1])

    def positions_in(self, area: Area) -> tuple[int, ...] | None:
        """None if there are no cells beside the area."""
        width = max(map(len, self.rows), default=0)
        right = min(area.right or width, width)
        if area.left == 1 and not any(filled(row[right:]) for row in self.rows):
            return None
        return tuple(range(area.left - 1, right))

    def cells_at(self, positions: Sequence[int] | None) -> Rows:
        if positions is None:
            return self.rows
        return [[row[at] for at in positions if at < len(row)] for row in self.rows]

    def body(self, start: int, layout: Layout) -> list[Line]:
        """The rows from `start` that are not blank, as far as the table goes."""
        rows = self.cells_at(layout.positions)[start:]
        lines = list(map(Line, self.starts[start:], rows))
        body = [line for line in lines if "".join(line.cells).strip()]
        if len(body) == len(lines) or not layout.header:
            return body
        last_line = find_ending(layout.own_cells(layout.header), [lines]).last_line
        return [line for line in body if line.number <= (last_line or line.number)]


def _sample(path: Path, encoding: Encoding, skipped: int, limits: Limits) -> str:
    """Whole lines from the start: a few dozen at least, unless they are enormous."""
    pieces, size, line_ends = [], 0, 0
    for text, *_ in read_text(path, encoding):
        pieces.append(text)
        size += len(text)
        line_ends += max(text.count("\n"), text.count("\r"))
        wanted = line_ends > skipped + 30 and size >= _HEAD_BYTES // 2
        if text and (wanted or size > limits.max_field_length + (1 << 22)):
            if not line_ends:
                raise limits.refusal(
                    f"The first line of {path.name} is too long", "max_field_length"
                )
            return "".join(split_lines("".join(pieces))[:-1])
    return "".join(pieces)


def _describe_skipped(lines: list[str]) -> list[Notice]:
    shown = [excerpt([line]) for line in lines if line.strip()]
    if not shown:
        return []
    fact = f"The first {len(lines):,} line(s) were left out: {listed(shown, 3)}"
    return [Notice("title", fact, "{options}.skip_rows asked for that.")]


def _layout(
    path: Path,
    encoding: Encoding,
    dialect: Dialect,
    limits: Limits,
    sample: _Sample,
    span: range,
    options: Options,
) -> Layout:
    """All but the columns. `span` is the rows of the header."""
    first_line = sample.starts[span.stop]
    newline = re.search(r"(\r\n|\r|\n)\Z", "".join(sample.lines[: max(first_line - 1, 1)]))
    header = sample.rows[span.start] if span else []
    if len(span) > 1:
        header = headers.join_header(sample.rows[span.start : span.stop], spread=True)
    return Layout(
        path=path,
        encoding=encoding,
        dialect=dialect,
        newline=newline[0] if newline else "\n",
        columns=(),
        header=tuple(header),
        width=0,
        skipped_lines=sample.starts[span.start] - 1,
        first_line=first_line,
        skip_blank_rows=options.skip_blank_rows,
        limits=limits,
        notes=(),
    )


def _with_columns(layout: Layout, sample: _Sample, span: range, options: Options) -> Layout:
    if layout.positions and layout.header:  # a short header still has a cell for each column
        lacking = layout.positions[-1] + 1 - len(layout.header)
        layout = replace(layout, header=(*layout.header, *[""] * lacking))
    body = sample.body(span.stop, layout)
    may_have_units = (
        layout.is_report and span and options.notes == "drop" and not options.header_rows
    )
    if may_have_units and body and (kind := _under_header(_cells(body))):
        what = f"of {kind} under the header were left out"
        notice = rows_notice(layout, "units", what, [body[0]], KEEP_NOTES)
        next_line = sample.starts[sample.starts.index(body.pop(0).number) + 1]
        layout = replace(layout, first_line=next_line, notes=(*layout.notes, notice))
    is_quoted = _is_quoted_by_r(sample, span, layout)
    layout = with_columns(layout, _cells(body), options, is_quoted=is_quoted)
    return layout.without_footer(options.skip_footer_rows) if options.skip_footer_rows else layout


def _under_header(body: Rows) -> str:
    """What the first row is, if it is no data."""
    if is_rule(body[0]):
        return "dashes"
    return "units" if headers.is_units_row(body[0], body[1:]) else ""


def _cells(lines: Sequence[Line]) -> Rows:
    return [line.cells for line in lines]


def _is_quoted_by_r(sample: _Sample, span: range, layout: Layout) -> bool:
    """Whether the header and the first row both begin with a quote."""
    starts = (sample.starts[span.start], layout.first_line)
    return all("".join(sample.lines[line - 1 : line]).startswith('"') for line in starts)
