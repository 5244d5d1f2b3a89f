"""A sheet whose used area is vast but nearly empty, usually because of one stray cell."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping

from mcp_host.tabular import Cell, Notice, Value
from mcp_host_excel.areas import Area, address

_MOST_EMPTY_ROWS = 10_000
_MOST_EMPTY_COLUMNS = 100


def main_area(cells: Collection[Cell]) -> tuple[Area | None, list[Notice]]:
    """The area of most of the cells, and a notice of those that are far from it."""
    rows = _fullest_run((cell.row for cell in cells), _MOST_EMPTY_ROWS)
    columns = _fullest_run((c.column for c in cells if c.row in rows), _MOST_EMPTY_COLUMNS)
    area = Area.around([cell for cell in cells if cell.row in rows and cell.column in columns])
    far = [cell for cell in cells if area and not area.holds(cell)]
    if not far:
        return area, []
    fact = (
        f"Read {area}, and left out {len(far):,} cell(s) far from it, such as "
        f"{', '.join(map(address, far[:3]))}"
    )
    return area, [Notice("more_tables", fact, "To read them, name their range after the sheet.")]


def rows_in(cells: Mapping[Cell, Value], area: Area) -> Iterator[list[Value]]:
    filled = {cell.row for cell in cells}
    for row in area.rows:
        if row in filled:
            yield [cells.get(Cell(row, column)) for column in area.columns]
        else:
            yield [None] * len(area.columns)


def _fullest_run(places: Iterable[int], widest_gap: int) -> set[int]:
    counts = Counter(places)
    runs: list[list[int]] = []
    for place in sorted(counts):
        if not runs or place - runs[-1][-1] > widest_gap:
            runs.append([])
        runs[-1].append(place)
    return set(max(runs, key=lambda run: sum(counts[place] for place in run), default=()))
