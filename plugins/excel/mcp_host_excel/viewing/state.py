"""An xlsx workbook's values as they are, or as they would be under other inputs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from heapq import merge
from itertools import groupby

from mcp_host import ToolError
from mcp_host.tabular import Cell, Value
from mcp_host_excel.areas import Area
from mcp_host_excel.cell_values import Raw
from mcp_host_excel.computing.graph import Graph, Place
from mcp_host_excel.computing.results import Results, compute, without_results
from mcp_host_excel.editing.edit import Edit
from mcp_host_excel.editing.recomputing import new_results
from mcp_host_excel.editing.requests import Scalar
from mcp_host_excel.editing.values import cells_for
from mcp_host_excel.formats.xlsx import XlsxBook
from mcp_host_excel.parts.cells import CellXml


@dataclass
class State:
    graph: Graph
    results: Results
    """They outrank what the cells store."""

    @classmethod
    def present(cls, book: XlsxBook, places: Sequence[Place]) -> "State":
        """Good for these places."""
        missing = without_results(book.graph, places)
        return cls(book.graph, compute(book.graph, missing, book.check))

    @classmethod
    def assuming(cls, edit: Edit, inputs: Mapping[str, Scalar], places: Sequence[Place]) -> "State":
        for reference, value in inputs.items():
            sheet, area = edit.place(reference)
            if area.size > 1:
                raise ToolError(f'assume takes single cells, and "{reference}" is {area.short}.')
            formula = edit.graph.formula_at(sheet, area.first)
            if formula and formula.place.area.size > 1:
                raise ToolError(
                    f"{reference} is part of an array formula. Assume its inputs instead."
                )
            edit.write(sheet, cells_for(edit.document, sheet, {area.first: value}))
        results = new_results(edit, without_results(edit.graph, places))
        return cls(edit.graph, results)

    def cells(self, sheet: str, area: Area) -> Iterator[tuple[Cell, CellXml, Raw]]:
        """Those that the sheet has or a spill reaches, in order, each with its value."""
        document = self.graph.document
        computed, withheld = self.results.values[sheet], self.results.withheld[sheet]
        spills = (a.overlap(area) for node, a in self.results.spills.items() if node.sheet == sheet)
        spilt = sorted((cell, CellXml()) for spill in spills if spill for cell in spill.cells())
        found = merge(document.sheet(sheet).cells(area), spilt, key=lambda pair: pair[0])
        for cell, [(_, stored), *_] in groupby(found, key=lambda pair: pair[0]):
            if cell in computed or cell in withheld:
                yield cell, stored, computed.get(cell)
            else:
                yield cell, stored, document.raw(stored)

    def values(self, sheet: str, area: Area) -> Iterator[tuple[Cell, Value]]:
        for cell, stored, raw in self.cells(sheet, area):
            if raw is not None:
                yield cell, self.graph.document.typed(raw, stored.style)
