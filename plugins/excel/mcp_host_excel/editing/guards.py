"""What Excel would refuse too."""

from collections.abc import Collection, Iterator

from mcp_host import ToolError
from mcp_host.tabular import Cell
from mcp_host_excel.areas import Area, address, qualified
from mcp_host_excel.editing.pivots import pivot_areas
from mcp_host_excel.formulas.shifts import Shift
from mcp_host_excel.package import xml
from mcp_host_excel.parts.document import Document

_UNPROTECT = "Have its owner unprotect it in Excel, under Review."


def is_protected(document: Document, sheet: str) -> bool:
    return xml.is_set(document.sheet(sheet).root.find("{*}sheetProtection"), "sheet")


def check_unlocked(document: Document, sheet: str, cells: Collection[Cell]) -> None:
    if is_protected(document, sheet):
        for place, cell in document.sheet(sheet).cells_at(cells):
            if document.styles.is_locked(cell.style):
                problem = f'{address(place)} is locked, and the sheet "{sheet}" is protected.'
                raise ToolError(f"{problem} {_UNPROTECT}")


def check_allowed(document: Document, sheet: str, action: str) -> None:
    """`action` is an attribute of the sheet's protection, such as insertRows."""
    protection = document.sheet(sheet).root.find("{*}sheetProtection")
    if is_protected(document, sheet) and xml.is_set(protection, action, default=True):
        raise ToolError(f'The sheet "{sheet}" is protected against this. {_UNPROTECT}')


def check_structure_unlocked(document: Document) -> None:
    if xml.is_set(document.root.find("{*}workbookProtection"), "lockStructure"):
        raise ToolError(f"The workbook's list of sheets is protected. {_UNPROTECT}")


def check_writable(document: Document, sheet: str, cells: Collection[Cell]) -> None:
    """An array may be replaced, but only whole."""
    check_unlocked(document, sheet, cells)
    around = Area.around(cells)
    for area, kind in _indivisible(document, sheet):
        shared = around and around.overlap(area)
        count = sum(map(area.holds, cells)) if shared else 0
        if count and (kind == _PIVOT or count < area.size):
            raise _cannot_split(sheet, area, kind)


def check_shift(document: Document, sheet: str, shift: Shift) -> None:
    what = "Rows" if shift.of_rows else "Columns"
    check_allowed(document, sheet, ("insert" if shift.inserts else "delete") + what)
    stored = document.sheet(sheet)
    if not shift.inserts and is_protected(document, sheet):
        check_unlocked(document, sheet, [shift.area.first, *dict(stored.cells(shift.area))])
    for area, kind in _indivisible(document, sheet):
        if shift.splits(area) or (kind == _PIVOT and shift.moved(area) is None):
            raise _cannot_split(sheet, area, kind)
    tables = [(table.area, f"the table {table.name}") for table in document.tables(sheet)]
    for area, kind in [*tables, *((area, "a merged range") for area in stored.merged)]:
        if area.overlap(shift.moving) and not shift.is_in_line(area):
            raise _cannot_split(sheet, area, kind)
    if shift.inserts and any(not cell.is_empty for _, cell in stored.cells(shift.pushed_off)):
        raise ToolError(f'That would push cells off the end of the sheet "{sheet}".')


_PIVOT = "a pivot table"


def _indivisible(document: Document, sheet: str) -> Iterator[tuple[Area, str]]:
    yield from ((area, _PIVOT) for area in pivot_areas(document, sheet))
    yield from ((run.area, "an array formula") for run in document.sheet(sheet).arrays)


def _cannot_split(sheet: str, area: Area, kind: str) -> ToolError:
    way_out = "Change its source data instead." if kind == _PIVOT else "Take in all of it, or none."
    return ToolError(f"That would change part of {kind}, at {qualified(sheet, area)}. {way_out}")
