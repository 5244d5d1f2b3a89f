"""An xlsx workbook's values as they are, or as they would be under other inputs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from heapq import merge
from itertools import groupby

from mcp_host.tabular import Cell, Value
from mcp_host_excel.areas import Area
from mcp_host_excel.cell_values import Raw
from mcp_host_excel.computing.graph import Graph, Place
from mcp_host_excel.computing.results import Results, compute, without_results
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
