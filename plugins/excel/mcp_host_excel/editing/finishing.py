"""The end of every edit: new results, the file, its check, and what to tell the caller."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

from mcp_host import ToolError
from mcp_host.tabular import Cell, EditReport
from mcp_host_excel.areas import Area, folded, qualified
from mcp_host_excel.cell_values import ErrorValue, in_reply
from mcp_host_excel.computing.graph import Graph, Place
from mcp_host_excel.computing.results import compute, described, without_results
from mcp_host_excel.editing.edit import Edit
from mcp_host_excel.editing.pivots import refresh_pivots
from mcp_host_excel.editing.recomputing import recompute
from mcp_host_excel.formulas.formula import parse
from mcp_host_excel.package import xml
from mcp_host_excel.package.checks import new_faults
from mcp_host_excel.parts.document import ORDER, Document

_MOST_LISTED = 40
_MOST_ERRORS = 10
_LONGEST_TEXT = 200


def finish(edit: Edit, target: Path) -> EditReport:
    document, package = edit.document, edit.document.package
    changed = list(edit.pending)
    recompute(edit)
    refresh_pivots(edit, [*changed, *edit.written, *edit.recomputed])
    _update_dimensions(edit)
    if edit.withheld:
        _ask_to_compute(edit)
    # It lists the cells that have formulas, and Excel builds it again.
    if edit.moves_formulas and document.part("calcChain"):
        package.unlink(document.member, document.part("calcChain"))
    if package.related("", "origin"):
        edit.warnings.append("The workbook's digital signature no longer holds.")
    document.save(target)
    if faults := new_faults(package.archive, target):
        raise ToolError(f"Nothing was written, since the result would be damaged: {faults[0]}.")
    return _report(edit)


def _update_dimensions(edit: Edit) -> None:
    for sheet, area in (*edit.written, *edit.recomputed):
        for dimension in edit.document.sheet(sheet).root.iterfind("{*}dimension"):
            declared = Area.parse(dimension.get("ref", ""))
            if declared and not declared.covers(area):
                dimension.set("ref", str(declared.joined(area)))


def _ask_to_compute(edit: Edit) -> None:
    if not edit.document.has_placeholders:
        settings = xml.ensure(edit.document.root, "calcPr", ORDER)
        settings.attrib.update({"fullCalcOnLoad": "1", "calcCompleted": "0"})
    causes: dict[str, dict[Cell, str]] = defaultdict(dict)
    for (sheet, area), cause in edit.withheld.items():
        causes[sheet][area.first] = cause
    edit.warnings += described(causes)
    edit.warnings.append("Excel computes the cells that have no value when it opens the file.")


def _report(edit: Edit) -> EditReport:
    written = _merged(edit.written)
    every = _merged([*edit.written, *edit.recomputed])
    direct = list(islice(_in_turn(written), _MOST_LISTED))
    results = (
        place
        for place in _in_turn(_merged(edit.recomputed))
        if not any(one.sheet == place.sheet and one.area.covers(place.area) for one in written)
    )
    downstream = list(islice(results, _MOST_LISTED))
    saved = edit.check.saved
    before = {place: edit.then(place) for place in direct + downstream}
    missing = compute(saved, without_results(saved, filter(None, before.values())), edit.check)

    def change(place: Place) -> dict[str, Any]:
        old, then = None, before[place]
        if then and then.area.first not in missing.withheld[then.sheet]:
            old = _value(saved.document, then, missing.values[then.sheet])
        entry = {"cell": qualified(*place), "old": old, "new": _value(edit.document, place, {})}
        return entry | _formula(edit.graph, place)

    return EditReport(
        changed_cells=sum(place.area.size for place in every),
        written=list(map(change, sorted(direct))),
        recomputed=list(map(change, sorted(downstream))),
        new_errors=list(islice(_errors(edit), _MOST_ERRORS)),
        warnings=list(dict.fromkeys(edit.warnings))[:_MOST_LISTED],
    )


def _merged(places: Sequence[Place]) -> list[Place]:
    """Without any cell twice."""
    columns: dict[str, list[Area]] = defaultdict(list)
    for sheet, area in places:
        columns[sheet] += (area._replace(left=at, right=at) for at in area.columns)
    return [Place(sheet, area) for sheet, areas in columns.items() for area in folded(areas)]


def _in_turn(places: Sequence[Place]) -> Iterator[Place]:
    """One cell of each range, then another: a long column must not crowd out a total."""

    def ends_first(place: Place) -> Iterator[Place]:
        cells = chain([place.area.last], islice(place.area.cells(), place.area.size - 1))
        return (Place(place.sheet, Area.of(cell)) for cell in cells)

    return filter(None, chain.from_iterable(zip_longest(*map(ends_first, places))))


def _value(document: Document, place: Place, computed: dict[Cell, Any]) -> Any:
    [(cell, stored)] = document.sheet(place.sheet).cells_at([place.area.first])
    value = in_reply(document.typed(computed.get(cell, document.raw(stored)), stored.style))
    return value[:_LONGEST_TEXT] if isinstance(value, str) else value


def _formula(graph: Graph, place: Place) -> dict[str, str]:
    span = graph.formula_at(place.sheet, place.area.first)
    if span is None or not span.node.run.text or span.place.area.first != place.area.first:
        return {}
    return {"formula": parse(span.node.run.text_at(place.area.top)).shown()[:_LONGEST_TEXT]}


def _errors(edit: Edit) -> Iterator[str]:
    for place in _merged(edit.new_errors):
        error = edit.document.value(place.sheet, place.area.first)
        if isinstance(error, ErrorValue):
            yield f"{qualified(*place)}: {error}"
