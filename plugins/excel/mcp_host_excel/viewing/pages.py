"""As many of a range's cells as a reply has room for."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from mcp_host.tabular import Cell
from mcp_host_excel.areas import Area, address, folded

_MOST_RANGES = 50
_KEY_BYTES = 14

Entry = tuple[Cell, dict[str, Any]]
"""A cell, and what the reply says of it under each key, such as "cells" or "notes"."""


@dataclass
class Page:
    entries: list[Entry] = field(default_factory=list)
    areas: list[Area] = field(default_factory=list)
    """What it covers."""
    rest: list[Area] = field(default_factory=list)

    def by_address(self, key: str) -> dict[str, Any]:
        return {address(cell): facts[key] for cell, facts in self.entries if key in facts}

    def holds_part_of(self, area: Area) -> bool:
        return any(area.overlap(own) for own in self.areas)

    def ranges(self, areas: Iterable[Area]) -> list[str]:
        """Those on the page."""
        return [area.short for area in areas if self.holds_part_of(area)][:_MOST_RANGES]


def paged(areas: Sequence[Area], entries: Sequence[Iterator[Entry]], room: int) -> Page:
    """It ends after a whole row, unless its first row alone is too long."""
    page = Page()
    for at, (area, cells) in enumerate(zip(areas, entries, strict=True)):
        for row, group in groupby(cells, key=lambda entry: entry[0].row):
            start = len(page.entries)
            for entry in group:
                room -= size_of(entry[1])
                if room < 0 and page.entries:
                    _end(page, area, Cell(row, area.left) if start else entry[0])
                    del page.entries[start or len(page.entries) :]
                    page.rest += areas[at + 1 :]
                    return page
                page.entries.append(entry)
        page.areas.append(area)
    return page


def size_of(facts: dict[str, Any]) -> int:
    """In a reply each value is sent twice, the second time with its quotes escaped."""
    return sum(_KEY_BYTES + len(json.dumps(json.dumps(value))) for value in facts.values())


def hidden_areas(rows: Iterable[int], columns: Iterable[int], whole: Area) -> list[Area]:
    of_rows = folded(whole._replace(top=row, bottom=row) for row in rows)
    return of_rows + folded(whole._replace(left=column, right=column) for column in columns)


def _end(page: Page, area: Area, first_left_out: Cell) -> None:
    row, column = first_left_out
    if column == area.left:
        page.areas += [area._replace(bottom=row - 1)] * (row > area.top)
        page.rest.append(area._replace(top=row))
    else:
        page.areas.append(Area(area.top, area.left, row, column - 1))
        page.rest.append(Area(row, column, row, area.right))
        page.rest += [area._replace(top=row + 1)] * (row < area.bottom)
