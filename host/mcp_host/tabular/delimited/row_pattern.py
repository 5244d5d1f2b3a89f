"""One pattern for a whole row. It checks every byte many times faster than cells can be judged."""

import re
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from mcp_host.tabular.delimited.cell_patterns import Values, known_values
from mcp_host.tabular.delimited.layout import Layout
from mcp_host.tabular.values.column_stats import USUAL_MISSING, ColumnStats

_QUOTED = '"[^"]*+(?:""[^"]*+)*+"'


class Matched(NamedTuple):
    rows: int
    """How many well-formed rows the text begins with."""
    odd_rows: list[str]
    """Those of them with some cell that must be looked at."""
    rest: str
    """From the first record that is malformed or unfinished."""
    add_to_stats: Callable[[], None]
    """Adds the rows that are not odd to the stats."""


class RowPattern:
    """For text in a standard dialect. It knows what the stats knew when it was made."""

    def __init__(
        self,
        layout: Layout,
        column_stats: Sequence[ColumnStats],
        null_values: Collection[str],
        *,
        has_quotes: bool,
    ) -> None:
        self._stats = column_stats
        self._delimiter = re.escape(layout.dialect.delimiter)
        self._has_quotes = has_quotes
        self._null_values = [value for value in null_values if value]
        self._values = [
            None if stats.is_text else known_values(stats, layout.dialect.delimiter)
            for stats in column_stats
        ]
        self._optional: list[int] = []
        """The columns with a group, which is filled where the cell has no value."""
        newline = layout.newline
        ends = [self._delimiter] * (len(column_stats) - 1) + [newline]
        known = "".join(self._cell(at, end) for at, end in enumerate(ends))
        unusual = [f'[\\s{self._delimiter}"]*\n']  # blank
        if layout.header:
            unusual.append(f'\ufeff?"?{re.escape(layout.header[0])}"?{self._delimiter}')
        if not any(values and at not in self._optional for at, values in enumerate(self._values)):
            known = f"(?!{'|'.join(unusual)}){known}"
        if not self._optional:  # nothing to count, so one match takes many rows
            known = f"(?>(?:{known}){{1,64}})"
        cell = f'(?:{_QUOTED}|[^{self._delimiter}"\r\n]*+)'
        any_row = f"{cell}(?:{self._delimiter}{cell}){{{len(ends) - 1}}}{newline}"
        self._pattern = re.compile(f"{known}|({any_row})|((?s:.+))")

    def match(self, text: str) -> Matched:
        found = self._pattern.findall(text)
        *gaps, odd, rests = zip(*found, strict=True)
        rest = rests[-1]
        outside_quotes = text[: len(text) - len(rest)].split('"')[::2]
        rows = "".join(outside_quotes).count("\n")
        odd_rows = list(filter(None, odd))

        def add_to_stats() -> None:
            absent = {
                at: len(gap) - gap.count("") for at, gap in zip(self._optional, gaps, strict=True)
            }
            for at, values in enumerate(self._values):
                if values and (cells := rows - len(odd_rows) - absent.get(at, 0)):
                    self._stats[at].filled += cells
                    values.add(cells)

        return Matched(rows, odd_rows, rest, add_to_stats)

    def _cell(self, at: int, end: str) -> str:
        stats, values = self._stats[at], self._values[at]
        if stats.is_text:
            return self._text(stats) + end
        is_optional = stats.has_empty_cells or stats.missing or self._null_values
        absent = self._words(["", *stats.missing, *self._null_values])
        if values is None:
            return absent + end
        if not is_optional:
            return self._value(values) + end
        self._optional.append(at)
        not_null = f"(?!{self._words(self._null_values)}{end})" if self._null_values else ""
        return f"(?:{not_null}{self._value(values)}{end}|{absent}({end}))"

    def _value(self, values: Values) -> str:
        bare = values.bare or "(?!)"
        return f'(?:{bare}|"{values.quoted}")' if self._has_quotes else bare

    def _words(self, words: Collection[str]) -> str:
        safe = [word for word in words if not re.search(f'[{self._delimiter}"\r\n]', word)]
        forms = [re.escape(word) for word in safe]
        if self._has_quotes:
            forms += [f'"{form}"' for form in forms]
        return f"(?:{'|'.join(forms)})" if forms else "(?!)"

    def _text(self, stats: ColumnStats) -> str:
        """Any text, but for a first space at an end or a first word for no value."""
        unseen = [re.escape(word) for word in USUAL_MISSING if word not in stats.missing]
        is_news = rf"(?:{'|'.join(unseen) or '(?!)'})[{self._delimiter}\"\r\n]"
        before, after = f"(?!{is_news})", ""
        if not stats.padded:
            before, after = f"(?! |{is_news})", "(?<! )"
        bare = f'{before}[^{self._delimiter}"\r\n]*+{after}'
        if not self._has_quotes:
            return bare
        return f'(?:"{before}[^"]*+(?:""[^"]*+)*+{after}"|{bare})'
