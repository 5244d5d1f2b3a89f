"""What if: a workbook's values under other inputs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from mcp_host import ToolError
from mcp_host_excel.computing.engine import Computed
from mcp_host_excel.computing.graph import Place
from mcp_host_excel.computing.results import Results, compute, without_results
from mcp_host_excel.editing.edit import Edit
from mcp_host_excel.editing.recomputing import outdated
from mcp_host_excel.editing.requests import Scalar
from mcp_host_excel.editing.values import cells_for
from mcp_host_excel.viewing.state import State


class Assumptions:
    """For one workbook. The engine stays loaded, for other values in the same cells."""

    def __init__(self) -> None:
        self._question: object = None
        self._results = Results()

    def state(self, edit: Edit, inputs: Mapping[str, Scalar], places: Sequence[Place]) -> State:
        """Good for these places, or with none for all that the inputs change."""
        cells = [_assume(edit, reference, value) for reference, value in inputs.items()]
        question, last = (set(cells), list(places)), self._results
        if question == self._question and places and last.computed and not last.spills:
            return State(edit.graph, self._again(edit, last.computed, cells, places))
        edit.pending += cells
        wanted = outdated(edit)
        wanted.update(without_results(edit.graph, places))
        self._results = compute(edit.graph, wanted, edit.check, edit, keeps_engine=True)
        self._question = question
        return State(edit.graph, self._results)

    def _again(
        self, edit: Edit, computed: Computed, inputs: Sequence[Place], places: Sequence[Place]
    ) -> Results:
        """Which cells can be trusted does not depend on the values."""
        document = edit.document
        computed.compute(
            (sheet, area.first, document.raw(document.sheet(sheet).cell(area.first)))
            for sheet, area in inputs
        )
        results = replace(self._results, values=defaultdict(dict))
        for sheet, area in places:
            shown = list(filter(area.holds, self._results.values[sheet]))
            results.values[sheet] |= computed.values(sheet, shown)
        return results


def _assume(edit: Edit, reference: str, value: Scalar) -> Place:
    sheet, area = place = edit.place(reference)
    if area.size > 1:
        raise ToolError(f'assume takes single cells, and "{reference}" is {area.short}.')
    formula = edit.graph.formula_at(sheet, area.first)
    if formula and formula.place.area.size > 1:
        raise ToolError(f"{reference} is part of an array formula. Assume its inputs instead.")
    edit.write(sheet, cells_for(edit.document, sheet, {area.first: value}))
    return place
