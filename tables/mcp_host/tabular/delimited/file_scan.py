"""Scanning a whole file. The later parts of a large one go to other processes."""

import gc
import os
import pickle
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO, NamedTuple

from mcp_host.tabular.delimited.cell_patterns import needs_recount
from mcp_host.tabular.delimited.encodings import Piece, read_text
from mcp_host.tabular.delimited.layout import Layout, read_lines
from mcp_host.tabular.delimited.parsing import Progress, whole_lines
from mcp_host.tabular.delimited.plain_copy import plain_header
from mcp_host.tabular.delimited.row_scan import Scan, Scanner, Task
from mcp_host.tabular.values.column_stats import ColumnStats

# What is read here first, so that every process starts out knowing the columns.
HEAD_BYTES = 1 << 20
# A smaller part is scanned sooner than a process starts.
PART_BYTES = 16 << 20
_MOST_PROCESSES = 4
_QUOTES_NEARBY = 1 << 16


class _Part(NamedTuple):
    process: "subprocess.Popen[bytes]"
    copy: Path | None


def scan_file(
    task: Task,
    empty_stats: Callable[[], list[ColumnStats]],
    given_separator: str | None,
    progress: Progress | None,
) -> Scan:
    scan = _scan(task, empty_stats(), progress)
    if any(needs_recount(stats, given_separator) for stats in scan.column_stats):
        return _scan(replace(task, is_careful=True), empty_stats(), progress)
    return scan


def scan_part(task: Task, column_stats: list[ColumnStats], span: range) -> Scan | None:
    """The work of another process. None if the part does not end between two records."""
    layout = task.layout
    with _opened(task.copy_to) as copy:
        scanner = Scanner(task, column_stats, 0, copy)
        pieces = read_text(layout.path, layout.encoding, span)
        for piece in whole_lines(pieces, 1, None, layout.limits):
            scanner.add(piece)
        is_last = span.stop >= layout.path.stat().st_size
        return scanner.finish() if is_last or scanner.is_between_records else None


def _scan(task: Task, column_stats: list[ColumnStats], progress: Progress | None) -> Scan:
    layout = task.layout
    spans = [] if task.left_out or layout.filled_down else _later_spans(layout)
    with _opened(task.copy_to) as copy, ExitStack() as stack:
        if copy:
            copy.write(plain_header(layout))
        scanner = Scanner(task, column_stats, layout.first_line, copy)
        parts: list[_Part] = []
        base = column_stats
        for piece in _read_lines_to(layout, spans, progress):
            scanner.add(piece)
            if spans and not parts and piece.position >= HEAD_BYTES:
                base = deepcopy(column_stats)
                parts = [stack.enter_context(_started(task, base, span)) for span in spans]
            if parts and piece.position == spans[0].start:
                wait = progress and partial(progress, piece.position, piece.position)
                if scanner.is_between_records and _join(scanner, parts, base, wait):
                    _append_copies(parts, copy)
                    break
                stack.close()  # read on here: errors and odd quotes then get their true lines
        scan = scanner.finish()
    if scan.row_count > layout.limits.max_rows:
        raise layout.limits.refusal(f"{layout.name} has too many rows", "max_rows")
    return scan


def _opened(copy: Path | None) -> AbstractContextManager[BinaryIO | None]:
    return copy.open("wb") if copy else nullcontext()


def _read_lines_to(
    layout: Layout, spans: list[range], progress: Progress | None
) -> Iterator[Piece]:
    """All the lines, with a piece ending exactly where the later spans begin."""
    if not spans:
        yield from read_lines(layout, progress)
        return
    cut, size = spans[0].start, spans[-1].stop
    mark = len(layout.encoding.bom.encode(layout.encoding.codec))
    for span, first_line in ((range(mark, cut), layout.first_line), (range(cut, size), 1)):
        pieces = read_text(layout.path, layout.encoding, span)
        for piece in whole_lines(pieces, first_line, None, layout.limits):
            if progress:
                progress(piece.position, cut if piece.position <= cut else size)
            yield piece


def _later_spans(layout: Layout) -> list[range]:
    size = layout.path.stat().st_size
    parts = min(_count_cores(), _MOST_PROCESSES, size // PART_BYTES)
    if parts < 2 or layout.last_line is not None or not layout.encoding.is_splittable:
        return []
    # This process gets more, since it is already running.
    lead = min(4 * PART_BYTES, size // parts * 3 // 4)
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
def _started(task: Task, column_stats: list[ColumnStats], span: range) -> Iterator[_Part]:
    # Without -P, a csv.py in the current folder, where a model can write, would run.
    command = [sys.executable, "-P", "-m", "mcp_host.tabular.delimited.file_scan"]
    copy = task.copy_to and task.copy_to.with_name(f"part-{span.start}")
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as process:
        assert process.stdin
        try:
            with suppress(OSError):  # it then gives no answer
                process.stdin.write(pickle.dumps((replace(task, copy_to=copy), column_stats, span)))
                process.stdin.flush()
            yield _Part(process, copy)
        finally:
            process.kill()
            process.wait()
            if copy:
                copy.unlink(missing_ok=True)


def _join(
    scanner: Scanner,
    parts: list[_Part],
    base: list[ColumnStats],
    on_wait: Callable[[], object] | None,
) -> bool:
    """Add what the processes found, unless one of them failed."""
    scans = [_answer(part.process, on_wait) for part in parts]
    if None in scans:
        return False
    for scan in filter(None, scans):
        scanner.scan.extend(scan, base, scanner.parser.line)
        scanner.parser.line += sum(block.lines for block in scan.blocks)
    return True


def _append_copies(parts: list[_Part], copy: BinaryIO | None) -> None:
    for part in parts:
        if copy and part.copy:
            with part.copy.open("rb") as rows:
                shutil.copyfileobj(rows, copy, 1 << 20)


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
