"""Sorting the rows of a range, as Excel does."""

import re
import unicodedata
from collections.abc import Sequence

from mcp_host import ToolError
from mcp_host.tabular import Cell
from mcp_host_excel.areas import Area, column_number, qualified
from mcp_host_excel.cell_values import ErrorValue, Raw
from mcp_host_excel.computing.graph import Place
from mcp_host_excel.computing.results import compute, described, without_results
from mcp_host_excel.editing import guards
from mcp_host_excel.editing.drawings import move_notes
from mcp_host_excel.editing.edit import Edit
from mcp_host_excel.editing.ranges import remap_ranges
from mcp_host_excel.editing.recomputing import recompute
from mcp_host_excel.formulas.formula import Operand, parse
from mcp_host_excel.formulas.references import Reference
from mcp_host_excel.parts.cells import CellXml

_KEY = re.compile(r"(?is)(.+?)(?:\s+(asc|desc)(?:ending)?)?")


def sort_rows(edit: Edit, sheet: str, area: Area, by: Sequence[str], header: bool | None) -> None:
    """`by` has column letters, or names in the header, each perhaps followed by "desc"."""
    stored = edit.document.sheet(sheet)
    filled = Area.around([place for place, cell in stored.cells(area) if not cell.is_empty])
    if filled is None:
        return
    area = Area(area.top, filled.left, filled.bottom, filled.right)
    keys, names_header = _keys(edit, sheet, area, by)
    has_header = names_header if header is None else header
    for table in edit.document.tables(sheet):
        if table.area.overlap(area) and table.area.top == area.top:
            has_header = table.has_header
            area = area._replace(bottom=min(area.bottom, table.body.bottom))
    area = area._replace(top=area.top + has_header)
    _check_sortable(edit, sheet, area)
    rows = [row for row in area.rows if not stored.is_hidden(row)]
    if len(rows) < len(area.rows):
        edit.warnings.append(
            f"The hidden rows of {qualified(sheet, area)} stayed in place, as in Excel."
        )
    recompute(edit)
    order = rows
    for column, descends in reversed(keys):
        values = _values(edit, Place(sheet, area._replace(left=column, right=column)))
        given = [row for row in order if values.get(row) is not None]
        given.sort(key=lambda row: _rank(values[row]), reverse=descends)
        order = given + [row for row in order if values.get(row) is None]
    _move_rows(
        edit, sheet, area, {old: new for old, new in zip(order, rows, strict=True) if old != new}
    )


def _keys(
    edit: Edit, sheet: str, area: Area, by: Sequence[str]
) -> tuple[list[tuple[int, bool]], bool]:
    """Each key's column and whether it descends; and whether any is named by its header."""
    first_row = edit.document.sheet(sheet).cells(area._replace(bottom=area.top))
    names = {
        str(edit.document.raw(cell)).strip().casefold(): place.column for place, cell in first_row
    }
    keys, names_header = [], False
    for key in by:
        match = _KEY.fullmatch(key.strip())
        name, direction = (match[1], match[2] or "") if match else ("", "")
        column = column_number(name.upper()) if re.fullmatch("[A-Za-z]{1,3}", name) else 0
        if column not in area.columns:
            column, names_header = names.get(name.casefold(), 0), True
        if not column:
            raise ToolError(f'"{key}" is neither a column of {area} nor a name in its first row.')
        keys.append((column, direction.lower() == "desc"))
    return keys, names_header


def _check_sortable(edit: Edit, sheet: str, area: Area) -> None:
    stored = edit.document.sheet(sheet)
    guards.check_allowed(edit.document, sheet, "sort")
    guards.check_writable(edit.document, sheet, set(area.cells()))
    for blocking in (*stored.merged, *stored.arrays):
        if blocking.overlap(area):
            raise ToolError(f"{area} cannot be sorted: {blocking} is merged, or an array formula.")


def _values(edit: Edit, place: Place) -> dict[int, Raw]:
    """Those of one column, by row."""
    document, graph = edit.document, edit.graph
    results = compute(graph, without_results(graph, [place]), edit.check, edit)
    for problem in described(results.withheld):
        raise ToolError(f"The rows cannot be sorted. {problem}")
    values = {
        at.row: document.raw(cell) for at, cell in document.sheet(place.sheet).cells(place.area)
    }
    return values | {at.row: value for at, value in results.values[place.sheet].items()}


def _rank(value: Raw) -> tuple[int, float, str]:
    """Numbers, then text without its case and accents, then truth values, then errors."""
    if isinstance(value, ErrorValue):
        return 3, 0, ""
    if isinstance(value, str):
        letters = unicodedata.normalize("NFKD", value.casefold())
        return 1, 0, "".join(letter for letter in letters if not unicodedata.combining(letter))
    return 2 if isinstance(value, bool) else 0, value or 0, ""


def _move_rows(edit: Edit, sheet: str, area: Area, moves: dict[int, int]) -> None:
    stored, cells = edit.document.sheet(sheet), {}
    for old, cell in stored.cells_at(Cell(row, column) for row in moves for column in area.columns):
        new = Cell(moves[old.row], old.column)
        cells[new] = _moved_cell(edit, sheet, cell, old, new)
    edit.write(sheet, cells)

    def destination(cell: Cell) -> Cell:
        return Cell(moves.get(cell.row, cell.row), cell.column) if area.holds(cell) else cell

    def moved_link(linked: Area, tag: str) -> list[Area]:
        return [
            Area.of(destination(linked.first))
            if tag == "hyperlink" and linked.size == 1
            else linked
        ]

    move_notes(edit.document, sheet, destination)
    remap_ranges(edit.document, sheet, moved_link)


def _moved_cell(edit: Edit, sheet: str, cell: CellXml, old: Cell, new: Cell) -> CellXml:
    """What a formula reads on its own sheet moves along. What it reads on another does not."""
    formula, span = cell.formula, edit.graph.formula_at(sheet, old)
    if not (formula and span):
        return cell

    def moved(operand: Operand) -> Operand:
        if isinstance(operand, Reference) and operand.is_on(sheet, sheet):
            return operand.copied(new.row - old.row, 0)
        return operand

    text = parse(span.node.run.text_at(old.row)).rewritten(moved)
    return cell.with_formula(formula.unshared(text).placed(Area.of(new)))
