"""Circular references. The engine gives 0 or #REF! for them, which IFERROR would hide."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from typing import TypeVar

from mcp_host_excel.computing.graph import Graph, Marks, Node, Span
from mcp_host_excel.computing.scope import Source

T = TypeVar("T")


def in_cycles(graph: Graph, live: Marks) -> set[Span]:
    """Runs are looked at first, and single formulas only where runs read each other."""
    reads: dict[Node, list[Node]] = defaultdict(list)
    for span in live:
        reads[span.node] += (read.node for read in _read_by(graph, span, live, ignore_above=True))
    suspects = Marks(span for node in _circular(reads) for span in live.within(node.whole))
    cells = _singly(suspects)
    return _circular({cell: list(_singly(_read_by(graph, cell, suspects))) for cell in cells})


def _read_by(
    graph: Graph, span: Span, among: Marks, *, ignore_above: bool = False
) -> Iterator[Span]:
    for place, source in span.reads():
        if source.is_guess or source.is_place:
            continue
        for read in graph.formulas_in(place):
            if not (ignore_above and read.node is span.node and _is_above(source, span)):
                yield from among.within(read)


def _is_above(source: Source, span: Span) -> bool:
    """Whether each formula of the run reads only rows above its own."""
    return source.area().bottom < span.node.run.area.top


def _singly(spans: Iterable[Span]) -> Iterator[Span]:
    for node, offsets in spans:
        yield from (Span(node, range(offset, offset + 1)) for offset in offsets)


def _circular(reads: Mapping[T, list[T]]) -> set[T]:
    """What both leads to a cycle and is reached from one."""
    readers = defaultdict(list)
    for reader, read in reads.items():
        for one in read:
            readers[one].append(reader)
    return _unsortable(reads) & _unsortable(readers)


def _unsortable(edges: Mapping[T, list[T]]) -> set[T]:
    sorter, left = TopologicalSorter(edges), set(edges)
    with suppress(CycleError):  # it still gives all that no cycle blocks
        sorter.prepare()
    while ready := sorter.get_ready():
        left.difference_update(ready)
        sorter.done(*ready)
    return left
