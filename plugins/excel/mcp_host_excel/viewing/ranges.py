"""The cells of a range."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from heapq import merge
from itertools import groupby
from typing import Any

from mcp_host.tabular import Cell
from mcp_host_excel.areas import WHOLE_SHEET, Area, folded
from mcp_host_excel.cell_values import in_reply
from mcp_host_excel.computing import engine
from mcp_host_excel.computing.graph import Graph, Place, Span
from mcp_host_excel.computing.results import described
from mcp_host_excel.formats.book import Book, Details
from mcp_host_excel.formulas.formula import parse
from mcp_host_excel.package import xml
from mcp_host_excel.parts.runs import DATA_TABLE
from mcp_host_excel.reading.rows import filled_cells
from mcp_host_excel.viewing.annotations import Looks, links_of, notes_of
from mcp_host_excel.viewing.pages import Entry, Page, hidden_areas, paged
from mcp_host_excel.viewing.state import State

Reply = dict[str, Any]


def xlsx_range(
    state: State,
    before: State | None,
    sheet: str,
    areas: Sequence[Area],
    show: Collection[str],
    room: int,
) -> tuple[Reply, Page]:
    """With `before`, the state is an assumed one, and the values that differ are given too."""
    document, warnings = state.graph.document, []
    if "text" in show and not engine.is_installed():
        warnings.append(f"The displayed text is not given, since {engine.NOT_INSTALLED}.")
        show = set(show) - {"text"}
    entries = _Entries(state, before, sheet, show)
    page = paged(areas, [entries.of(area) for area in areas], room)
    stored = document.sheet(sheet)
    rows = (row for area in page.areas for row in stored.row_numbers(area) if stored.is_hidden(row))
    columns = (at for span, one in stored.columns() if xml.is_set(one, "hidden") for at in span)
    withheld = {
        c: why for c, why in state.results.withheld[sheet].items() if page.holds_part_of(Area.of(c))
    }
    reply = {
        "cells": page.by_address("cells"),
        "present": page.by_address("present"),
        "formulas": formulas_in(state.graph, [Place(sheet, area) for area in page.areas]),
        **{key: page.by_address(key) for key in ("text", "notes", "links")},
        "formats": _formats(state, sheet, page) if "formats" in show else {},
        "merged": page.ranges(stored.merged),
        "hidden": page.ranges(hidden_areas(rows, columns, WHOLE_SHEET)),
        "warnings": [*warnings, *described({sheet: withheld})],
    }
    return reply, page


def other_range(
    book: Book, details: Details, sheet: str, areas: Sequence[Area], room: int
) -> tuple[Reply, Page]:
    """For the formats of which only the values are read."""

    def entries(area: Area) -> Iterator[Entry]:
        for cell, value in filled_cells(book, sheet, details, area):
            yield cell, {"cells": in_reply(value)}

    page = paged(areas, list(map(entries, areas)), room)
    withheld = {c: why for c, why in details.uncomputed.items() if page.holds_part_of(Area.of(c))}
    limits = (
        "This format gives values, merged cells and hidden ranges. For formulas, displayed text, "
        "formats, notes, links, trace and assume, save the workbook as .xlsx."
    )
    reply = {
        "cells": page.by_address("cells"),
        "merged": page.ranges(details.merged),
        "hidden": page.ranges(
            hidden_areas(details.hidden_rows, details.hidden_columns, WHOLE_SHEET)
        ),
        "warnings": [limits, *described({sheet: withheld})],
    }
    return reply, page


def formulas_in(graph: Graph, places: Sequence[Place]) -> dict[str, str]:
    spans = [span for place in places for span in graph.formulas_in(place)]
    return {str(place.area): shown_formula(span) for place, span in like_blocks(spans)}


def like_blocks(spans: Sequence[Span]) -> list[tuple[Place, Span]]:
    """Rectangles that one formula was filled over, each with the span at its first cell."""
    blocks: list[tuple[Place, Span]] = []
    for span in sorted(
        spans, key=lambda span: (span.node.sheet, span.place.area.left, span.place.area.top)
    ):
        _add_block(blocks, span.place, span)
    across: list[tuple[Place, Span]] = []
    for place, span in sorted(
        blocks, key=lambda b: (b[0].sheet, b[0].area.top, b[0].area.bottom, b[0].area.left)
    ):
        _add_block(across, place, span)
    return sorted(across, key=lambda block: block[0])


def shown_formula(span: Span) -> str:
    run = span.node.run
    if run.kind == DATA_TABLE:
        return "{=TABLE()}"
    text = parse(run.text_at(span.place.area.top)).shown()
    return f"{{{text}}}" if run.kind and not run.spills else text


def _add_block(blocks: list[tuple[Place, Span]], place: Place, span: Span) -> None:
    if blocks and not span.node.run.kind:
        (sheet, area), first = blocks[-1]
        joined = area.joined(place.area)
        adjoins = sheet == place.sheet and joined.size == area.size + place.area.size
        if adjoins and first.node.run.is_like(span.node.run):
            blocks[-1] = Place(sheet, joined), first
            return
    blocks.append((place, span))


class _Entries:
    def __init__(
        self, state: State, before: State | None, sheet: str, show: Collection[str]
    ) -> None:
        self._state, self._before, self._sheet, self._show = state, before, sheet, show
        self._document = state.graph.document
        self._attached: dict[Cell, dict[str, Any]] = defaultdict(dict)
        for key, find in (("notes", notes_of), ("links", links_of)):
            for cell, text in find(self._document, sheet).items() if key in show else ():
                self._attached[cell][key] = text

    def of(self, area: Area) -> Iterator[Entry]:
        attached = [entry for entry in sorted(self._attached.items()) if area.holds(entry[0])]
        sources = [self._values(area), iter(attached)]
        if self._before:
            present = self._before.values(self._sheet, area)
            sources.append((cell, {"present": in_reply(value)}) for cell, value in present)
        for cell, group in groupby(merge(*sources, key=lambda e: e[0]), key=lambda e: e[0]):
            facts = {key: value for _, part in group for key, value in part.items()}
            if self._before and facts.setdefault("present", None) == facts.get("cells"):
                del facts["present"]
            if facts:
                yield cell, facts

    def _values(self, area: Area) -> Iterator[Entry]:
        document, looks = self._document, Looks(self._document)
        last_style: dict[int, tuple[int, int]] = {}
        for cell, stored, raw in self._state.cells(self._sheet, area):
            facts: dict[str, Any] = {}
            if raw is not None:
                facts["cells"] = in_reply(document.typed(raw, stored.style))
            if raw is not None and "text" in self._show:
                code = document.styles.number_format(stored.style)
                text = engine.displayed(raw, code, is_1904=document.is_1904)
                facts |= {"text": text} if text != raw else {}
            # These two are given by range. Here they only take their room on the page.
            span = self._state.graph.formula_at(self._sheet, cell) if stored.formula_xml else None
            if span and (span.offsets[0] == 0 or cell.row == area.top):
                facts["formula"] = span.node.run.text
            is_as_above = last_style.get(cell.column) == (cell.row - 1, stored.style)
            if "formats" in self._show and not is_as_above:
                facts["format"] = looks.of(stored.style)
            last_style[cell.column] = cell.row, stored.style
            yield cell, facts


def _formats(state: State, sheet: str, page: Page) -> dict[str, Any]:
    looks, alike = Looks(state.graph.document), defaultdict(list)
    for area in page.areas:
        for cell, stored in state.graph.document.sheet(sheet).cells(area):
            if look := looks.of(stored.style):
                alike[json.dumps(look)].append(Area.of(cell))
    found = {area: json.loads(look) for look, cells in alike.items() for area in folded(cells)}
    return {str(area): found[area] for area in sorted(found)}
