"""One run of the engine over some of a workbook's formulas."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

from mcp_host.tabular import Cell
from mcp_host_excel.areas import Area
from mcp_host_excel.cell_values import Raw
from mcp_host_excel.computing import engine
from mcp_host_excel.computing.cycles import in_cycles
from mcp_host_excel.computing.excerpt import excerpt
from mcp_host_excel.computing.graph import Graph, Marks, Node, Place, Span
from mcp_host_excel.computing.wording import worded
from mcp_host_excel.formulas.calls import nested
from mcp_host_excel.formulas.references import Reference
from mcp_host_excel.package import xml
from mcp_host_excel.parts.document import Document
from mcp_host_excel.parts.runs import DATA_TABLE

_SKIP_THEIR_LIKE = {"SUBTOTAL", "AGGREGATE"}
_READ_FORMULAS = {"ISFORMULA", "FORMULATEXT", "ANCHORARRAY"}
# How a result begins that Excel may give otherwise.
_UNSURE_RESULTS = {"ADDRESS": "'[", "SUMX2MY2": "#N/A", "SUMX2PY2": "#N/A", "SUMXMY2": "#N/A"}
_CIRCULAR = "is part of a circular reference"

Doubt = tuple[Span, str]
"""Formulas that get no value, and the cause, as in "links to another workbook"."""


@dataclass
class Calculation:
    live: Marks
    """The formulas that were asked for, and those they read whose stored result will not do."""
    values: dict[str, dict[Cell, Raw]] = field(default_factory=lambda: defaultdict(dict))
    spills: dict[Node, Area] = field(default_factory=dict)
    doubts: list[Doubt] = field(default_factory=list)
    computed: engine.Computed | None = None
    """The engine's copy, unless a doubt turns on the values in it."""


def calculate(graph: Graph, wanted: Marks, also: Sequence[Place] = ()) -> Calculation:
    """`also` are cells that the engine must see though no formula reads them."""
    calculation, spans = Calculation(Marks(wanted)), []
    graph.mark_precedents(calculation.live, _must_be_live)
    rounding, obstacle_to = _rounding(graph.document), cache(obstacle)
    for span in calculation.live:
        if cause := obstacle_to(span.node) or rounding:
            calculation.doubts.append((span, cause))
        else:
            spans.append(span)
    cycles = sorted(in_cycles(graph, calculation.live), key=lambda span: span.place)
    calculation.doubts += [(span, _CIRCULAR) for span in cycles]
    try:
        if spans:
            workbook = excerpt(graph, worded(graph, spans), also)
            computed = engine.Computed(workbook, list(graph.document.worksheets))
            computed.compute()
            _collect(calculation, computed, spans)
            calculation.doubts += _unsure_results(calculation, spans)
            hidden = _hidden_cycles(graph, calculation, computed, spans)
            calculation.doubts += hidden
            if not (hidden or any(map(_unsure_functions, spans))):
                calculation.computed = computed
    except engine.EngineError as error:
        calculation.doubts += [(span, f"made the engine fail ({error})") for span in spans]
    return calculation


def obstacle(node: Node) -> str:
    """Why a formula cannot be computed, if that is plain from its text."""
    if node.run.kind == DATA_TABLE:
        return "is a data table, which cannot be computed here"
    if node.needs.is_linked:
        return "links to another workbook"
    if node.needs.has_relative_name:
        return "uses a name with a relative reference, which cannot be computed here"
    if node.run.is_distrusted:
        return "lost its result in an edit, because our engine disagreed with the stored one"
    if not engine.is_installed():
        return f"cannot be computed, since {engine.NOT_INSTALLED}"
    return _obstacle_in_calls(node)


def _obstacle_in_calls(node: Node) -> str:
    for function in sorted(node.needs.functions):
        if not engine.knows(function):
            return f"uses {function}, which is a macro or an unknown function"
        if not engine.can_compute(function):
            return f"uses {function}, which cannot be computed here"
    if "," in nested(node.run.text):
        return "is a list of ranges, which has no value"
    if _formats_by_a_cell(node):
        return "gives TEXT its format from a cell, which cannot be computed reliably here"
    return ""


def _formats_by_a_cell(node: Node) -> bool:
    """The engine differs from Excel on the rarer format codes, which such cells tend to hold."""
    operands = node.run.formula.operands
    return any(isinstance(one, Reference) and at[:2] == ("TEXT", 1) for one, at in operands)


def _must_be_live(reader: Node, read: Node) -> bool:
    functions = reader.needs.functions
    if not read.run.has_results or functions & _READ_FORMULAS:
        return True
    return bool(functions & _SKIP_THEIR_LIKE and read.needs.functions & _SKIP_THEIR_LIKE)


def _rounding(document: Document) -> str:
    if xml.is_set(document.root.find("{*}calcPr"), "fullPrecision", default=True):
        return ""
    return 'is in a workbook set to "precision as displayed", which cannot be computed here'


def _unsure_functions(span: Span) -> list[str]:
    return sorted(span.node.needs.functions & _UNSURE_RESULTS.keys())


def _unsure_results(calculation: Calculation, spans: list[Span]) -> Iterator[Doubt]:
    for span in spans:
        sheet, area = span.place
        for function in _unsure_functions(span):
            results = (str(calculation.values[sheet][cell]) for cell in area.cells())
            if any(result.startswith(_UNSURE_RESULTS[function]) for result in results):
                yield span, f"uses {function} on values for which our engine differs from Excel"


def _hidden_cycles(
    graph: Graph, calculation: Calculation, computed: engine.Computed, spans: list[Span]
) -> list[Doubt]:
    """One through INDEX, OFFSET or INDIRECT shows only in the engine, which gives 0 for it."""
    zeros: list[tuple[str, Cell]] = []
    for span in spans:
        sheet, area = span.place
        if any(source.is_guess for source in span.node.needs.sources):
            zeros += ((sheet, at) for at in area.cells() if calculation.values[sheet][at] == 0)
    circular = computed.circular_among(zeros) if zeros else []
    return [(found, _CIRCULAR) for place in circular if (found := graph.formula_at(*place))]


def _collect(calculation: Calculation, computed: engine.Computed, spans: list[Span]) -> None:
    cells: dict[str, set[Cell]] = defaultdict(set)
    for span in spans:
        sheet, area = span.place
        cells[sheet].update(area.cells())
        if span.node.run.spills:
            calculation.spills[span.node] = computed.spill(sheet, area.first)
            cells[sheet].update(calculation.spills[span.node].cells())
    for sheet, wanted in cells.items():
        calculation.values[sheet] = computed.values(sheet, wanted)
    for node, area in calculation.spills.items():
        first = computed.value(node.sheet, area.first)
        calculation.values[node.sheet][area.first] = first
