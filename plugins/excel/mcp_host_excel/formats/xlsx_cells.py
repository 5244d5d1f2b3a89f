"""Searching a sheet's XML for the cells that calamine says too little about."""

import re
from collections.abc import Sequence

from mcp_host.tabular import Cell
from mcp_host_excel.areas import Area, column_number
from mcp_host_excel.formats.book import Details
from mcp_host_excel.formulas.sums import Addends, own_column_addends
from mcp_host_excel.number_formats import PLAIN, Meaning, Shows
from mcp_host_excel.parts.runs import is_result
from mcp_host_excel.parts.sheet_xml import ADDRESS, FORMULA, HIDDEN_ROW, attributes_of

_HAS_CONTENT = rb"[^>]*+(?<!/)>\s*+<(?:f|is|v[^>]*+(?<!/)>[^<])"
_FILLED = re.compile(ADDRESS + _HAS_CONTENT)
_WHOLE_CELL = re.compile(ADDRESS + rb"(?=%b)(.*?</c>)" % _HAS_CONTENT, re.DOTALL)
_NO_FORMULA = rb"\s*+(?:<f\b[^<]*+(?:</f>)?\s*+)?"
_ERROR = re.compile(ADDRESS + rb'[^>]*?\st="e"[^>]*+(?<!/)>%b(?:<v>([^<]*+))?' % _NO_FORMULA)
_ANY_NUMBER = rb"[-+\d.Ee]++"
_MISREAD_NUMBERS = {Shows.DATE: rb"-[\d.]++", Shows.CLOCK: rb"-[\d.Ee-]++|[1-9][\d.]*+"}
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
        in_new_column = rb'<c r="(?!(?:%b)\d)([A-Z]++)\d++"%b' % (known, _HAS_CONTENT)
        self._columns.update(re.findall(in_new_column, block))
        if first := _FILLED.search(block):
            at = len(block)
            while not (last := _FILLED.match(block, at)):
                at = block.rfind(b"<c ", 0, at)
            self._rows += [int(first[2]), int(last[2])]


class CellSearch:
    """Fills `details`. A quick look for a few bytes spares most blocks most patterns."""

    def __init__(self, styles: Sequence[Meaning], *, is_1904: bool, has_placeholders: bool) -> None:
        self.details = Details()
        self.lacks_results = False
        self._is_1904 = is_1904
        self._has_placeholders = has_placeholders
        self._shared_sums: dict[str, Addends] = {}
        if len({shown.currency for shown in styles} - {""}) < 2:  # then no column can mix them
            styles = [shown._replace(currency="") for shown in styles]
        wanted = {shown for shown in styles if shown != PLAIN and shown.shows is not Shows.DURATION}
        self._formatted = {shown: _style_pattern(styles, shown) for shown in wanted}

    def add(self, block: bytes) -> None:
        if b'"e"' in block:
            for letters, row, error in _ERROR.findall(block):
                self.details.errors[_cell(letters, row)] = error.decode()
        if b'hidden="' in block or b' ht="0' in block:
            self.details.hidden_rows += map(int, HIDDEN_ROW.findall(block))
        if b"f" in block and b"<f" in block:
            self._add_formulas(block)
        for shown, pattern in self._formatted.items():
            if shown.shows is Shows.DATE and not shown.misleads and not _has_negative(block):
                continue
            for letters, row, digits in pattern.findall(block):
                number = float(digits) if digits else None
                self.details.add_formatted(
                    _cell(letters, row), shown, number, is_1904=self._is_1904
                )

    def _add_formulas(self, block: bytes) -> None:
        for letters, row, tag, of_formula, text, value in FORMULA.findall(block):
            self.lacks_results = self.lacks_results or not is_result(
                tag, value, self._has_placeholders
            )
            if b"SU" in text.upper():
                addends = own_column_addends(text.decode(), _cell(letters, row))
                if addends and b"si=" in of_formula:
                    self._shared_sums[attributes_of(of_formula)["si"]] = addends
            elif self._shared_sums and not text:
                addends = self._shared_sums.get(attributes_of(of_formula).get("si", ""), ())
            else:
                continue
            if addends:
                self.details.sums[_cell(letters, row)] = addends


def _has_negative(block: bytes) -> bool:
    return b"-" in block and b">-" in block


def _style_pattern(styles: Sequence[Meaning], shown: Meaning) -> re.Pattern[bytes]:
    """For the column, row and number of each cell that such a format changes."""
    numbers = b"|".join(b"%d" % at for at, style in enumerate(styles) if style == shown)
    has_style = rb'(?=(?:\s++(?!s=)[\w:]++="[^"]*+")*+\s++s="(?:%b)")' % numbers
    if styles[0] == shown:  # which a cell has unless it says otherwise
        has_style = rb'(?:%b|(?![^>]*\ss="))' % has_style
    if shown.shows is Shows.TEXT:
        return re.compile(ADDRESS + has_style + rb"[^>]*+(?<!/)>()")
    digits = _ANY_NUMBER if shown.misleads else _MISREAD_NUMBERS.get(shown.shows, _ANY_NUMBER)
    is_number = rb'(?![^>]*\st="[^n])[^>]*+>' + _NO_FORMULA
    return re.compile(ADDRESS + has_style + is_number + rb"<v>(%b)<" % digits)


def _cell(letters: bytes, row: bytes) -> Cell:
    return Cell(int(row), column_number(letters.decode()))
