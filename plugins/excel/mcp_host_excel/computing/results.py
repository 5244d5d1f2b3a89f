"""New results for formulas, without any that cannot be trusted."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from mcp_host.tabular import Cell
from mcp_host_excel.areas import Area, folded, qualified
from mcp_host_excel.cell_values import Raw
from mcp_host_excel.computing.calculation import Calculation, Doubt, calculate
from mcp_host_excel.computing.check import Check, History
from mcp_host_excel.computing.engine import Computed
from mcp_host_excel.computing.graph import Graph, Marks, Node, Place

_MOST_PASSES = 10
_MOST_CAUSES, _MOST_RANGES = 10, 5


@dataclass
class Results:
    values: dict[str, dict[Cell, Raw]] = field(default_factory=lambda: defaultdict(dict))
    """By sheet. A cell that a spill no longer reaches has None."""
    withheld: dict[str, dict[Cell, str]] = field(default_factory=lambda: defaultdict(dict))
    """By sheet: why each of these cells has no value."""
    spills: dict[Node, Area] = field(default_factory=dict)
    """What each formula that spills now fills."""
    computed: Computed | None = None
    """The engine's copy, if it was asked for."""


def without_results(graph: Graph, places: Iterable[Place]) -> Marks:
    spans = (span for place in places for span in graph.formulas_in(place))
    return Marks(span for span in spans if not span.node.run.has_results)


def compute(
    graph: Graph,
    wanted: Marks,
    check: Check,
    history: History | None = None,
    *,
    keeps_engine: bool = False,
) -> Results:
    """`check` has the workbook as it was saved, and `graph` as it is now."""
    if not wanted:
        return Results()
    calculation = _settled(graph, wanted)
    results, withheld = Results(computed=calculation.computed if keeps_engine else None), Marks()
    calculation.computed = None  # the check needs as much memory again
    doubts = [*calculation.doubts, *check.doubts(graph, calculation.live, history or History())]
    for span, cause in _with_dependents(graph, calculation, doubts, withheld):
        for sheet, area in (part.place for part in wanted.within(span)):
            results.withheld[sheet].update(dict.fromkeys(area.cells(), cause))
    for span in wanted:
        for trusted in withheld.add(span):
            sheet, area = trusted.place
            cells, values = list(area.cells()), calculation.values[sheet]
            if spill := calculation.spills.get(span.node):
                results.spills[span.node] = spill
                cells += spill.cells()
            results.values[sheet].update((cell, values[cell]) for cell in cells)
    return results


def described(withheld: dict[str, dict[Cell, str]]) -> Iterator[str]:
    """Such as "Q1!B2:B9 has no value: it links to another workbook"."""
    causes: dict[tuple[str, str], list[Area]] = defaultdict(list)
    for sheet, cells in withheld.items():
        for cell, cause in cells.items():
            causes[sheet, cause].append(Area.of(cell))
    for (sheet, cause), areas in list(causes.items())[:_MOST_CAUSES]:
        ranges = [qualified(sheet, area) for area in folded(areas)]
        more = f" and {len(ranges) - _MOST_RANGES:,} more" * (len(ranges) > _MOST_RANGES)
        yield f"{', '.join(ranges[:_MOST_RANGES])}{more} has no value: it {cause}."
    if rest := list(causes.values())[_MOST_CAUSES:]:
        yield f"{sum(map(len, rest)):,} more cell(s) have no value, for causes like these."


def _settled(graph: Graph, wanted: Marks) -> Calculation:
    """Once a spill has grown, what is in its way and what reads it are needed too."""
    grown: list[Place] = []
    for _ in range(_MOST_PASSES):
        calculation = calculate(graph, wanted, grown)
        spills = calculation.spills.items()
        larger = {
            Place(node.sheet, area) for node, area in spills if not node.run.area.covers(area)
        }
        if larger <= set(grown):
            return calculation
        grown += larger
        graph.mark_dependents(larger, wanted)
    calculation.doubts += [(span, "rests on a spill whose size does not settle") for span in wanted]
    return calculation


def _with_dependents(
    graph: Graph, calculation: Calculation, doubts: list[Doubt], marks: Marks
) -> Iterator[Doubt]:
    roots = [(new, cause) for span, cause in doubts for new in marks.add(span)]
    yield from roots
    for span, cause in roots:
        filled = Place(span.node.sheet, calculation.spills.get(span.node, span.place.area))
        for dependent in graph.mark_dependents({span.place, filled}, marks, among=calculation.live):
            yield dependent, f"depends on {qualified(*span.place)}, which {cause}"
