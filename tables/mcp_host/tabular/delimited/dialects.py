"""How cells are separated and quoted, found by parsing a sample each possible way."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from mcp_host.tabular.notices import Notice
from mcp_host.tabular.options import Options

SEP_LINE = re.compile(r'"?sep=([^\r\n"])"?[,;\t]*(?:\r\n|\r|\n)', re.IGNORECASE)

# A line of a one-column file in which a comma is no delimiter: 1.234,5 € or "Smith, J".
_ONE_VALUE = re.compile(r"[^,]*|[-−(]?[$€£]? ?[\d. \u00a0]+,\d+ ?[-)$€£%]?|[^,]*(, [^,]*)+")
# The module has one limit for the whole process. Ours is enforced per file, as rows are read.
csv.field_size_limit(2**31 - 1)


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quotechar: str
    escapechar: str | None
    doublequote: bool
    trim_spaces: bool

    def reader(self, lines: Iterable[str], *, strict: bool = False) -> Any:
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            quotechar=self.quotechar or None,
            quoting=csv.QUOTE_MINIMAL if self.quotechar else csv.QUOTE_NONE,
            escapechar=self.escapechar,
            doublequote=self.doublequote,
            skipinitialspace=self.trim_spaces,
            strict=strict,
        )

    def is_well_quoted(self, lines: list[str]) -> bool:
        try:
            list(self.reader(lines, strict=True))
        except csv.Error:
            return False
        return True


PLAIN = Dialect(",", '"', None, True, False)


def is_standard(dialect: Dialect) -> bool:
    """Whether it is RFC 4180, but for perhaps another of the usual delimiters."""
    return dialect.delimiter in ",;\t|" and replace(dialect, delimiter=",") == PLAIN


def count_lines(text: str) -> int:
    """As `len(split_lines(text))`, without making them."""
    ends = text.count("\n")
    if "\r" in text:
        ends += text.count("\r") - text.count("\r\n")
    return ends if text.endswith(("\n", "\r")) or not text else ends + 1


def split_lines(text: str) -> list[str]:
    """Lines with their ends. `str.splitlines` would also break at form feeds and U+2028."""
    return io.StringIO(text, newline="").readlines()


def detect_dialect(sample: str, suffix: str, options: Options) -> tuple[Dialect, list[Notice]]:
    """The dialect of `sample`, which holds whole lines, and notes on what was inferred."""
    lines = split_lines(sample)[options.skip_rows or 0 :][:500]
    escapechar = options.escapechar if options.escapechar != options.quotechar else None
    dialect = Dialect(
        ",", options.quotechar, escapechar or None, options.doublequote, bool(options.trim_spaces)
    )
    declared = SEP_LINE.match(sample)
    delimiter = options.delimiter or (declared and declared[1]) or _best(lines, suffix, dialect)
    dialect = replace(dialect, delimiter=delimiter)
    notes = []
    if options.trim_spaces is None and _is_spaced(lines, dialect):
        dialect = replace(dialect, trim_spaces=True)
        advice = "{options}.trim_spaces=false keeps them."
        notes.append(Notice("dialect", "Spaces around cells were dropped", advice))
    if options.escapechar is None and dialect.quotechar and f"\\{dialect.quotechar}" in sample:
        escaped = replace(dialect, escapechar="\\")
        if _misquoted(lines, escaped) == 0 < _misquoted(lines, dialect):
            dialect = escaped
            advice = '{options}.escapechar="" keeps it.'
            notes.append(Notice("dialect", "A backslash was read as an escape", advice))
    return dialect, notes


def _best(lines: list[str], suffix: str, dialect: Dialect) -> str:
    content = [line for line in lines if line.strip() and not line.startswith(("#", "```"))]
    blocks = [list(run) for is_text, run in groupby(lines, _has_text) if is_text]
    content = content or lines
    if _is_one_column_with_commas(content):
        return ";"
    usual = "\t" if suffix.lower() in (".tsv", ".tab") else ","
    # Commas abound inside numbers and prose, so another delimiter that fits as well wins.
    candidates = [d for d in "\t;|," if d not in (dialect.quotechar, dialect.escapechar)]
    scores = {d: _score(content, blocks, replace(dialect, delimiter=d)) for d in candidates}
    best = max(candidates, key=scores.__getitem__)
    if scores[best][0] > 0:
        return best
    # One column: choose a delimiter that splits none of its values.
    fallbacks = [d for d in (usual, *candidates) if d in candidates]
    return min(fallbacks, key=lambda d: _splits(content, replace(dialect, delimiter=d)))


def _is_one_column_with_commas(lines: list[str]) -> bool:
    """Under a header without any delimiter, the commas are all in numbers or in prose."""
    body = [line.strip() for line in lines[1:]]
    split = [line for line in body if "," in line]
    return (
        bool(split)
        and "," not in lines[0]
        and not set("".join(lines)) & set(';\t|"')
        and all(map(_ONE_VALUE.fullmatch, body))
        # Prose with figures below it is more likely a typed table under a title.
        and len({any(map(str.isdigit, line)) for line in split}) == 1
    )


def _splits(lines: list[str], dialect: Dialect) -> bool:
    """Whether a delimiter that is not a comma splits some line. A stray comma is malformed."""
    return dialect.delimiter != "," and any(len(row) > 1 for row in dialect.reader(lines))


def _has_text(line: str) -> bool:
    return bool(line.strip())


def _rows_of_other_tables(blocks: list[list[str]], dialect: Dialect, width: int) -> int:
    """Those in blocks between blank lines that split evenly, though not at this width."""
    tables = (Counter(map(len, dialect.reader(block))) for block in blocks if len(block) > 1)
    even = (widths for widths in tables if len(widths) == 1)
    return sum(widths.total() for widths in even if not widths.keys() & {1, width})


def _score(lines: list[str], blocks: list[list[str]], dialect: Dialect) -> tuple[float, bool]:
    """The share of rows at the commonest width, less a penalty for quotes left in cells."""
    rows = [row for row in replace(dialect, trim_spaces=True).reader(lines) if row]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0, False
    if not any(cell for row in rows for cell in row[1:]):
        return 0.1, False  # it only ever ends a line
    width, count = max(widths.items(), key=lambda item: (item[1], item[0]))
    first = next(at for at, row in enumerate(rows) if len(row) > 1)
    table = rows[first:]
    patchy = widths.total() < len(table) * 0.9 and (widths.total() <= len(rows) / 2 or width == 2)
    if first and (len(table) < 2 or patchy):
        return 0, False  # a single column in which some values hold this character
    quote = dialect.quotechar
    torn = sum(any(cell.count(quote) % 2 for cell in row) for row in rows) if quote else 0
    # Title lines above the table cost less than rows that do not fit it.
    title_credit = first / 2 if count > 1 else 0
    others = _rows_of_other_tables(blocks, dialect, width)
    share = min(1, (count + others + title_credit) / len(rows))
    if len(table[0]) != width and not others:
        share *= 0.95
    return share * (1 - 0.5 * torn / len(rows)), width > 2


def _is_spaced(lines: list[str], dialect: Dialect) -> bool:
    """Whether a space follows every delimiter, as when people type a table."""
    rows = [row for row in replace(dialect, trim_spaces=True).reader(lines) if len(row) > 1]
    wanted = sum(bool(cell) for row in rows for cell in row[1:])
    header = next((line for line in lines if dialect.delimiter in line), "")
    spaced = f"{dialect.delimiter} "
    return (
        dialect.delimiter != " "
        and 0 < wanted <= sum(line.count(spaced) for line in lines)
        and header.count(spaced)
        == header.rstrip(f"\r\n{dialect.delimiter}").count(dialect.delimiter)
    )


def _misquoted(lines: list[str], dialect: Dialect) -> int:
    """How many records with a backslash before a quote are badly quoted or of the wrong width."""
    reader, records, start = dialect.reader(lines), [], 0
    for row in reader:
        records.append((len(row), lines[start : reader.line_num]))
        start = reader.line_num
    widths = Counter(width for width, _ in records if width)
    usual = max(widths, key=widths.__getitem__, default=0)
    return sum(
        width != usual or not dialect.is_well_quoted(own)
        for width, own in records
        if f"\\{dialect.quotechar}" in "".join(own)
    )
