"""An open workbook. calamine gives its values, and each format's subclass the rest."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from mcp_host.tabular import Cell, Limits, Notice, Value
from mcp_host_excel.areas import Area
from mcp_host_excel.cell_values import shown_as
from mcp_host_excel.formulas.sums import Addends
from mcp_host_excel.number_formats import Meaning, Shows

CELL_BYTES = 32
"""What calamine sets aside for each cell of the used area, filled or not."""
NOT_COMPUTED = "has no stored result, and formulas are computed only in xlsx and xlsm"


@dataclass(frozen=True)
class NamedArea:
    name: str
    kind: str
    """Either "table" or "range"."""
    sheet: str
    area: Area
    column_names: tuple[str, ...] = ()
    """Only for a table that shows no header row."""
    has_totals: bool = False


@dataclass
class Details:
    """What calamine does not tell of a sheet."""

    merged: list[Area] = field(default_factory=list)
    hidden_rows: list[int] = field(default_factory=list)
    hidden_columns: list[int] = field(default_factory=list)
    formulas: list[Area] = field(default_factory=list)
    sums: dict[Cell, Addends] = field(default_factory=dict)
    errors: dict[Cell, str] = field(default_factory=dict)
    uncomputed: dict[Cell, str] = field(default_factory=dict)
    """Formulas with no result, each with the cause."""
    formats: dict[int, dict[int, Meaning]] = field(default_factory=lambda: defaultdict(dict))
    """By column, then by row: a format that makes a code, or shows a currency or thousands."""
    corrections: dict[Cell, Value] = field(default_factory=dict)
    """Values to take in place of calamine's."""
    notices: list[Notice] = field(default_factory=list)

    def add_formatted(
        self, cell: Cell, shown: Meaning, number: float | None, *, is_1904: bool
    ) -> None:
        """Note a cell by the meaning of its format. `number` is None for text."""
        if shown.shows is Shows.TEXT or (number is not None and shown.marks_numbers):
            self.formats[cell.column][cell.row] = shown
        if number is not None and _is_misread(number, shown):
            self.corrections[cell] = shown_as(number, shown.shows, is_1904=is_1904)

    def add_formula(self, cell: Cell, addends: Addends) -> None:
        self.formulas.append(Area.of(cell))
        if addends:
            self.sums[cell] = addends


def _is_misread(number: float, shown: Meaning) -> bool:
    if shown.shows is Shows.CLOCK and not 0 <= number < 1:
        return True
    return shown.misleads or (shown.shows is Shows.DATE and number < 0)


class Book:
    def __init__(self, path: Path, limits: Limits) -> None:
        self.path = path
        self.limits = limits
        self._last: CalamineSheet | None = None

    @cached_property
    def calamine(self) -> CalamineWorkbook:
        # Given a path, calamine would go by its suffix.
        with self.path.open("rb") as stream:
            return CalamineWorkbook.from_filelike(stream)

    @cached_property
    def sheets(self) -> dict[str, bool]:
        """Whether each sheet of cells is hidden, by name."""
        return {
            sheet.name: sheet.visible != SheetVisibleEnum.Visible
            for sheet in self.calamine.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet
        }

    def named_areas(self) -> list[NamedArea]:
        return []

    def details(self, sheet: str) -> Details:
        raise NotImplementedError

    def used_area(self, sheet: str) -> Area | None:
        """The smallest area around the cells that hold something."""
        return _area_of(self._loaded(sheet))

    def scattered_cells(self, sheet: str) -> dict[Cell, Value] | None:
        """Every value of a sheet that is too vast and empty for `rows`; None for other sheets."""
        return None

    def rows(self, sheet: str, area: Area) -> Iterator[list[Value]]:
        """Every row of the area, at its full width."""
        return _rows_in(self._loaded(sheet), area)

    def _loaded(self, sheet: str) -> CalamineSheet:
        """Only the last one is kept, since a sheet takes much memory."""
        if self._last is None or self._last.name != sheet:
            self._last = self.calamine.get_sheet_by_name(sheet, load_merged_cells=False)
        return self._last


def _area_of(sheet: CalamineSheet) -> Area | None:
    if sheet.start is None or sheet.end is None:
        return None
    return Area(*(index + 1 for index in (*sheet.start, *sheet.end)))


def _rows_in(sheet: CalamineSheet, area: Area) -> Iterator[list[Value]]:
    loaded, count = _area_of(sheet), 0
    if loaded and (shared := loaded.overlap(area)):
        # calamine's rows begin at the sheet's first row, but at its first used column.
        rows: Iterator[Any] = islice(sheet.iter_rows(), area.top - 1, shared.bottom)
        count = shared.bottom - area.top + 1
        if loaded.columns == area.columns:
            yield from rows
        else:
            before, after = [None] * (shared.left - area.left), [None] * (area.right - shared.right)
            wanted = slice(shared.left - loaded.left, shared.right - loaded.left + 1)
            yield from ([*before, *row[wanted], *after] for row in rows)
    for _ in area.rows[count:]:
        yield [None] * len(area.columns)
