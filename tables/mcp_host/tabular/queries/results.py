"""A query's rows of text, on their way to a file."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from mcp_host.tabular.sql import SPACES, sql_text
from mcp_host.tabular.writing.text import TextChunks


@dataclass(frozen=True)
class QueryChunks(TextChunks):
    fetch: Callable[[str], Iterator[list[tuple[Any, ...]]]]
    cells: Sequence[str]
    clauses: str

    def __iter__(self) -> Iterator[Sequence[Sequence[str]]]:
        return self.fetch(f"SELECT {', '.join(self.cells)} {self.clauses}")

    def texts(self, delimiter: str, newline: str) -> Iterator[tuple[str, int]]:
        for chunk in self.fetch(f"SELECT {self._line(delimiter)} {self.clauses}"):
            yield newline.join([line for (line,) in chunk]) + newline, len(chunk)

    def _line(self, delimiter: str) -> str:
        is_blank = " AND ".join(f"regexp_full_match({c}, '[{SPACES}]*')" for c in self.cells)
        all_quoted = ", ".join(map(_quoted, self.cells))
        usual = ", ".join(_quoted_if_needed(cell, delimiter) for cell in self.cells)
        gap = sql_text(delimiter)
        return f"if({is_blank}, concat_ws({gap}, {all_quoted}), concat_ws({gap}, {usual}))"


def _quoted(cell: str) -> str:
    return f"""'"' || replace({cell}, '"', '""') || '"'"""


def _quoted_if_needed(cell: str, delimiter: str) -> str:
    marks = (delimiter, '"', "\r", "\n")
    is_needed = " OR ".join(f"contains({cell}, {sql_text(mark)})" for mark in marks)
    return f"if({is_needed}, {_quoted(cell)}, {cell})"
