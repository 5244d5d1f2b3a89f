"""Totals of the cells above them or to their left, and numbers that are written in between."""

from collections.abc import Iterable, Iterator

from mcp_host.tabular import Cell
from mcp_host_excel.areas import Area, folded, qualified
from mcp_host_excel.computing.graph import Place
from mcp_host_excel.editing import guards, tables
from mcp_host_excel.editing.edit import Edit
from mcp_host_excel.formulas.formula import Formula, Operand, parse
from mcp_host_excel.formulas.references import Reference
from mcp_host_excel.parts.cells import CellXml
from mcp_host_excel.parts.runs import ARRAY, DATA_TABLE

_TOTALS = {"SUM", "SUBTOTAL", "AVERAGE", "MIN", "MAX", "COUNT", "COUNTA", "MEDIAN"}
_AROUND_TOTALS = {"IF", "IFERROR", "ROUND"}
_MOST_EMPTY_CELLS = 20
_DOWN, _RIGHT = Cell(1, 0), Cell(0, 1)


def empty_among(edit: Edit, sheet: str, cells: Iterable[Cell]) -> list[Cell]:
    return [place for place, cell in edit.document.sheet(sheet).cells_at(cells) if cell.is_empty]


def extend_totals(edit: Edit, sheet: str, were_empty: list[Cell]) -> None:
    """Excel does so when a number is typed between a total and the end of its range."""
    new = edit.document.sheet(sheet).cells_at(were_empty)
    amounts = (Area.of(place) for place, cell in new if cell.type == "n" and not cell.is_empty)
    extended: dict[Cell, CellXml] = {}
    for area in folded(amounts):
        columns = ((area._replace(left=at, right=at), _DOWN) for at in area.columns)
        rows = ((area._replace(top=at, bottom=at), _RIGHT) for at in area.rows)
        for line, step in (*columns, *rows):
            extended.update(_extended(edit, sheet, line, step))
    if extended and not guards.is_protected(edit.document, sheet):
        edit.write(sheet, extended)
        tables.follow_cells(edit, sheet, extended)
        places = ", ".join(qualified(sheet, area) for area in folded(map(Area.of, extended))[:5])
        edit.warnings.append(
            f"The totals in {places} now take in the new cells. Other formulas keep their ranges."
        )


def _extended(edit: Edit, sheet: str, line: Area, step: Cell) -> Iterator[tuple[Cell, CellXml]]:
    """The total that follows a line of new cells, if its range ends right before them."""
    place, total = _next_filled(edit, sheet, line.last, step)
    formula, before = total.formula, line.offset(-step.row, -step.column).first
    if formula is None or formula.kind in (ARRAY, DATA_TABLE):
        return
    old = parse(formula.text or edit.formula_text(sheet, place))
    read = list(_areas_read(old, sheet))
    short = [area for area in read if area.last == before and area.shape[step.row] == 1 < area.size]
    is_total = old.functions & _TOTALS and old.functions <= _TOTALS | _AROUND_TOTALS
    is_short = short and is_total and not any(map(line.overlap, read))
    if not is_short or _is_subtotal(edit, sheet, line.first, short[0]):
        return

    def longer(operand: Operand) -> Operand:
        if isinstance(operand, Reference) and operand.is_on(sheet, sheet) and operand.area in short:
            return operand.covering(operand.area.joined(line))
        return operand

    yield place, total.with_formula(formula.unshared(old.rewritten(longer)))


def _next_filled(edit: Edit, sheet: str, cell: Cell, step: Cell) -> tuple[Cell, CellXml]:
    start = Area.of(cell).offset(*step)
    ahead = start.joined(start.offset(*(_MOST_EMPTY_CELLS * by for by in step)))
    cells = edit.document.sheet(sheet).cells(ahead)
    return next((found for found in cells if not found[1].is_empty), (cell, CellXml()))


def _is_subtotal(edit: Edit, sheet: str, cell: Cell, amounts: Area) -> bool:
    """A new formula that reads the amounts is not one more of them."""
    span = edit.graph.formula_at(sheet, cell)
    return bool(span and any(place.area.overlap(amounts) for place, _ in span.reads()))


def _areas_read(formula: Formula, sheet: str) -> Iterator[Area]:
    for operand, _ in formula.operands:
        if isinstance(operand, Reference) and operand.is_on(sheet, sheet):
            yield operand.area


def totals_in(edit: Edit, sheet: str, area: Area) -> Iterator[Cell]:
    """The formulas in an area that stand alone and read several other cells of their column."""
    for span in edit.graph.formulas_in(Place(sheet, area)):
        run = span.node.run
        column = area._replace(left=run.area.left, right=run.area.left)
        read = [part for one in _areas_read(run.formula, sheet) if (part := one.overlap(column))]
        if run.area.size == 1 and sum(part.size for part in read) > 1:
            yield run.area.first
