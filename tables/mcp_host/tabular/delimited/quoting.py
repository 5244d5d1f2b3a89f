"""Writing cells as delimited text: the one place that knows when and how a cell is quoted."""

import re
from collections.abc import Sequence
from functools import cache
from operator import itemgetter

from mcp_host.errors import ToolError
from mcp_host.tabular.delimited.dialects import PLAIN, Dialect
from mcp_host.tabular.sql import SPACES, sql_text

Rows = Sequence[Sequence[str]]


def delimited_text(
    rows: Rows, delimiter: str = ",", newline: str = "\r\n", *, keeps_blank_rows: bool = False
) -> str:
    """Rows as RFC 4180 text. One whose cells are all empty gets quotes, or it would be skipped.

    With `keeps_blank_rows` it becomes a blank line, as befits a sheet's.
    """
    lines = list(map(delimiter.join, rows))
    if not _are_bare(rows, lines, delimiter):
        for at, (row, line) in enumerate(zip(rows, lines, strict=True)):
            if '"' in line or "\n" in line or "\r" in line or line.count(delimiter) >= len(row):
                lines[at] = delimiter.join([_quoted_if_needed(cell, delimiter) for cell in row])
            if keeps_blank_rows:
                lines[at] = lines[at] if any(row) else ""
            elif not (row and row[0].strip()) and not "".join(row).strip():
                lines[at] = delimiter.join(map(quoted, row))
    return newline.join([*lines, ""])


def sql_line(cells: Sequence[str], delimiter: str) -> str:
    """A line of `delimited_text`, as a DuckDB expression over VARCHAR expressions."""
    marks = [sql_text(mark) for mark in (delimiter, '"', "\r", "\n")]
    always = [f"""'"' || replace({cell}, '"', '""') || '"'""" for cell in cells]
    usual = []
    for cell, in_quotes in zip(cells, always, strict=True):
        is_needed = " OR ".join(f"contains({cell}, {mark})" for mark in marks)
        usual.append(f"if({is_needed}, {in_quotes}, {cell})")
    is_blank = " AND ".join(f"regexp_full_match({cell}, '[{SPACES}]*')" for cell in cells)
    blank_line, line = (f"concat_ws({marks[0]}, {', '.join(each)})" for each in (always, usual))
    return f"if({is_blank}, {blank_line}, {line})"


def needs_quotes(text: str, dialect: Dialect, *, is_only_column: bool = False) -> bool:
    """An only column has no delimiter to show, so any in a cell would be taken for it."""
    return bool(_special(dialect, is_only_column).search(text))


def quoted(text: str, dialect: Dialect = PLAIN) -> str:
    """In quotes, or escaped where the dialect has none."""
    quote, escape = dialect.quotechar, dialect.escapechar
    if escape and not quote:
        return _special(dialect, False).sub(lambda match: escape + match[0], text)
    if escape:
        text = text.replace(escape, escape * 2).replace(quote, escape + quote)
    elif quote and (dialect.doublequote or quote not in text):
        text = text.replace(quote, quote * 2)
    else:
        raise ToolError(
            f"{text[:60]!r} cannot be written without a way to quote it. Check options."
        )
    return f"{quote}{text}{quote}"


def _quoted_if_needed(cell: str, delimiter: str) -> str:
    if '"' in cell or "\n" in cell or "\r" in cell or delimiter in cell:
        return quoted(cell)
    return cell


def _are_bare(rows: Rows, lines: list[str], delimiter: str) -> bool:
    """Whether no cell holds a mark and no row is blank, judged without a loop in Python."""
    text = "".join(lines)
    if '"' in text or "\n" in text or "\r" in text or not all(rows):
        return False
    has_only_gaps = text.count(delimiter) == sum(map(len, rows)) - len(rows)
    return has_only_gaps and all(map(str.strip, map(itemgetter(0), rows)))


@cache
def _special(dialect: Dialect, is_only_column: bool) -> re.Pattern[str]:
    marks = dialect.delimiter + dialect.quotechar + (dialect.escapechar or "") + "\r\n"
    if is_only_column and dialect.quotechar:
        marks += ",;|\t"
    return re.compile(f"[{re.escape(marks)}]")
