"""Testing the engine on a workbook as it was saved, against the results that are stored in it."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator

from mcp_host.tabular import Cell
from mcp_host_excel.areas import Area, qualified
from mcp_host_excel.cell_values import Raw, in_reply, is_same_value, storable
from mcp_host_excel.computing.calculation import Doubt, calculate, obstacle
from mcp_host_excel.computing.graph import Graph, Marks, Node, Place, Span

_VOLATILE = {"NOW", "TODAY", "RAND", "RANDBETWEEN", "RANDARRAY"}


class Disagreement(str):
    """The cause of a doubt that only a stored result can show."""


class History:
    """Where cells have moved since the workbook was saved. Here, nowhere."""

    def then(self, place: Place) -> Place | None:
        return place

    def now(self, place: Place) -> Place | None:
        return place


class Check:
    def __init__(self, saved: Graph) -> None:
        self.saved = saved
        self._tested = Marks()
        self._disagreements: dict[Place, str] = {}

    def doubts(self, graph: Graph, live: Marks, history: History) -> Iterator[Doubt]:
        """A formula with no stored result is judged by the same formula above it."""
        witnesses = defaultdict(list)
        for span in live:
            if above := _like_above(graph, span.node):
                witnesses[above.place].append(span)
        places = [*witnesses, *(span.place for span in live if span.node.run.has_results)]
        self._test(filter(None, map(history.then, places)))
        for saved, cause in self._disagreements.items():
            if place := history.now(saved):
                for span in graph.formulas_in(place):
                    if span.node.run.has_results:
                        yield from ((part, cause) for part in live.within(span))
                for span in witnesses.get(place, ()):
                    yield span, Disagreement(f"is like {qualified(*place)}, which {cause}")

    def _test(self, places: Iterable[Place]) -> None:
        wanted, document = Marks(), self.saved.document
        for place in places:
            for span in self.saved.formulas_in(place):
                if _can_be_tested(span.node):
                    wanted.update(self._tested.add(span))
        values = calculate(self.saved, wanted).values if wanted else {}
        for sheet, area in (span.place for span in wanted):
            for cell, stored in document.sheet(sheet).cells(area):
                theirs, ours = document.raw(stored), values[sheet].get(cell)
                is_placeholder = document.has_placeholders and not theirs
                if not (is_placeholder or agree(theirs, storable(ours))):
                    self._disagreements[Place(sheet, Area.of(cell))] = Disagreement(
                        f"cannot be trusted: before any change, our engine gets "
                        f"{in_reply(ours)!r:.40} where the workbook has {in_reply(theirs)!r:.40}"
                    )


def agree(theirs: Raw, ours: Raw) -> bool:
    if type(theirs) is float and type(ours) is float:
        return math.isclose(theirs, ours, rel_tol=1e-9, abs_tol=1e-12)
    return is_same_value(theirs, ours) or {theirs, ours} <= {None, ""}


def _like_above(graph: Graph, node: Node) -> Span | None:
    run = node.run
    if run.has_results:
        return None
    above = graph.formula_at(node.sheet, Cell(run.area.top - 1, run.area.left))
    return above if above and above.node.run.is_like(run) else None


def _can_be_tested(node: Node) -> bool:
    return node.run.has_results and not node.needs.functions & _VOLATILE and not obstacle(node)
