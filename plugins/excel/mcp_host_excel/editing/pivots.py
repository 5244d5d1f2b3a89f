"""Pivot tables. They are not computed here: Excel is asked to refresh those whose data changed."""

from collections.abc import Iterator, Sequence

from mcp_host_excel.areas import Area, qualified
from mcp_host_excel.computing.graph import Place
from mcp_host_excel.editing.edit import Edit
from mcp_host_excel.package import xml
from mcp_host_excel.package.xml import Element
from mcp_host_excel.parts.document import Document
from mcp_host_excel.parts.runs import Run


def pivot_locations(document: Document, sheet: str) -> Iterator[Element]:
    for member in document.related(sheet, "pivotTable"):
        yield from document.package.xml(member).iterfind("{*}location")


def pivot_areas(document: Document, sheet: str) -> Iterator[Area]:
    for location in pivot_locations(document, sheet):
        if area := Area.parse(location.get("ref", "")):
            yield area


def pivot_sources(document: Document) -> Iterator[tuple[Element, Element]]:
    """Each cache, with each element that names its data in this workbook."""
    for member in document.package.related(document.member, "pivotCacheDefinition"):
        cache = document.package.xml(member)
        for source in cache.iter("{*}worksheetSource", "{*}rangeSet"):
            if not xml.relationship_id(source):
                yield cache, source


def data_of(edit: Edit, source: Element) -> list[Place]:
    sheet, area = source.get("sheet", ""), Area.parse(source.get("ref", ""))
    if area:
        return [Place(sheet, area)]
    formula = Run(Area(1, 1, 1, 1), source.get("name", ""), has_results=False)
    sources = edit.graph.scope.needs(sheet, formula).sources
    # A table's name alone leaves out its header, which the pivot reads too.
    return [Place(one.sheet, one.area()._replace(top=one.area().top - 1)) for one in sources]


def refresh_pivots(edit: Edit, changed: Sequence[Place]) -> None:
    for cache, source in pivot_sources(edit.document):
        for sheet, area in data_of(edit, source):
            if any(place.sheet == sheet and place.area.overlap(area) for place in changed):
                cache.set("refreshOnLoad", "1")
                name = source.get("name") or qualified(sheet, area)
                edit.warnings.append(
                    f"The pivot tables on {name} refresh when Excel opens the file. Until then "
                    "their cells hold the old figures."
                )
