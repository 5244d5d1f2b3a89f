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
from mcp_host_excel.editing.totals import totals_in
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
    area = _without_totals(edit, sheet, _body(edit, sheet, area, header, names_header))
    if len(area.rows) < 2:
        return
    _check_sortable(edit, sheet, area)
    rows = [row for row in area.rows if not stored.is_hidden(row)]
    if len(rows) < len(area.rows):
        edit.warnings.append(
            f"The hidden rows of {qualified(sheet, area)} stayed in place, as in Excel."
        )
    _warn_of_neighbours(edit, sheet, area)
    recompute(edit)
    order = rows
    for column, descends in reversed(keys):
        values = _values(edit, Place(sheet, area._replace(left=column, right=column)))
        given = [row for row in order if values.get(row) is not None]
        given.sort(key=lambda row: _rank(values[row]), reverse=descends)
        order = given + [row for row in order if values.get(row) is None]
    moves = {old: new for old, new in zip(order, rows, strict=True) if old != new}
    if moves:
        # A formula that the engine gets wrong is known by its place, so it is marked first.
        edit.pending.append(Place(sheet, area))
        recompute(edit)
        _move_rows(edit, sheet, area, moves)


def _body(edit: Edit, sheet: str, area: Area, header: bool | None, names_header: bool) -> Area:
    for table in edit.document.tables(sheet):
        if table.area.overlap(area) and area.top in (table.area.top, table.body.top):
            return area._replace(top=table.body.top, bottom=min(area.bottom, table.body.bottom))
    if header is None:
        header = names_header or _has_header(edit, sheet, area)
    return area._replace(top=area.top + header)


def _has_header(edit: Edit, sheet: str, area: Area) -> bool:
    """Judged by the first row and the two around it. Where they do not show it, ask."""
    above, first, second = (_kinds(edit, sheet, area.top + by, area) for by in (-1, 0, 1))
    has_text_over_numbers = any(first.get(at) and not is_text for at, is_text in second.items())
    if has_text_over_numbers and all(first.values()):
        return True
    goes_on_above = len(above) >= len(first) and len(area.columns) > 1
    has_numbers_in_both = not all(first.values()) and not has_text_over_numbers
    if goes_on_above or (has_numbers_in_both and not _looks_unlike_the_next(edit, sheet, area)):
        return False
    raise ToolError(
        f"Is row {area.top} a header? Pass header=true to keep it first, or header=false to sort "
        "it with the rest."
    )


def _kinds(edit: Edit, sheet: str, row: int, area: Area) -> dict[int, bool]:
    """Whether each filled cell of a row is typed text, by its column."""
    cells = edit.document.sheet(sheet).cells(area._replace(top=row, bottom=row))
    return {
        place.column: not cell.formula and isinstance(edit.document.raw(cell), str)
        for place, cell in cells
        if not cell.is_empty
    }


def _looks_unlike_the_next(edit: Edit, sheet: str, area: Area) -> bool:
    """As a header of years or dates does."""
    cells = [Cell(area.top + by, area.right) for by in range(3)]
    first, second, third = (cell.style for _, cell in edit.document.sheet(sheet).cells_at(cells))
    return first != second == third


def _without_totals(edit: Edit, sheet: str, area: Area) -> Area:
    """Those at the end stay there. One among the rows would add up others afterwards."""
    totals = {cell.row for cell in totals_in(edit, sheet, area)}
    if not totals:
        return area
    rest = edit.document.sheet(sheet).cells(area._replace(top=min(totals)))
    if any(place.row not in totals and not cell.is_empty for place, cell in rest):
        raise ToolError(
            f"Row {min(totals)} is a total of other rows in {area}, and sorting would break it. "
            "Sort the rows of each group on their own."
        )
    edit.warnings.append(f"The totals from row {min(totals)} stayed in place.")
    return area._replace(bottom=min(totals) - 1)


def _warn_of_neighbours(edit: Edit, sheet: str, area: Area) -> None:
    for column in (area.left - 1, area.right + 1):
        beside = area._replace(left=column, right=column)
        if any(not cell.is_empty for _, cell in edit.document.sheet(sheet).cells(beside)):
            edit.warnings.append(
                f"{qualified(sheet, beside)} was not in the range, so its cells did not move with "
                "their rows."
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
    for blocking in (*stored.merged, *(run.area for run in stored.arrays)):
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
    """Numbers, then text without case, accents, hyphens and apostrophes, then TRUE, then errors."""
    if isinstance(value, ErrorValue):
        return 3, 0, ""
    if isinstance(value, str):
        letters = unicodedata.normalize("NFKD", value.casefold()).replace("-", "").replace("'", "")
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
        is_link = tag == "hyperlink" and linked.size == 1
        return [Area.of(destination(linked.first)) if is_link else linked]

    move_notes(edit.document, sheet, destination)
    remap_ranges(edit.document, sheet, moved_link)


def _moved_cell(edit: Edit, sheet: str, cell: CellXml, old: Cell, new: Cell) -> CellXml:
    """What a formula reads on its own sheet moves along. What it reads on another does not."""
    formula = cell.formula
    if formula is None:
        return cell

    def moved(operand: Operand) -> Operand:
        if isinstance(operand, Reference) and operand.is_on(sheet, sheet):
            return operand.copied(new.row - old.row, 0)
        return operand

    text = parse(edit.formula_text(sheet, old)).rewritten(moved)
    return cell.with_formula(formula.unshared(text).placed(Area.of(new)))
