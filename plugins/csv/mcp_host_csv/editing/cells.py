"""Cells as they are written: splitting a record without losing a byte, and quoting new text."""

import re
from collections.abc import Mapping, Sequence

from mcp_host import tabular


class CellWriter:
    """Rewrites single cells of a file's records. No writer keeps the bytes of the others."""

    def __init__(self, dialect: tabular.Dialect, width: int) -> None:
        self._dialect = dialect
        delimiter, quote = re.escape(dialect.delimiter), re.escape(dialect.quotechar)
        escape = re.escape(dialect.escapechar or "")
        escaped = f"{escape}.|" if escape else ""
        doubled = f"{quote}{quote}|" if dialect.doublequote else ""
        quoted = f"(?:{quote}(?:{escaped}{doubled}[^{quote}{escape}]++)*+{quote})?" if quote else ""
        spaces = " *" if dialect.trim_spaces else ""
        bare = rf"(?:{escaped}[^{delimiter}{escape}\r\n]++)*+"
        self._cell = re.compile(f"(?:^|{delimiter})({spaces}{quoted}{bare})", re.DOTALL)
        self._width = width

    def split(self, text: str) -> tuple[list[str], str]:
        """A well-formed record's cells as they are written, and its line end."""
        delimiter = self._dialect.delimiter
        if text.startswith(delimiter):  # the pattern cannot match twice at the start
            cells, end = self.split(f"_{text}")
            return ["", *cells[1:]], end
        cells = self._cell.findall(text)
        return cells, text[sum(map(len, cells)) + len(cells) - 1 :]

    def replace(self, record: tabular.Record, changes: Mapping[int, str]) -> str:
        """The record with new text in some cells, each quoted if the old one was."""
        cells, end = self.split(record.text)
        cells += [""] * (self._width - len(cells))  # a blank line that counts as a row
        for at, text in changes.items():
            indent = ""
            if self._dialect.trim_spaces:
                indent = cells[at].removesuffix(cells[at].lstrip(" "))
            cells[at] = indent + self.quote(text, self.is_quoted(cells[at]))
        return self._join(cells) + end

    def trim(self, text: str) -> str:
        """A record without the spaces around its cells."""
        cells, end = self.split(text)
        return self._dialect.delimiter.join(cell.strip(" ") for cell in cells) + end

    def row(self, texts: Sequence[str], quoted: Sequence[bool]) -> str:
        first, *rest = (self.quote(text, force) for text, force in zip(texts, quoted, strict=True))
        gap = " " if self._dialect.trim_spaces else ""
        return self._join([first, *(gap + cell for cell in rest)])

    def is_quoted(self, cell: str) -> bool:
        quote = self._dialect.quotechar
        if self._dialect.trim_spaces:
            cell = cell.lstrip(" ")
        return bool(quote) and cell.startswith(quote)

    def needs_quotes(self, text: str) -> bool:
        return tabular.needs_quotes(text, self._dialect, is_only_column=self._width == 1)

    def quote(self, text: str, force: bool) -> str:
        return tabular.quoted(text, self._dialect) if force or self.needs_quotes(text) else text

    def _join(self, cells: list[str]) -> str:
        if not "".join(cells).strip():  # without quotes it would be read as a blank line
            cells[0] = self.quote(cells[0], force=True)
        return self._dialect.delimiter.join(cells)
