"""Finding the header below titles and comments, and what stands between it and the data."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, pairwise, takewhile
from operator import or_

from mcp_host.tabular.notices import Notice, excerpt, listed
from mcp_host.tabular.options import Options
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
from mcp_host.tabular.values.month_names import ENGLISH

_MOST_TITLE_ROWS = 60
_MOST_FURTHER_ROWS = 3
_MOST_COMPARED = 20
_PERIOD = re.compile(r"(19|20)\d\d([-/.]\d\d?){0,2}|(\d\d?[-/.]){1,2}(19|20)\d\d")
_MONTH = re.compile(rf"\b({'|'.join(ENGLISH).lower()})[a-z]*")
_YEAR_OR_MONTH = re.compile(r"\s*(19|20)\d\d([-/.]\d\d)?\s*")
_UNIT = (
    r"[kmcdµμunMGT]?(?:g|m|s|l|L|W|Wh|V|A|Hz|J|N|Pa|B|bar|mol|t)|°[CF]?|deg ?[CF]?|K|%|‰|#|[$€£¥]"
    r"|[kTM]?(?:EUR|USD|GBP|CHF|JPY)|h|hrs?|min|sec|d|days?|years?|yrs?|ha|ft|in|mi|lbs?|oz|mph"
    r"|kph|kn|rpm|pp[mb]|dB|psi|kcal|pcs|Stk\.?|Stück|count|units?|hours?|percent|UTC|[ymdYMD./-]{6,}"
)
_UNITS = re.compile(rf"\[.+\]|\([^\d].*\)|(?:in )?(?:{_UNIT})(?:[/·* ](?:{_UNIT})|\^?-?[123²³])*")
_SURVEY_TEXT = re.compile(r"^\{|\w \w.*\?$")
_TYPE_NAME = re.compile(r"(?i)int(eger)?\d*|float\d*|double|decimal|number|numeric|date(time)?")
_LABEL_NAMES = re.compile(r"(?i).*(id|name|key|code|no|nr|number|index|date|region|city|item|type)")


def locate_header(rows: Rows, options: Options) -> range:
    """Which of the first records form the header. Without one, the range starts at the data."""
    top = next((at for at, row in enumerate(rows) if filled(row)), len(rows))
    if options.header_mode == "none" or top == len(rows):
        return range(top, top)
    size = options.header_rows or 1
    if options.skip_rows is None:
        top = _header_start(rows, _find_header(rows), size)
    return range(top, min(top + size, len(rows)))


def describe_titles(titles: Rows, header_place: str) -> list[Notice]:
    shown = [excerpt(row, 50) for row in titles if filled(row)]
    if not shown:
        return []
    fact = f"The header is on {header_place}, below the title {listed(shown, 2)}"
    return [Notice("title", fact, "{options}.skip_rows overrides this.")]


def _find_header(rows: Rows) -> int:
    """The index of the header among the first records, blank ones included."""
    used = [at for at, row in enumerate(rows) if filled(row)]
    if len(used) < 2:
        return used[0] if used else 0
    if preamble := _count_preamble([rows[at] for at in used]):
        return used[preamble]
    widths = Counter(len(rows[at]) for at in used)
    width = max(widths, key=lambda size: (widths[size] if size > 1 else 0, size))
    # Python's csv on Windows can leave a blank line after every row. Such gaps say nothing.
    double_spaced = len(used) > 2 and all(b - a > 1 for a, b in pairwise(used))
    for place, at in enumerate(used[1:_MOST_TITLE_ROWS], 1):
        above = [rows[earlier] for earlier in used[:place]]
        below = [rows[later] for later in used[place + 1 : place + 50]]
        after_gap = not double_spaced and not filled(rows[at - 1])
        if after_gap and (top := _table_in(rows[used[0] : at], len(below))) is not None:
            return used[0] + top
        # A header may lack the name of R's row labels, but a comment has commas only by chance.
        narrowest = width if rows[at][0].startswith("#") else width - 1
        if not after_gap and _is_torn(rows[at], above, below):
            continue
        if len(rows[at]) >= narrowest and _is_header(rows[at], above, below, after_gap):
            return at
    return _first_row_of_names(rows, used)


def _is_torn(row: Row, above: Rows, below: Rows) -> bool:
    """Whether an unquoted delimiter makes it wider than all the rows around it."""
    widths = set(map(len, [*above, *below[:3]]))
    return bool(below) and len(widths) == 1 and 1 < max(widths) < len(row)


def _first_row_of_names(rows: Rows, used: list[int]) -> int:
    """A lone text over many columns is a title, even where the header has gaps or several rows."""
    for at in used[:_MOST_TITLE_ROWS]:
        names = [cell for cell in rows[at] if cell.strip()]
        if len(names) > 1:
            return (
                at
                if len(names) > 2
                and all(map(is_word, names))
                and rows[used[0]][0]
                and not _is_prose(rows[at])
                else used[0]
            )
    return used[0]


def further_header_rows(header: Row, body: Rows) -> int:
    """How many of the first rows look like more of the header, as a survey's questions do."""
    for count in range(min(_MOST_FURTHER_ROWS, len(body) - 1), 0, -1):
        below = body[count : count + 50]
        if all(_continues_header(header, row, below) for row in body[:count]):
            return count
    return 0


