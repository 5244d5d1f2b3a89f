"""Where a table ends: at the notes below it, or where another table begins."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise, takewhile
from typing import NamedTuple

from mcp_host.tabular.reports.cells import (
    Row,
    Rows,
    filled,
    is_status,
    is_value,
    is_word,
    value_columns,
)
from mcp_host.tabular.reports.names import fold
from mcp_host.tabular.reports.total_words import is_total_label

_MOST_NOTES = 60
_MOST_TABLES = 20
_LOOK_AHEAD = 12
_NOTE_HEADING = re.compile(
    r"(?i)(data |foot)?(sources?|notes?|remarks?|quellen?|hinweise?|anmerkung(en)?|stand|fuentes?"
    r"|notas?|fonte|bron|来源|出典|注|источник|примечание)\s*[:：]"
)
_NOTE_START = re.compile(
    r"(?i)```|~~~|# |\*+\s?\w|[†‡©]|\(c\) |\(\d+ rows?\b|[\[(]?\d\d?[\])] \w|end of "
    r"|(report |data )?(generated|exported|printed|created|updated|downloaded|copyright|erstellt)\b"
)


class Line(NamedTuple):
    number: int
    cells: Row


@dataclass
class Ending:
    last_line: int | None = None
    """Where the rows end, if anything follows them."""
    notes: list[Line] = field(default_factory=list)
    later_headers: list[Line] = field(default_factory=list)


class _Table(NamedTuple):
    header: Row
    typed: list[int]
    """The columns that hold numbers or dates."""


def find_ending(header: Row, runs: Iterable[Sequence[Line]]) -> Ending:
    """`runs` are stretches of records: the table's first, those around each gap, and the last."""
    runs = iter(runs)
    start = next(runs, ())
    if _is_double_spaced(start):
        start, runs = _single_spaced(start), map(_single_spaced, runs)
    first = table = _Table(header, value_columns(header, _leading_rows(start)))
    ending = Ending()
    run: Sequence[Line] = ()
    for run in chain([start], runs):
        for gap in _gaps(run):
            following = [line for line in run[gap : gap + 3 * _LOOK_AHEAD] if filled(line.cells)]
            if ending.later_headers and following[0].number <= ending.later_headers[-1].number:
                continue
            if run is start and not any(filled(line.cells) for line in run[:gap]):
                continue
            if (top := _next_header(table, [line.cells for line in following])) is None:
                continue
            if not ending.later_headers:
                ending = _notes_at_end(first, run[:gap])
                ending.last_line = ending.last_line or run[gap].number - 1
            ending.later_headers.append(following[top])
            below = [line.cells for line in following[top + 1 :]]
            table = _Table(following[top].cells, value_columns(following[top].cells, below[:5]))
            if len(ending.later_headers) == _MOST_TABLES:
                return ending
    return ending if ending.later_headers else _notes_at_end(first, run)


def repeats_header(row: Row, header: Row) -> bool:
    """Files that were joined end to end repeat it, perhaps with a byte-order mark."""
    names = [fold(cell.lstrip("\ufeff").strip('"')) for cell in trimmed(row)]
    return len(names) > 1 and names == [fold(cell) for cell in trimmed(header)]


def _is_double_spaced(run: Sequence[Line]) -> bool:
    """Python's csv on Windows can leave a blank line after every row. Such gaps say nothing."""
    every_other = (run[:20:2], run[1:21:2])
    return len(run) > 3 and any(not any(filled(line.cells) for line in one) for one in every_other)


def _single_spaced(run: Sequence[Line]) -> Sequence[Line]:
    following = [*run[1:], Line(0, [])]
    pairs = zip(run, following, strict=False)
    return [line for line, after in pairs if filled(line.cells) or not filled(after.cells)]


def _leading_rows(run: Sequence[Line]) -> Rows:
    """The rows before the first gap, or if they are too few to tell anything, the first two."""
    rows = [line.cells for line in run[:100]]
    before_gap = list(takewhile(filled, rows))
    return before_gap if len(before_gap) > 1 else list(filter(filled, rows))[:2]


def _gaps(run: Sequence[Line]) -> list[int]:
    """The index of the first blank row of each gap that has rows after it."""
    is_blank = [not "".join(line.cells).strip() for line in run]
    last = max((at for at, blank in enumerate(is_blank) if not blank), default=0)
    starts = [at for at in range(last) if is_blank[at] and (at == 0 or not is_blank[at - 1])]
    return [at for at in starts if not all(is_blank[at : at + 3 * _LOOK_AHEAD])]


