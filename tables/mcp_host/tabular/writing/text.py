"""A new file of delimited text, which reads back as the values that it was given."""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mcp_host.errors import ToolError
from mcp_host.tabular.delimited.blocks import BlockRows
from mcp_host.tabular.delimited.layout import Layout
from mcp_host.tabular.delimited.parsing import Progress
from mcp_host.tabular.delimited.quoting import delimited_text, quoted
from mcp_host.tabular.delimited.records import batches
from mcp_host.tabular.formats.cell_text import plain_text
from mcp_host.tabular.notices import Notice, listed
from mcp_host.tabular.options import Limits, Options
from mcp_host.tabular.read_request import ReadRequest
from mcp_host.tabular.reading import read_file
from mcp_host.tabular.values.columns import Column
from mcp_host.tabular.values.dates import ISO_DAY, Dates
from mcp_host.tabular.values.numbers import Numbers

Chunks = Iterable[Sequence[Sequence[str]]]


class TextChunks(Chunks, ABC):
    """Chunks whose source can write delimited text itself, which is quicker than making rows."""

    @abstractmethod
    def texts(self, delimiter: str, newline: str) -> Iterator[tuple[str, int]]:
        """Each chunk as `delimited_text` would give it, with its count of rows."""


@dataclass(frozen=True)
class Cells:
    """A table to write: the text of its cells, and the columns that say what that text means."""

    columns: Sequence[Column]
    chunks: Chunks
    like: Layout | None = None
    """The file that they came from. Delimited text follows its line ends and its style."""


@dataclass(frozen=True)
class TextWriter:
    file: Path
    name: str
    delimiter: str
    """What the suffix promises. A comma gives way to a semicolon where numbers need that."""
    limits: Limits
    progress: Progress | None

    def write(self, cells: Cells, scratch: Path) -> tuple[int, str, list[Notice]]:
        """Return the count of rows, the delimiter, and notices of any notation that changed."""
        columns = list(cells.columns)
        settled = {at: mark for at, c in enumerate(columns) if not c.rival and (mark := _mark(c))}
        mixed = [at for at in settled if settled[at] == ","] if len({*settled.values()}) > 1 else []
        delimiter = self._delimiter(cells, has_commas="," in settled.values() and not mixed)
        count = self._write(cells, _converted(cells.chunks, columns, mixed), delimiter)
        layout, read_back = self._read_back(delimiter, count)
        intended = [_plain(column) if at in mixed else column for at, column in enumerate(columns)]
        misread = [at for at, c in enumerate(intended) if _is_misread(c, read_back[at])]
        if misread:
            # These rows alone do not show their notation, so they get one that needs no showing.
            if any(_mark(intended[at]) for at in misread):
                misread = sorted({*misread, *(at for at in settled if at not in mixed)})
                delimiter = self.delimiter
            first_try = replace(layout, path=shutil.copyfile(self.file, scratch / "first-try"))
            rows = (batch.rows for batch in batches(first_try, self.progress))
            self._write(cells, _converted(rows, intended, misread), delimiter)
            _, read_back = self._read_back(delimiter, count)
        return count, delimiter, list(self._notices(columns, read_back, sorted({*mixed, *misread})))

    def _delimiter(self, cells: Cells, *, has_commas: bool) -> str:
        if self.delimiter != ",":
            return self.delimiter
        # In a comma file, a later reader would take 1.234 for a fraction without asking.
        is_open = any(column.rival and _mark(column) for column in cells.columns)
        was_semicolon = cells.like is not None and cells.like.dialect.delimiter == ";"
        return ";" if has_commas or is_open or was_semicolon else ","

    def _write(self, cells: Cells, chunks: Chunks, delimiter: str) -> int:
        like, count = cells.like, 0
        newline = like.newline if like and not like.origin else "\n"
        # Whoever had a mark or a legacy encoding likely uses Excel, which needs the mark.
        is_marked = like and (like.encoding.bom or like.encoding.codec != "utf-8")
        encoding = "utf-8-sig" if is_marked else "utf-8"
        with self.file.open("w", encoding=encoding, newline="") as stream:
            stream.write(_text([[column.name for column in cells.columns]], delimiter, newline))
            for text, rows in _texts(chunks, delimiter, newline):
                stream.write(text)
                count += rows
                if count > self.limits.max_rows:
                    raise self.limits.refusal(f"{self.name} would have too many rows", "max_rows")
        return count

    def _read_back(self, delimiter: str, count: int) -> tuple[Layout, list[Column]]:
        options = Options(
            encoding="utf-8",
            delimiter=delimiter,
            escapechar="",
            trim_spaces=False,
            skip_rows=0,
            totals="keep",
            notes="keep",
            fill_down=[],
        )
        request = ReadRequest(self.file, options, self.limits)
        reading = read_file(request, self.progress)
        if (reading.scan.row_count, reading.scan.malformed_count) != (count, 0):
            raise ToolError(
                f"{self.name} was not written: it read back as {reading.scan.row_count:,} rows "
                f"({reading.scan.malformed_count:,} malformed), not {count:,}."
            )
        return reading.layout, request.columns(reading.layout, reading.scan.column_stats)

    def _notices(
        self, columns: Sequence[Column], read_back: Sequence[Column], changed: Sequence[int]
    ) -> Iterator[Notice]:
        if changed:
            names = listed([f'"{columns[at].name}"' for at in changed])
            fact = f"In {self.name}, {names} was written as in 1234.5 or 2024-01-31"
            yield Notice("notation", f"{fact}, so that it reads back the same")
        for column, found in zip(columns, read_back, strict=True):
            if column.rival and not found.rival and type(found.notation) is type(column.notation):
                raise column.ambiguity()  # the new file would hide that doubt


