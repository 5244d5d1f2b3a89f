"""xlsx and xlsm."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TypeVar
from zipfile import ZipFile

from python_calamine import CalamineWorkbook

from mcp_host.tabular import Cell, Value
from mcp_host_excel.areas import Area, split_reference
from mcp_host_excel.formats import sheet_xml
from mcp_host_excel.formats.book import Book, Details, NamedArea
from mcp_host_excel.formats.number_formats import meaning
from mcp_host_excel.formats.package import Package
from mcp_host_excel.formats.xlsx_cells import CellSearch, Extent, filled_cells

T = TypeVar("T")

WORKBOOK = "xl/workbook.xml"
_TRUE = ("1", "true")
# calamine sets 32 bytes aside for each cell of the used area, filled or not.
_MOST_EMPTY_CELLS = 1_000_000
_LARGE_BYTES = 1 << 20
_MOST_BYTES_IN_A_CELL = 200
_DIMENSION = re.compile(rb'dimension ref="([^"]+)"')


class XlsxBook(Book):
    def __init__(self, path: Path, archive: ZipFile) -> None:
        super().__init__(path)
        self._package = Package(archive)
        self._workbook = self._package.xml(WORKBOOK)
        self._extents: dict[str, Extent] = {}
        self._members: dict[str, str] = {}
        self.sheets = {}
        links = self._package.relationships(WORKBOOK)
        for sheet in self._workbook.iterfind("{*}sheets/{*}sheet"):
            link = next((links[v] for key, v in sheet.items() if key.endswith("}id") and v), None)
            if link and link.kind == "worksheet":
                self._members[sheet.attrib["name"]] = link.member
                self.sheets[sheet.attrib["name"]] = sheet.get("state", "visible") != "visible"

    def named_areas(self) -> list[NamedArea]:
        named = [table for sheet in self.sheets for table, _ in self._tables(sheet)]
        for defined in self._workbook.iterfind("{*}definedNames/{*}definedName"):
            name = defined.attrib["name"]
            sheet, area = split_reference(defined.text or "")
            is_excels_own = name.startswith("_xlnm.") or defined.get("hidden") in _TRUE
            if area and sheet in self.sheets and not is_excels_own:
                name = f"{sheet}!{name}" if "localSheetId" in defined.attrib else name
                named.append(NamedArea(name, "range", sheet, area))
        return named

    def details(self, sheet: str) -> Details:
        def search(blocks: Iterable[bytes]) -> Details:
            extent = Extent()
            cells = CellSearch(
                self._styles,
                is_1904=self._has_flag("workbookPr", "date1904"),
                is_uncomputed=self._has_flag("calcPr", "fullCalcOnLoad"),
            )
            for block in blocks:
                extent.add(block)
                cells.add(block)
            self._extents[sheet] = extent
            return cells.details

        with ThreadPoolExecutor(1) as pool:
            if self._is_large_and_dense(sheet):
                # calamine lets go of the interpreter. If it fails here, it fails again in `rows`.
                pool.submit(self._loaded, sheet)
            details = self._search(sheet, search)
        for table, has_totals in self._tables(sheet):
            if has_totals:
                details.sum_rows.add(table.area.bottom)
        return details

    def used_area(self, sheet: str) -> Area | None:
        if sheet not in self._extents:
            self._extents[sheet] = self._search(sheet, _measure)
        return self._extents[sheet].area

    def scattered_cells(self, sheet: str) -> dict[Cell, Value] | None:
        area = self.used_area(sheet)
        size = len(area.rows) * len(area.columns) if area else 0
        if size < _MOST_EMPTY_CELLS + self._extents[sheet].size:
            return None
        cells = self._search(sheet, _all_cells)
        # calamine gets a copy of the workbook in which these cells stand below each other.
        rows = b"".join(b"<row><c%b</row>" % xml for _, xml in cells)
        stacked = b"<worksheet><sheetData>%b</sheetData></worksheet>" % rows
        copy = CalamineWorkbook.from_filelike(self._copy_with(sheet, stacked))
        values = copy.get_sheet_by_name(sheet).to_python(skip_empty_area=False)
        return {cell: row[0] for (cell, _), row in zip(cells, values, strict=False)}

    def _is_large_and_dense(self, sheet: str) -> bool:
        """Whether the area that it declares is believable for the size of its XML."""
        member = self._members[sheet]
        size = self._package.archive.getinfo(self._package.name_of(member)).file_size
        with self._package.open(member) as stream:
            declared = _DIMENSION.search(stream.read(4096))
        area = Area.parse(declared[1].decode()) if declared else None
        cells = len(area.rows) * len(area.columns) if area else 0
        return size > _LARGE_BYTES and cells < size < cells * _MOST_BYTES_IN_A_CELL

    def _copy_with(self, sheet: str, xml: bytes) -> io.BytesIO:
        package, stream = self._package, io.BytesIO()
        sheets = {package.name_of(member) for member in self._members.values()}
        with ZipFile(stream, "w") as copy:
            copy.writestr(self._members[sheet], xml)
            for name in {*package.archive.namelist()} - sheets:
                if name.lower().endswith((".xml", ".rels")):
                    copy.writestr(name, package.archive.read(name))
        stream.seek(0)
        return stream

    def _search(self, sheet: str, search: Callable[[Iterable[bytes]], T]) -> T:
        with self._package.open(self._members[sheet]) as stream:
            try:
                return search(sheet_xml.blocks(stream))
            except sheet_xml.UnusualSpellingError:
                stream.seek(0)
                return search(sheet_xml.respelled_blocks(stream))

    def _tables(self, sheet: str) -> Iterator[tuple[NamedArea, bool]]:
        """Each named table, and whether it ends in a row of totals."""
        for link in self._package.relationships(self._members[sheet]).values():
            if link.kind != "table":
                continue
            table = self._package.xml(link.member)
            names = []
            if table.get("headerRowCount") == "0":
                names = [column.attrib["name"] for column in table.iterfind(".//{*}tableColumn")]
            if area := Area.parse(table.get("ref", "")):
                name = table.get("displayName") or table.attrib["name"]
                has_totals = table.get("totalsRowCount", "0") != "0"
                yield NamedArea(name, "table", sheet, area, names), has_totals

    def _has_flag(self, tag: str, name: str) -> bool:
        return any(element.get(name) in _TRUE for element in self._workbook.iterfind(f"{{*}}{tag}"))

    @cached_property
    def _styles(self) -> list[str]:
        """The meaning of each style's number format."""
        styles = self._package.xml("xl/styles.xml")
        custom = {
            int(entry.attrib["numFmtId"]): entry.get("formatCode", "")
            for entry in styles.iterfind("{*}numFmts/{*}numFmt")
        }
        return [
            meaning(int(style.get("numFmtId", 0)), custom)
            for style in styles.iterfind("{*}cellXfs/{*}xf")
        ]


def _measure(blocks: Iterable[bytes]) -> Extent:
    extent = Extent()
    for block in blocks:
        extent.add(block)
    return extent


def _all_cells(blocks: Iterable[bytes]) -> list[tuple[Cell, bytes]]:
    kept = list(blocks)
    _measure(kept)  # which notices an unusual spelling
    return list(chain.from_iterable(map(filled_cells, kept)))
