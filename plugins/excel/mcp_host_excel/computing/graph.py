"""Which formulas read which cells. It works on runs, so a long column costs as little as a cell."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, product
from typing import NamedTuple

from mcp_host.tabular import Cell
from mcp_host_excel.areas import Area
from mcp_host_excel.computing.scope import Needs, Scope, Source
from mcp_host_excel.parts.document import Document
from mcp_host_excel.parts.runs import DATA_TABLE, Run

_BLOCK_ROWS = 64
_MOST_BLOCKS = 32


class Place(NamedTuple):
    sheet: str
    area: Area


@dataclass(eq=False)
class Node:
    sheet: str
    run: Run
    scope: Scope

    @cached_property
    def needs(self) -> Needs:
        needs = self.scope.needs(self.sheet, self.run)
        if self.run.kind == DATA_TABLE:  # its inputs and formulas stand above it and to its left
            top, left, bottom, right = self.run.area
            for edge in (
                Area(top - 1, left - 1, top - 1, right),
                Area(top, left - 1, bottom, left - 1),
            ):
                needs.sources.append(Source.fixed(self.sheet, edge))
        return needs

    @property
    def count(self) -> int:
        """Of its formulas. An array is one."""
        return 1 if self.run.kind else len(self.run.area.rows)

    @property
    def whole(self) -> "Span":
        return Span(self, range(self.count))


class Span(NamedTuple):
    """Some of a run's formulas, counted from its first."""

    node: Node
    offsets: range

    @property
    def place(self) -> Place:
        area = self.node.run.area
        if not self.node.run.kind:
            area = area._replace(top=area.top + self.offsets[0], bottom=area.top + self.offsets[-1])
        return Place(self.node.sheet, area)

    def reads(self) -> Iterator[tuple[Place, Source]]:
        for source in self.node.needs.sources:
            yield Place(source.sheet, source.area(self.offsets[0], self.offsets[-1])), source


class Marks:
    """A set of formulas."""

    def __init__(self, spans: Iterable[Span] = ()) -> None:
        self._marked: dict[Node, bytearray] = {}
        self.update(spans)

    def __bool__(self) -> bool:
        return bool(self._marked)

    def __iter__(self) -> Iterator[Span]:
        for node in list(self._marked):
            yield from self.within(node.whole)

    def within(self, span: Span) -> Iterator[Span]:
        return self._stretches(span, 1) if span.node in self._marked else iter(())

    def add(self, span: Span) -> list[Span]:
        """Return the parts that are new."""
        if span.node not in self._marked:
            self._marked[span.node] = bytearray(span.node.count)
        new = list(self._stretches(span, 0))
        for _, offsets in new:
            self._marked[span.node][offsets.start : offsets.stop] = b"\1" * len(offsets)
        return new

    def update(self, spans: Iterable[Span]) -> None:
        for span in spans:
            self.add(span)

    def _stretches(self, span: Span, mark: int) -> Iterator[Span]:
        marks, start, stop = self._marked[span.node], span.offsets.start, span.offsets.stop
        while (start := marks.find(mark, start, stop)) >= 0:
            end = marks.find(1 - mark, start, stop)
            end = stop if end < 0 else end
            yield Span(span.node, range(start, end))
            start = end