def is_evidently_header(row: Row, below: Rows) -> bool:
    """Of a row that looks like more of the header: whether it cannot be a row of data."""
    return is_units_row(row, below) or _lacks_label(row, below)


def _lacks_label(row: Row, below: Rows) -> bool:
    return filled(row) > 1 and not row[0].strip() and all(cells[0].strip() for cells in below[:5])


def _continues_header(header: Row, row: Row, below: Rows) -> bool:
    if any(is_value(row, at) for at in range(len(row))) or any(map(is_status, row)):
        return False
    if _restates(header, row):
        return True
    typed = value_columns(row, below)
    named = [at for at in typed if at < len(header) and is_word(row[at])]
    if any(not header[at].strip() for at in named) or (named and _lacks_label(row, below)):
        return True
    if not named or len(named) < len(typed):
        return False
    is_alike = any(fold(a) == fold(b) != "" for a, b in zip(row, header, strict=False))
    describes = _SURVEY_TEXT.search(row[named[0]]) or _TYPE_NAME.fullmatch(row[named[0]].strip())
    return len({row[at] for at in named}) > 1 or bool(describes) or is_alike


def _restates(header: Row, row: Row) -> bool:
    """Whether each cell has the name above it among its words, as "Full name" has."""
    pairs = list(zip(header, row, strict=False))
    has_names = all(name.strip().lower() in cell.lower().split() for name, cell in pairs)
    return (
        len(pairs) > 1
        and has_names
        and min(map(len, header)) > 1
        and not any(map(str.isdigit, "".join(row)))
    )


def heads_values(row: Row, below: Rows) -> bool:
    """Whether words stand over all the columns that hold numbers or dates."""
    typed = value_columns(row, below)
    return bool(typed) and all(is_word(row[at]) for at in typed)


def _count_preamble(rows: Rows) -> int:
    """How many leading rows are comments or titles, though they have many cells."""
    count = len(list(takewhile(lambda row: row[0].startswith("#"), rows)))
    if 0 < count < len(rows) - 1:
        header, below = rows[count], rows[count + 1 :]
        is_prose = len(rows[count - 1]) != len(header) or _is_prose(rows[count - 1])
        if heads_values(header, below) or (is_prose and all(map(is_word, header))):
            return count
    for count in range(1, min(len(rows) - 1, 6)):
        header, below = rows[count], rows[count + 1 : count + 50]
        is_even = len(header) > 1 and all(len(row) == len(header) for row in below[:3])
        wide = [row for row in rows[:count] if filled(row) >= len(header)]
        if is_even and wide and all(_is_wide_title(row, header, below) for row in wide):
            return count
    return 0


def _is_wide_title(row: Row, header: Row, below: Rows) -> bool:
    if not all(map(is_word, header)):
        return False
    if _is_prose(row) and not any(map(_is_prose, [header, *below])):
        return len(row) > len(header) or heads_values(header, below)
    return len(row) > len(header) and heads_values(header, below)


def _is_prose(row: Row) -> bool:
    """Whether its commas are those of a sentence."""
    return filled(row) > 1 and all(cell.startswith(" ") for cell in row[1:] if cell)


def ends_with_table(titles: Rows) -> bool:
    """Whether a gap parts the header from a small table, such as a statement's summary."""
    has_gap = any(map(filled, titles)) and not filled(titles[-1])
    return has_gap and _table_in(titles, 0) is not None


