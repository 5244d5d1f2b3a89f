"""Ending a layout where its table ends: before the notes below it, or before the next table."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from mcp_host.tabular.areas import Area, Region
from mcp_host.tabular.delimited.blocks import parse_text, text_blocks
from mcp_host.tabular.delimited.layout import KEEP_NOTES, Layout, rows_notice
from mcp_host.tabular.delimited.parsing import Block, Progress
from mcp_host.tabular.delimited.row_scan import Scan
from mcp_host.tabular.reports.endings import Line, find_ending, trimmed

_MOST_IN_A_RUN = 4
_END_ROWS = 100
_DOUBLE_SPACED = 0.9


def with_ending(layout: Layout, runs: Iterable[Sequence[Line]], scan: Scan | None = None) -> Layout:
    """`runs` are as for `find_ending`. Without a `scan`, they hold all the lines."""
    if scan is None:
        runs = list(runs)
        end = max((line.number for run in runs for line in run[-1:]), default=0)
    else:
        end = layout.first_line + sum(size.lines for size in scan.blocks) - 1
    ending = find_ending(layout.own_cells(layout.header), runs)
    if ending.last_line is None:
        return layout
    layout = replace(layout, last_line=ending.last_line)
    if ending.notes:
        what = "of notes below the table were left out"
        notice = rows_notice(layout, "skipped_rows", what, ending.notes, KEEP_NOTES)
        layout = replace(layout, notes=(*layout.notes, notice))
    if not ending.later_headers:
        return layout
    tops = [Line(layout.first_line - 1, layout.own_cells(layout.header)), *ending.later_headers]
    bottoms = [ending.last_line, *(header.number - 1 for header in tops[2:]), end]
    own, *later = (_region(layout, *table) for table in zip(tops, bottoms, strict=True))
    others = [region for region in layout.regions if not region.is_read]
    return replace(layout, regions=(own._replace(is_read=True), *others, *later))


def _region(layout: Layout, header: Line, last_line: int) -> Region:
    left = layout.source_column(0)
    right = max(layout.source_column(len(layout.columns) - 1), left + len(header.cells) - 1)
    area = Area(layout.source_line(header.number), left, layout.source_line(last_line), right)
    return Region(area, tuple(trimmed(header.cells)), last_line - header.number)


def lines_of(layout: Layout, block: Block, wanted: slice = slice(None)) -> list[Line]:
    rows = list(block.numbered_rows())[wanted]
    return [Line(number, layout.own_cells(cells)) for number, cells in rows]


def _blocks_with_gaps(layout: Layout, scan: Scan) -> list[int]:
    """Where a blank line follows every row, only two in a row are a gap."""
    if scan.blank_rows < _DOUBLE_SPACED * scan.row_count:
        return [at for at, size in enumerate(scan.blocks) if size.has_blank_rows]
    blank = f"[{re.escape(layout.dialect.delimiter)} ]*(?:\r\r\n|\r?\n)"
    two_blanks = re.compile(f"\n{blank}{blank}")
    found, previous = [], ""
    for at, block in enumerate(text_blocks(layout, scan.blocks)):
        if two_blanks.search(previous[-200:] + block.text):
            found.append(at)
        previous = block.text
    return found


def _both_ends(layout: Layout, scan: Scan) -> Iterator[list[Line]]:
    """The first and the last rows of a long table."""
    [first] = text_blocks(layout, scan.blocks[:1])
    yield lines_of(layout, parse_text(layout, first.text, first.line), slice(_END_ROWS))
    count = 1 if scan.blocks[-1].rows >= _END_ROWS else len(scan.last_texts)
    line = layout.first_line + sum(size.lines for size in scan.blocks[:-count])
    last = parse_text(layout, "".join(scan.last_texts[-count:]), line)
    yield lines_of(layout, last, slice(-_END_ROWS, None))


def runs_of(layout: Layout, scan: Scan, progress: Progress | None) -> Iterator[list[Line]]:
    """The first block, those around each blank row, and the last ones."""
    sizes = scan.blocks
    tail = len(sizes) - len(scan.last_texts)
    if tail > 1 and not scan.blank_rows:
        yield from _both_ends(layout, scan)
        return
    wanted = {0}
    for at in _blocks_with_gaps(layout, scan):
        wanted |= {at - 1, at, at + 1}
    run: list[Line] = []
    blocks_in_run = 0
    count = min(tail, max(wanted) + 1)
    for at, block in enumerate(text_blocks(layout, sizes[:count], progress=progress)):
        if run and (at not in wanted or blocks_in_run == _MOST_IN_A_RUN):
            yield run
            run, blocks_in_run = run[-100:] if at in wanted else [], 0
        if at in wanted:
            run += lines_of(layout, parse_text(layout, block.text, block.line))
            blocks_in_run += 1
    if run and count < tail:
        yield run
        run = []
    line = layout.first_line + sum(size.lines for size in sizes[:tail])
    yield run + lines_of(layout, parse_text(layout, "".join(scan.last_texts), line))