class Graph:
    """A sheet is read when it is first needed."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.scope = Scope(document)
        self._nodes: dict[str, list[Node]] = {}
        self._columns: dict[str, dict[int, list[Node]]] = {}

    def of_twin(self, document: Document) -> "Graph":
        """For a copy of the workbook, while that has the same formulas."""
        self._index  # noqa: B018 - built now, so that both have it
        twin = copy(self)
        twin.document = document
        return twin

    def nodes(self, sheet: str) -> list[Node]:
        if sheet not in self._nodes:
            runs = self.document.sheet(sheet).runs
            self._nodes[sheet] = [Node(sheet, run, self.scope) for run in runs]
            self._columns[sheet] = defaultdict(list)
            for node in self._nodes[sheet]:
                for column in node.run.area.columns:
                    self._columns[sheet][column].append(node)
        return self._nodes[sheet]

    def all_nodes(self) -> Iterator[Node]:
        for sheet in self.document.worksheets:
            yield from self.nodes(sheet)

    def formulas_in(self, place: Place) -> Iterator[Span]:
        sheet, area = place
        self.nodes(sheet)
        columns = self._columns[sheet]
        for column in area.columns if len(area.columns) < len(columns) else list(columns):
            nodes = columns.get(column, []) if column in area.columns else []
            start = bisect_left(nodes, area.top, key=lambda node: node.run.area.bottom)
            for at in range(start, len(nodes)):
                node, own = nodes[at], nodes[at].run.area
                if own.top > area.bottom:
                    break
                if not node.run.kind:
                    last = min(own.bottom, area.bottom) - own.top
                    yield Span(node, range(max(0, area.top - own.top), last + 1))
                elif column == max(own.left, area.left):
                    yield node.whole

    def formula_at(self, sheet: str, cell: Cell) -> Span | None:
        return next(self.formulas_in(Place(sheet, Area.of(cell))), None)

    def readers(self, place: Place) -> Iterator[tuple[Span, Source]]:
        """The formulas that read some of these cells themselves."""
        area = place.area
        for node, source in self._index.near(place):
            is_in_columns = source.left <= area.right and area.left <= source.right
            if is_in_columns and (offsets := source.readers(area, node.count)):
                yield Span(node, offsets), source

    def mark_dependents(
        self, changed: Iterable[Place], marks: Marks, *, among: Marks | None = None
    ) -> list[Span]:
        """Add all that depends on these cells, and return what was new."""
        waiting, found = list(changed), []
        while waiting:
            for span, source in self.readers(waiting.pop()):
                if source.is_place:
                    continue
                for part in [with_chain(span, source)] if among is None else among.within(span):
                    new = marks.add(part)
                    found += new
                    waiting += (one.place for one in new)
        return found

    def mark_precedents(self, marks: Marks, is_wanted: Callable[[Node, Node], bool]) -> None:
        """Add what the marked formulas read, as far as `is_wanted(reader, read)` holds."""
        waiting, seen = list(marks), set()
        while waiting:
            span = waiting.pop()
            functions = frozenset(span.node.needs.functions)
            for place, _ in span.reads():
                if (place, functions) not in seen:
                    seen.add((place, functions))
                    for read in self.formulas_in(place):
                        if is_wanted(span.node, read.node):
                            waiting += marks.add(read)

    @cached_property
    def _index(self) -> "_Index":
        return _Index(self.all_nodes())


def with_chain(span: Span, source: Source) -> Span:
    """In a running balance each cell reads the one above, so all the rest follow at once."""
    node, own = span.node, span.node.run.area
    above = Area(own.top - 1, own.left, own.top - 1, own.left)
    is_chain = source.sheet == node.sheet and not source.top.is_fixed and source.area() == above
    if is_chain and not source.bottom.is_fixed:
        return Span(node, range(span.offsets.start, node.count))
    return span


class _Index:
    """Each source is filed under its blocks of rows, or its columns, or its sheet."""

    def __init__(self, nodes: Iterable[Node]) -> None:
        self._filed: dict[str, dict[tuple[int, int], list[tuple[Node, Source]]]]
        self._filed = defaultdict(lambda: defaultdict(list))
        for node in nodes:
            for (sheet, area), source in node.whole.reads():
                keys = list(
                    islice(product(area.columns[:99], _blocks(area)[:99]), _MOST_BLOCKS + 1)
                )
                if len(keys) > _MOST_BLOCKS:
                    is_wide = len(area.columns) > _MOST_BLOCKS
                    keys = [(column, -1) for column in ([-1] if is_wide else area.columns)]
                for key in keys:
                    self._filed[sheet][key].append((node, source))

    def near(self, place: Place) -> Iterable[tuple[Node, Source]]:
        filed, area = self._filed[place.sheet], place.area
        keys: Iterable[tuple[int, int]] = filed
        if len(area.columns) * len(_blocks(area)) < len(filed):
            keys = [(-1, -1), *product(area.columns, [-1, *_blocks(area)])]
        return dict.fromkeys(entry for key in keys for entry in filed.get(key, ()))


def _blocks(area: Area) -> range:
    return range(area.top // _BLOCK_ROWS, area.bottom // _BLOCK_ROWS + 1)