def _table_in(rows: Rows, later_rows: int) -> int | None:
    """The header of a small table that ends these rows, as opposed to lines of key and value."""
    end = max(at for at, row in enumerate(rows) if filled(row)) + 1
    top = end
    while top and filled(rows[top - 1]) > 1:
        top -= 1
    body = rows[top + 1 : end]
    if len(body) < 2 or len(body) < min(5, later_rows / 2) or not heads_values(rows[top], body):
        return None
    typed = value_columns(rows[top], body)
    is_even = all(is_value(row, at) for row in body for at in typed)
    has_keys = any(row[0].strip().endswith(":") for row in rows[top:end])
    return top if is_even and not has_keys else None


def _is_header(row: Sequence[str], above: Rows, below: Rows, after_gap: bool) -> bool:
    """Whether `row` is the header and all `above` it is title. When in doubt, it is not."""
    size = filled(row)
    if not after_gap and any(filled(title) >= size and title[0][:1] != "#" for title in above):
        return False
    typed = value_columns(row, below)
    # Words standing over columns of numbers or dates are the best sign of a header.
    # pandas leaves the first name empty.
    named = [at for at in typed if at or row[0].strip()]
    if named and all(is_word(row[at]) for at in named):
        if all(_is_sparse(title, size) for title in above):
            return True
        is_data = (all(is_value(title, at) for at in typed) for title in above[1:])
        return after_gap and not any(is_data)
    mostly_words = not typed and sum(map(is_word, row)) > size / 2
    if size < 2 or not below or not (mostly_words or _names_periods(row, named, below)):
        return False
    return all(
        (title[0].startswith("#") and len(title) != len(row))
        or (len(title) < len(row) and filled(title) <= min(2, len(row) / 2))
        or (filled(title) == 1 and title[0].strip() != "" and (size > 2 or after_gap))
        for title in above
    )


def _is_sparse(title: Sequence[str], size: int) -> bool:
    """A title, a "key,value" line, or group names over a header that has `size` names."""
    most = max(2, size / 2) if title[0].strip() else size / 2
    return filled(title) <= most and filled(title) < size


def is_period(cell: str) -> bool:
    return bool(_PERIOD.fullmatch(cell.strip()))


def _names_periods(row: Sequence[str], typed: Sequence[int], below: Rows) -> bool:
    """Whether years, months or days head columns that hold other values."""

    def has_period(cells: Row, at: int) -> bool:
        return at < len(cells) and is_period(cells[at])

    return bool(typed) and all(
        is_word(row[at]) or (has_period(row, at) and not all(has_period(r, at) for r in below))
        for at in typed
    )


def looks_like_data(header: Sequence[str], below: Rows) -> bool:
    """Whether the names are like the cells below them. Periods, or 1, 2, 3, are still names."""
    if not below:
        values = [cell for at, cell in enumerate(header) if is_value(header, at)]
        return not all(map(_YEAR_OR_MONTH.fullmatch, values)) and not _counts_up(header)
    typed = value_columns(header, below)
    has_index = 0 in typed and not header[0].strip()  # as pandas writes it
    if has_index or any(is_word(header[at]) for at in typed):
        return False
    if not any(is_value(header, at) for at in typed):
        return _is_like_texts(header, [row for row in below[:50] if row != header])
    numbers_columns = _counts_up(header) and not _counts_up(below[0])
    named = [at for at in typed if is_value(header, at)]
    return not numbers_columns and not _names_periods(header, named, below)


def _is_like_texts(header: Row, below: Rows) -> bool:
    """Whether names have the pattern of their columns, such as codes, or go on below."""
    signs = []
    for name, cells in zip(header[:_MOST_COMPARED], zip(*below, strict=False), strict=False):
        [(usual, count)] = Counter(map(_pattern_of, cells)).most_common(1)
        if usual and count > len(cells) / 2:
            signs.append(_pattern_of(name) == usual)
        elif is_word(name) and cells[:3] == (name,) * 3:
            signs.append(True)
    return bool(signs) and all(signs)


def _pattern_of(cell: str) -> str:
    """What the cells of a column of codes have in common; "" for plain words."""
    text = cell.strip().lower()
    if text in ("true", "false"):
        return "true"
    if re.fullmatch(r"\S+@\S+\.\w+", text):
        return "@"
    return re.sub(r"\d+", "9", _MONTH.sub("month", text)) if re.search(r"\d", text) else ""


def is_evidently_data(row: Row, below: Rows) -> bool:
    """Of a header that looks like data."""
    return _starts_its_columns(row, below) or _repeats_a_value(row)


