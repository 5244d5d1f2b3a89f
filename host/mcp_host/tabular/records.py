"""Streaming a file's rows in batches, each with the exact text that it came from."""

import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from operator import itemgetter
from typing import TYPE_CHECKING, NamedTuple

from mcp_host.tabular.dialects import split_lines
from mcp_host.tabular.text import decoded

if TYPE_CHECKING:
    from mcp_host.tabular.layout import Layout

Progress = Callable[[int, int], object]
"""Called with the bytes read and the file's size. It may raise to stop the reading."""


class Record(NamedTuple):
    line: int
    """Where it starts, counting from 1."""
    cells: list[str]
    """One for each column, or none at all for a blank row."""
    text: str
    """As it is in the file, with its line end."""
    problem: str = ""
    """Why it is malformed. Missing cells are then empty, and extra ones left out."""


class Batch:
    """Consecutive records. `rows` is quick; `records` also has blank rows, text and lines."""

    def __init__(
        self,
        layout: "Layout",
        line: int,
        lines: list[str],
        parsed: list[list[str]],
        ends: Sequence[int],
    ) -> None:
        self._layout = layout
        self._line = line
        self._lines = lines
        self._parsed = parsed
        self._ends = ends
        self.text = "".join(lines)
        if len(self.text) > layout.limits.max_field_length:
            self._check_lengths()

    @cached_property
    def rows(self) -> list[list[str]]:
        """The cells of every row that is not blank."""
        if self._is_tidy:
            return self._parsed
        return [record.cells for record in self.records if record.cells]

    @cached_property
    def records(self) -> list[Record]:
        starts = chain([0], self._ends)
        spans = zip(self._parsed, starts, self._ends, strict=False)
        if self._is_tidy:
            return [Record(self._line + a, row, "".join(self._lines[a:b])) for row, a, b in spans]
        return [self._mend(self._line + a, row, self._lines[a:b]) for row, a, b in spans]

    @property
    def malformed(self) -> list[Record]:
        return [] if self._is_tidy else [record for record in self.records if record.problem]

    @property
    def blank_rows(self) -> int:
        return len(self._parsed) - len(self.rows)

    @property
    def is_plain(self) -> bool:
        """Whether the text is strict RFC 4180 with one kind of line end, which engines agree on."""
        if not self._is_tidy:
            return False
        bare = self._unquoted
        if self._layout.newline == "\n":
            return "\r" not in bare
        return bare.count("\r") == bare.count("\n") == bare.count("\r\n")

    @cached_property
    def _unquoted(self) -> str:
        """The text without its properly quoted cells."""
        dialect = self._layout.dialect
        if not dialect.quotechar or dialect.quotechar not in self.text:
            return self.text
        q, inside = re.escape(dialect.quotechar), rf"[^{re.escape(dialect.delimiter)}\r\n]"
        return re.sub(
            rf"{q}(?<!{inside}{q})[^{q}]*+(?:{q}{q}[^{q}]*+)*+{q}(?!{inside})", "_", self.text
        )

    @cached_property
    def _is_tidy(self) -> bool:
        """Whether the parsed rows can be used as they are, judged without a loop in Python."""
        layout, rows = self._layout, self._parsed
        dialect = layout.dialect
        return (
            not dialect.trim_spaces
            and set(map(len, rows)) == {len(layout.columns)} != {0}
            and not (dialect.quotechar and dialect.quotechar in self._unquoted)
            and (
                all(map(str.strip, map(itemgetter(0), rows)))
                or all(map(str.strip, map("".join, rows)))
            )
        )

    def _mend(self, line: int, cells: list[str], lines: list[str]) -> Record:
        layout, text = self._layout, "".join(lines)
        dialect, size = layout.dialect, len(layout.columns)
        quoted = bool(dialect.quotechar) and dialect.quotechar in text
        if not quoted and not "".join(cells).strip():
            return Record(
                line, [] if layout.skip_blank_rows else [*cells, *[""] * size][:size], text
            )
        if dialect.trim_spaces:
            cells = [cell.strip(" ") for cell in cells]
            lines = [re.sub(rf" +(?={re.escape(dialect.delimiter)}|\r|$)", "", s) for s in lines]
        problem = ""
        if quoted and not dialect.is_well_quoted(lines):
            joined = f", which joins it with the next {len(lines) - 1:,} line(s)" * (len(lines) > 1)
            problem = f"has a stray or unclosed quote{joined}"
        elif len(cells) < size:
            problem = f"has {len(cells)} of {size} cells"
        elif len(cells) > layout.width or "".join(cells[size:]).strip():
            extra = dialect.delimiter.join(cells[size:])[:40]
            problem = f'has {len(cells)} cells, not {size} (left out: "{extra}")'
        return Record(
            line, cells if len(cells) == size else [*cells, *[""] * size][:size], text, problem
        )

    def _check_lengths(self) -> None:
        limits = self._layout.limits
        for row, start in zip(self._parsed, chain([0], self._ends), strict=False):
            if (longest := max(map(len, row), default=0)) > limits.max_field_length:
                place = f"Line {self._line + start} of {self._layout.path.name}"
                raise limits.refusal(
                    f"{place} has a cell of {longest:,} characters", "max_field_length"
                )


