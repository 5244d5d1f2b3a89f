"""xlsb: the package of xlsx with binary records in it, as [MS-XLSB] describes them."""

from collections.abc import Iterator
from enum import IntEnum
from pathlib import Path
from struct import unpack_from
from zipfile import ZipFile

from mcp_host.tabular import Cell
from mcp_host_excel.areas import Area
from mcp_host_excel.formats.binary import tokens_add_own_column, unpack_number
from mcp_host_excel.formats.book import Book, Details
from mcp_host_excel.formats.number_formats import meaning
from mcp_host_excel.formats.package import Package

WORKBOOK = "xl/workbook.bin"
_IS_HIDDEN = 0x10
_NO_TEXT = 0xFFFFFFFF


class Record(IntEnum):
    ROW = 0
    PACKED_NUMBER = 2
    ERROR = 3
    NUMBER = 5
    NUMBER_FORMULA = 9
    ERROR_FORMULA = 11
    FORMAT = 44
    STYLE = 47
    PROPERTIES = 153
    SHEET = 156
    MERGED = 176
    BEGIN_CELL_STYLES = 617


class XlsbBook(Book):
    def __init__(self, path: Path, archive: ZipFile) -> None:
        super().__init__(path)
        self._package = Package(archive)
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
            elif kind == Record.MERGED:
                top, bottom, left, right = unpack_from("<4I", data)
                details.merged.append(Area(top + 1, left + 1, bottom + 1, right + 1))
        return details

    def _add_cell(
        self, details: Details, styles: list[str], row: int, kind: int, data: bytes
    ) -> None:
        column, style = unpack_from("<IH", data)
        cell = Cell(row, column + 1)
        if kind in (Record.ERROR, Record.ERROR_FORMULA):
            details.errors.append(cell)
        elif style < len(styles) and styles[style]:
            details.add_formatted(cell, styles[style], _number(kind, data), is_1904=self._is_1904)
        if kind == Record.NUMBER_FORMULA:
            [size] = unpack_from("<I", data, 18)
            if tokens_add_own_column(data[22 : 22 + size], cell.column):
                details.sum_rows.add(row)

    def _styles(self) -> list[str]:
        custom: dict[int, str] = {}
        formats: list[int] = []
        for kind, data in _records(self._package.read("xl/styles.bin")):
            if kind == Record.FORMAT:
                custom[unpack_from("<H", data)[0]] = _text(data, 2)
            elif kind == Record.BEGIN_CELL_STYLES:
                formats.clear()  # those so far were named styles
            elif kind == Record.STYLE:
                formats += unpack_from("<H", data, 2)
        return [meaning(number, custom) for number in formats]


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


def _number(kind: int, data: bytes) -> float:
    if kind == Record.PACKED_NUMBER:
        return unpack_number(data[8:12])
    if kind in (Record.NUMBER, Record.NUMBER_FORMULA):
        return float(unpack_from("<d", data, 8)[0])
    return 0
