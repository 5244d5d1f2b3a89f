"""ods: one pass over content.xml, which holds every sheet."""

import re
from collections import defaultdict
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from xml.etree import ElementTree
from zipfile import ZipFile

from mcp_host.tabular import Value
from mcp_host_excel.areas import Area, unquoted
from mcp_host_excel.formats.book import Book, Details, NamedArea
from mcp_host_excel.formats.formulas import adds_own_column

CONTENT = "content.xml"
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_CALC = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}"
_ERROR = re.compile(r"#(?:N/A|NAME\?|[A-Z/0]+!)|Err:\d+")
_DURATION = re.compile(r"(-?)P(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?")
_RANGE = re.compile(r"\$?('.*?'|[^.]+)\.([$A-Z0-9]+)(?::.*\.([$A-Z0-9]+))?")


class OdsBook(Book):
    def __init__(self, path: Path, archive: ZipFile) -> None:
        super().__init__(path)
        self._archive = archive

    def named_areas(self) -> list[NamedArea]:
        return [named for named in self._content.named if named.sheet in self.sheets]

    def details(self, sheet: str) -> Details:
        return self._content.details[sheet]

    @cached_property
    def _content(self) -> "_Content":
        content = _Content()
        with self._archive.open(CONTENT) as stream:
            for event, element in ElementTree.iterparse(stream, ("start", "end")):
                if event == "end":
                    content.add(element)
                elif element.tag == f"{_TABLE}table":
                    content.sheet, content.row = element.get(f"{_TABLE}name", ""), 1
        return content


class _Content:
    def __init__(self) -> None:
        self.details: dict[str, Details] = defaultdict(Details)
        self.named: list[NamedArea] = []
        self.sheet = ""
        self.row = 1

    def add(self, element: ElementTree.Element) -> None:
        tag = element.tag.removeprefix(_TABLE)
        if tag == "table-row":
            self._add_row(element)
            element.clear()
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
        if row.get(f"{_TABLE}visibility", "visible") != "visible":
            details.hidden_rows += range(top, self.row)
        for cell in row:
            width = _count(cell, "columns-repeated")
            height, span = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
            if height * span > 1:
                details.merged.append(Area(top, left, top + height - 1, left + span - 1))
            _add_cell(details, cell, Area(top, left, self.row - 1, left + width - 1))
            left += width


def _add_cell(details: Details, cell: ElementTree.Element, area: Area) -> None:
    """`area` is where the cell is repeated."""
    kind, formula = cell.get(f"{_OFFICE}value-type"), cell.get(f"{_TABLE}formula", "")
    shown = "".join(cell[-1].itertext()) if len(cell) else ""
    if formula and adds_own_column(re.sub(r"^\w+:|\[\.|\]|(?<=:)\.", "", formula), area.left):
        details.sum_rows.update(area.rows)
    if cell.get(f"{_CALC}value-type") == "error" or (formula and _ERROR.fullmatch(shown)):
        details.errors += area.cells()
    elif formula and kind is None and not len(cell):
        details.without_value += area.cells()
    elif kind == "time":
        value = _time(cell.get(f"{_OFFICE}time-value", ""))
        details.corrections.update(dict.fromkeys(area.cells(), value))
    elif kind == "float" and _is_padded(shown, cell.get(f"{_OFFICE}value", "")):
        for place in area.cells():
            details.code_formats[place.column][place.row] = "0" * len(shown)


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
