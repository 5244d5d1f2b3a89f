"""Delimited text as blocks of whole records. Python's `csv` defines what a record is."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from mcp_host.errors import ToolError
from mcp_host.tabular.delimited.dialects import Dialect, count_lines, split_lines
from mcp_host.tabular.delimited.encodings import Piece
from mcp_host.tabular.notices import Notice
from mcp_host.tabular.options import Limits

Progress = Callable[[int, int], object]
"""Called with the bytes read and the file's size. It may raise to stop the reading."""

_LONGEST_ROW_OF_SHORT_CELLS = 1 << 22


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


def whole_lines(
    pieces: Iterable[Piece], first: int, last: int | None, limits: Limits
) -> Iterator[Piece]:
    """The lines from `first` to `last`, some at a time."""
    line, held = 1, ""
    for piece in pieces:
        text = held + piece.text
        cut = _end_of_lines(text) if piece.text else len(text)
        text, held = text[:cut], text[cut:]
        if len(held) > 2 * limits.max_field_length + _LONGEST_ROW_OF_SHORT_CELLS:
            raise limits.refusal("A line has a very long cell", "max_field_length")
        if line < first or last is not None:
            start, line = line, line + count_lines(text)
            if line <= first:
                continue
            if start < first or (last is not None and line > last + 1):
                stop = None if last is None else max(0, last + 1 - start)
                text = "".join(split_lines(text)[max(0, first - start) : stop])
        if text:
            yield piece if text == piece.text else Piece(text, piece.position)
        if last is not None and line > last:
            return


def _end_of_lines(text: str) -> int:
    """A carriage return at the very end may be half of a line end."""
    after_line_feed = text.rfind("\n") + 1
    return max(after_line_feed, text.rfind("\r", after_line_feed, -1) + 1)


class Parser:
    """Takes whole lines, and gives whole records. A quoted cell may go on in the next lines."""

    def __init__(self, name: str, dialect: Dialect, limits: Limits, line: int) -> None:
        self.line = line
        """Where the next record starts."""
        self._name = name
        self._dialect = dialect
        self._limits = limits
        self._unfinished = ""
        self._parsed_size = 0

    @property
    def is_between_records(self) -> bool:
        return not self._unfinished

    def feed(self, text: str) -> Block | None:
        self._unfinished += text
        # Parsing an open record again for every piece would take quadratic time.
        is_due = len(self._unfinished) >= 2 * self._parsed_size
        has_passed_limit = (
            self._parsed_size <= self._limits.max_field_length < len(self._unfinished)
        )
        return self._take(is_last=False) if is_due or has_passed_limit else None

    def finish(self, text: str = "") -> Block | None:
        self._unfinished += text
        return self._take(is_last=True)

    def _take(self, *, is_last: bool) -> Block | None:
        lines = split_lines(self._unfinished)
        parsed, ends = self._parse(lines, is_last=is_last)
        used = ends[-1] if ends else 0
        block = Block(self.line, lines[:used], parsed, ends)
        self.line += used
        self._unfinished = "".join(lines[used:])
        self._parsed_size = len(self._unfinished)
        return block if used else None

    def _parse(self, lines: list[str], *, is_last: bool) -> tuple[list[list[str]], Sequence[int]]:
        marks = (self._dialect.quotechar, self._dialect.escapechar)
        if not any(mark and mark in self._unfinished for mark in marks):
            return list(self._dialect.reader(lines)), range(1, len(lines) + 1)
        # An added blank line is a record of its own unless the last real one is still open.
        reader = self._dialect.reader([*lines, "\n"])
        parsed, ends = [], []
        for row in reader:
            parsed.append(row)
            ends.append(reader.line_num)
        last = parsed.pop()
        ends.pop()
        used = ends[-1] if ends else 0
        if last and len(last[-1]) > self._limits.max_field_length:
            raise self._unclosed_quote(self.line + used + "".join(last[:-1]).count("\n"))
        if last and is_last:
            return [*parsed, *self._dialect.reader(lines[used:])], [*ends, len(lines)]
        return parsed, ends

    def _unclosed_quote(self, line: int) -> ToolError:
        fact = (
            f"The quote that opens on line {line} of {self._name} never closes, or not within the "
            f"{self._limits.max_field_length:,} characters that a cell may have"
        )
        advice = 'Close it, or pass {options}.quotechar="" to read quotes as text.'
        return ToolError(Notice("malformed", fact, advice, lines=[line]))
