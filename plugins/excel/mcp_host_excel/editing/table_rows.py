"""The csv tools' edits of one table: its cells change, and what stands beside it stays put."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from mcp_host import ToolError
from mcp_host.tabular import Cell, TableEdit, Value
from mcp_host_excel.areas import MOST_COLUMNS, MOST_ROWS, Area, qualified
from mcp_host_excel.editing import guards
from mcp_host_excel.editing.edit import Edit
from mcp_host_excel.editing.growing import grow_ranges
from mcp_host_excel.editing.shifting import shift_cells
from mcp_host_excel.editing.values import set_values
from mcp_host_excel.formulas.formula import parse
from mcp_host_excel.formulas.shifts import Shift
from mcp_host_excel.parts.cells import CellXml, RowXml
from mcp_host_excel.parts.sheet_xml import inherited


def edit_table(edit: Edit, sheet: str, wanted: TableEdit) -> None:
    body = Area(*wanted.first, *wanted.last)
    for table in edit.document.tables(sheet):
        if table.area.overlap(body._replace(top=body.top - 1)):
            body = body._replace(
                left=min(body.left, table.area.left), right=max(body.right, table.area.right)
            )
    if wanted.cells:
        _set_cells(edit, sheet, wanted.cells, spares_formulas=wanted.spares_formulas)
    if wanted.appended_rows:
        _append(edit, sheet, body, wanted.appended_rows)
    if wanted.deleted_rows:
        _delete(edit, sheet, body, wanted.deleted_rows)


def _set_cells(
    edit: Edit, sheet: str, cells: Mapping[Cell, Value], *, spares_formulas: bool
) -> None:
    values = dict(cells)
    formulas = [cell for cell in cells if edit.graph.formula_at(sheet, cell)]
    if spares_formulas:
        for cell in formulas:
            del values[cell]
    if formulas:
        first = qualified(sheet, Area.of(formulas[0]))
        outcome = "were left as they are" if spares_formulas else "now hold a value instead"
        edit.warnings.append(
            f"{len(formulas):,} cell(s) with a formula, such as {first}, {outcome}."
        )
    # A table shows a merged label in each of its rows, and the sheet holds it once.
    for merged in edit.document.sheet(sheet).merged:
        if merged.first in values and merged.left == merged.right:
            given = [values.pop(cell, None) for cell in merged.cells()]
            is_label = isinstance(edit.document.value(sheet, merged.first), str)
            if is_label and len(set(given)) > 1:
                raise ToolError(
                    f"{qualified(sheet, merged)} is one merged cell, and only some of its rows "
                    "would change. Match all of them."
                )
            values[merged.first] = given[0]
    set_values(edit, sheet, values)


def _append(edit: Edit, sheet: str, body: Area, rows: Sequence[Mapping[int, Value]]) -> None:
    stored = edit.document.sheet(sheet)
    new = body._replace(top=body.bottom + 1, bottom=body.bottom + len(rows))
    if new.bottom > MOST_ROWS:
        raise ToolError(f"A sheet holds at most {MOST_ROWS:,} rows.")
    below = stored.cells(new._replace(bottom=MOST_ROWS))
    if any(not cell.is_empty for _, cell in below) and not _has_room(edit, sheet, new):
        shift_cells(edit, sheet, _shift(edit, sheet, new, body, inserts=True))
    else:
        guards.check_writable(edit.document, sheet, set(new.cells()))
    grow_ranges(edit, sheet, body, new)
    copied = _copy_last_row(edit, sheet, body, new) if body.top <= body.bottom else set()
    values = {
        Cell(number, column): value
        for number, row in zip(new.rows, rows, strict=True)
        for column, value in row.items()
        if value is not None
    }
    if replaced := [cell for cell in values if cell.column in copied]:
        edit.warnings.append(
            f"{qualified(sheet, Area.of(replaced[0]))} got the value given, though the row above "
            "has a formula there. Leave that column out to get the formula."
        )
    set_values(edit, sheet, values)


def _has_room(edit: Edit, sheet: str, new: Area) -> bool:
    """Whether a declared table has empty rows for them."""
    is_free = all(cell.is_empty for _, cell in edit.document.sheet(sheet).cells(new))
    return is_free and any(table.body.covers(new) for table in edit.document.tables(sheet))


def _copy_last_row(edit: Edit, sheet: str, body: Area, new: Area) -> set[int]:
    """Its formats and formulas. Return the columns that got a formula."""
    stored, with_formula = edit.document.sheet(sheet), set()
    cells: dict[Cell, CellXml] = {}
    height = inherited(stored.row(body.bottom).attributes)
    absent = [number for number in new.rows if height and number not in stored.rows]
    stored.put_rows({number: RowXml(height).xml(number) for number in absent})
    for place, model in stored.cells(body._replace(top=body.bottom)):
        span, formula = edit.graph.formula_at(sheet, place), model.formula
        targets = [Cell(number, place.column) for number in new.rows]
        if not (span and formula) or span.place.area.size > 1:
            cells |= dict.fromkeys(targets, model.cleared())
            continue
        with_formula.add(place.column)
        empty = model.cleared().with_attributes(cm=model.attributes.get("cm"))
        texts = parse(span.node.run.text_at(place.row)).filled_down()
        for target, text in zip(targets, texts, strict=False):
            cells[target] = empty.with_formula(formula.unshared(text).placed(Area.of(target)))
    edit.write(sheet, cells)
    return with_formula


def _delete(edit: Edit, sheet: str, body: Area, rows: Sequence[int]) -> None:
    gone = set(rows)
    _keep_merged_labels(edit, sheet, body, gone)
    if gone >= set(body.rows):  # one empty row stays, so that totals and tables keep their ranges
        first = edit.document.sheet(sheet).cells(body._replace(bottom=body.top))
        set_values(edit, sheet, dict.fromkeys(dict(first)))
        gone.remove(body.top)
    if gone:
        around = body._replace(top=min(gone), bottom=max(gone))
        shift = _shift(edit, sheet, around, body, inserts=False)
        shift_cells(edit, sheet, replace(shift, only=tuple(sorted(gone))))


def _keep_merged_labels(edit: Edit, sheet: str, body: Area, gone: set[int]) -> None:
    stored, cells = edit.document.sheet(sheet), {}
    for merged in stored.merged:
        if merged.top in gone and body.overlap(merged):
            row = next((number for number in merged.rows if number not in gone), None)
            label = stored.cell(merged.first)
            if row and label and isinstance(edit.document.raw(label), str) and not label.formula:
                cells[Cell(row, merged.left)] = label
    edit.put(sheet, cells)


def _shift(edit: Edit, sheet: str, rows: Area, body: Area, *, inserts: bool) -> Shift:
    """Whole rows, unless something stands beside the table."""
    beside = rows._replace(top=min(rows.top, body.bottom), left=1, right=MOST_COLUMNS)
    cells = edit.document.sheet(sheet).cells(beside)
    if any(not cell.is_empty and place.column not in body.columns for place, cell in cells):
        return Shift(rows, of_rows=True, inserts=inserts)
    return Shift(rows._replace(left=1, right=MOST_COLUMNS), of_rows=True, inserts=inserts)
