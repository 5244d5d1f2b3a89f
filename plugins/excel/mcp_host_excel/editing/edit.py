"""A workbook while it is being changed, and what has been done to it so far."""

from collections.abc import Mapping

from mcp_host import ToolError
from mcp_host.tabular import Cell, choose_part
from mcp_host_excel.areas import WHOLE_SHEET, Area, folded, quoted, split_reference, unquoted
from mcp_host_excel.computing.check import Check, History
from mcp_host_excel.computing.graph import Graph, Place
from mcp_host_excel.formulas.shifts import Shift
from mcp_host_excel.parts.cells import CellXml


class Edit(History):
    def __init__(self, file: str, check: Check, *, default_sheet: str = "") -> None:
        """`check` has the workbook as it was saved, which stays as it is."""
        self.file, self.check = file, check
        self.document = check.saved.document.copy()
        self.warnings: list[str] = []
        self.pending: list[Place] = []
        """Cells whose formulas, and all that depends on them, need new results."""
        self.written: list[Place] = []
        self.recomputed: list[Place] = []
        """Cells that got another result, or lost theirs."""
        self.new_errors: list[Place] = []
        self.withheld: dict[Place, str] = {}
        self.moves_formulas = False
        self._default_sheet = default_sheet
        self._graph: Graph | None = check.saved.of_twin(self.document)
        self._saved_names = {name: name for name in self.document.worksheets}
        self._shifts: list[tuple[str, Shift]] = []

    @property
    def graph(self) -> Graph:
        self._graph = self._graph or Graph(self.document)
        return self._graph

    def formulas_changed(self) -> None:
        """Call it after any change to formulas, names, tables or sheets."""
        self._graph, self.moves_formulas = None, True

    def place(self, reference: str) -> Place:
        """From Q1!B2:D9, a defined name, or the name of a table or a sheet."""
        sheets = list(self.document.worksheets)
        named = {name.casefold(): Place(name, WHOLE_SHEET) for name in sheets}
        for table in self.document.tables():
            named.setdefault(table.name.casefold(), Place(table.sheet, table.area))
        for defined in self.document.names():
            sheet, area = split_reference(defined.formula)
            if area and sheet in sheets:
                named.setdefault(defined.name.casefold(), Place(sheet, area))
        sheet, area = split_reference(reference)
        if area and sheet:
            return Place(choose_part(self.file, sheet, sheets), area)
        if area and (self._default_sheet in sheets or len(sheets) == 1):
            return Place(self._default_sheet if len(sheets) > 1 else sheets[0], area)
        if place := named.get(unquoted(reference).casefold()):
            return place
        example = f"{quoted(sheets[0])}!{area.short if area else 'B2:D9'}"
        raise ToolError(f'"{reference}" names no range. Write one with its sheet, as in {example}.')

    def formula_text(self, sheet: str, cell: Cell) -> str:
        """Also where the cell shares another's. Nothing, if it has no formula."""
        span = self.graph.formula_at(sheet, cell)
        return span.node.run.text_at(cell.row) if span else ""

    def put(self, sheet: str, cells: Mapping[Cell, CellXml]) -> None:
        """Store cells, whatever is in them. Nothing is computed for it."""
        if not self.document.sheet(sheet).put(cells):
            self._graph = None

    def write(self, sheet: str, cells: Mapping[Cell, CellXml]) -> None:
        """Store cells with new content."""
        old = self.document.sheet(sheet).cells_at(cells)
        differing = {place: (cell, cells[place]) for place, cell in old if cell != cells[place]}
        if any(b"<f" in before.xml + after.xml for before, after in differing.values()):
            self.moves_formulas = True
        self.put(sheet, {place: after for place, (_, after) in differing.items()})
        places = [Place(sheet, area) for area in folded(map(Area.of, differing))]
        self.pending += places
        self.written += places

    def note_shift(self, sheet: str, shift: Shift) -> None:
        self._shifts.append((sheet, shift))
        for places in (self.pending, self.written, self.recomputed, self.new_errors):
            places[:] = [new for old in places for new in _shifted_parts(old, sheet, shift)]
        causes = self.withheld.items()
        self.withheld = {
            new: why for old, why in causes for new in _shifted_parts(old, sheet, shift)
        }

    def note_renaming(self, old: str, new: str | None) -> None:
        """None for a sheet that was deleted."""
        names = {name: name for name in self.document.worksheets} | {old: new}

        def renamed(places: list[Place]) -> list[Place]:
            return [Place(name, area) for sheet, area in places if (name := names.get(sheet))]

        for places in (self.pending, self.written, self.recomputed, self.new_errors):
            places[:] = renamed(places)
        self.withheld = {new: why for old, why in self.withheld.items() for new in renamed([old])}
        self._shifts = [(n, shift) for sheet, shift in self._shifts if (n := names.get(sheet))]
        saved = self._saved_names.items()
        self._saved_names = {n: first for sheet, first in saved if (n := names.get(sheet))}

    def then(self, place: Place) -> Place | None:
        area: Area | None = place.area
        for sheet, shift in reversed(self._shifts):
            if area and sheet == place.sheet:
                area = shift.reversed().moved(area)
        name = self._saved_names.get(place.sheet)
        return Place(name, area) if name and area else None

    def now(self, place: Place) -> Place | None:
        name = next((n for n, saved in self._saved_names.items() if saved == place.sheet), None)
        area: Area | None = place.area
        for sheet, shift in self._shifts:
            if area and sheet == name:
                area = shift.moved(area)
        return Place(name, area) if name and area else None


def _shifted_parts(place: Place, sheet: str, shift: Shift) -> list[Place]:
    if place.sheet != sheet:
        return [place]
    return [Place(sheet, area) for area in shift.moved_parts(place.area)]
