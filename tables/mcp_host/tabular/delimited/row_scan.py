"""Gathering the evidence of every row: through a row pattern where it can, else cell by cell."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from mcp_host.tabular.delimited.blocks import BlockSize
from mcp_host.tabular.delimited.counting import count_byte
from mcp_host.tabular.delimited.dialects import count_lines, is_standard
from mcp_host.tabular.delimited.encodings import Piece
from mcp_host.tabular.delimited.guards import has_guards
from mcp_host.tabular.delimited.layout import Layout, parser_for
from mcp_host.tabular.delimited.parsing import Block
from mcp_host.tabular.delimited.plain_copy import plain_rows
from mcp_host.tabular.delimited.records import Batch
from mcp_host.tabular.reports.cells import Rows, filled
from mcp_host.tabular.reports.endings import repeats_header
from mcp_host.tabular.reports.total_words import has_total_label
from mcp_host.tabular.values.column_stats import ColumnStats

if TYPE_CHECKING:
    from mcp_host.tabular.delimited.row_pattern import RowPattern

MOST_MALFORMED = 100
# Past this, making the pattern costs more than it saves.
_WIDEST_PATTERN = 500
_ODD_SHARE = 0.01
# Even a rare notation is proven in the end, and then its rows need not be picked out.
_ODD_BLOCKS_TO_LEARN_FROM = 64
_LONGEST_HELD = 4096


@dataclass
class Scan:
    column_stats: list[ColumnStats]
    row_count: int = 0
    blank_rows: int = 0
    malformed_count: int = 0
    malformed: list[tuple[int, str]] = field(default_factory=list)
    repeated_headers: list[int] = field(default_factory=list)
    has_shifted_cells: bool = False
    """Some malformed row has several cells, so they may be under the wrong names."""
    has_total_label: bool = False
    blocks: list[BlockSize] = field(default_factory=list)
    last_texts: list[str] = field(default_factory=list)
    """Those of the last three blocks."""

    def extend(self, later: "Scan", base: Sequence[ColumnStats], first_line: int) -> None:
        """Add the scan of what follows, which began with `base` and counted its lines from 0."""
        for own, found, known in zip(self.column_stats, later.column_stats, base, strict=True):
            own.add_since(found, known)
        self.row_count += later.row_count
        self.blank_rows += later.blank_rows
        self.malformed_count += later.malformed_count
        self.malformed += [(first_line + line, problem) for line, problem in later.malformed]
        del self.malformed[MOST_MALFORMED:]
        self.repeated_headers += [first_line + line for line in later.repeated_headers]
        self.has_shifted_cells |= later.has_shifted_cells
        self.has_total_label |= later.has_total_label
        self.blocks += later.blocks
        self.last_texts = [*self.last_texts, *later.last_texts][-3:]


@dataclass(frozen=True)
class Task:
    layout: Layout
    null_values: frozenset[str]
    left_out: frozenset[int] = frozenset()
    """The lines on which rows start that are not data."""
    is_careful: bool = False
    """Judge every cell singly."""
    copy_to: Path | None = None
    """Where to write the plain copy on the way."""


class Scanner:
    """It writes the rows to `copy` too, in plain form."""

    def __init__(
        self, task: Task, column_stats: list[ColumnStats], line: int, copy: BinaryIO | None
    ) -> None:
        self._copy = copy
        self.scan = Scan(column_stats)
        self.parser = parser_for(task.layout, line)
        self._task = task
        self._layout = layout = task.layout
        self._pattern: RowPattern | None = None
        self._blocks_until_renewal = self._renewals = self._odd_blocks = 0
        self._above: Sequence[str] = ()
        self._held = ""
        """The start of a record that the last piece cut, inside a quoted cell."""
        self.can_match = (
            not task.is_careful
            and is_standard(layout.dialect)
            and layout.newline != "\r"
            and not (layout.filled_down or layout.swapped)
            and 0 < len(layout.columns) == layout.width <= _WIDEST_PATTERN
        )

    @property
    def is_between_records(self) -> bool:
        return self.parser.is_between_records and not self._held

    def add(self, piece: Piece) -> None:
        """Take the next whole lines."""
        held, self._held = self._held, ""
        text = held + piece.text
        if self._suits_pattern(text):
            data = held.encode() + piece.utf8
            end = _end_of_records(data)
            rest = data[end:].decode()
            if end and self._add_matching(text[: len(text) - len(rest)], data[:end]):
                self._held = rest
                return
        self._look_for_total_label(text)
        if block := self.parser.feed(text):
            self._add_parsed(block)

    def finish(self) -> Scan:
        self._look_for_total_label(self._held)
        if block := self.parser.finish(self._held):
            self._add_parsed(block)
        return self.scan

    def _suits_pattern(self, text: str) -> bool:
        if not (self.can_match and self.scan.row_count and self.parser.is_between_records):
            return False
        if len(text) > self._layout.limits.max_field_length or "\x1f" in text:
            return False
        if not self._layout.origin and has_guards(text, self._layout.dialect.delimiter):
            return False
        if self._task.left_out:
            lines = range(self.parser.line, self.parser.line + count_lines(text))
            if not self._task.left_out.isdisjoint(lines):
                return False
        return _is_composed(text)

    def _add_matching(self, text: str, data: bytes) -> bool:
        """Add whole records, unless they need a closer look."""
        if self._pattern is None:
            from mcp_host.tabular.delimited.row_pattern import compile_pattern

            stats, nulls = self.scan.column_stats, self._task.null_values
            self._pattern = compile_pattern(self._layout, stats, nulls)
        if self._pattern is None:
            self.can_match = False
            return False
        matched = self._pattern.add(data)
        if matched is None:
            self._renew_pattern()
            return False
        if matched.odd_rows:
            self._add_odd_rows(matched.odd_rows, among=matched.rows)
        if matched.has_total_word:
            self._look_for_total_label(text)
        self.parser.line += matched.lines
        self._add_block(text, BlockSize(len(text), matched.lines, matched.rows, is_plain=True))
        if self._copy:
            self._copy.write(plain_rows(self._layout, data, None))
        return True

    def _add_odd_rows(self, texts: list[str], among: int) -> None:
        self._add_cells(list(self._layout.dialect.reader(texts)))
        self._odd_blocks += 1
        if len(texts) > _ODD_SHARE * among:
            self._renew_pattern()
        elif self._odd_blocks % _ODD_BLOCKS_TO_LEARN_FROM == 0:
            self._pattern = None

    def _renew_pattern(self) -> None:
        """Less and less often, since some columns never settle."""
        self._blocks_until_renewal -= 1
        if self._blocks_until_renewal < 0:
            self._pattern = None
            self._blocks_until_renewal = self._renewals
            self._renewals += 1

    def _look_for_total_label(self, text: str) -> None:
        if not self.scan.has_total_label:
            self.scan.has_total_label = has_total_label(text, self._layout.dialect.delimiter)

    def _add_parsed(self, block: Block) -> None:
        scan, left_out = self.scan, self._task.left_out
        batch = Batch(self._layout, *block, left_out, self._above)
        self._add_cells(batch.rows)
        scan.blank_rows += batch.blank_rows
        malformed = batch.malformed
        scan.malformed_count += len(malformed)
        scan.has_shifted_cells |= any(filled(record.cells) > 1 for record in malformed)
        room = MOST_MALFORMED - len(scan.malformed)
        scan.malformed += [(record.line, record.problem) for record in malformed[:room]]
        scan.repeated_headers += [batch.row_lines[at] for at in self._repeated_headers(batch.rows)]
        counts = len(batch.text), len(block.lines), len(batch.rows)
        size = BlockSize(*counts, batch.is_plain, batch.blank_rows > 0, self._above)
        self._above = batch.last_row
        self._add_block(batch.text, size)
        if self._copy:
            self._copy.write(plain_rows(self._layout, batch.text.encode(), batch))

    def _add_cells(self, rows: Rows) -> None:
        nulls = self._task.null_values
        for stats, cells in zip(self.scan.column_stats, zip(*rows, strict=True), strict=False):
            stats.add([cell for cell in cells if cell not in nulls] if nulls else cells)

    def _add_block(self, text: str, size: BlockSize) -> None:
        scan, limits = self.scan, self._layout.limits
        scan.blocks.append(size)
        scan.last_texts = [*scan.last_texts[-2:], text]
        scan.row_count += size.rows
        if scan.row_count > limits.max_rows:
            raise limits.refusal(f"{self._layout.name} has too many rows", "max_rows")

    def _repeated_headers(self, rows: Rows) -> list[int]:
        header = self._layout.own_cells(self._layout.header)
        if min(len(header), len(self._layout.columns)) < 2:
            return []
        second = header[1]
        return [
            at for at, row in enumerate(rows) if row[1] == second and repeats_header(row, header)
        ]


def _end_of_records(data: bytes) -> int:
    """Where the last whole record ends, if the quotes are in order. 0 if that is far back."""
    end = len(data)
    quotes = count_byte(data, b'"')
    while quotes % 2:
        line_start = data.rfind(b"\n", 0, end - 1) + 1
        quotes -= data.count(b'"', line_start, end)
        end = line_start
        if len(data) - end > _LONGEST_HELD:
            return 0
    return end


def _is_composed(text: str) -> bool:
    """Latin-1 has no combining marks, and is far quicker to test for."""
    is_latin = text.isascii() or len(text.encode("latin-1", "ignore")) == len(text)
    return is_latin or unicodedata.is_normalized("NFC", text)
