"""A worksheet. Its rows stay bytes until one is needed, so the others are saved as they came."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from functools import cached_property
from itertools import groupby, islice
from typing import IO

from mcp_host.tabular import Cell
from mcp_host_excel.areas import Area
from mcp_host_excel.package import xml
from mcp_host_excel.package.xml import Element
from mcp_host_excel.parts.cells import CellXml, RowXml
from mcp_host_excel.parts.runs import Run, find_runs, is_result
from mcp_host_excel.parts.sheet_xml import HIDDEN_ROW, SheetXml, attributes_of, with_prefix

ORDER = (
    "sheetPr", "dimension", "sheetViews", "sheetFormatPr", "cols", "sheetData", "sheetCalcPr",
    "sheetProtection", "protectedRanges", "scenarios", "autoFilter", "sortState", "dataConsolidate",
    "customSheetViews", "mergeCells", "phoneticPr", "conditionalFormatting", "dataValidations",
    "hyperlinks", "printOptions", "pageMargins", "pageSetup", "headerFooter", "rowBreaks",
    "colBreaks", "customProperties", "cellWatches", "ignoredErrors", "smartTags", "drawing",
    "legacyDrawing", "legacyDrawingHF", "drawingHF", "picture", "AlternateContent", "oleObjects",
    "controls", "webPublishItems", "tableParts", "extLst",
)  # fmt: skip
"""The order that the schema gives a sheet's elements."""

_ROW_START = b'<row r="'
_SHARES_ITS_TEXT = re.compile(rb'<f\b[^>]*?\bsi="(\d+)"[^>/]*>[^<]')
_ROWS_IN_A_CHUNK = 2000


def merged_areas(root: Element) -> list[Area]:
    cells = root.iterfind("{*}mergeCells/{*}mergeCell")
    return [area for cell in cells if (area := Area.parse(cell.get("ref", "")))]