def _repeats_a_value(row: Row) -> bool:
    """Names do so only in turns, as in 8, 10, 8, 10, or side by side after a label."""
    values = [cell for at, cell in enumerate(row) if is_value(row, at) and not is_period(cell)]
    turn = list(dict.fromkeys(values))
    is_in_turns = len(turn) > 1 and values == turn * (len(values) // len(turn))
    is_in_runs = any(map(is_word, row)) and len(list(groupby(values))) == len(turn) > 1
    return len(turn) < len(values) and not (is_in_turns or is_in_runs)


def _starts_its_columns(row: Row, below: Rows) -> bool:
    """Whether each of its values is repeated just below, or begins a count such as 71, 72, 73."""
    typed = value_columns(row, below)
    columns = [[cells[at] for cells in (row, *below[:3]) if at < len(cells)] for at in typed]
    repeats = [len(cells) > 1 and cells[0] == cells[1] for cells in columns]
    counts = [len(cells) > 2 and _is_run(cells) for cells in columns]
    return all(map(or_, repeats, counts)) and (any(counts) or len(columns) > 1)


def _is_run(cells: Row) -> bool:
    return all(map(str.isdecimal, cells)) and all(int(b) - int(a) == 1 for a, b in pairwise(cells))


def _counts_up(row: Row) -> bool:
    """Whether it is a name and then 1, 2, 3, as over the days of a month."""
    numbers = [int(cell) for cell in row[1:] if re.fullmatch(r"[0-9]{1,4}", cell)]
    is_run = len(numbers) > 2 and all(b - a == 1 for a, b in pairwise(numbers))
    return is_run and not is_value(row, 0)


def _header_start(rows: Rows, found: int, size: int) -> int:
    """Where a header of `size` rows begins. `_find_header` may have found its first or last row."""
    top, below = found, rows[found + size : found + 50]
    while found - top < size - 1 and top > 0 and filled(rows[top - 1]):
        last = top + size - 1
        if last < len(rows) and heads_values(rows[last], below):
            break
        top -= 1
    return top


def join_header(rows: Rows, *, spread: bool) -> list[str]:
    """One name for each column. With `spread`, a group's name also heads the gaps to its right."""
    width = max(map(len, rows))
    grid = [[cell.strip() for cell in row] + [""] * (width - len(row)) for row in rows]
    if spread:
        for upper in grid[:-1]:
            for at in range(1, width):
                if not upper[at] and grid[-1][at]:
                    upper[at] = upper[at - 1]
    return [" ".join(dict.fromkeys(filter(None, parts))) for parts in zip(*grid, strict=True)]


def is_units_row(row: Row, below: Rows) -> bool:
    """Whether a row gives the units of the values below it, such as kg or [m/s]."""
    typed = value_columns(row, below)
    named = [at for at, cell in enumerate(row) if cell.strip() not in ("", "-")]
    if not any(at in typed for at in named) or any(is_value(row, at) for at in named):
        return False
    return all(_UNITS.fullmatch(row[at].strip()) for at in named)


def regular_width(header: Row, body: Rows) -> int:
    """How many cells the rows regularly have, if that is more than the header has."""
    wider = [row for row in body if len(row) > len(header)]
    with_content = [row for row in wider if filled(row[len(header) :])]
    if len(wider) < 2 or not with_content:
        return len(header)
    if len(wider) < len(body) / 2 and (len(with_content) < 3 or len(wider) < len(body) / 10):
        return len(header)
    # An unquoted delimiter moves the later cells of its row into columns of another kind.
    typed = value_columns(header, [row for row in body if len(row) == len(header)])
    if any(is_word(row[at]) for row in with_content for at in typed):
        return len(header)
    [(size, count)] = Counter(len(row) for row in with_content).most_common(1)
    return size if count >= 0.7 * len(with_content) else len(header)


def has_row_names(header: Row, body: Rows, *, is_quoted: bool) -> bool:
    """Whether the unnamed column is the first, as when R writes the names of its rows."""
    labels = [row[0].strip() for row in body]
    if any(len(row) != len(header) + 1 for row in body) or len({*labels} - {""}) < len(body):
        return False
    if not all(row[-1].strip() for row in body):
        return False
    is_counted = are_counted(body)
    if is_quoted and is_counted:
        return True
    if _LABEL_NAMES.fullmatch(header[0].strip()):
        return False
    only_values = len(value_columns(body[0], body)) == len(header) > 1 and is_word(labels[0])
    return is_counted or is_quoted or only_values


def are_counted(body: Rows) -> bool:
    """Whether the first cells are 1, 2, 3 and so on."""
    return all(row[0].strip() == str(number) for number, row in enumerate(body, 1))
