"""xls: a stream of records, as [MS-XLS] describes them."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from enum import IntEnum
from itertools import chain, dropwhile, takewhile
from pathlib import Path
from struct import unpack_from

from mcp_host.tabular import Cell, Limits, Notice
from mcp_host_excel.areas import Area
from mcp_host_excel.formats.binary import error_text, own_column_addends, unpack_number
from mcp_host_excel.formats.book import NOT_COMPUTED, Book, Details
from mcp_host_excel.number_formats import PLAIN, Meaning, meaning_by_number


class Record(IntEnum):
    FORMULA = 0x06
    END = 0x0A
    DATE_1904 = 0x22
    PASSWORD = 0x2F
    CONTINUED = 0x3C
    COLUMNS = 0x7D
    SHEET = 0x85
    PACKED_NUMBERS = 0xBD
    STYLE = 0xE0
    MERGED = 0xE5
    SHARED_TEXTS = 0xFC
    SHARED_TEXT = 0xFD
    NUMBER = 0x203
    TEXT = 0x204
    BOOLEAN_OR_ERROR = 0x205
    ROW = 0x208
    PACKED_NUMBER = 0x27E
    FORMAT = 0x41E
    BEGIN = 0x809


_CELLS = {
    Record.FORMULA,
    Record.PACKED_NUMBERS,
    Record.SHARED_TEXT,
    Record.NUMBER,
    Record.TEXT,
    Record.BOOLEAN_OR_ERROR,
    Record.PACKED_NUMBER,
}
_EXCEL_97 = b"\x00\x06"
_IS_HIDDEN = 0x20
_HAS_PHONETICS, _HAS_RUNS = 4, 8
_TEXT_CELL_BYTES = 14
_NOT_A_NUMBER = b"\xff\xff"
_ERROR_RESULT, _EMPTY_RESULT = 2, 3


class XlsBook(Book):
    def __init__(self, path: Path, limits: Limits, stream: bytes) -> None:
        super().__init__(path, limits)
        self._stream = stream
        self.is_encrypted = any(kind == Record.PASSWORD for kind, _ in self._records(0))
        self._is_1904 = False
        self._styles: list[Meaning] = []
        self._offsets: list[int] = []
        if not self.is_encrypted:
            self._read_globals()
            # calamine reads a table that some programs get wrong. The memory limit still holds.
            with suppress(IndexError, struct.error):
                self._check_shared_texts()

    def details(self, sheet: str) -> Details:
        details = Details()
        empty_results, has_results = [], False
        for kind, data in self._records(self._offsets[self.calamine.sheet_names.index(sheet)]):
            if kind in _CELLS:
                row, column = unpack_from("<HH", data)
                cell = Cell(row + 1, column + 1)
                self._add_cell(details, cell, kind, data)
                if kind == Record.FORMULA and _result_type(data) == _EMPTY_RESULT:
                    empty_results.append(cell)
                elif kind == Record.FORMULA:
                    has_results = True
            else:
                _add_layout(details, kind, data)
        if not has_results:  # programs that cannot compute store empty text for every formula
            details.uncomputed = dict.fromkeys(empty_results, NOT_COMPUTED)
        if self._stream[4:6] != _EXCEL_97:
            fact = "In a workbook from before Excel 97, formats that make codes are not seen"
            details.notices.append(Notice("format_limits", fact, "Save it as .xlsx."))
        return details

    def _read_globals(self) -> None:
        custom = {}
        formats: list[int] = []
        for kind, data in self._records(0):
            if kind == Record.SHEET:
                self._offsets += unpack_from("<I", data)
            elif kind == Record.STYLE:
                formats += unpack_from("<H", data, 2)
            elif kind == Record.DATE_1904:
                self._is_1904 = bool(data[0])
            elif kind == Record.FORMAT and self._stream[4:6] == _EXCEL_97:
                encoding = "utf-16-le" if data[4] & 1 else "latin-1"
                custom[unpack_from("<H", data)[0]] = data[5:].decode(encoding, "replace")
        self._styles = [meaning_by_number(number, custom) for number in formats]

    def _check_shared_texts(self) -> None:
        """calamine makes a copy of a shared text for each cell that uses it."""
        records = dropwhile(lambda record: record[0] != Record.SHARED_TEXTS, self._records(0))
        table = takewhile(lambda r: r[0] in (Record.SHARED_TEXTS, Record.CONTINUED), records)
        lengths = list(_text_lengths(data for _, data in table))
        if (
            max(lengths, default=0) * len(self._stream) // _TEXT_CELL_BYTES
            <= self.limits.max_unpacked_bytes
        ):
            return
        cells = chain.from_iterable(map(self._records, self._offsets))
        uses = (unpack_from("<I", data, 6)[0] for kind, data in cells if kind == Record.SHARED_TEXT)
        self.limits.check_unpacked(self.path.name, sum(map(lengths.__getitem__, uses)))

    def _add_cell(self, details: Details, cell: Cell, kind: int, data: bytes) -> None:
        if kind == Record.FORMULA:
            details.add_formula(cell, own_column_addends(data[22:], cell))
        if _is_error(kind, data):
            details.errors[cell] = error_text(data[8 if kind == Record.FORMULA else 6])
            return
        for offset, (style, number) in enumerate(_styled_numbers(kind, data)):
            if style < len(self._styles) and self._styles[style] != PLAIN:
                place = Cell(cell.row, cell.column + offset)
                details.add_formatted(place, self._styles[style], number, is_1904=self._is_1904)

    def _records(self, at: int) -> Iterator[tuple[int, bytes]]:
        """Those of the part that begins here, without the charts inside it."""
        depth = 0
        while at + 4 <= len(self._stream):
            kind, size = unpack_from("<HH", self._stream, at)
            depth += (kind == Record.BEGIN) - (kind == Record.END)
            if depth == 0:
                return
            if depth == 1:
                yield kind, self._stream[at + 4 : at + 4 + size]
            at += 4 + size
        raise EOFError("it ends too early")


def _add_layout(details: Details, kind: int, data: bytes) -> None:
    if kind == Record.ROW and data[12] & _IS_HIDDEN:
        details.hidden_rows.append(unpack_from("<H", data)[0] + 1)
    elif kind == Record.COLUMNS and data[8] & 1:
        first, last = unpack_from("<HH", data)
        details.hidden_columns += range(first + 1, last + 2)
    elif kind == Record.MERGED:
        for at in range(2, len(data), 8):
            top, bottom, left, right = unpack_from("<4H", data, at)
            details.merged.append(Area(top + 1, left + 1, bottom + 1, right + 1))


def _text_lengths(records: Iterator[bytes]) -> Iterator[int]:
    """Of each shared text. Where one goes on in the next record, a byte of flags comes first."""
    data, at = next(records, b""), 8
    while True:
        while at >= len(data):
            at -= len(data)
            if not (data := next(records, b"")):
                return
        length, flags = unpack_from("<HB", data, at)
        yield length
        at, extra = at + 3, 0
        if flags & _HAS_RUNS:
            at, extra = at + 2, 4 * unpack_from("<H", data, at)[0]
        if flags & _HAS_PHONETICS:
            at, extra = at + 4, extra + unpack_from("<I", data, at)[0]
        while length > (fitting := (len(data) - at) >> (flags & 1)):
            length, data = length - fitting, next(records, b"")
            flags, at = data[0], 1
        at += (length << (flags & 1)) + extra


def _result_type(formula: bytes) -> int | None:
    return formula[6] if formula[12:14] == _NOT_A_NUMBER else None


def _is_error(kind: int, data: bytes) -> bool:
    if kind == Record.FORMULA:
        return _result_type(data) == _ERROR_RESULT
    return kind == Record.BOOLEAN_OR_ERROR and bool(data[7])


def _styled_numbers(kind: int, data: bytes) -> Iterator[tuple[int, float | None]]:
    """The style and the number of each cell in a record. Text has None."""
    if kind in (Record.PACKED_NUMBER, Record.PACKED_NUMBERS):
        for at in range(4, len(data) - 5, 6):
            yield unpack_from("<H", data, at)[0], unpack_number(data[at + 2 : at + 6])
    elif kind == Record.NUMBER or (kind == Record.FORMULA and _result_type(data) is None):
        yield unpack_from("<Hd", data, 4)
    else:
        yield unpack_from("<H", data, 4)[0], None
