"""Working out a file's layout from its start."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from mcp_host.errors import ToolError
from mcp_host.tabular.delimited.dialects import (
    PLAIN,
    SEP_LINE,
    Dialect,
    detect_dialect,
    split_lines,
)
from mcp_host.tabular.delimited.encodings import Encoding, detect_encoding, read_text
from mcp_host.tabular.delimited.layout import Layout, rows_notice
from mcp_host.tabular.notices import Notice, excerpt, listed
from mcp_host.tabular.options import Limits, Options
from mcp_host.tabular.origin import Origin
from mcp_host.tabular.reports import headers
from mcp_host.tabular.reports.cells import Row, Rows, filled
from mcp_host.tabular.reports.endings import Line, find_ending
from mcp_host.tabular.reports.names import renamed, unique_names

_HEAD_BYTES = 1 << 16
SAMPLE_ROWS = 200
KEEP_NOTES = '{options}.notes="keep" reads them as data.'


def detect(
    path: Path, options: Options | None = None, limits: Limits | None = None, *, whole: bool = False
) -> Layout:
    """Work out a file's layout from its start. With `whole`, all its bytes decide the encoding."""
    options, limits = options or Options(), limits or Limits()
    with path.open("rb") as stream:
        head = stream.read(_HEAD_BYTES)
    encoding = detect_encoding(path, head, options.encoding, limits.legacy_encodings, whole=whole)
    return detect_in(path, encoding, options, limits)


def detect_in(path: Path, encoding: Encoding, options: Options, limits: Limits) -> Layout:
    """`detect`, for a file whose encoding is known."""
    text = _sample(path, encoding, options, limits)
    dialect, notes = detect_dialect(text, path.suffix, options)
    skipped = options.skip_rows
    if skipped is None:
        skipped = 1 if SEP_LINE.match(text) else 0
    sample = _Sample.parse(text, dialect, skipped)
    span = headers.locate_header(sample.rows, options)
    if options.skip_rows:
        notes += _describe_skipped(sample.lines[:skipped])
    notes += headers.describe_titles(sample.rows[: span.start], f"line {sample.starts[span.start]}")
    layout = _layout(path, encoding, dialect, limits, sample, span, options)
    layout = replace(layout, notes=tuple(filter(None, [encoding.note, *notes])))
    return _with_columns(layout, sample, span, options)


def detect_converted(
    path: Path, origin: Origin, options: Options, limits: Limits, positions: Sequence[int] | None
) -> Layout:
    """The layout of a conversion, which is plain text with its header on the first line."""
    encoding = Encoding("utf-8", "utf-8")
    sample = _Sample.parse(_sample(path, encoding, Options(), limits), PLAIN, 0)
    has_header = sample.rows and (options.header_mode == "first_row" or not origin.is_sheet)
    span = range(1 if has_header else 0)
    layout = _layout(path, encoding, PLAIN, limits, sample, span, options)
    layout = replace(
        layout, origin=origin, positions=None if positions is None else tuple(positions)
    )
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

    def body(self, start: int, header: Row) -> list[Row]:
        """The rows from `start` that are not blank, as far as the table goes."""
        lines = [Line(*line) for line in zip(self.starts[start:], self.rows[start:], strict=False)]
        rows = [line.cells for line in lines if "".join(line.cells).strip()]
        if len(rows) == len(lines) or not header:
            return rows
        last_line = find_ending(header, [lines]).last_line or self.starts[-1]
        return [line.cells for line in lines if line.number <= last_line and filled(line.cells)]


