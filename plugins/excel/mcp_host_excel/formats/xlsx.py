"""xlsx and xlsm."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import chain
from pathlib import Path

from python_calamine import CalamineWorkbook

from mcp_host.tabular import Cell, Limits, Value
from mcp_host_excel.areas import WHOLE_SHEET, Area, split_reference
from mcp_host_excel.cell_values import ErrorValue
from mcp_host_excel.computing.check import Check
from mcp_host_excel.computing.graph import Graph, Place
from mcp_host_excel.computing.results import compute, without_results
from mcp_host_excel.formats.book import Book, Details, NamedArea
from mcp_host_excel.formats.xlsx_cells import CellSearch, Extent, filled_cells
from mcp_host_excel.package import xml
from mcp_host_excel.package.minimal import MinimalPackage
from mcp_host_excel.parts.document import SHARED_PARTS, USUAL_MEMBER, Document
from mcp_host_excel.parts.sheet import merged_areas
from mcp_host_excel.parts.sheet_xml import SheetXml

_MOST_EMPTY_CELLS = 1_000_000
_LARGE_BYTES = 1 << 20
_FEWEST_BYTES_IN_A_CELL, _MOST_BYTES_IN_A_CELL = 20, 200
_DIMENSION = re.compile(rb'dimension ref="([^"]+)"')
_SHARED_STRING_CELL = re.compile(rb'\st="s"[^>]*+>\s*+<v>\s*+(\d++)')


class XlsxBook(Book):
    def __init__(self, path: Path, limits: Limits, document: Document) -> None:
        super().__init__(path, limits)
        self.document = document
        self._package = document.package
        self._extents: dict[str, Extent] = {}
        self._computed: dict[str, Area | None] = {}
        self.sheets = {name: tab.is_hidden for name, tab in document.worksheets.items()}

    @cached_property
    def graph(self) -> Graph:
        return Graph(self.document)

    @cached_property
    def check(self) -> Check:
        return Check(self.graph)

    @cached_property
    def calamine(self) -> CalamineWorkbook:
        """It looks for parts by their usual names, so it gets a copy if they have others."""
        document = self.document
        usual = [document.part(kind) in ("", f"xl/{kind}.xml") for kind in SHARED_PARTS]
        if document.member == USUAL_MEMBER and all(usual):
            return super().calamine
        members = {name: tab.member for name, tab in document.worksheets.items()}
        return self._copy_of({name: self._package.read(member) for name, member in members.items()})

    def named_areas(self) -> list[NamedArea]:
        named = []
        for table in self.document.tables():
            names = () if table.has_header else tuple(table.column_names)
            named.append(
                NamedArea(table.name, "table", table.sheet, table.area, names, table.has_totals)
            )
        for defined in self.document.names():
            sheet, area = split_reference(defined.formula)
            if area and sheet in self.sheets and not defined.is_excels_own:
                name = f"{sheet}!{defined.name}" if defined.sheet else defined.name
                named.append(NamedArea(name, "range", sheet, area))
        return named

    def details(self, sheet: str) -> Details:
        self._check_shared_strings(sheet)
        document, extent = self.document, Extent()
        search = CellSearch(
            document.styles.meanings,
            is_1904=document.is_1904,
            has_placeholders=document.has_placeholders,
        )
        with ThreadPoolExecutor(1) as pool, self._package.open(self._member(sheet)) as stream:
            if self._is_large_and_dense(sheet):
                # calamine lets go of the interpreter. If it fails here, it fails again in `rows`.
                pool.submit(self._loaded, sheet)
            source = SheetXml(stream)
            for block in source.blocks():
                extent.add(block)
                search.add(block)
        self._extents[sheet] = extent
        search.details.merged = merged_areas(xml.parse(source.without_rows))
        if search.lacks_results:
            self._add_results(sheet, search.details)
        return search.details

    def used_area(self, sheet: str) -> Area | None:
        if sheet not in self._extents:
            self._extents[sheet] = Extent()
            for block in self._blocks(sheet):
                self._extents[sheet].add(block)
        area, computed = self._extents[sheet].area, self._computed.get(sheet)
        return area.joined(computed) if area and computed else area

    def scattered_cells(self, sheet: str) -> dict[Cell, Value] | None:
        area = self.used_area(sheet)
        if area is None or area.size < _MOST_EMPTY_CELLS + self._extents[sheet].size:
            return None
        cells = list(chain.from_iterable(map(filled_cells, self._blocks(sheet))))
        # calamine gets a copy of the workbook in which these cells stand below each other.
        rows = b"".join(b"<row><c%b</row>" % xml for _, xml in cells)
        copy = self._copy_of({sheet: b"<worksheet><sheetData>%b</sheetData></worksheet>" % rows})
        values = copy.get_sheet_by_name(sheet, load_merged_cells=False).to_python(
            skip_empty_area=False
        )
        return {cell: row[0] for (cell, _), row in zip(cells, values, strict=False)}

    def _add_results(self, name: str, details: Details) -> None:
        document = self.document
        missing = without_results(self.graph, [Place(name, WHOLE_SHEET)])
        results = compute(self.graph, missing, self.check)
        details.uncomputed = results.withheld[name]
        values, meanings = results.values[name], document.styles.meanings
        self._computed[name] = Area.around(values)
        for cell, stored in document.sheet(name).cells_at(values):
            value, style = values[cell], stored.style
            details.corrections[cell] = document.typed(value, style)
            if isinstance(value, ErrorValue):
                details.errors[cell] = value
            elif type(value) is float and style < len(meanings) and meanings[style].marks_numbers:
                details.formats[cell.column][cell.row] = meanings[style]

    def _check_shared_strings(self, sheet: str) -> None:
        """calamine makes a copy of a shared string for each cell that uses it."""
        strings = self.document.strings
        most_cells = self._package.size(self._member(sheet)) // _FEWEST_BYTES_IN_A_CELL
        if max(map(len, strings), default=0) * most_cells <= self.limits.max_unpacked_bytes:
            return
        size = 0
        for block in self._blocks(sheet):
            uses = Counter(_SHARED_STRING_CELL.findall(block))
            size += sum(len(strings[int(index)]) * count for index, count in uses.items())
            self.limits.check_unpacked(self.path.name, size)

    def _is_large_and_dense(self, sheet: str) -> bool:
        """Whether the area that it declares is believable for the size of its XML."""
        size = self._package.size(self._member(sheet))
        with self._package.open(self._member(sheet)) as stream:
            declared = _DIMENSION.search(stream.read(4096))
        area = Area.parse(declared[1].decode()) if declared else None
        cells = area.size if area else 0
        return size > _LARGE_BYTES and cells < size < cells * _MOST_BYTES_IN_A_CELL

    def _copy_of(self, sheets: dict[str, bytes]) -> CalamineWorkbook:
        """A workbook with the XML of these sheets, and this one's strings and styles."""
        copy = MinimalPackage(is_1904=self.document.is_1904)
        for name, content in sheets.items():
            copy.add_sheet(name, content)
        for kind in SHARED_PARTS:
            copy.add(kind, self._package.read(self.document.part(kind)))
        return CalamineWorkbook.from_filelike(io.BytesIO(copy.zipped()))

    def _blocks(self, sheet: str) -> Iterator[bytes]:
        with self._package.open(self._member(sheet)) as stream:
            yield from SheetXml(stream).blocks()

    def _member(self, sheet: str) -> str:
        return self.document.worksheets[sheet].member
