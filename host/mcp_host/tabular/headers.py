"""Finding the header below any title rows, and making usable names of it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from mcp_host.errors import ToolError, did_you_mean
from mcp_host.tabular.tally import MISSING_WORDS

Rows = Sequence[Sequence[str]]

_MOST_TITLE_ROWS = 60
_VALUE = re.compile(r"[-+(−$€£]?\d[\d.,:/' \u00a0TZe+-]*[)%€]?")


def find_header(rows: Rows) -> int:
    """The index of the header among the first records, blank ones included."""
    filled = [at for at, row in enumerate(rows) if _filled(row)]
    if len(filled) < 2:
        return filled[0] if filled else 0
    widths = Counter(len(rows[at]) for at in filled)
    width = max(widths, key=lambda size: (widths[size] * (size > 1), size))
    for place, at in enumerate(filled[1:_MOST_TITLE_ROWS], 1):
        above = [rows[earlier] for earlier in filled[:place]]
        below = [rows[later] for later in filled[place + 1 : place + 50]]
        after_gap = not _filled(rows[at - 1])
        if len(rows[at]) >= width - 1 and _is_header(rows[at], above, below, after_gap):
            return at
    return filled[0]


def _is_header(row: Sequence[str], above: Rows, below: Rows, after_gap: bool) -> bool:
    """Whether `row` is the header and all `above` it is title. When in doubt, it is not."""
    size = _filled(row)
    typed = [at for at in range(len(row)) if _holds_values(below, at)]
    # Words standing over columns of numbers or dates are the best sign of a header.
    names_values = bool(typed) and all(_is_word(row[at]) for at in typed)
    mostly_words = sum(map(_is_word, row)) > size / 2
    years = all(_is_word(c) or re.fullmatch(r"(19|20)\d\d|", c.strip()) for c in row)
    if names_values:
        if all(_filled(title) <= max(2, size / 2) and _filled(title) < size for title in above):
            return True
        is_data = (all(_is_value(title, at) for at in typed) for title in above[1:])
        return after_gap and not any(is_data)
    if size < 2 or not below or not (years or (mostly_words and not typed)):
        return False
    return all(
        (title[0].startswith("#") and len(title) != len(row))
        or (len(title) < len(row) and _filled(title) <= min(2, len(row) / 2))
        or (_filled(title) == 1 and title[0].strip() != "" and (size > 2 or after_gap))
        for title in above
    )


def looks_like_data(header: Sequence[str], below: Rows) -> bool:
    """Whether every column of numbers or dates has one for a name too, and not a year."""
    typed = [at for at in range(len(header)) if _holds_values(below, at)]
    years = all(re.fullmatch(r"(19|20)\d\d", header[at].strip()) for at in typed)
    return not years and all(_is_value(header, at) for at in typed)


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


def _holds_values(rows: Rows, at: int) -> bool:
    values = sum(_is_value(row, at) for row in rows)
    words = sum(at < len(row) and _is_word(row[at]) for row in rows)
    return values > 2 * words