class Sheet:
    def __init__(self, stream: IO[bytes], *, has_placeholders: bool) -> None:
        source = SheetXml(stream)
        self.rows: dict[int, bytes] = {}
        """The XML of each row, in order. Change it through `put_rows`."""
        for block in source.blocks():
            for piece in islice(block.split(_ROW_START), 1, None):
                number = int(piece[: piece.index(b'"')])
                if number in self.rows:
                    raise ValueError(f"a sheet has row {number} twice")
                self.rows[number] = _ROW_START + piece
        self._head, self._tail, self._prefix = source.head, source.tail, source.prefix
        self._without_rows = source.without_rows
        self._has_placeholders = has_placeholders
        self._has_new_rows = False
        self._numbers = sorted(self.rows)
        self._runs: list[Run] | None = None
        self._arrays: list[Run] | None = None

    def copy(self) -> "Sheet":
        """Cheap, since the rows are shared."""
        twin = copy(self)
        twin.rows, twin._runs = dict(self.rows), self.runs
        vars(twin).pop("root", None)
        return twin

    @cached_property
    def root(self) -> Element:
        """All but the rows. A change to it is a change to the sheet."""
        return xml.parse(self._without_rows)

    @property
    def runs(self) -> list[Run]:
        if self._runs is None:
            rows = map(self.rows.__getitem__, self._numbers)
            self._runs = find_runs(rows, has_placeholders=self._has_placeholders)
        return self._runs

    @property
    def arrays(self) -> list[Run]:
        """The array formulas of several cells. Finding all runs after each change would be slow."""
        if self._arrays is None:
            rows = (row for row in self.rows.values() if b"ref=" in row)
            runs = find_runs(rows, has_placeholders=False)
            self._arrays = [run for run in runs if run.kind and run.area.size > 1]
        return self._arrays

    @property
    def merged(self) -> list[Area]:
        return merged_areas(self.root)

    def columns(self) -> Iterator[tuple[range, Element]]:
        """Each group of columns that has a width, a style or a state of its own."""
        for column in self.root.findall("{*}cols/{*}col"):
            yield range(int(column.get("min", 1)), int(column.get("max", 0)) + 1), column

    def row_numbers(self, area: Area) -> list[int]:
        numbers = self._numbers
        return numbers[bisect_left(numbers, area.top) : bisect_right(numbers, area.bottom)]

    def is_hidden(self, row: int) -> bool:
        return bool(HIDDEN_ROW.match(self.rows.get(row, b"")))

    def row(self, number: int) -> RowXml:
        return RowXml.parse(self.rows[number]) if number in self.rows else RowXml()

    def cell(self, cell: Cell) -> CellXml | None:
        return self.row(cell.row).cells.get(cell.column)

    def cells(self, area: Area) -> Iterator[tuple[Cell, CellXml]]:
        """Those that the sheet has, with or without a value."""
        for number in self.row_numbers(area):
            for column, cell in self.row(number).cells.items():
                if area.left <= column <= area.right:
                    yield Cell(number, column), cell

    def cells_at(self, places: Iterable[Cell]) -> Iterator[tuple[Cell, CellXml]]:
        """In order. One that the sheet lacks is empty, in the style of its row or column."""
        for number, group in groupby(sorted(places), key=lambda place: place.row):
            cells = self.row(number).cells
            for place in group:
                yield (
                    place,
                    cells.get(place.column) or CellXml().with_style(self.implied_style(place)),
                )

    def implied_style(self, cell: Cell) -> int:
        """That of its row or its column, which a cell has until it is written."""
        of_row = attributes_of(self.rows.get(cell.row, b"").partition(b">")[0])
        if of_row.get("customFormat") in ("1", "true"):
            return int(of_row.get("s", 0))
        styles = (column.get("style", 0) for span, column in self.columns() if cell.column in span)
        return int(next(styles, 0))

    def put(self, cells: Mapping[Cell, CellXml]) -> bool:
        """Return whether its runs stay as they were."""
        by_row: dict[int, dict[int, CellXml]] = defaultdict(dict)
        for (number, column), cell in cells.items():
            by_row[number][column] = cell
        rows, orphaned, keeps_runs, arrays = {}, set(), True, self._arrays
        for number, changes in by_row.items():
            row = self.row(number)
            for column, new in changes.items():
                old = row.cells.get(column, CellXml())
                if old.formula_xml != new.formula_xml:
                    keeps_runs = False
                    if b"ref=" in old.formula_xml + new.formula_xml:
                        arrays = None
                    orphaned.update(_SHARES_ITS_TEXT.findall(old.formula_xml))
                elif old.formula_xml and self._has_result(old) != self._has_result(new):
                    keeps_runs = False
                row.put(column, new)
            rows[number] = row.xml(number)
        runs = self.runs if orphaned else self._runs
        self.put_rows(rows)
        if orphaned:
            self._unshare(runs or [], {group.decode() for group in orphaned})
        self._runs, self._arrays = runs if keeps_runs else None, arrays
        return keeps_runs

    def put_rows(self, rows: Mapping[int, bytes], *, replace_all: bool = False) -> None:
        if not (rows or replace_all):
            return
        if replace_all:
            self.rows = {}
        self.rows.update(rows)
        if replace_all or len(self.rows) != len(self._numbers):
            self._numbers = sorted(self.rows)
        self._has_new_rows = True
        self._runs = self._arrays = None

    def _has_result(self, cell: CellXml) -> bool:
        stored = b"<v>" + cell.value_text if b"<v" in cell.xml else b""
        return is_result(cell.xml.partition(b">")[0], stored, self._has_placeholders)

    def _unshare(self, runs: list[Run], groups: set[str]) -> None:
        """The cell that held the text of these shared formulas is gone, so each gets its own."""
        cells = {}
        for run in runs:
            for place, cell in self.cells(run.area):
                formula = cell.formula
                if formula and formula.attributes.get("si") in groups:
                    cells[place] = cell.with_formula(formula.unshared(run.text_at(place.row)))
        self.put(cells)

    @property
    def has_changed(self) -> bool:
        return self._has_new_rows or self._root_has_changed()

    def chunks(self) -> Iterator[bytes]:
        """Its XML."""
        head, tail = self._head, self._tail
        if self._root_has_changed():
            head, tail = xml.serialize(self.root).split(b"<%bsheetData/>" % self._prefix)
        yield b"%b<%bsheetData>" % (head, self._prefix)
        for at in range(0, len(self._numbers), _ROWS_IN_A_CHUNK):
            rows = map(self.rows.__getitem__, self._numbers[at : at + _ROWS_IN_A_CHUNK])
            yield with_prefix(b"".join(rows), self._prefix)
        yield b"</%bsheetData>%b" % (self._prefix, tail)

    def _root_has_changed(self) -> bool:
        if "root" not in vars(self):
            return False
        return xml.serialize(self.root) != xml.serialize(xml.parse(self._without_rows))
