"""Searching a sheet's XML for the cells that calamine says too little about."""

import re
from collections.abc import Sequence

from mcp_host.tabular import Cell
from mcp_host_excel.areas import Area, column_number
from mcp_host_excel.formats.book import Details
from mcp_host_excel.formats.formulas import adds_own_column
from mcp_host_excel.formats.number_formats import CLOCK, DATE
from mcp_host_excel.formats.sheet_xml import UnusualSpellingError

_ADDRESS = rb'<c r="([A-Z]++)(\d++)"'
_HAS_CONTENT = rb"[^>]*+(?<!/)>\s*+<(?:f|is|v[^>]*+(?<!/)>[^<])"
_FILLED = re.compile(_ADDRESS + _HAS_CONTENT)
_WHOLE_CELL = re.compile(_ADDRESS + rb"(?=%b)(.*?</c>)" % _HAS_CONTENT, re.DOTALL)
_ERROR = re.compile(_ADDRESS + rb'[^>]*?\st="e"[^>]*+(?<!/)>')
_FORMULA = re.compile(
    _ADDRESS + rb"([^>]*+)>\s*+<f\b([^>]*+)(?:(?<=/)>|>([^<]*+)</f>)\s*+(?:<v\b[^>]*+>([^<]*+))?"
)
_HIDDEN_ROW = re.compile(rb'<row\s[^>]*?(?:hidden="(?:1|true)"|\bht="0(?:\.0+)?")[^>]*>')
_MERGED = re.compile(rb'<mergeCell\s[^>]*?ref="([^"]+)"')
_ODD_NUMBERS = {DATE: rb"-[\d.]++", CLOCK: rb"-[\d.Ee-]++|[1-9][\d.]*+"}
_MOST_KNOWN_COLUMNS = 200


def filled_cells(block: bytes) -> list[tuple[Cell, bytes]]:
    """Each cell that holds something, with its XML from after its address."""
    return [(_cell(letters, row), rest) for letters, row, rest in _WHOLE_CELL.findall(block)]


class Extent:
    """The area that a sheet really uses. The one that it declares is often wrong."""

    def __init__(self) -> None:
        self.size = 0
        """The bytes of its XML."""
        self._rows: list[int] = []
        self._columns: set[bytes] = set()

    @property
    def area(self) -> Area | None:
        if not self._rows:
            return None
        columns = [column_number(letters.decode()) for letters in self._columns]
        return Area(min(self._rows), min(columns), max(self._rows), max(columns))

    def add(self, block: bytes) -> None:
        self.size += len(block)
        known = b"|".join(sorted(self._columns)[:_MOST_KNOWN_COLUMNS]) or b"-"
        # Each match is a filled cell in a new column, or a cell in another spelling.
        pattern = rb'<c(?! r="(?:%b)\d)(?: r="([A-Z]++)\d++"%b|(?! r="[A-Z])[\s>/])'
        self._columns.update(re.findall(pattern % (known, _HAS_CONTENT), block))
        if b"" in self._columns:
            raise UnusualSpellingError
        if first := _FILLED.search(block):
            at = len(block)
            while not (last := _FILLED.match(block, at)):
                at = block.rfind(b"<c ", 0, at)
            self._rows += [int(first[2]), int(last[2])]


class CellSearch:
    """Fills `details`. A quick look for a few bytes spares most blocks most patterns."""

    def __init__(self, styles: Sequence[str], *, is_1904: bool, is_uncomputed: bool) -> None:
        self.details = Details()
        self._is_1904 = is_1904
        self._is_uncomputed = is_uncomputed
        self._shared_sums: set[str] = set()
        self._formatted = {meaning: _style_pattern(styles, meaning) for meaning in {*styles} - {""}}

    def add(self, block: bytes) -> None:
        if b'"e"' in block:
            self.details.errors += (_cell(*found) for found in _ERROR.findall(block))
        if b'hidden="' in block or b' ht="0' in block:
            for row in _HIDDEN_ROW.findall(block):
                if not _attribute(row, "r"):
                    raise UnusualSpellingError
                self.details.hidden_rows.append(int(_attribute(row, "r")))
        if b"<mergeCell" in block:
            areas = (Area.parse(cells.decode()) for cells in _MERGED.findall(block))
            self.details.merged += filter(None, areas)
        if b"f" in block and b"<f" in block:
            for found in _FORMULA.findall(block):
                self._add_formula(_cell(*found[:2]), *found[2:])
        for meaning, pattern in self._formatted.items():
            self._add_formatted(block, meaning, pattern)

    def _add_formatted(self, block: bytes, meaning: str, pattern: re.Pattern[bytes]) -> None:
        if meaning not in _ODD_NUMBERS:
            formats = self.details.code_formats
            for letters, row in pattern.findall(block):
                formats[column_number(letters.decode())][int(row)] = meaning
        elif meaning == CLOCK or (b"-" in block and b">-" in block):
            for letters, row, number in pattern.findall(block):
                cell = _cell(letters, row)
                self.details.add_formatted(cell, meaning, float(number), is_1904=self._is_1904)

    def _add_formula(self, cell: Cell, tag: bytes, kind: bytes, text: bytes, value: bytes) -> None:
        if self._is_sum(cell, kind, text):
            self.details.sum_rows.add(cell.row)
        value = value.strip()
        if b't="e"' in tag:
            return
        if not value and b't="str"' not in tag:
            self.details.without_value += _cells_computed(cell, kind)
        elif self._is_uncomputed and value in (b"", b"0", b"0.0"):
            self.details.placeholders += _cells_computed(cell, kind)

    def _is_sum(self, cell: Cell, kind: bytes, text: bytes) -> bool:
        if not text:  # it shares an earlier cell's formula, moved along
            return bool(self._shared_sums) and _attribute(kind, "si") in self._shared_sums
        if b"SU" not in text.upper() or not adds_own_column(text.decode(), cell.column):
            return False
        if shared := _attribute(kind, "si"):
            self._shared_sums.add(shared)
        return True


def _style_pattern(styles: Sequence[str], meaning: str) -> re.Pattern[bytes]:
    numbers = b"|".join(b"%d" % at for at, style in enumerate(styles) if style == meaning)
    has_style = rb'(?=(?:\s++(?!s=)[\w:]++="[^"]*+")*+\s++s="(?:%b)")' % numbers
    if styles[0] == meaning:  # which a cell has unless it says otherwise
        has_style = rb'(?:%b|(?![^>]*\ss="))' % has_style
    if meaning not in _ODD_NUMBERS:
        return re.compile(_ADDRESS + has_style + rb"[^>]*+(?<!/)>")
    is_number = rb'(?![^>]*\st="[^n])[^>]*+>\s*+(?:<f\b[^<]*+(?:</f>)?\s*+)?'
    return re.compile(_ADDRESS + has_style + is_number + rb"<v>(%b)<" % _ODD_NUMBERS[meaning])


def _cells_computed(cell: Cell, kind: bytes) -> list[Cell]:
    area = Area.parse(_attribute(kind, "ref")) if b'"array"' in kind else None
    return list(area.cells()) if area else [cell]


def _cell(letters: bytes, row: bytes) -> Cell:
    return Cell(int(row), column_number(letters.decode()))


def _attribute(tag: bytes, name: str) -> str:
    match = re.search(rf'\s{name}="([^"]*)"', tag.decode())
    return match[1] if match else ""
