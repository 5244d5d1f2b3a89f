"""What a range depends on, and what depends on it."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from mcp_host_excel.areas import qualified
from mcp_host_excel.cell_values import in_reply
from mcp_host_excel.computing.graph import Graph, Marks, Place, Span, with_chain
from mcp_host_excel.viewing.pages import size_of
from mcp_host_excel.viewing.ranges import like_blocks, shown_formula
from mcp_host_excel.viewing.state import State

MOST_DEPTH = 6
MOST_STEPS = 60
_MOST_VALUES = 12

Step = tuple[int, Place, Span | None]
"""How far a range is from the start, and its formula if it has one throughout."""


def trace(graph: Graph, start: Sequence[Place], direction: str | None) -> tuple[list[Step], bool]:
    """The nearest steps, and whether there are more."""
    if direction is None:
        return [], False
    walk = _precedents if direction == "precedents" else _dependents
    steps = list(islice(walk(graph, start), MOST_STEPS + 1))
    near = [step for step in steps[:MOST_STEPS] if step[0] <= MOST_DEPTH]
    return near, len(near) < len(steps)


def described_steps(
    state: State, steps: Sequence[Step], room: int
) -> tuple[list[dict[str, Any]], int]:
    """As many as fit, and the bytes that they take."""
    entries, used = [], 0
    for step in steps:
        entry = _described(state, step)
        size = size_of({"step": entry})
        if used + size > room:
            break
        entries.append(entry)
        used += size
    return entries, used


def _described(state: State, step: Step) -> dict[str, Any]:
    depth, place, span = step
    entry: dict[str, Any] = {"range": qualified(*place), "depth": depth}
    if span:
        entry["formula"] = shown_formula(span)
    values = [in_reply(value) for _, value in islice(state.values(*place), _MOST_VALUES + 1)]
    if place.area.size == 1:
        return entry | {"value": next(iter(values), None)}
    key = "first_values" if len(values) > _MOST_VALUES else "values"
    return entry | {key: values[:_MOST_VALUES]}


def _precedents(graph: Graph, start: Sequence[Place]) -> Iterator[Step]:
    seen, listed = Marks(), set(start)
    spans = [new for place in start for span in graph.formulas_in(place) for new in seen.add(span)]
    for depth in range(1, MOST_DEPTH + 2):
        reads = dict.fromkeys(place for span in spans for place, _ in span.reads())
        spans = []
        for place in (place for place in reads if place not in listed):
            listed.add(place)
            formulas = list(graph.formulas_in(place))
            new = [part for span in formulas for part in seen.add(span)]
            if sum(span.place.area.size for span in formulas) < place.area.size:
                yield depth, place, None
            yield from ((depth, *block) for block in like_blocks(new))
            spans += new


def _dependents(graph: Graph, start: Sequence[Place]) -> Iterator[Step]:
    seen, places = Marks(), list(start)
    for depth in range(1, MOST_DEPTH + 2):
        readers = (with_chain(*found) for place in places for found in graph.readers(place))
        blocks = like_blocks([new for span in readers for new in seen.add(span)])
        yield from ((depth, *block) for block in blocks)
        places = [place for place, _ in blocks]
