"""Storing new results in the formulas that an edit concerns."""

from collections import defaultdict

from mcp_host.tabular import Cell
from mcp_host_excel.areas import Area, folded
from mcp_host_excel.cell_values import ErrorValue, Raw, is_same_value, storable
from mcp_host_excel.computing.check import Disagreement
from mcp_host_excel.computing.graph import Marks, Place
from mcp_host_excel.computing.results import compute
from mcp_host_excel.editing.edit import Edit
from mcp_host_excel.parts.cells import CellXml
from mcp_host_excel.parts.runs import DISTRUSTED


def outdated(edit: Edit) -> Marks:
    """The formulas that need new results after the changes so far."""
    graph = edit.graph
    marks = Marks(span for place in edit.pending for span in graph.formulas_in(place))
    graph.mark_dependents([*edit.pending, *(span.place for span in marks)], marks)
    return marks


def recompute(edit: Edit) -> None:
    results = compute(edit.graph, outdated(edit), edit.check, edit)
    edit.pending = []
    spills: dict[str, dict[Cell, Area]] = defaultdict(dict)
    for node, area in results.spills.items():
        spills[node.sheet][area.first] = area
    for sheet in edit.document.worksheets:
        withheld = results.withheld.get(sheet, {})
        if values := results.values.get(sheet, {}) | dict.fromkeys(withheld):
            _store(edit, sheet, values, spills[sheet])
        _mark_distrusted(edit, sheet, withheld)
        kept = edit.withheld.items()
        edit.withheld = {
            p: why for p, why in kept if p.sheet != sheet or p.area.first not in values
        }
        edit.withheld |= {Place(sheet, Area.of(cell)): cause for cell, cause in withheld.items()}


def _store(edit: Edit, sheet: str, values: dict[Cell, Raw], spills: dict[Cell, Area]) -> None:
    document, cells, errors = edit.document, {}, []
    for place, old in document.sheet(sheet).cells_at(values):
        value, before = storable(values[place]), document.raw(old)
        cell = _with_spill(old, spills[place]) if place in spills else old
        if not is_same_value(value, before):
            cell = cell.with_value(value, is_result=True)
            if isinstance(value, ErrorValue):
                errors.append(Area.of(place))
        if cell != old:
            cells[place] = cell
        if value != values[place]:
            edit.warnings.append(f"{sheet}!{Area.of(place)} gives {values[place]} in Excel.")
    edit.put(sheet, cells)
    edit.recomputed += (Place(sheet, area) for area in folded(map(Area.of, cells)))
    edit.new_errors += (Place(sheet, area) for area in folded(errors))


def _mark_distrusted(edit: Edit, sheet: str, withheld: dict[Cell, str]) -> None:
    """Without its result, nothing else would keep the engine from computing it next time."""
    places = [cell for cell, cause in withheld.items() if isinstance(cause, Disagreement)]
    cells = {}
    for place, cell in edit.document.sheet(sheet).cells_at(places):
        if formula := cell.formula:
            marked = formula._replace(attributes=formula.attributes | DISTRUSTED)
            cells[place] = cell.with_formula(marked.unshared(edit.formula_text(sheet, place)))
    edit.put(sheet, cells)


def _with_spill(cell: CellXml, area: Area) -> CellXml:
    formula = cell.formula
    if formula is None or formula.attributes.get("ref") == str(area):
        return cell
    return cell.with_formula(formula.placed(area))