def batches(layout: "Layout", progress: Progress | None = None) -> Iterator[Batch]:
    """Every record between the header and the footer, a few thousand at a time."""
    dialect, limits = layout.dialect, layout.limits
    size = layout.path.stat().st_size
    marks = [mark for mark in (dialect.quotechar, dialect.escapechar) if mark]
    line, carried = 1, ""
    for piece, position in decoded(layout.path, layout.encoding):
        if progress:
            progress(position, size)
        text = carried + piece
        lines = split_lines(text)
        partial = lines.pop() if piece and not text.endswith("\n") else ""
        above = min(len(lines), max(0, layout.first_line - line))
        line += above
        lines = lines[
            above : None if layout.last_line is None else above + layout.last_line + 1 - line
        ]
        is_last = not piece or (
            layout.last_line is not None and line + len(lines) > layout.last_line
        )
        if any(mark in text for mark in marks):
            parsed, ends = _parse(layout, lines, is_last)
        else:
            parsed, ends = list(dialect.reader(lines)), range(1, len(lines) + 1)
        used = ends[-1] if ends else 0
        if used:
            yield Batch(layout, line, lines[:used], parsed, ends)
        if is_last:
            return
        line += used
        carried = "".join(lines[used:]) + partial
        if len(carried) > 2 * limits.max_field_length + (1 << 22):
            raise limits.refusal(
                f"The row on line {line} of {layout.path.name} has a quote that never closes "
                '(options.quotechar="" ignores quotes) or a very long cell',
                "max_field_length",
            )


def _parse(
    layout: "Layout", lines: list[str], is_last: bool
) -> tuple[list[list[str]], Sequence[int]]:
    """The whole records in `lines`, and the count of lines up to the end of each."""
    # An added blank line is a record of its own unless the last real one is still open.
    reader = layout.dialect.reader(lines if is_last else [*lines, "\n"])
    parsed, ends = [], []
    for row in reader:
        parsed.append(row)
        ends.append(reader.line_num)
    return (parsed, ends) if is_last else (parsed[:-1], ends[:-1])


def footer_line(layout: "Layout", rows: int) -> int:
    """The line on which the last `rows` rows begin."""
    last: deque[int] = deque(maxlen=rows)
    for batch in batches(layout):
        last.extend(record.line for record in batch.records if "".join(record.cells).strip())
    return last[0] if last else layout.first_line


def margins(layout: "Layout") -> tuple[str, str, str]:
    """The text around the rows: title lines, header and footer. A byte-order mark is not in it."""
    with layout.path.open(encoding=layout.encoding.codec, newline="") as stream:
        stream.read(len(layout.encoding.bom))
        above = [stream.readline() for _ in range(layout.first_line - 1)]
        footer = ""
        if layout.last_line is not None:
            numbered = enumerate(stream, layout.first_line)
            footer = "".join(text for line, text in numbered if line > layout.last_line)
    return "".join(above[: layout.skipped_lines]), "".join(above[layout.skipped_lines :]), footer
