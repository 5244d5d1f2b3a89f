"""xlsb: the package of xlsx with binary records in it, as [MS-XLSB] describes them."""

from collections.abc import Iterator
from enum import IntEnum
from pathlib import Path
from struct import unpack_from

from mcp_host.tabular import Cell, Limits
from mcp_host_excel.areas import Area
from mcp_host_excel.formats.binary import error_text, own_column_addends, unpack_number
from mcp_host_excel.formats.book import Book, Details
from mcp_host_excel.number_formats import PLAIN, Meaning, meaning_by_number
from mcp_host_excel.package.archive import Package

WORKBOOK = "xl/workbook.bin"
_IS_HIDDEN = 0x10
_TEXT_CELL_BYTES = 14
_NO_TEXT = 0xFFFFFFFF


class Record(IntEnum):
    ROW = 0
    PACKED_NUMBER = 2
    ERROR = 3
    NUMBER = 5
    SHARED_TEXT_CELL = 7
    TEXT_FORMULA = 8
    NUMBER_FORMULA = 9
    ERROR_FORMULA = 11
    SHARED_TEXT = 19
    FORMAT = 44
    STYLE = 47
    COLUMNS = 60
    PROPERTIES = 153
    SHEET = 156
    MERGED = 176
    BEGIN_CELL_STYLES = 617


class XlsbBook(Book):
    def __init__(self, path: Path, limits: Limits, package: Package) -> None:
        super().__init__(path, limits)
        self._package = package
        self._members: dict[str, str] = {}
        self._is_1904 = False
        links = self._package.relationships(WORKBOOK)
        for kind, data in _records(self._package.read(WORKBOOK)):
            if kind == Record.PROPERTIES:
                self._is_1904 = bool(data[0] & 1)
            elif kind == Record.SHEET and (link := _text(data, 8)):
                self._members[_text(data, 12 + 2 * len(link))] = links[link].member

    def details(self, sheet: str) -> Details:
        details, styles, row = Details(), self._styles(), 0
        for kind, data in _records(self._package.read(self._members[sheet])):
            if kind == Record.ROW:
                row = unpack_from("<I", data)[0] + 1
                if data[11] & _IS_HIDDEN:
                    details.hidden_rows.append(row)
            elif Record.PACKED_NUMBER <= kind <= Record.ERROR_FORMULA:
                self._add_cell(details, styles, row, kind, data)
            elif kind == Record.COLUMNS and data[16] & 1:
                first, last = unpack_from("<II", data)
                details.hidden_columns += range(first + 1, last + 2)
            elif kind == Record.MERGED:
                top, bottom, left, right = unpack_from("<4I", data)
                details.merged.append(Area(top + 1, left + 1, bottom + 1, right + 1))
        return details

    def _add_cell(
        self, details: Details, styles: list[Meaning], row: int, kind: int, data: bytes
    ) -> None:
        column, style = unpack_from("<IH", data)
        cell = Cell(row, column + 1)
        if kind in (Record.ERROR, Record.ERROR_FORMULA):
            details.errors[cell] = error_text(data[8])
        elif style < len(styles) and styles[style] != PLAIN:
            details.add_formatted(cell, styles[style], _number(kind, data), is_1904=self._is_1904)
        if kind == Record.NUMBER_FORMULA:
            [size] = unpack_from("<I", data, 18)
            details.add_formula(cell, own_column_addends(data[22 : 22 + size], cell))
        elif kind >= Record.TEXT_FORMULA:
            details.add_formula(cell, ())

    def used_area(self, sheet: str) -> Area | None:
        self._check_shared_texts(sheet)
        return super().used_area(sheet)

    def _check_shared_texts(self, sheet: str) -> None:
        """calamine makes a copy of a shared text for each cell that uses it."""
        texts = _records(self._package.read("xl/sharedStrings.bin"))
        lengths = [
            unpack_from("<I", data, 1)[0] for kind, data in texts if kind == Record.SHARED_TEXT
        ]
        most_cells = self._package.size(self._members[sheet]) // _TEXT_CELL_BYTES
        if max(lengths, default=0) * most_cells > self.limits.max_unpacked_bytes:
            cells = _records(self._package.read(self._members[sheet]))
            uses = (
                unpack_from("<I", d, 8)[0] for kind, d in cells if kind == Record.SHARED_TEXT_CELL
            )
            self.limits.check_unpacked(self.path.name, sum(map(lengths.__getitem__, uses)))

    def _styles(self) -> list[Meaning]:
        custom: dict[int, str] = {}
        formats: list[int] = []
        for kind, data in _records(self._package.read("xl/styles.bin")):
            if kind == Record.FORMAT:
                custom[unpack_from("<H", data)[0]] = _text(data, 2)
            elif kind == Record.BEGIN_CELL_STYLES:
                formats.clear()  # those so far were named styles
            elif kind == Record.STYLE:
                formats += unpack_from("<H", data, 2)
        return [meaning_by_number(number, custom) for number in formats]


def _records(stream: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0
    while at < len(stream):
        kind, at = _varint(stream, at)
        size, at = _varint(stream, at)
        yield kind, stream[at : at + size]
        at += size


def _varint(stream: bytes, at: int) -> tuple[int, int]:
    number = shift = 0
    while stream[at] & 0x80:
        number |= (stream[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
    return number | stream[at] << shift, at + 1


def _text(data: bytes, at: int) -> str:
    [length] = unpack_from("<I", data, at)
    return "" if length == _NO_TEXT else data[at + 4 : at + 4 + 2 * length].decode("utf-16-le")


def _number(kind: int, data: bytes) -> float | None:
    if kind == Record.PACKED_NUMBER:
        return unpack_number(data[8:12])
    if kind in (Record.NUMBER, Record.NUMBER_FORMULA):
        return float(unpack_from("<d", data, 8)[0])
    return None
