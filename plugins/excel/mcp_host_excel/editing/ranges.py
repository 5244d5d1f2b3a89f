"""Moving or stretching the ranges that a workbook's parts name: merges, filters, rules, links."""

from collections.abc import Callable

from mcp_host_excel.areas import Area
from mcp_host_excel.editing.pivots import pivot_locations, pivot_sources
from mcp_host_excel.editing.rewriting import formula_elements
from mcp_host_excel.formulas.formula import parse
from mcp_host_excel.formulas.shifts import Shift
from mcp_host_excel.package import xml
from mcp_host_excel.package.xml import Element
from mcp_host_excel.parts.document import Document

RULES = {"conditionalFormatting", "dataValidation", "protectedRange", "ignoredError"}
"""They apply to a list of ranges."""
DATA = {"table", "autoFilter", "sortState", "sortCondition", "worksheetSource", "rangeSet"}
"""They name one range that holds a table's rows."""
_ONE_RANGE = dict.fromkeys([*DATA, "mergeCell", "hyperlink", "location", "dataRef"], "ref") | {
    "cellWatch": "r",
    "inputCells": "r",
}

Remap = Callable[[Area, str], list[Area]]
"""From a range and the tag of the element that names it, to what it becomes."""


def remap_ranges(document: Document, sheet: str, remap: Remap) -> None:
    root = document.sheet(sheet).root
    elements = [*root.iter(), *pivot_locations(document, sheet)]
    elements += (element for table in document.tables(sheet) for element in table.root.iter())
    elements += (source for _, source in pivot_sources(document))
    for element in elements:
        tag = xml.local_name(element)
        if tag in RULES or tag == "sparkline":
            _remap_list(element, remap)
        elif tag in _ONE_RANGE and element.get("sheet", sheet) == sheet:
            _remap_one(element, _ONE_RANGE[tag], remap)


def rebase_rules(document: Document, sheet: str, shift: Shift) -> None:
    """A rule's formula is written for its first cell. If that is deleted, it is for the next."""
    root = document.sheet(sheet).root
    rules = [(rule, areas_of(rule)) for rule in root.iter() if xml.local_name(rule) in RULES]
    for table in document.tables(sheet):
        rules += (
            (column, [table.body]) for column in table.root.iter("{*}calculatedColumnFormula")
        )
    for rule, areas in rules:
        left_over = [part for area in areas for part in shift.moved_parts(area)]
        if not left_over:
            continue
        first = min(area.top for area in areas), min(area.left for area in areas)
        back = [shift.reversed().moved(Area.of(part.first)) or part for part in left_over]
        down, right = min(a.top for a in back) - first[0], min(a.left for a in back) - first[1]
        for element in formula_elements(rule) if down or right else ():
            element.text = element.text and parse(element.text).copied(down, right)


def areas_of(rule: Element) -> list[Area]:
    listed = rule.get("sqref") or rule.findtext("{*}sqref") or ""
    return [area for cells in listed.split() if (area := Area.parse(cells))]


def _remap_list(rule: Element, remap: Remap) -> None:
    old = areas_of(rule)
    new = [part for area in old for part in remap(area, xml.local_name(rule))]
    if new == old:
        return
    listed = " ".join(map(str, new))
    if not new:
        _remove(rule)
    elif (child := rule.find("{*}sqref")) is not None:
        child.text = listed
    else:
        rule.set("sqref", listed)


def _remap_one(element: Element, attribute: str, remap: Remap) -> None:
    tag, old = xml.local_name(element), Area.parse(element.get(attribute, ""))
    new = remap(old, tag) if old else [old]
    if new == [old]:
        return
    if new and new[0] and not (tag == "mergeCell" and new[0].size == 1):
        element.set(attribute, str(new[0]))
    else:
        _remove(element)


def _remove(element: Element) -> None:
    parent = element.getparent()
    group = parent.getparent() if parent is not None else None
    if xml.local_name(element) == "sparkline" and group is not None and len(parent or ()) == 1:
        element = group
    xml.remove_listed(element)