def _texts(chunks: Chunks, delimiter: str, newline: str) -> Iterator[tuple[str, int]]:
    if isinstance(chunks, TextChunks):
        return chunks.texts(delimiter, newline)
    return ((_text(rows, delimiter, newline), len(rows)) for rows in chunks)


def _text(rows: Sequence[Sequence[str]], delimiter: str, newline: str) -> str:
    if isinstance(rows, BlockRows) and (text := rows.text_in(delimiter, newline)):
        return text
    if rows and len(rows[0]) == 1:  # with no delimiter to show, one in a cell would be taken for it
        return "".join(quoted(cell) + newline for (cell,) in rows)
    return delimited_text(rows, delimiter, newline)


def _mark(column: Column) -> str:
    """The decimal separator of a column in which that matters, else ""."""
    numbers = column.notation
    return numbers.decimal_separator if isinstance(numbers, Numbers) and numbers.marked else ""


def _plain(column: Column) -> Column:
    assert isinstance(column.notation, Numbers)
    return replace(column, notation=replace(column.notation, decimal_separator="."))


def _is_misread(column: Column, found: Column) -> bool:
    if column.rival or type(found.notation) is not type(column.notation):
        return False
    if isinstance(column.notation, Dates) and isinstance(found.notation, Dates):
        if column.notation.month_words and found.notation.first_year == column.notation.first_year:
            return False
        has_other_days = not {*found.notation.days} <= {*column.notation.days, ISO_DAY}
        has_other_century = found.notation.first_year != column.notation.first_year
        return bool(found.rival) or has_other_days or has_other_century
    signs = {getattr(one.notation, "ledger_marks", "") for one in (column, found)}
    if len(signs) > 1 and "CR" in signs:  # beside CR alone, an amount without it is negative
        return True
    return bool(_mark(found)) and (bool(found.rival) or _mark(found) != _mark(column))


def _converted(chunks: Chunks, columns: Sequence[Column], indexes: Sequence[int]) -> Chunks:
    if not indexes:
        return chunks
    converters: dict[int, Callable[[str], str]] = {at: plain_text(columns[at]) for at in indexes}

    def convert(row: Sequence[str]) -> list[str]:
        return [converters[at](cell) if at in converters else cell for at, cell in enumerate(row)]

    return (list(map(convert, chunk)) for chunk in chunks)
