"""A formula that spills owns only its first cell, so the rest never stand in an edit's way."""

from collections.abc import Callable

from mcp_host_excel.areas import Area
from mcp_host_excel.computing.graph import Place
from mcp_host_excel.editing.edit import Edit


def withdraw_spills(edit: Edit, sheet: str, is_in_the_way: Callable[[Area], bool]) -> None:
    """Each is left with its first cell. If it stays, it spills again when it is computed."""
    stored = edit.document.sheet(sheet)
    for area in (run.area for run in stored.arrays if run.spills and is_in_the_way(run.area)):
        cells = {place: cell.cleared() for place, cell in stored.cells(area)}
        if (first := stored.cell(area.first)) and first.formula:
            cells[area.first] = first.with_formula(first.formula.placed(Area.of(area.first)))
        edit.put(sheet, cells)
        edit.pending.append(Place(sheet, area))
        edit.recomputed.append(Place(sheet, area))
