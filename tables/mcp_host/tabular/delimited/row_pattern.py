"""Patterns for whole rows. They check every byte many times faster than cells can be judged.

RE2 tries them all in one pass. It has no lookaround, so what must not be there has its own pattern.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import re2

from mcp_host.tabular.delimited.cell_patterns import Values, known_values
from mcp_host.tabular.delimited.counting import count_cells, count_rows
from mcp_host.tabular.delimited.layout import Layout
from mcp_host.tabular.reports.total_words import TOTAL_WORD
from mcp_host.tabular.sql import SPACES
from mcp_host.tabular.values.column_stats import USUAL_MISSING, ColumnStats

# With no lone carriage return, lines can be counted by their line feeds.
_INSIDE_QUOTES = '(?:[^"\r]|""|\r\n)*'
_ANYTHING = "(?s:.*)"
_MEMORY_BYTES = 32 << 20
# Picking out an odd row takes as long as parsing this many bytes. A few are always worth it.
_ODD_ROW_COST = 200
_FEW_ODD_ROWS_COST = 8192


class Matched(NamedTuple):
    rows: int
    lines: int
    odd_rows: list[str]
    """Those with some cell that must be looked at. The others are in the stats already."""
    has_total_word: bool


def compile_pattern(
    layout: Layout, column_stats: Sequence[ColumnStats], null_values: Collection[str]
) -> "RowPattern | None":
    """None if the columns have so many notations that it would not fit RE2's memory."""
    try:
        return RowPattern(layout, column_stats, null_values)
    except re2.error:
        return None


class RowPattern:
    """For UTF-8 in a standard dialect. It knows what the stats knew when it was made."""

    def __init__(
        self, layout: Layout, column_stats: Sequence[ColumnStats], null_values: Collection[str]
    ) -> None:
        self._layout = layout
        self._stats = column_stats
        self._null_values = null_values
        self._delimiter = re.escape(layout.dialect.delimiter)
        self._bare = f'[^{self._delimiter}"\r\n]*'
        self._any_cell = f'(?:{self._bare}|"{_INSIDE_QUOTES}")'
        self._values: dict[int, Values] = {}
        self._absent: dict[int, list[str]] = {}
        """For each column that is not text, its ways to write that a cell has no value."""
        for at, stats in enumerate(column_stats):
            if not stats.is_text:
                self._learn(at, stats)

        columns = range(len(column_stats))
        any_row = self._row(self._any_cell for _ in columns)
        known_rows = f"(?:{self._row(map(self._known_cell, columns))})*"
        options = re2.Options()
        options.max_mem, options.log_errors = _MEMORY_BYTES, False
        self._any_row = re2.compile(any_row, options)
        self._known_rows = re2.compile(known_rows, options)
        re2.purge()  # else it keeps a hundred of them, each with its memory
        self._all = re2.Set.FullMatchSet(options)
        self._is_well_formed = self._all.Add(f"(?:{any_row})*")
        self._is_known = self._all.Add(known_rows)
        self._needs_a_look = self._all.Add(f"(?:{any_row})*(?:{self._telling_row()}){_ANYTHING}")
        self._has_total_word = self._all.Add(f"(?:{_ANYTHING}[^A-Za-z])?{TOTAL_WORD}{_ANYTHING}")
        self._all.Compile()

    def add(self, data: bytes) -> Matched | None:
        """Add the known rows of whole records to the stats. None if they need a closer look."""
        found = self._all.Match(data) or ()
        if self._is_well_formed not in found or self._needs_a_look in found:
            return None
        parts = (data, []) if self._is_known in found else self._pick_out_odd_rows(data)
        if parts is None:
            return None
        known, odd_rows = parts
        rows, lines = count_rows(known)
        self._add_to_stats(known, rows)
        lines += sum(row.count("\n") for row in odd_rows)
        return Matched(rows + len(odd_rows), lines, odd_rows, self._has_total_word in found)

    def _pick_out_odd_rows(self, data: bytes) -> tuple[bytes, list[str]] | None:
        """The known rows and the others, unless parsing them all would be as quick."""
        known, odd_rows = [], []
        position = cost = 0
        while (end := self._known_rows.match(data, position).end()) < len(data):
            known.append(data[position:end])
            position = self._any_row.match(data, end).end()
            odd_rows.append(data[end:position].decode())
            cost += _ODD_ROW_COST + position - end
            if cost > _FEW_ODD_ROWS_COST + position * 3 // 4:
                return None
        return b"".join([*known, data[position:]]), odd_rows

    def _add_to_stats(self, known: bytes, rows: int) -> None:
        absent = {at: self._absent[at] for at in self._values if self._absent[at]}
        gaps = count_cells(known, self._layout.dialect.delimiter, len(self._stats), absent)
        for at, values in self._values.items():
            if cells := rows - gaps.get(at, 0):
                self._stats[at].filled += cells
                values.add(cells)

    def _learn(self, at: int, stats: ColumnStats) -> None:
        words = [*stats.missing, *self._null_values, *([""] if stats.has_empty_cells else [])]
        self._absent[at] = [word for word in words if re.fullmatch(self._bare, word)]
        values = known_values(stats, self._layout.dialect.delimiter)
        # A word that needs quotes cannot be counted, and as "1,000" it could pass for a value.
        if values and len(self._absent[at]) == len(words):
            self._values[at] = values

    def _row(self, cells: Iterable[str]) -> str:
        return self._delimiter.join(cells) + self._layout.newline

    def _known_cell(self, at: int) -> str:
        if at not in self._absent:
            return self._any_cell
        forms = [self._exactly(word) for word in self._absent[at]]
        if values := self._values.get(at):
            forms += filter(None, [values.bare, f'"{values.quoted}"'])
        return _one_of(forms)

    def _telling_row(self) -> str:
        """The start of a row that is blank, may be the header again, or tells something of text."""
        forms = [f'[{SPACES}{self._delimiter}"]*\n']
        end = f"[{self._delimiter}\r\n]"
        if len(header := self._layout.own_cells(self._layout.header)) > 1:
            forms.append(f"{self._any_cell}{self._delimiter}{self._exactly(header[1])}{end}")
        later_cells = _one_of([])
        for stats in reversed(self._stats):
            here = f"{self._unseen_in_text(stats)}{end}|" if stats.is_text else ""
            later_cells = f"(?:{here}{self._any_cell}{self._delimiter}{later_cells})"
        return "|".join([*forms, later_cells])

    def _unseen_in_text(self, stats: ColumnStats) -> str:
        """A column's first space at the end of a cell, or its first use of a word for no value."""
        seen = {*stats.missing, *self._null_values}
        forms = [self._exactly(word) for word in USUAL_MISSING if word not in seen]
        if not stats.padded:
            forms += [f" {self._bare}", f"{self._bare} "]
            forms += [f'" {_INSIDE_QUOTES}"', f'"{_INSIDE_QUOTES} "']
        return _one_of(forms)

    def _exactly(self, cell: str) -> str:
        quoted = '"' + re.escape(cell.replace('"', '""')) + '"'
        return f"(?:{re.escape(cell)}|{quoted})" if re.fullmatch(self._bare, cell) else quoted


def _one_of(forms: Sequence[str]) -> str:
    return f"(?:{'|'.join(forms)})" if forms else r"[^\s\S]"
