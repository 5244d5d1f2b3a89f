"""Streaming a file's rows in batches, each with the exact text that it came from."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import chain, compress
from operator import itemgetter
from typing import NamedTuple

from mcp_host.tabular.delimited.guards import has_guards, unguarded
from mcp_host.tabular.delimited.layout import Layout, read_blocks
from mcp_host.tabular.delimited.parsing import Progress

_DAY_UP_TO_12 = re.compile(r"^(\d{4})-(\d\d)-(0\d|1[0-2])\b")


class Record(NamedTuple):
    line: int
    """Where it starts, counting from 1."""
    cells: list[str]
    """One for each column, or none at all for a row that is blank or left out."""
    text: str
    """As it is in the file, with its line end."""
    problem: str = ""
    """Why it is malformed. Missing cells are then empty, and extra ones left out."""


class Batch:
    """Consecutive records. `rows` is quick; `records` also has blank rows, text and lines."""

    def __init__(
        self,
        layout: Layout,
        line: int,
        lines: list[str],
        parsed: list[list[str]],
        ends: Sequence[int],
        left_out: Collection[int] = (),
        above: Sequence[str] = (),
    ) -> None:
        """`above` is the last row before these, from which labels are filled down."""
        if layout.positions is not None:
            parsed = [[row[at] for at in layout.positions if at < len(row)] for row in parsed]
        self._left_out = (
            {n for n in range(line, line + len(lines)) if n in left_out} if left_out else set()
        )
        self._layout = layout
        self._line = line
        self._lines = lines
        self._parsed = parsed
        self._ends = ends
        self._above = above
        self.text = "".join(lines)
        if len(self.text) > layout.limits.max_field_length:
            self._check_lengths()

    @cached_property
    def rows(self) -> list[list[str]]:
        """The cells of every row that is not blank."""
        if self._has_regular_rows:
            return self._without_empty_lines
        return [record.cells for record in self.records if record.cells]

    @cached_property
    def records(self) -> list[Record]:
        starts = chain([0], self._ends)
        spans = zip(self._parsed, starts, self._ends, strict=False)
        if self._is_regular:
            return [Record(self._line + a, row, "".join(self._lines[a:b])) for row, a, b in spans]
        records = [
            self._fit_to_columns(self._line + a, row, self._lines[a:b]) for row, a, b in spans
        ]
        if self._needs_corrections:
            self._correct([record.cells for record in records if record.cells])
        return records

    @property
    def row_lines(self) -> Sequence[int]:
        """The line on which each of `rows` starts."""
        if self._is_regular and len(self._parsed) == len(self._lines):
            return range(self._line, self._line + len(self._lines))
        if self._has_regular_rows:
            starts = compress(chain([0], self._ends), self._parsed)
            return [self._line + start for start in starts]
        return [record.line for record in self.records if record.cells]

    @property
    def malformed(self) -> list[Record]:
        return [] if self._has_regular_rows else [one for one in self.records if one.problem]

    @property
    def blank_rows(self) -> int:
        dropped = len(self.malformed) if self._layout.drops_malformed else 0
        return len(self._parsed) - len(self.rows) - len(self._left_out) - dropped

    @property
    def last_row(self) -> Sequence[str]:
        """What the next batch has `above` it, where that matters."""
        return self.rows[-1] if self._layout.filled_down and self.rows else self._above

    @property
    def is_plain(self) -> bool:
        """Whether the text is strict RFC 4180 with one kind of line end, which engines agree on."""
        if not self._is_regular or self._layout.positions is not None:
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
    def _without_empty_lines(self) -> list[list[str]]:
        return list(filter(None, self._parsed)) if self._layout.skip_blank_rows else self._parsed

    @property
    def _is_regular(self) -> bool:
        return self._has_regular_rows and len(self._without_empty_lines) == len(self._parsed)

    @cached_property
    def _has_regular_rows(self) -> bool:
        """Whether the parsed rows can be used as they are, judged without a loop in Python."""
        layout, rows = self._layout, self._without_empty_lines
        dialect = layout.dialect
        return (
            not dialect.trim_spaces
            and not self._left_out
            and not self._needs_corrections
            and set(map(len, rows)) == {len(layout.columns)} != {0}
            and not (dialect.quotechar and dialect.quotechar in self._unquoted)
            and (
                all(map(str.strip, map(itemgetter(0), rows)))
                or all(map(str.strip, map("".join, rows)))
            )
        )

    @cached_property
    def _has_guards(self) -> bool:
        layout = self._layout
        return layout.origin is None and has_guards(self.text, layout.dialect.delimiter)

    @property
    def _needs_corrections(self) -> bool:
        return bool(self._layout.filled_down or self._layout.swapped) or self._has_guards

    def _correct(self, rows: list[list[str]]) -> None:
        above = self._above
        for row in rows:
            if self._has_guards:
                row[:] = map(unguarded, row)
            for at in self._layout.swapped:
                row[at] = _DAY_UP_TO_12.sub(r"\1-\3-\2", row[at])
            for at in self._layout.filled_down:
                if above and not row[at].strip():
                    row[at] = above[at]
            above = row

    def _fit_to_columns(self, line: int, cells: list[str], lines: list[str]) -> Record:
        layout, text = self._layout, "".join(lines)
        if line in self._left_out:
            return Record(line, [], text)
        dialect, size = layout.dialect, len(layout.columns)
        quoted = bool(dialect.quotechar) and dialect.quotechar in text
        may_be_blank = not quoted or layout.positions is not None
        if may_be_blank and not "".join(cells).strip():
            return Record(line, [] if layout.skip_blank_rows else _pad(cells, size), text)
        if dialect.trim_spaces:
            cells = [cell.strip(" ") for cell in cells]
            lines = [re.sub(rf" +(?={re.escape(dialect.delimiter)}|\r|$)", "", s) for s in lines]
        problem = ""
        if quoted and not dialect.is_well_quoted(lines):
            problem = "has a stray or unclosed quote"
            if len(lines) > 1:
                problem += f", which joins it with the next {len(lines) - 1:,} line(s)"
        elif len(cells) < min(size, len(layout.header) or size):
            problem = f"has {len(cells)} of {size} cells"
        elif len(cells) > layout.width or "".join(cells[size:]).strip():
            extra = dialect.delimiter.join(cells[size:])[:40]
            problem = f'has {len(cells)} cells, not {size} (left out: "{extra}")'
        is_dropped = problem and layout.drops_malformed
        return Record(line, [] if is_dropped else _pad(cells, size), text, problem)

    def _check_lengths(self) -> None:
        limits = self._layout.limits
        for row, start in zip(self._parsed, chain([0], self._ends), strict=False):
            if (longest := max(map(len, row), default=0)) > limits.max_field_length:
                place = (
                    f"{self._layout.place(self._line + start).capitalize()} of {self._layout.name}"
                )
                raise limits.refusal(
                    f"{place} has a cell of {longest:,} characters", "max_field_length"
                )


def _pad(cells: list[str], size: int) -> list[str]:
    """Exactly `size` cells: missing ones are empty, and extra ones are left out."""
    return cells if len(cells) == size else [*cells, *[""] * size][:size]


def batches(layout: Layout, progress: Progress | None = None) -> Iterator[Batch]:
    """Every record between the header and the footer, totals too, a few thousand at a time."""
    above: Sequence[str] = ()
    for block in read_blocks(layout, progress):
        batch = Batch(layout, *block, above=above)
        above = batch.last_row
        yield batch


def margins(layout: Layout) -> tuple[str, str, str]:
    """The text around the rows: title lines, header and footer. A byte-order mark is not in it."""
    with layout.path.open(encoding=layout.encoding.codec, newline="") as stream:
        stream.read(len(layout.encoding.bom))
        above = [stream.readline() for _ in range(layout.first_line - 1)]
        footer = ""
        if layout.last_line is not None:
            numbered = enumerate(stream, layout.first_line)
            footer = "".join(text for line, text in numbered if line > layout.last_line)
    return "".join(above[: layout.skipped_lines]), "".join(above[layout.skipped_lines :]), footer
