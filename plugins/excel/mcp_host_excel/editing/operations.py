"""From each operation of edit_workbook to the code that does it."""

import re
from dataclasses import fields

from mcp_host import ToolError
from mcp_host.tabular import Cell, Value
from mcp_host_excel.areas import MOST_COLUMNS, MOST_ROWS, WHOLE_SHEET, Area, qualified
from mcp_host_excel.computing.graph import Place
from mcp_host_excel.editing import sheets, tables
from mcp_host_excel.editing.edit import Edit
from mcp_host_excel.editing.formatting import LOOKS, MOST_CELLS, format_cells
from mcp_host_excel.editing.new_formulas import set_formula
from mcp_host_excel.editing.requests import Operation, Pasted
from mcp_host_excel.editing.shifting import shift_cells
from mcp_host_excel.editing.sorting import sort_rows
from mcp_host_excel.editing.totals import empty_among, extend_totals
from mcp_host_excel.editing.values import set_values
from mcp_host_excel.formulas.shifts import Shift
from mcp_host_excel.writing.columns import Column

_NUMBER_OR_FORMULA = re.compile(r"=.|[-$€£]*\d[\d,.]*%?$")
_ARGUMENTS: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "set": (("range",), ("values", "formula", "table", "header")),
    "sort": (("range", "by"), ("header",)),
    "format": (("range",), (*LOOKS, "width", "when")),
    "add_sheet": (("name",), ()),
    "rename_sheet": (("name", "new_name"), ()),
    "delete_sheet": (("name",), ()),
}
"""Those that each operation needs, and those that it may have. The others take a range."""


def apply(edit: Edit, one: Operation, pasted: Pasted | None) -> None:
    _check_arguments(one)
    match one.operation:
        case "add_sheet":
            sheets.add_sheet(edit, one.name or "")
        case "rename_sheet":
            sheets.rename_sheet(edit, one.name or "", one.new_name or "")
        case "delete_sheet":
            sheets.delete_sheet(edit, one.name or "")
        case "set":
            _set(edit, edit.place(one.range or ""), one, pasted)
        case "clear":
            sheet, area = edit.place(one.range or "")
            set_values(edit, sheet, dict.fromkeys(dict(edit.document.sheet(sheet).cells(area))))
        case "sort":
            sort_rows(edit, *edit.place(one.range or ""), one.by or (), one.header)
        case "format":
            format_cells(edit, *edit.place(one.range or ""), one)
        case _:
            _shift(edit, edit.place(one.range or ""), one.operation)


def _check_arguments(one: Operation) -> None:
    needed, optional = _ARGUMENTS.get(one.operation, (("range",), ()))
    given = [field.name for field in fields(one)[1:] if getattr(one, field.name) is not None]
    if not all(getattr(one, name) for name in needed):
        raise ToolError(f"It needs {' and '.join(needed)}.")
    if extra := [name for name in given if name not in needed + optional]:
        raise ToolError(f"It takes {', '.join(needed + optional)}, and not {extra[0]}.")


def _shift(edit: Edit, place: Place, operation: str) -> None:
    sheet, area = place
    verb, _, noun = operation.partition("_")
    of_rows = noun == "rows"
    whole = area._replace(top=1, bottom=MOST_ROWS)
    if of_rows:
        whole = area._replace(left=1, right=MOST_COLUMNS)
    if whole == WHOLE_SHEET:
        raise ToolError(f"That is all the {noun}. Name some, as in {'4:6' if of_rows else 'C:D'}.")
    shift_cells(edit, sheet, Shift(whole, of_rows, inserts=verb == "insert"))


def _set(edit: Edit, place: Place, one: Operation, pasted: Pasted | None) -> None:
    sheet, area = place
    if sum(given is not None for given in (one.values, one.formula, one.table)) != 1:
        raise ToolError("It needs one of values, formula and table.")
    fills = one.formula is not None or list(map(len, one.values or ())) == [1]
    if fills and (area.size > MOST_CELLS or len(area.rows) == MOST_ROWS):
        raise ToolError(f"{area.short} is too large to fill. Name the rows, as in D2:D40.")
    cells, formats = _values_for(area, one, pasted, fills=fills)
    were_empty = empty_among(edit, sheet, cells)
    if one.formula is not None:
        set_formula(edit, sheet, area, one.formula)
    else:
        _warn_of_text(edit, sheet, cells if one.values else {})
        set_values(edit, sheet, cells, formats)
        tables.widen(edit, sheet, were_empty)
    extend_totals(edit, sheet, were_empty)
    for table in edit.document.tables(sheet):
        below = table.area._replace(top=table.area.bottom + 1, bottom=table.area.bottom + 1)
        if one.formula is None and below.holds(area.first):
            edit.warnings.append(
                f"{qualified(sheet, area)} is below the table {table.name}, and not part of it. "
                "append_rows grows a table."
            )


def _values_for(
    area: Area, one: Operation, pasted: Pasted | None, *, fills: bool
) -> tuple[dict[Cell, Value], dict[int, str] | None]:
    """Each cell that is set, and for a table the usual format of each column."""
    if pasted:
        header: list[list[Value]] = [] if one.header is False else [list(pasted.names)]
        columns = Column.all_of(pasted.names, pasted.rows, pasted.units)
        formats = {at: column.default_format for at, column in enumerate(columns, area.left)}
        return _laid_out(area, header + pasted.rows), formats
    if fills:
        return dict.fromkeys(area.cells(), one.values[0][0] if one.values else None), None
    return _laid_out(area, [list(row) for row in one.values or ()]), None


def _warn_of_text(edit: Edit, sheet: str, cells: dict[Cell, Value]) -> None:
    """Of the first that was probably meant as a formula, or to replace a number by another."""
    for cell, value in cells.items():
        if not isinstance(value, str) or not _NUMBER_OR_FORMULA.match(value):
            continue
        if value.startswith("=") or isinstance(edit.document.value(sheet, cell), float):
            edit.warnings.append(
                f'{qualified(sheet, Area.of(cell))} now holds the text "{value[:40]}", which sums '
                "skip. Give a number without quotes, and a formula in formula."
            )
            return


def _laid_out(area: Area, rows: list[list[Value]]) -> dict[Cell, Value]:
    """From the area's first cell. A larger area must have room for them."""
    height, width = len(rows), max(map(len, rows), default=0)
    needed = Area(area.top, area.left, area.top + height - 1, area.left + width - 1)
    if not (height and width):
        raise ToolError('It has no values. Give rows, as in [[1, "x"]].')
    if not (area if area.size > 1 else WHOLE_SHEET).covers(needed):
        raise ToolError(
            f"{height:,} row(s) of {width:,} do not fit from {area}. "
            "Name only the first cell, or a range with room for them."
        )
    return {
        Cell(number, column): value
        for number, row in enumerate(rows, area.top)
        for column, value in enumerate(row, area.left)
    }
