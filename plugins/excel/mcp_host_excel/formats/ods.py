"""ods: one pass over content.xml, which holds every sheet."""

import re
from collections import defaultdict
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from xml.etree import ElementTree
from zipfile import ZipFile

from mcp_host.tabular import Limits, Value
from mcp_host_excel.areas import MOST_COLUMNS, MOST_ROWS, Area, unquoted
from mcp_host_excel.formats.book import CELL_BYTES, NOT_COMPUTED, Book, Details, NamedArea
from mcp_host_excel.formulas.sums import own_column_addends
from mcp_host_excel.number_formats import Meaning, Shows

CONTENT = "content.xml"
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_CALC = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}"
_ERROR = re.compile(r"#(?:N/A|NAME\?|[A-Z/0]+!)|Err:\d+")
_DURATION = re.compile(r"(-?)P(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?")
_RANGE = re.compile(r"\$?('.*?'|[^.]+)\.([$A-Z0-9]+)(?::.*\.([$A-Z0-9]+))?")


class OdsBook(Book):
    def __init__(self, path: Path, limits: Limits, archive: ZipFile) -> None:
        """It reads the content at once: calamine must not see repeats that are past the limit."""
        super().__init__(path, limits)
        self._content = _Content(partial(limits.check_unpacked, path.name))
        with archive.open(CONTENT) as stream:
            for event, element in ElementTree.iterparse(stream, ("start", "end")):
                if event == "end":
                    self._content.add(element)
                elif element.tag == f"{_TABLE}table":
                    self._content.start_sheet(element.get(f"{_TABLE}name", ""))

    def named_areas(self) -> list[NamedArea]:
        return [named for named in self._content.named if named.sheet in self.sheets]

    def details(self, sheet: str) -> Details:
        return self._content.details[sheet]


class _Content:
    def __init__(self, check_size: Callable[[int], None]) -> None:
        self.details: dict[str, Details] = defaultdict(Details)
        self.named: list[NamedArea] = []
        self._check_size = check_size
        self._size = 0
        """What the cells so far take once their repeats are written out."""
        self.start_sheet("")

    def start_sheet(self, name: str) -> None:
        self.sheet, self.row, self.column = name, 1, 1
        self._used: Area | None = None

    def add(self, element: ElementTree.Element) -> None:
        tag = element.tag.removeprefix(_TABLE)
        if tag == "table-row":
            self._add_row(element)
            element.clear()
        elif tag == "table-column":
            left, self.column = self.column, self.column + _count(element, "columns-repeated")
            if _is_hidden(element):
                self.details[self.sheet].hidden_columns += range(left, self.column)[:MOST_COLUMNS]
        elif tag == "table":
            self.sheet = ""
        elif tag == "named-range":
            self._add_name(element, "range", "cell-range-address")
        elif tag == "database-range":
            has_header = element.get(f"{_TABLE}contains-header") != "false"
            self._add_name(element, "table" if has_header else "range", "target-range-address")

    def _add_name(self, element: ElementTree.Element, kind: str, attribute: str) -> None:
        name = element.get(f"{_TABLE}name", "")
        match = _RANGE.fullmatch(element.get(_TABLE + attribute, ""))
        area = Area.parse(f"{match[2]}:{match[3] or match[2]}") if match else None
        if match and area and not name.startswith(("__Anonymous", "_xlnm.")):
            name = f"{self.sheet}!{name}" if self.sheet else name
            self.named.append(NamedArea(name, kind, unquoted(match[1]), area))

    def _add_row(self, row: ElementTree.Element) -> None:
        details = self.details[self.sheet]
        top, left = self.row, 1
        self.row += _count(row, "rows-repeated")
        if _is_hidden(row):
            details.hidden_rows += range(top, self.row)[:MOST_ROWS]
        filled = []
        for cell in row:
            width = _count(cell, "columns-repeated")
            height, span = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
            if height * span > 1:
                details.merged.append(Area(top, left, top + height - 1, left + span - 1))
            if (
                len(cell)
                or f"{_OFFICE}value-type" in cell.attrib
                or f"{_TABLE}formula" in cell.attrib
            ):
                filled.append((cell, Area(top, left, self.row - 1, left + width - 1)))
            left += width
        if filled:
            self._count_size(filled)
        for cell, area in filled:
            _add_cell(details, cell, area)

    def _count_size(self, filled: list[tuple[ElementTree.Element, Area]]) -> None:
        area, before = filled[0][1].joined(filled[-1][1]), self._used
        self._used = before.joined(area) if before else area
        self._size += CELL_BYTES * (self._used.size - (before.size if before else 0))
        self._size += sum(area.size * _text_length(cell) for cell, area in filled)
        self._check_size(self._size)


def _add_cell(details: Details, cell: ElementTree.Element, area: Area) -> None:
    """`area` is where the cell is repeated."""
    kind, formula = cell.get(f"{_OFFICE}value-type"), cell.get(f"{_TABLE}formula", "")
    shown = "".join(cell[-1].itertext()) if len(cell) else ""
    if formula:
        details.formulas.append(area)
        in_excels_spelling = re.sub(r"^\w+:|\[\.|\]|(?<=:)\.", "", formula)
        if addends := own_column_addends(in_excels_spelling, area.first):
            details.sums.update(dict.fromkeys(area.cells(), addends))
    if cell.get(f"{_CALC}value-type") == "error" or (formula and _ERROR.fullmatch(shown)):
        details.errors.update(dict.fromkeys(area.cells(), shown))
    elif formula and kind is None and not len(cell):
        details.uncomputed.update(dict.fromkeys(area.cells(), NOT_COMPUTED))
    elif kind == "time":
        value = _time(cell.get(f"{_OFFICE}time-value", ""))
        details.corrections.update(dict.fromkeys(area.cells(), value))
    elif kind == "currency":
        _add_format(details, area, Meaning(currency=cell.get(f"{_OFFICE}currency", "")))
    elif kind == "float" and _is_padded(shown, cell.get(f"{_OFFICE}value", "")):
        _add_format(details, area, Meaning(Shows.CODE, "0" * len(shown)))


def _add_format(details: Details, area: Area, shown: Meaning) -> None:
    for column in area.columns:
        details.formats[column].update(dict.fromkeys(area.rows, shown))


def _text_length(cell: ElementTree.Element) -> int:
    if cell.get(f"{_OFFICE}value-type", "string") != "string":
        return 0
    spaces = sum(int(run.get(f"{_TEXT}c", 1)) for run in cell.iter(f"{_TEXT}s"))
    return spaces + sum(map(len, cell.itertext())) + len(cell.get(f"{_OFFICE}string-value", ""))


def _is_hidden(element: ElementTree.Element) -> bool:
    return element.get(f"{_TABLE}visibility", "visible") != "visible"


def _is_padded(shown: str, number: str) -> bool:
    return shown.isdecimal() and shown != number and shown == number.zfill(len(shown))


def _time(text: str) -> Value:
    match = _DURATION.fullmatch(text)
    if not match:
        return text
    days, hours, minutes, seconds = (float(part or 0) for part in match.groups()[1:])
    length = timedelta(days, hours=hours, minutes=minutes, seconds=round(seconds, 3))
    if match[1]:
        return -length
    return length if length.days else (datetime.min + length).time()


def _count(element: ElementTree.Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))
