"""A sheet whose used area is vast but nearly empty, usually because of one stray cell."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping

from mcp_host import ToolError
from mcp_host.tabular import Cell, Notice, Value
from mcp_host_excel.areas import Area, address, qualified
from mcp_host_excel.formats.book import CELL_BYTES, Book

_MOST_EMPTY_ROWS = 10_000
_MOST_EMPTY_COLUMNS = 100
_MOST_CELLS = 10_000_000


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


def check_size(book: Book, sheet: str, area: Area | None) -> None:
    """A table has a cell for each place in its area, however few are filled."""
    if area is None:
        return
    book.limits.check_unpacked(f"{book.path.name}#{qualified(sheet, area)}", area.size * CELL_BYTES)
    if area.size > _MOST_CELLS:
        raise ToolError(
            f"{book.path.name} has a few cells spread over {qualified(sheet, area)}. The limit for "
            f"a table that is nearly empty is {_MOST_CELLS:,} cells. Name a smaller range, or look "
            "at the cells with read_cells."
        )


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
