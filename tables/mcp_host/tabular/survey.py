"""Reading a whole file once: where its table ends, which rows are data, and what they hold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from mcp_host.tabular.delimited.blocks import TextBlock, parse_text, text_blocks
from mcp_host.tabular.delimited.detection import KEEP_NOTES, detect, detect_converted
from mcp_host.tabular.delimited.encodings import WrongEncodingError
from mcp_host.tabular.delimited.layout import Layout, rows_notice
from mcp_host.tabular.delimited.parsing import Progress
from mcp_host.tabular.delimited.plain_copy import is_plain
from mcp_host.tabular.delimited.scanner import Scan, Task
from mcp_host.tabular.delimited.scanning import scan_file
from mcp_host.tabular.notices import Notice, excerpt, listed
from mcp_host.tabular.options import DeclaredType, Limits, Options
from mcp_host.tabular.origin import ColumnOrigin, Origin
from mcp_host.tabular.reports import group_labels
from mcp_host.tabular.reports.cells import is_word
from mcp_host.tabular.reports.endings import Ending, Line, find_ending
from mcp_host.tabular.reports.names import position_of
from mcp_host.tabular.reports.totals import Chunk, Findings, Label, Marks, Total, find_totals
from mcp_host.tabular.values.column_stats import ColumnStats
from mcp_host.tabular.values.columns import Column
from mcp_host.tabular.values.inference import infer_columns

_KEEP_TOTALS = '{options}.totals="keep" counts them as data.'
_MOST_IN_A_RUN = 4


@dataclass(frozen=True)
class Request:
    """One file, and all that shapes how it is read."""

    path: Path
    options: Options = field(default_factory=Options)
    limits: Limits = field(default_factory=Limits)
    origin: Origin | None = None
    labels: Sequence[Label] = ()
    """A total that one of these names is data after all."""
    shares_options: bool = False
    """The options serve other files too, so they may name columns that this one lacks."""
    copy_to: Path | None = None
    """Where a plain copy goes, if the file needs one."""

    def declared_types(self, layout: Layout) -> dict[int, DeclaredType]:
        named: dict[str, DeclaredType] = dict.fromkeys(self.options.date_formats, "date")
        declared = {}
        for name, kind in (named | self.options.column_types).items():
            if not self.shares_options or position_of(name, layout.columns) is not None:
                declared[layout.index(name)] = kind
        return declared

    def column_origins(self, layout: Layout) -> list[ColumnOrigin]:
        known = self.origin.columns if self.origin else []
        positions = layout.positions or range(len(layout.columns))
        return [known[at] if at < len(known) else ColumnOrigin() for at in positions]

    def columns(self, layout: Layout, column_stats: Sequence[ColumnStats]) -> list[Column]:
        # A conversion's commas say nothing about how its text cells write numbers.
        delimiter = "\t" if self.origin and self.origin.is_sheet else layout.dialect.delimiter
        origins, declared = self.column_origins(layout), self.declared_types(layout)
        return infer_columns(
            layout.columns, column_stats, origins, declared, self.options, delimiter
        )


@dataclass
class Survey:
    layout: Layout
    scan: Scan
    notices: list[Notice] = field(default_factory=list)
    totals: list[Total] = field(default_factory=list)
    """Those that are left out."""
    left_out: list[int] = field(default_factory=list)
    """The lines on which rows start that are not data."""
    once_text: list[int] = field(default_factory=list)
    """The columns that have a type only because rows were left out."""
    labels_once: bool = False
    """The first column seems to name each group only on its first row."""


def survey_file(request: Request, progress: Progress | None = None) -> Survey:
    options, limits = request.options, request.limits
    if request.origin is None:
        try:
            return _survey(request, detect(request.path, options, limits), progress)
        except WrongEncodingError:
            return _survey(request, detect(request.path, options, limits, whole=True), progress)
    if request.origin.is_sheet:
        return _survey_sheet(request, request.origin, progress)
    layout = detect_converted(request.path, request.origin, options, limits, None)
    return Survey(layout, _scan(request, layout, (), progress))


def _survey_sheet(request: Request, origin: Origin, progress: Progress | None) -> Survey:
    """A title or a later table may widen a sheet by columns in which this table has nothing."""
    options, limits = request.options, request.limits
    unnamed = replace(request, options=replace(options, column_names=None), shares_options=True)
    layout = detect_converted(request.path, origin, unnamed.options, limits, None)
    if not all(cell.strip() for cell in layout.header):
        column_stats = _survey(unnamed, layout, progress).scan.column_stats
        used = [
            at for at, cell in enumerate(layout.header) if cell.strip() or column_stats[at].filled
        ]
        if len(used) < len(layout.header):
            return _survey(
                request, detect_converted(request.path, origin, options, limits, used), progress
            )
    return _survey(request, detect_converted(request.path, origin, options, limits, None), progress)


def _survey(request: Request, layout: Layout, progress: Progress | None) -> Survey:
    options = request.options
    first_scan = _scan(request, layout, (), progress)
    survey = Survey(layout, first_scan)
    if options.notes == "drop" and layout.header:
        _leave_out_notes(survey, request, progress)
    hidden = _hidden_lines(request, survey.layout)
    if options.totals == "drop":
        _leave_out_totals(survey, request, hidden, progress)
    if hidden:
        survey.notices.append(_hidden_notice(survey.layout, hidden, options))
    if hidden and options.hidden_rows == "drop":
        survey.left_out += hidden
    if survey.left_out:
        survey.scan = _scan(request, survey.layout, survey.left_out, progress)
    if _has_note(layout, "units"):
        survey.once_text = list(range(len(layout.columns)))
    elif survey.scan is not first_scan:
        before = request.columns(layout, first_scan.column_stats)
        survey.once_text = [at for at, column in enumerate(before) if column.kind == "string"]
    survey.labels_once = _has_labels_once(survey)
    return survey


def _has_labels_once(survey: Survey) -> bool:
    scan = survey.scan
    if len(scan.column_stats) < 2 or not scan.column_stats[0].has_empty_cells:
        return False
    start = text_blocks(survey.layout, scan.blocks[:1], frozenset(survey.left_out))
    return group_labels.are_written_once([row[0] for block in start for row in block.batch.rows])


def _has_note(layout: Layout, code: str) -> bool:
    return any(isinstance(note, Notice) and note.code == code for note in layout.notes)


def _scan(
    request: Request, layout: Layout, left_out: Sequence[int], progress: Progress | None
) -> Scan:
    options = request.options
    declared = request.declared_types(layout)
    column_stats = []
    for at, origin in enumerate(request.column_origins(layout)):
        kind = declared.get(at) or origin.kind
        column_stats.append(ColumnStats(declared=kind not in ("", "string")))
    for name in options.date_formats:
        if (position := position_of(name, layout.columns)) is not None:
            column_stats[position] = ColumnStats(True, options.formats_of(name))
    copy_to = request.copy_to if request.copy_to and not is_plain(layout) else None
    task = Task(layout, frozenset(options.null_values), frozenset(left_out), copy_to=copy_to)
    return scan_file(task, column_stats, options.decimal_separator, progress)


def _leave_out_notes(survey: Survey, request: Request, progress: Progress | None) -> None:
    layout = survey.layout
    ending = find_ending(layout.header, _runs(layout, survey.scan, progress))
    if ending.last_line is not None:
        survey.layout = replace(layout, last_line=ending.last_line)
        survey.scan = _scan(request, survey.layout, (), progress)
        survey.notices += _ending_notices(layout, ending)
    repeated = survey.scan.repeated_headers
    is_data = not any(map(is_word, layout.header)) or len(repeated) == survey.scan.row_count
    if repeated and not is_data and not _has_note(layout, "header"):
        rows = [(line, layout.header) for line in repeated]
        what = "repeat the header and were left out"
        survey.notices.append(rows_notice(layout, "skipped_rows", what, rows, KEEP_NOTES))
        survey.left_out += repeated


def _runs(layout: Layout, scan: Scan, progress: Progress | None) -> Iterator[list[Line]]:
    """The first block, those around each blank row, and the last ones."""
    sizes = scan.blocks
    tail = len(sizes) - len(scan.last_texts)
    wanted = {0}
    for at, size in enumerate(sizes):
        if size.has_blank_rows:
            wanted |= {at - 1, at, at + 1}
    run: list[Line] = []
    blocks_in_run = 0
    count = min(tail, max(wanted) + 1)
    for at, block in enumerate(text_blocks(layout, sizes[:count], progress=progress)):
        if run and (at not in wanted or blocks_in_run == _MOST_IN_A_RUN):
            yield run
            run, blocks_in_run = run[-100:] if at in wanted else [], 0
        if at in wanted:
            run += _lines_of(layout, block.text, block.line)
            blocks_in_run += 1
    if run and count < tail:
        yield run
        run = []
    line = layout.first_line + sum(size.lines for size in sizes[:tail])
    yield run + _lines_of(layout, "".join(scan.last_texts), line)


def _lines_of(layout: Layout, text: str, line: int) -> list[Line]:
    return list(map(Line._make, parse_text(layout, text, line).numbered_rows()))


def _ending_notices(layout: Layout, ending: Ending) -> Iterator[Notice]:
    if ending.notes:
        what = "of notes below the table were left out"
        yield rows_notice(layout, "skipped_rows", what, ending.notes, KEEP_NOTES)
    if ending.later_headers:
        top = layout.origin.top_row if layout.origin else 1
        lines = [layout.source_line(header.number) for header in ending.later_headers]
        tables = [f"{layout.place(line)} {excerpt(cells)}" for line, cells in ending.later_headers]
        advice = "{options}.skip_rows={value} reads the next"
        if len(lines) > 1:
            advice += f", and {listed([line - top for line in lines[1:]])} the later one(s)"
        yield Notice(
            "more_tables",
            f"Only the first of {len(tables) + 1} tables was read. More start on {listed(tables)}",
            f"{advice}.",
            value=lines[0] - top,
            lines=lines,
        )


def _hidden_lines(request: Request, layout: Layout) -> list[int]:
    if request.origin is None or not request.origin.hidden_rows:
        return []
    lines = map(request.origin.line_of, request.origin.hidden_rows)
    last = layout.last_line
    return [line for line in lines if layout.first_line <= line <= (last or line)]


def _hidden_notice(layout: Layout, lines: list[int], options: Options) -> Notice:
    rows = [layout.source_line(line) for line in lines]
    fate, advice = "were counted", '{options}.hidden_rows="drop" leaves them out.'
    if options.hidden_rows == "drop":
        fate, advice = "were left out", '{options}.hidden_rows="keep" counts them.'
    fact = f"{len(rows):,} hidden or filtered row(s) {fate}: row {listed(rows, 10)}"
    return Notice("hidden_rows", fact, advice, lines=rows[:100])


def _leave_out_totals(
    survey: Survey, request: Request, hidden: list[int], progress: Progress | None
) -> None:
    layout = survey.layout
    found = _find_totals(survey, request, hidden, progress)
    asked_for = []
    for total in found.totals:
        if any(total.is_named_by(label, layout.columns) for label in request.labels):
            asked_for.append(total)
        else:
            survey.totals.append(total)
    survey.left_out += [total.line for total in survey.totals]
    groups = [
        ("totals", "are totals of others and were left out", survey.totals, _KEEP_TOTALS),
        (
            "totals_included",
            "are totals, but count here since the call names them",
            asked_for,
            "",
        ),
        (
            "possible_total",
            "look like totals yet are counted, since they are not the sums of the rows above",
            found.suspects,
            "If they are totals, filter them out.",
        ),
    ]
    for code, what, rows, advice in groups:
        if rows:
            shown = [(row.line, row.cells) for row in rows]
            survey.notices.append(rows_notice(layout, code, what, shown, advice))


def _find_totals(
    survey: Survey, request: Request, hidden: list[int], progress: Progress | None
) -> Findings:
    layout, scan, origin = survey.layout, survey.scan, request.origin
    left_out = frozenset(survey.left_out)

    def read() -> Iterator[Chunk]:
        for block in text_blocks(layout, scan.blocks, left_out, progress):
            yield block.batch.row_lines, block.batch.rows

    last_block = TextBlock("".join(scan.last_texts[-2:]), 0, 0, False, layout)
    marks = Marks(
        scan.has_total_label,
        last_block.batch.rows[-2:],
        frozenset(map(origin.line_of, origin.sum_rows)) if origin else (),
        frozenset(hidden),
    )
    # A total is a total whatever type the caller gives a column.
    undeclared = replace(request, options=replace(request.options, column_types={}))
    return find_totals(read, undeclared.columns(layout, scan.column_stats), marks)
