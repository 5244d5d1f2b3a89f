"""Delimited text as blocks of whole records. Python's `csv` defines what a record is."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from mcp_host.tabular.dialects import Dialect, split_lines
from mcp_host.tabular.encodings import Encoding, read_text
from mcp_host.tabular.options import Limits

Progress = Callable[[int, int], object]
"""Called with the bytes read and the file's size. It may raise to stop the reading."""


class Block(NamedTuple):
    line: int
    """Where it starts, counting from 1."""
    lines: list[str]
    parsed: list[list[str]]
    ends: Sequence[int]
    """For each record, the count of `lines` up to its end."""

    def numbered_rows(self) -> Iterator[tuple[int, list[str]]]:
        for start, cells in zip(chain([0], self.ends), self.parsed, strict=False):
            yield self.line + start, cells


def parse_blocks(
    path: Path,
    encoding: Encoding,
    dialect: Dialect,
    limits: Limits,
    wanted: range,
    progress: Progress | None = None,
) -> Iterator[Block]:
    """The records on the `wanted` lines, a few thousand at a time."""
    size = path.stat().st_size
    line, unfinished = 1, ""
    for piece, position in read_text(path, encoding):
        if progress:
            progress(position, size)
        text = unfinished + piece
        lines = split_lines(text)
        partial_line = lines.pop() if piece and not text.endswith("\n") else ""
        above = min(len(lines), max(0, wanted.start - line))
        line += above
        lines = lines[above : above + wanted.stop - line]
        is_last = not piece or line + len(lines) >= wanted.stop
        parsed, ends = _parse(dialect, text, lines, is_last)
        used = ends[-1] if ends else 0
        if used:
            yield Block(line, lines[:used], parsed, ends)
        if is_last:
            return
        line += used
        unfinished = "".join(lines[used:]) + partial_line
        if len(unfinished) > 2 * limits.max_field_length + (1 << 22):
            raise limits.refusal(
                f"The row on line {line} of {path.name} has a quote that never closes "
                '(options.quotechar="" ignores quotes) or a very long cell',
                "max_field_length",
            )


def _parse(
    dialect: Dialect, text: str, lines: list[str], is_last: bool
) -> tuple[list[list[str]], Sequence[int]]:
    """The whole records in `lines`, and the count of lines up to the end of each."""
    if not any(mark and mark in text for mark in (dialect.quotechar, dialect.escapechar)):
        return list(dialect.reader(lines)), range(1, len(lines) + 1)
    # An added blank line is a record of its own unless the last real one is still open.
    reader = dialect.reader(lines if is_last else [*lines, "\n"])
    parsed, ends = [], []
    for row in reader:
        parsed.append(row)
        ends.append(reader.line_num)
    return (parsed, ends) if is_last else (parsed[:-1], ends[:-1])
