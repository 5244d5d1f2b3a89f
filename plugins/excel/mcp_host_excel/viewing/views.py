"""From a call of read_cells to the view that answers it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import Any

from mcp_host import ToolError, tabular
from mcp_host.tabular import Layout
from mcp_host_excel.areas import WHOLE_SHEET, Area, folded, qualified, quoted
from mcp_host_excel.cell_values import in_reply
from mcp_host_excel.computing.graph import Place
from mcp_host_excel.computing.results import described
from mcp_host_excel.editing.edit import Edit
from mcp_host_excel.editing.requests import Scalar
from mcp_host_excel.formats.book import Book
from mcp_host_excel.formats.xlsx import XlsxBook
from mcp_host_excel.reading.parts import select
from mcp_host_excel.viewing import tracing
from mcp_host_excel.viewing.assuming import Assumptions
from mcp_host_excel.viewing.outline import outline
from mcp_host_excel.viewing.pages import Page, size_of
from mcp_host_excel.viewing.ranges import Reply, other_range, xlsx_range
from mcp_host_excel.viewing.state import State
from mcp_host_excel.viewing.text_cells import text_range

_MOST_LINES = 10**9


@dataclass(frozen=True)
class Request:
    file: str
    """The reference, without its part."""
    part: str
    more: Sequence[str]
    """Further ranges of the same sheet."""
    show: Sequence[str]
    trace: str | None
    assume: Mapping[str, Scalar]
    room: int
    """The bytes that the reply's cells may take."""


class Viewed:
    """An open workbook, with what is worth keeping from one call to the next."""

    def __init__(self, book: Book) -> None:
        self.book = book
        self.details_of = cache(book.details)
        self.assumptions = Assumptions()


def view_text(layout: Layout, request: Request) -> Reply:
    if request.trace or request.assume:
        raise ToolError(f"{request.file} is text, so it has no formulas to trace or compute.")
    areas = list(map(_area, [request.part or "A1:", *request.more]))
    reply, page = text_range(layout, areas, request.room)
    if request.show:
        reply["warnings"].append("Text has no formats, notes or links.")
    return _finished(reply, page, f"{request.file}#")


def view_book(viewed: Viewed, request: Request) -> Reply:
    book, details_of = viewed.book, viewed.details_of
    if (request.trace or request.assume) and not isinstance(book, XlsxBook):
        raise ToolError(
            "trace and assume need formulas, which are read in xlsx and xlsm. Save it as one."
        )
    if request.trace and not request.part:
        example = f"{request.file}#{quoted(next(iter(book.sheets)))}!B2"
        raise ToolError(f"trace starts from a cell or a range, as in {example}.")
    if not request.part:
        if isinstance(book, XlsxBook) and request.assume:
            return _without_empty(_all_changes(book, viewed.assumptions, request))
        return _without_empty(outline(book, details_of))
    selection = select(book, request.part)
    sheet, areas = selection.sheet, [selection.area or WHOLE_SHEET, *map(_area, request.more)]
    if isinstance(book, XlsxBook):
        reply, page = _view_xlsx(book, viewed.assumptions, sheet, areas, request)
    else:
        reply, page = other_range(book, details_of(sheet), sheet, areas, request.room)
    if page.rest and (used := book.used_area(sheet)):
        page.rest = [area.overlap(used) or area for area in page.rest]
    return _finished({"sheet": sheet, **reply}, page, f"{request.file}#{quoted(sheet)}!")


def _view_xlsx(
    book: XlsxBook, assumptions: Assumptions, sheet: str, areas: list[Area], request: Request
) -> tuple[Reply, Page]:
    places = [Place(sheet, area) for area in areas]
    steps, has_more = tracing.trace(book.graph, places, request.trace)
    needed = [*places, *(place for _, place, _ in steps)]
    state, before = State.present(book, needed), None
    if request.assume:
        edit = Edit(request.file, book.check, default_sheet=sheet)
        state, before = assumptions.state(edit, request.assume, needed), state
    traced, used = tracing.described_steps(state, steps, request.room * 3 // 4)
    reply, page = xlsx_range(state, before, sheet, areas, request.show, request.room - used)
    if request.trace:
        reply[request.trace] = traced
        warnings = [*reply["warnings"], *described(state.results.withheld)]
        if has_more or len(traced) < len(steps):
            warnings.append("The trace goes on. To follow it, start from one of its last steps.")
        reply["warnings"] = list(dict.fromkeys(warnings))
    return reply, page


def _all_changes(book: XlsxBook, assumptions: Assumptions, request: Request) -> Reply:
    """With no range, the cells of every sheet that the assumption changes."""
    edit = Edit(request.file, book.check)
    state = assumptions.state(edit, request.assume, ())
    results = state.results
    changed = {s: [*results.values[s], *results.withheld[s]] for s in book.sheets}
    places = [
        Place(s, area) for s, cells in changed.items() for area in folded(map(Area.of, cells))
    ]
    # Single cells come first, since they tend to be the totals.
    places = [*edit.written, *sorted(places, key=lambda place: place.area.size)]
    before, room = State.present(book, places), request.room
    reply: Reply = {"cells": {}, "present": {}, "warnings": list(described(state.results.withheld))}
    for sheet, area in places:
        old, new = dict(before.values(sheet, area)), dict(state.values(sheet, area))
        for cell in dict.fromkeys(chain(new, old)):
            facts = {"cells": in_reply(new.get(cell)), "present": in_reply(old.get(cell))}
            if facts["cells"] == facts["present"]:
                continue
            if (room := room - size_of(facts) - 2 * len(sheet.encode())) < 0:
                reply["warnings"].append("More cells would change. Name a range to see them.")
                return reply
            for key, value in facts.items():
                reply[key][qualified(sheet, Area.of(cell))] = value
    return reply


def _area(text: str) -> Area:
    """Text may have more lines than a sheet has rows."""
    area = tabular.Area.parse(text)
    if area is None:
        raise ToolError(f'"{text}" is no range. Write one as in A1:F20.')
    return Area(area.top, area.left, area.bottom or _MOST_LINES, area.right or WHOLE_SHEET.right)


def _finished(reply: Reply, page: Page, start: str) -> Reply:
    if page.rest:
        reply["next"] = start + ",".join(area.short for area in page.rest)
    return _without_empty(reply)


def _without_empty(reply: dict[str, Any]) -> Reply:
    always = ("cells", "warnings", "precedents", "dependents")
    return {key: value for key, value in reply.items() if value or key in always}
