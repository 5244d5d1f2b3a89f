"""Scanning a whole file. The later parts of a large one go to other processes."""

import copy
import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise

from mcp_host.tabular.delimited.cell_patterns import needs_recount
from mcp_host.tabular.delimited.encodings import read_text
from mcp_host.tabular.delimited.layout import Layout, read_lines
from mcp_host.tabular.delimited.parsing import Progress, whole_lines
from mcp_host.tabular.delimited.scanner import Scan, Scanner, Task
from mcp_host.tabular.values.column_stats import ColumnStats

# What is read here first, so that every process starts out knowing the columns.
HEAD_BYTES = 1 << 20
# A smaller part is scanned sooner than a process starts.
PART_BYTES = 16 << 20
_MOST_PROCESSES = 4
_QUOTES_NEARBY = 1 << 16


def scan_file(
    task: Task, declared: list[ColumnStats], given_separator: str | None, progress: Progress | None
) -> Scan:
    """`declared` is stats with no evidence yet, one for each column."""
    scan = _scan(task, copy.deepcopy(declared), progress)
    if any(needs_recount(stats, given_separator) for stats in scan.column_stats):
        return _scan(replace(task, is_careful=True), copy.deepcopy(declared), progress)
    return scan


def scan_part(task: Task, column_stats: list[ColumnStats], span: range) -> Scan | None:
    """The work of another process. None if the part does not end between two records."""
    layout = task.layout
    scanner = Scanner(task, column_stats, line=0)
    for text, _ in whole_lines(
        read_text(layout.path, layout.encoding, span), 1, None, layout.limits
    ):
        scanner.add(text)
    is_last = span.stop >= layout.path.stat().st_size
    return scanner.finish() if is_last or scanner.is_between_records else None


def _scan(task: Task, column_stats: list[ColumnStats], progress: Progress | None) -> Scan:
    layout = task.layout
    scanner = Scanner(task, column_stats, layout.first_line)
    spans = [] if task.left_out else _later_spans(layout)
    with ExitStack() as stack:
        processes: list[subprocess.Popen[bytes]] = []
        base = column_stats
        for text, position in _read_lines_to(layout, spans, progress):
            scanner.add(text)
            if spans and not processes and position >= HEAD_BYTES:
                base = copy.deepcopy(column_stats)
                processes = [stack.enter_context(_started(task, base, span)) for span in spans]
            if processes and position == spans[0].start:
                wait = progress and partial(progress, position, position)
                if scanner.is_between_records and _join(scanner, processes, base, wait):
                    break
                stack.close()  # read on here: errors and odd quotes then get their true lines
    scan = scanner.finish()
    if scan.row_count > layout.limits.max_rows:
        raise layout.limits.refusal(f"{layout.name} has too many rows", "max_rows")
    return scan


def _read_lines_to(
    layout: Layout, spans: list[range], progress: Progress | None
) -> Iterator[tuple[str, int]]:
    """All the lines, with a piece ending exactly where the later spans begin."""
    if not spans:
        yield from read_lines(layout, progress)
        return
    cut, size = spans[0].start, spans[-1].stop
    mark = len(layout.encoding.bom.encode(layout.encoding.codec))
    for span, first_line in ((range(mark, cut), layout.first_line), (range(cut, size), 1)):
        pieces = read_text(layout.path, layout.encoding, span)
        for text, position in whole_lines(pieces, first_line, None, layout.limits):
            if progress:
                progress(position, cut if position <= cut else size)
            yield text, position


def _later_spans(layout: Layout) -> list[range]:
    size = layout.path.stat().st_size
    parts = min(_count_cores(), _MOST_PROCESSES, size // PART_BYTES)
    if parts < 2 or layout.last_line is not None or not layout.encoding.is_splittable:
        return []
    # This process gets more, since it is already running.
    lead = min(2 * PART_BYTES, size // parts // 2)
    cuts = [_row_start_near(layout, lead + (size - lead) * n // parts) for n in range(1, parts)]
    if layout.first_line > 1000 or cuts != sorted(set(cuts)) or cuts[-1] >= size:
        return []
    return [range(start, stop) for start, stop in pairwise([*cuts, size])]


def _count_cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _row_start_near(layout: Layout, position: int) -> int:
    """A guess, which the scan of the part before it checks."""
    with layout.path.open("rb") as stream:
        stream.seek(position)
        stream.readline()
        position, nearby = stream.tell(), stream.read(_QUOTES_NEARBY)
    # A quote that follows text and ends a cell closes one, so the row ends with that line or later.
    delimiter = layout.dialect.delimiter.encode(errors="ignore")
    lines = nearby.split(b"\n")[:-1]
    for at, line in enumerate(lines):
        if line.count(b'"') % 2:
            before, _, after = line.rpartition(b'"')
            if before[-1:] not in (delimiter, b"") and after[:1] in (delimiter, b"\r", b""):
                return position + sum(map(len, lines[: at + 1])) + at + 1
    return position


@contextmanager
def _started(
    task: Task, column_stats: list[ColumnStats], span: range
) -> Iterator["subprocess.Popen[bytes]"]:
    # Without -P, a csv.py in the current folder, where a model can write, would run.
    command = [sys.executable, "-P", "-m", "mcp_host.tabular.delimited.scanning"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as process:
        assert process.stdin
        try:
            with suppress(OSError):  # it then gives no answer
                process.stdin.write(pickle.dumps((task, column_stats, span)))
                process.stdin.flush()
            yield process
        finally:
            process.kill()


def _join(
    scanner: Scanner,
    processes: list["subprocess.Popen[bytes]"],
    base: list[ColumnStats],
    on_wait: Callable[[], object] | None,
) -> bool:
    """Add what the processes found, unless one of them failed."""
    parts = [_answer(process, on_wait) for process in processes]
    if None in parts:
        return False
    for part in filter(None, parts):
        scanner.scan.extend(part, base, scanner.parser.line)
        scanner.parser.line += sum(block.lines for block in part.blocks)
    return True


def _answer(
    process: "subprocess.Popen[bytes]", on_wait: Callable[[], object] | None
) -> Scan | None:
    while True:
        try:
            output, _ = process.communicate(timeout=0.1)
        except subprocess.TimeoutExpired:
            if on_wait:
                on_wait()
        else:
            return None if process.returncode else pickle.loads(output)


if __name__ == "__main__":
    gc.disable()  # rows make no cycles
    sys.stdout.buffer.write(pickle.dumps(scan_part(*pickle.load(sys.stdin.buffer))))
