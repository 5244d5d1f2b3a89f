"""How formulas are worded for the engine, so that it arrives at Excel's results."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from mcp_host_excel.computing import engine
from mcp_host_excel.computing.corrections import corrected
from mcp_host_excel.computing.excerpt import Worded, formulas_alone
from mcp_host_excel.computing.graph import Graph, Span
from mcp_host_excel.computing.intersections import as_in_excel, may_be_misread
from mcp_host_excel.formulas.calls import nested, written
from mcp_host_excel.formulas.formula import parse


def worded(graph: Graph, spans: Sequence[Span]) -> list[Worded]:
    """The engine is first asked where it would take one cell of a range, if that may matter."""
    done, unsure = [], []
    for span in spans:
        run = graph.scope.for_engine(span.node.sheet, span.node.run)
        area = span.place.area
        formula = Worded(span, replace(run, area=area, text=run.text_at(area.top)))
        if run.kind:
            done.append(_as_array(formula, written(corrected(nested(run.text)))))
        elif _may_need_correcting(run.text):
            unsure.append(formula)
        else:
            done.append(formula)
    if unsure:
        book = engine.Computed(formulas_alone(graph, unsure), list(graph.document.worksheets))
        for formula in unsure:
            marked = nested(book.formula(formula.span.node.sheet, formula.run.area.first))
            right = corrected(as_in_excel(marked))
            done.append(formula if right == marked else _as_array(formula, written(right)))
    return done


@lru_cache(maxsize=1024)
def _may_need_correcting(text: str) -> bool:
    expression = nested(text)
    return may_be_misread(parse(text)) or corrected(expression) != expression


def _as_array(formula: Worded, text: str) -> Worded:
    return Worded(formula.span, replace(formula.run, text=text), is_array=True)
