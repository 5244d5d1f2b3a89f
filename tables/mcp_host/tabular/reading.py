"""Reading a whole file once: where its table ends, which rows are data, and what they hold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from mcp_host.tabular.delimited.blocks import TextBlock, text_blocks
from mcp_host.tabular.delimited.detection import detect, detect_converted
from mcp_host.tabular.delimited.encodings import WrongEncodingError
from mcp_host.tabular.delimited.file_scan import scan_file
from mcp_host.tabular.delimited.layout import KEEP_NOTES, Layout, read_blocks, rows_notice
from mcp_host.tabular.delimited.parsing import Progress
from mcp_host.tabular.delimited.plain_copy import is_plain
from mcp_host.tabular.delimited.records import batches
from mcp_host.tabular.delimited.row_scan import Scan, Task
from mcp_host.tabular.notices import Notice, listed
from mcp_host.tabular.origin import Origin
from mcp_host.tabular.read_request import ReadRequest
from mcp_host.tabular.reports import group_labels, headers
from mcp_host.tabular.reports.cells import Rows, is_word
from mcp_host.tabular.reports.endings import Line
from mcp_host.tabular.reports.findings import DoubtfulRow, Total
from mcp_host.tabular.reports.total_words import has_total_label, is_total_label
from mcp_host.tabular.reports.totals import Chunk, Marks, find_totals
from mcp_host.tabular.table_end import lines_of, runs_of, with_ending

# Such a file is looked through before its scan, which then knows what to leave out.
_SMALL_BYTES = 1 << 18
_SAMPLE_ROWS = 1000
_KEEP_TOTALS = '{options}.totals="keep" counts them.'


@dataclass
class FileReading:
    layout: Layout
    scan: Scan
    left_out: set[int] = field(default_factory=set)
    """The lines on which rows start that are not data."""
    notices: list[Notice] = field(default_factory=list)
    totals: list[Total] = field(default_factory=list)
    """Those that are left out."""
    doubtful_rows: list[DoubtfulRow] = field(default_factory=list)
    labels_once: list[int] = field(default_factory=list)
    """The columns that seem to name each group only on its first row."""


def read_file(request: ReadRequest, progress: Progress | None = None) -> FileReading:
    path, options, limits = request.path, request.options, request.limits
    if request.origin:
        return _read_converted(request, request.origin, progress)
    try:
        return _read(request, detect(path, options, limits, area=request.area), progress)
    except WrongEncodingError:
        layout = detect(path, options, limits, whole=True, area=request.area)
        return _read(request, layout, progress)


def _read_converted(request: ReadRequest, origin: Origin, progress: Progress | None) -> FileReading:
    """A title or a note may widen a sheet by columns in which its table has nothing."""

    def read(request: ReadRequest, positions: Sequence[int] | None) -> FileReading:
        layout = detect_converted(request.path, origin, request.options, request.limits, positions)
        return _read(request, layout, progress)

    if not origin.is_sheet:
        return read(request, None)
    unnamed = replace(request, options=replace(request.options, column_names=None))
    layout = detect_converted(request.path, origin, unnamed.options, request.limits, None)
    if all(map(str.strip, layout.header)):
        return read(request, None)
    column_stats = _read(replace(unnamed, shares_options=True), layout, progress).scan.column_stats
    used = [at for at, cell in enumerate(layout.header) if cell.strip() or column_stats[at].filled]
    return read(request, used if len(used) < len(layout.header) else None)


def _read(request: ReadRequest, layout: Layout, progress: Progress | None) -> FileReading:
    options, layout = request.options, request.with_corrections(layout)
    looks_for_notes = layout.is_report and options.notes == "drop" and bool(layout.header)
    looks_for_totals = layout.is_report and options.totals == "drop"
    hidden = _hidden_lines(layout)
    skipped = _skipped_rows(layout, options.skip_lines or (), progress)
    asked = {line for line, _ in skipped} | set(hidden if options.hidden_rows == "drop" else ())

    expected = asked
    if is_small := layout.path.stat().st_size <= _SMALL_BYTES:
        lines = [line for block in read_blocks(layout) for line in lines_of(layout, block)]
        layout = with_ending(layout, [lines]) if looks_for_notes else layout
        expected = asked | _likely_totals(layout, lines) if looks_for_totals else asked
    scan = _scan(request, layout, expected, progress)
    if looks_for_notes and not is_small:
        ended = with_ending(layout, runs_of(layout, scan, progress), scan)
        if ended.last_line != layout.last_line:
            scan = _scan(request, ended, expected, progress)
        layout = ended

    reading = FileReading(layout, scan, set(asked))
    if looks_for_notes:
        _leave_out_repeated_headers(reading)
    if looks_for_notes and not options.header_rows:
        _look_for_more_header(reading)
    if looks_for_totals:
        _leave_out_totals(reading, request, {line for line, _ in skipped}, progress)
    if reading.left_out != {line for line in expected if line in asked or _holds(layout, line)}:
        reading.scan = _scan(request, layout, reading.left_out, progress)
    if layout.is_report and not options.fill_down:
        _look_for_labels_once(reading)
    reading.notices += _about_asked_rows(layout, skipped, options.hidden_rows)
    return reading


def _scan(
    request: ReadRequest, layout: Layout, left_out: set[int], progress: Progress | None
) -> Scan:
    options = request.options
    copy_to = request.copy_to if request.copy_to and not is_plain(layout) else None
    task = Task(layout, frozenset(options.null_values), frozenset(left_out), copy_to=copy_to)
    return scan_file(
        task, partial(request.empty_stats, layout), options.decimal_separator, progress
    )


def _holds(layout: Layout, line: int) -> bool:
    return layout.first_line <= line <= (layout.last_line or line)


def _hidden_lines(layout: Layout) -> list[int]:
    lines = map(layout.origin.line_of, layout.origin.hidden_rows) if layout.origin else ()
    return [line for line in lines if _holds(layout, line)]


def _declared_lines(layout: Layout) -> set[int]:
    return set(map(layout.origin.line_of, layout.origin.sum_rows)) if layout.origin else set()


def _skipped_rows(
    layout: Layout, skip_lines: Sequence[int | str], progress: Progress | None
) -> list[Line]:
    """The rows that `skip_lines` names by their line, or by the text of one of their cells."""
    numbers = {one for one in skip_lines if isinstance(one, int)}
    texts = {one for one in skip_lines if isinstance(one, str)}
    skipped = []
    for batch in batches(layout, progress) if skip_lines else ():
        for line, cells in zip(batch.row_lines, batch.rows, strict=True):
            has_text = texts and not texts.isdisjoint(map(str.strip, cells))
            if has_text or layout.source_line(line) in numbers:
                skipped.append(Line(line, cells))
    return skipped


def _likely_totals(layout: Layout, lines: Sequence[Line]) -> set[int]:
    """If the search agrees, no second scan is needed."""
    likely = _declared_lines(layout)
    if has_total_label("\x1f".join(cell for line in lines for cell in line.cells), "\x1f"):
        likely |= {line.number for line in lines if any(map(is_total_label, line.cells))}
    # Were most rows left out, the scan could not tell what the columns hold.
    return likely if len(likely) <= len(lines) / 2 else set()


def _leave_out_repeated_headers(reading: FileReading) -> None:
    layout, repeated = reading.layout, reading.scan.repeated_headers
    is_data = not any(map(is_word, layout.header)) or len(repeated) == reading.scan.row_count
    is_in_doubt = any(doubt.code == "header" for doubt in layout.doubts)
    if repeated and not is_data and not is_in_doubt:
        rows = [(line, layout.header) for line in repeated]
        what = "repeat the header and were left out"
        reading.notices.append(rows_notice(layout, "skipped_rows", what, rows, KEEP_NOTES))
        reading.left_out.update(repeated)


def _leave_out_totals(
    reading: FileReading, request: ReadRequest, skipped: set[int], progress: Progress | None
) -> None:
    layout, scan = reading.layout, reading.scan
    as_written = replace(layout, filled_down=())

    def read(left_out: set[int]) -> Iterator[Chunk]:
        for block in text_blocks(as_written, scan.blocks, left_out, progress):
            yield block.batch.row_lines, block.batch.rows

    is_long = len(scan.blocks) > 1
    marks = Marks(
        scan.has_total_label,
        _first_rows(reading)[1] if is_long else (),
        TextBlock("".join(scan.last_texts[-2:]), 0, 0, False, as_written).batch.rows[
            -_SAMPLE_ROWS:
        ],
        _declared_lines(layout),
        frozenset(_hidden_lines(layout)),
    )
    columns = request.columns_for_totals(layout, scan.column_stats)
    found = find_totals(partial(read, reading.left_out), columns, marks)
    if skipped and (doubtful := {row.line for row in found.doubtful}):
        # A total stays one when the caller leaves out some of its rows.
        with_skipped = find_totals(partial(read, reading.left_out - skipped), columns, marks)
        found.totals += [total for total in with_skipped.totals if total.line in doubtful]
        found.totals.sort()
    reading.doubtful_rows += found.doubtful
    asked_for = []
    for total in found.totals:
        if any(total.is_named_by(label, layout.columns) for label in request.labels):
            asked_for.append(total)
        else:
            reading.totals.append(total)
            reading.left_out.add(total.line)
    reading.notices += _about_totals(layout, reading.totals, asked_for)


def _about_totals(
    layout: Layout, left_out: Sequence[Total], asked_for: Sequence[Total]
) -> Iterator[Notice]:
    if left_out:
        rows = [(total.line, total.cells) for total in left_out]
        yield rows_notice(layout, "totals", "are totals and were left out", rows, _KEEP_TOTALS)
    if asked_for:
        rows = [(total.line, total.cells) for total in asked_for]
        what = "are totals, but count here since the call names them"
        yield rows_notice(layout, "totals_included", what, rows)
    if wrong := [total for total in (*left_out, *asked_for) if total.difference]:
        places = [f"{layout.place(total.line)} has {total.difference}" for total in wrong]
        fact = f"{len(wrong):,} total(s) are not the sum of their rows: {listed(places)}"
        yield Notice("total_differs", fact, lines=[layout.source_line(t.line) for t in wrong])


def _first_rows(reading: FileReading) -> tuple[Sequence[int], Rows]:
    """Their lines, and their cells."""
    for block in text_blocks(reading.layout, reading.scan.blocks[:1], reading.left_out):
        return block.batch.row_lines[:_SAMPLE_ROWS], block.batch.rows[:_SAMPLE_ROWS]
    return (), ()


def _look_for_more_header(reading: FileReading) -> None:
    layout = reading.layout
    with_values = [stats for stats in reading.scan.column_stats if stats.text < stats.filled]
    if with_values and not any(stats.text for stats in with_values):
        return
    lines, rows = _first_rows(reading)
    count = headers.further_header_rows(layout.own_cells(layout.header), rows)
    further = list(zip(lines[:count], rows, strict=False))
    is_evident = any(headers.is_evidently_header(row, rows[count:]) for row in rows[:count])
    if is_evident and layout.origin:
        advice = f"{{options}}.header_rows={count + 1} joins them to the names."
        what = "continue the header"
        reading.notices.append(rows_notice(layout, "skipped_rows", what, further, advice))
        reading.left_out.update(lines[:count])
    else:
        reading.doubtful_rows += [DoubtfulRow(*row, "more of the header") for row in further]


def _look_for_labels_once(reading: FileReading) -> None:
    if any(stats.has_empty_cells for stats in reading.scan.column_stats[:-1]):
        doubtful = {row.line for row in reading.doubtful_rows}
        rows = zip(*_first_rows(reading), strict=True)
        data = [cells for line, cells in rows if line not in doubtful]
        reading.labels_once = group_labels.columns_written_once(data)


def _about_asked_rows(
    layout: Layout, skipped: Sequence[Line], hidden_rows: str
) -> Iterator[Notice]:
    if skipped:
        yield rows_notice(layout, "skipped_rows", "were left out as asked", skipped)
    if hidden := [layout.source_line(line) for line in _hidden_lines(layout)]:
        fate, advice = "were counted", '{options}.hidden_rows="drop" leaves them out.'
        if hidden_rows == "drop":
            fate, advice = "were left out", '{options}.hidden_rows="keep" counts them.'
        fact = f"{len(hidden):,} hidden or filtered row(s) {fate}: row {listed(hidden, 10)}"
        yield Notice("hidden_rows", fact, advice, lines=hidden[:100])