def _sample(path: Path, encoding: Encoding, options: Options, limits: Limits) -> str:
    """Whole lines from the start: a few dozen at least, unless they are enormous."""
    pieces, size, line_ends = [], 0, 0
    for text, *_ in read_text(path, encoding):
        pieces.append(text)
        size += len(text)
        line_ends += max(text.count("\n"), text.count("\r"))
        wanted = line_ends > (options.skip_rows or 0) + 30 and size >= _HEAD_BYTES // 2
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
    body = sample.body(span.stop, layout.header)
    notes: list[str] = []
    is_report = layout.origin is None or layout.origin.is_sheet
    may_have_units = is_report and span and options.notes == "drop" and not options.header_rows
    if may_have_units and body and headers.is_units_row(body[0], body[1:]):
        at = sample.rows.index(list(body[0]), span.stop)
        units = [(sample.starts[at], body.pop(0))]
        what = "of units under the header were left out"
        notes.append(rows_notice(layout, "units", what, units, KEEP_NOTES))
        layout = replace(layout, first_line=sample.starts[at + 1])
    if is_report and not options.column_names and headers.looks_like_data(layout.header, body):
        advice = 'If it is, pass {options}.header_mode="none".'
        notes.append(Notice("header", "The header looks like data", advice))
    if may_have_units and body and headers.continues_header(layout.header, body[0], body[1:]):
        fact = f"The first row, {excerpt(body[0])}, looks like more of the header"
        notes.append(Notice("extra_column", fact, "{options}.header_rows=2 joins the two."))

    is_quoted = _is_quoted_by_r(sample, span, layout)
    cells, width, extra_notes = _header_cells(layout, body, options, is_quoted=is_quoted)
    names, name_notes = _names(cells, width, layout, options)
    if len(names) > layout.limits.max_columns:
        raise layout.limits.refusal(f"{layout.name} has {len(names):,} columns", "max_columns")
    if not names:
        notes.append(Notice("empty", f"{layout.name} is empty"))
    layout = replace(
        layout,
        columns=tuple(names),
        width=max(width, len(names)),
        notes=(*layout.notes, *notes, *extra_notes, *name_notes),
    )
    return layout.without_footer(options.skip_footer_rows) if options.skip_footer_rows else layout


def _is_quoted_by_r(sample: _Sample, span: range, layout: Layout) -> bool:
    """Whether the header and the first row both begin with a quote."""
    starts = (sample.starts[span.start], layout.first_line)
    return all("".join(sample.lines[line - 1 : line]).startswith('"') for line in starts)


def _header_cells(
    layout: Layout, body: Rows, options: Options, *, is_quoted: bool
) -> tuple[list[str], int, list[Notice]]:
    """A cell for each column, how many cells a row has, and a notice of any column added."""
    cells = list(layout.header)
    if not cells:
        sizes = [len(row) for row in body]
        width = max(sizes, key=lambda size: (sizes.count(size), size), default=0)
        return [f"column_{number}" for number in range(1, width + 1)], width, []
    if layout.origin:
        return cells, len(cells), []
    width = headers.regular_width(cells, body)
    if width > len(cells):
        added, where = [""] * (width - len(cells)), "last"
        if headers.has_row_names(cells, body, is_quoted=is_quoted):
            cells, where = added + cells, "first, as for R's row names"
        else:
            cells += added
        fact = (
            f"Rows have {width} cells, but the header has {len(layout.header)} names. The column "
            f"without a name was taken to be the {where}"
        )
        advice = "If an unquoted delimiter splits a cell, values are out of place: quote it."
        if not options.column_names:
            return cells, width, [Notice("extra_column", fact, advice)]
        return cells[: len(layout.header)], width, []
    if body and all(len(row) == width + 1 and not row[-1].strip() for row in body):
        width += 1
    # A delimiter at the end of every line makes no column.
    while not cells[-1].strip() and not any(filled(row[len(cells) - 1 :]) for row in body):
        cells.pop()
    return cells, width, []


def _names(
    cells: list[str], width: int, layout: Layout, options: Options
) -> tuple[list[str], list[Notice]]:
    if layout.positions is not None:
        cells = [cells[at] for at in layout.positions]
    if options.column_names:
        if cells and not len(cells) <= len(options.column_names) <= width:
            fact = f"There are {len(options.column_names)} names for the {len(cells)} columns"
            raise ToolError(Notice("names", fact, "{options}.column_names needs one for each."))
        cells = options.column_names
    names, replaced = unique_names(cells)
    notes = []
    if replaced:
        fact = f"Empty or repeated headers were given names: {listed(replaced, 10)}"
        notes.append(Notice("names", fact, "{options}.column_names overrides this."))
    return renamed(names, options.rename), notes
