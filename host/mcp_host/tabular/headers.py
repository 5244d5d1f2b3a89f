"""Finding the header below any title rows, and making usable names of it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from mcp_host.errors import ToolError, did_you_mean
from mcp_host.tabular.column_stats import MISSING_WORDS

Rows = Sequence[Sequence[str]]

_MOST_TITLE_ROWS = 60
_MOST_COLUMNS = 100
_PERIOD = re.compile(r"(19|20)\d\d([-/.]\d\d?){0,2}|(\d\d?[-/.]){1,2}(19|20)\d\d")
_VALUE = re.compile(r"[-+(−$€£]?\d[\d.,:/' \u00a0TZe+-]*[)%€]?")


def find_header(rows: Rows) -> int:
    """The index of the header among the first records, blank ones included."""
    filled = [at for at, row in enumerate(rows) if _filled(row)]
    if len(filled) < 2:
        return filled[0] if filled else 0
    widths = Counter(len(rows[at]) for at in filled)
    width = max(widths, key=lambda size: (widths[size] * (size > 1), size))
    # Python's csv on Windows can leave a blank line after every row. Such gaps say nothing.
    double_spaced = len(filled) > 2 and all(b - a > 1 for a, b in pairwise(filled))
    for place, at in enumerate(filled[1:_MOST_TITLE_ROWS], 1):
        above = [rows[earlier] for earlier in filled[:place]]
        below = [rows[later] for later in filled[place + 1 : place + 50]]
        after_gap = not double_spaced and not _filled(rows[at - 1])
        # A header may lack the name of R's row labels, but a comment has commas only by chance.
        narrowest = width if rows[at][0].startswith("#") else width - 1
        if len(rows[at]) >= narrowest and _is_header(rows[at], above, below, after_gap):
            return at
    return filled[0]


def _is_header(row: Sequence[str], above: Rows, below: Rows, after_gap: bool) -> bool:
    """Whether `row` is the header and all `above` it is title. When in doubt, it is not."""
    size = _filled(row)
    if not after_gap and any(_filled(title) >= size and title[0][:1] != "#" for title in above):
        return False
    typed = _value_columns(row, below)
    # Words standing over columns of numbers or dates are the best sign of a header.
    # pandas leaves the first name empty.
    named = [at for at in typed if at or row[0].strip()]
    if named and all(_is_word(row[at]) for at in named):
        if all(_is_sparse(title, size) for title in above):
            return True
        is_data = (all(_is_value(title, at) for at in typed) for title in above[1:])
        return after_gap and not any(is_data)
    mostly_words = not typed and sum(map(_is_word, row)) > size / 2
    if size < 2 or not below or not (mostly_words or _names_periods(row, named, below)):
        return False
    return all(
        (title[0].startswith("#") and len(title) != len(row))
        or (len(title) < len(row) and _filled(title) <= min(2, len(row) / 2))
        or (_filled(title) == 1 and title[0].strip() != "" and (size > 2 or after_gap))
        for title in above
    )


def _is_sparse(title: Sequence[str], size: int) -> bool:
    """A title, a "key,value" line, or group names over a header that has `size` names."""
    most = max(2, size / 2) if title[0].strip() else size / 2
    return _filled(title) <= most and _filled(title) < size


def _names_periods(row: Sequence[str], typed: Sequence[int], below: Rows) -> bool:
    """Whether years, months or days head columns that hold other values."""

    def is_period(cells: Sequence[str], at: int) -> bool:
        return at < len(cells) and bool(_PERIOD.fullmatch(cells[at].strip()))

    return bool(typed) and all(
        _is_word(row[at]) or (is_period(row, at) and not all(is_period(r, at) for r in below))
        for at in typed
    )


def looks_like_data(header: Sequence[str], below: Rows) -> bool:
    """Whether every column of numbers or dates has one for a name too, other than a period."""
    typed = _value_columns(header, below)
    alike = bool(typed) and all(_is_value(header, at) for at in typed)
    return alike and not _names_periods(header, typed, below)


def unique_names(header: Sequence[str]) -> tuple[list[str], list[str]]:
    """Column names, and a description of each empty or repeated one that was replaced."""
    tidy = [re.sub(r"\s*[\r\n]\s*", " ", cell.strip()) for cell in header]
    taken, names, renamed = set(tidy), dict[str, None](), []
    for position, cell in enumerate(tidy, 1):
        name = cell
        if not cell or cell in names:
            stem, number = cell or f"column_{position}", 1
            name = stem
            while name in taken:
                number += 1
                name = f"{stem}_{number}"
            taken.add(name)
            renamed.append(f'column {position} is "{name}"')
        names[name] = None
    return list(names), renamed


def find_column(name: str, names: Sequence[str], file: str) -> int:
    """A column's index. Case, outer spaces and accent forms may differ if only one then fits."""
    if name in names:
        return names.index(name)
    alike = [at for at, other in enumerate(names) if _fold(other) == _fold(name)]
    if len(alike) == 1:
        return alike[0]
    listed = ", ".join(names[:40]) + (", ..." if len(names) > 40 else "")
    raise ToolError(
        f'No column "{name}" in {file}.{did_you_mean(name, names)} Columns: {listed or "none"}.'
    )


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.split())).casefold()


def _filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _is_value(row: Sequence[str], at: int) -> bool:
    return at < len(row) and bool(_VALUE.fullmatch(row[at].strip()))


def _is_word(cell: str) -> bool:
    text = cell.strip()
    return text != "" and text.lower() not in MISSING_WORDS and not _VALUE.fullmatch(text)


def _value_columns(row: Sequence[str], below: Rows) -> list[int]:
    """The columns, among the first, that hold numbers or dates further down."""
    return [at for at in range(min(len(row), _MOST_COLUMNS)) if _holds_values(below[:50], at)]


def _holds_values(rows: Rows, at: int) -> bool:
    values = sum(_is_value(row, at) for row in rows)
    words = sum(at < len(row) and _is_word(row[at]) for row in rows)
    return values > 2 * words