def _next_header(table: _Table, rows: Rows) -> int | None:
    """Among the rows after a gap, the header of another table, which may have titles above it."""
    top = next((at for at, row in enumerate(rows[:6]) if filled(row) > 1), None)
    is_under_title = filled(table.header) == 1 < len(table.header)
    if (
        top is None
        or is_under_title
        or any(_is_data(row, table) for row in rows[:top] if not _is_label(row))
    ):
        return None
    header, below = trimmed(rows[top]), rows[top + 1 : top + 6]
    if not below or filled(below[0]) < 2 or repeats_header(header, table.header):
        return None
    if any(map(is_total_label, header[:1])) or _is_note(header, table, after_gap=False):
        return None
    words = [cell.strip() for cell in header if is_word(cell)]
    if len(words) < filled(header) and not _names_years(header, below):
        return None
    if any(map(is_status, words)):
        return None
    return top if _differs(table, header, below, has_title=top > 0) else None


def _differs(table: _Table, header: Row, below: Rows, *, has_title: bool) -> bool:
    """Whether a row of words heads other data, and is not a row of this table."""
    typed = value_columns(header, below)
    has_own_width = len(trimmed(table.header)) != len(header) == len(trimmed(below[0]))
    if has_own_width and (len(header) > len(table.header) or typed):
        return True
    shared = {fold(cell) for cell in header} & {fold(cell) for cell in table.header}
    if shared - {""} or not set(typed) <= set(table.typed):
        return True
    over_values = [at for at in table.typed if at < len(header) and is_word(header[at])]
    if len(over_values) != 1:
        return len(over_values) > 1
    [at] = over_values
    same_case = header[at].strip()[0].isupper() == table.header[at].strip()[:1].isupper()
    return has_title or same_case


def _names_years(header: Row, below: Rows) -> bool:
    years = [cell for cell in header[1:] if re.fullmatch(r"\s*(19|20)\d\d\s*", cell)]
    is_run = len(years) > 1 and all(abs(int(b) - int(a)) == 1 for a, b in pairwise(years))
    values = sum(is_value(header, at) for at in range(len(header)))
    return is_run and values == len(years) and not set(years) & set(below[0])


def _notes_at_end(table: _Table, run: Sequence[Line]) -> Ending:
    """The notes begin at the first row that reads like one and has no data after it."""
    ending = Ending()
    start = None
    for at in range(len(run) - 1, max(len(run) - _MOST_NOTES, 0) - 1, -1):
        row = run[at].cells
        if not filled(row):
            continue
        after_gap = at > 0 and not filled(run[at - 1].cells)
        if _is_note(row, table, after_gap=after_gap):
            start = at
        elif _is_data(row, table) or not (_is_label(row) or _is_sentence(row)):
            break
    if start is not None:
        ending.notes = [line for line in run[start:] if filled(line.cells)]
        while start and not filled(run[start - 1].cells):
            start -= 1
        ending.last_line = run[start].number - 1
    return ending


def _is_note(row: Row, table: _Table, *, after_gap: bool) -> bool:
    first = next(cell.strip() for cell in row if cell.strip())
    if re.fullmatch("```|~~~", first) and filled(row) == 1:
        return True
    if len(table.header) == 1:  # any text may be data
        return bool(table.typed) and bool(_NOTE_HEADING.match(first) or _NOTE_START.match(first))
    is_text = _is_label(row) or _is_sentence(row)
    if _NOTE_HEADING.match(first):
        return is_text or after_gap or len(row) != len(table.header)
    if not is_text or is_total_label(first):
        return False
    is_unsplit = len(row) == 1
    is_long = len(" ".join(row).split()) >= 4
    if _NOTE_START.match(first):
        return after_gap or not _is_sentence(row) or len(row) != len(table.header)
    if after_gap:
        return is_unsplit or is_long or 0 in table.typed or first.endswith((":", "."))
    return is_long and (first.endswith(".") or (": " in first and is_unsplit) or 0 in table.typed)


def _is_label(row: Row) -> bool:
    """Whether it has nothing but some words, in one of its first cells."""
    return filled(row) == 1 and any(map(is_word, row[:2]))


def _is_sentence(row: Row) -> bool:
    """Whether it is one text that was split at its commas."""
    rest = [cell for cell in row[1:] if cell]
    return bool(rest) and " " in row[0].strip() and all(cell.startswith(" ") for cell in rest)


def _is_data(row: Row, table: _Table) -> bool:
    return len(row) == len(table.header) and any(is_value(row, at) for at in table.typed)


def trimmed(row: Row) -> Row:
    end = max((at for at, cell in enumerate(row, 1) if cell.strip()), default=0)
    return row[:end]
