"""Changing what formulas refer to, wherever a workbook keeps one."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from mcp_host.tabular import Cell
from mcp_host_excel.areas import Area, folded
from mcp_host_excel.computing.graph import Place
from mcp_host_excel.editing.edit import Edit
from mcp_host_excel.formulas.formula import Operand, parse
from mcp_host_excel.formulas.references import BROKEN
from mcp_host_excel.package import xml
from mcp_host_excel.package.archive import relationships_of
from mcp_host_excel.package.xml import Element
from mcp_host_excel.parts import text
from mcp_host_excel.parts.cells import StoredFormula
from mcp_host_excel.parts.document import Document
from mcp_host_excel.parts.runs import Run

_ELEMENTS = {"formula", "formula1", "formula2", "f", "calculatedColumnFormula", "totalsRowFormula"}
_ATTRIBUTES = {
    "cfvo": ["val"],
    "hyperlink": ["location"],
    "controlPr": ["linkedCell", "listFillRange"],
    "formControlPr": ["fmlaLink", "fmlaRange", "fmlaGroup", "fmlaTxbx"],
    "sp": ["textlink"],
}
# VML is often not well-formed, so it is never parsed.
_IN_VML = re.compile(rb"(<\w+:Fmla(?:Link|Range|Txbx|Group|Pict)>)([^<]+)")


class Holder(NamedTuple):
    """Where a formula is."""

    sheet: str
    """"" for a defined name."""
    cell: Cell | None = None


Change = Callable[[Operand, Holder], Operand | str]


def rewrite_formulas(edit: Edit, change: Change, *, recompute: bool = False) -> None:
    """With `recompute`, the cells whose formula changes get new results."""
    document = edit.document
    for sheet in document.worksheets:
        places = _rewrite_cells(edit, sheet, change)
        if recompute:
            edit.pending += places
    for tab in document.tabs:
        _rewrite_parts(document, tab.name, change)
    for name in document.names():
        name.element.text = _rewritten(name.formula, change, Holder(""))
    edit.formulas_changed()


def formula_elements(root: Element) -> Iterator[Element]:
    return (element for element in root.iter() if xml.local_name(element) in _ELEMENTS)


def _rewritten(formula: str, change: Change, holder: Holder) -> str:
    """An operand that stays keeps its spelling, and so does a formula."""
    parsed = parse(formula)
    if all(change(operand, holder) == operand for operand, _ in parsed.operands):
        return formula
    return parsed.rewritten(lambda operand: change(operand, holder))


def _rewrite_cells(edit: Edit, sheet: str, change: Change) -> list[Place]:
    stored = edit.document.sheet(sheet)
    texts = dict(pair for run in stored.runs for pair in _new_texts(sheet, run, change))
    cells = {}
    for place, cell in stored.cells_at(texts):
        old = cell.formula or StoredFormula("", {})
        cells[place] = cell.with_formula(old.unshared(texts[place]))
    edit.put(sheet, cells)
    return [Place(sheet, area) for area in folded(map(Area.of, texts))]


def _new_texts(sheet: str, run: Run, change: Change) -> Iterator[tuple[Cell, str]]:
    """A stretch of a run that changes alike at both ends does so throughout, unless to #REF!."""
    column, top = run.area.left, run.area.top

    def new_text(row: int) -> str:
        return _rewritten(run.text_at(row), change, Holder(sheet, Cell(row, column)))

    stretches = [(top, top if run.kind else run.area.bottom)]
    while stretches:
        first, last = stretches.pop()
        new = Run(Area(first, column, last, column), new_text(first), run.has_results)
        is_broken = new.text.count(BROKEN) > run.text.count(BROKEN)
        if new.text_at(last) != new_text(last) or (is_broken and first < last):
            middle = (first + last) // 2
            stretches += [(first, middle), (middle + 1, last)]
        elif (new.text, new.text_at(last)) != (run.text_at(first), run.text_at(last)):
            yield from zip(new.area.cells(), new.texts_from(first), strict=False)


def _rewrite_parts(document: Document, sheet: str, change: Change) -> None:
    package, holder = document.package, Holder(sheet)
    members = document.related(sheet, "table", "drawing", "ctrlProp") + document.charts(sheet)
    roots = [package.xml(member) for member in members]
    if sheet in document.worksheets:
        roots.append(document.sheet(sheet).root)
    for element in (element for root in roots for element in root.iter()):
        _rewrite_element(element, change, holder)
    for member in document.related(sheet, "drawing"):
        for link in package.xml(relationships_of(member)):
            if (target := link.get("Target", "")).startswith("#"):
                link.set("Target", "#" + _rewritten(target[1:], change, holder))

    def in_vml(found: re.Match[bytes]) -> bytes:
        old = text.from_xml(found[2])
        new = _rewritten(old, change, holder)
        return found[0] if new == old else found[1] + text.to_xml(new)

    for member in document.related(sheet, "vmlDrawing"):
        package.write(member, _IN_VML.sub(in_vml, package.read(member)))


def _rewrite_element(element: Element, change: Change, holder: Holder) -> None:
    tag = xml.local_name(element)
    is_chart_range = tag == "sqref" and "!" in (element.text or "")
    if element.text and (tag in _ELEMENTS or is_chart_range):
        element.text = _rewritten(element.text, change, holder)
    leads_to_another_file = tag == "hyperlink" and xml.relationship_id(element)
    for name in _ATTRIBUTES.get(tag, ()):
        if name in element.attrib and not leads_to_another_file:
            element.set(name, _rewritten(element.attrib[name], change, holder))
