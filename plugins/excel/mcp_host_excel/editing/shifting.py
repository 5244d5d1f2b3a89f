"""Inserting and deleting rows and columns."""

import re
from collections.abc import Iterator

from mcp_host import ToolError
from mcp_host.tabular import Cell
from mcp_host_excel.areas import WHOLE_SHEET, Area, address
from mcp_host_excel.computing.graph import Node, Place
from mcp_host_excel.editing import guards, tables
from mcp_host_excel.editing.drawings import move_drawings, move_notes
from mcp_host_excel.editing.edit import Edit
from mcp_host_excel.editing.pivots import data_of, pivot_sources, refresh_pivots
from mcp_host_excel.editing.ranges import RULES, rebase_rules, remap_ranges
from mcp_host_excel.editing.rewriting import Holder, rewrite_formulas
from mcp_host_excel.editing.spills import withdraw_spills
from mcp_host_excel.formulas.formula import Operand
from mcp_host_excel.formulas.references import BROKEN, Reference
from mcp_host_excel.formulas.shifts import Shift
from mcp_host_excel.package import xml
from mcp_host_excel.package.xml import Element
from mcp_host_excel.parts.cells import CellXml, RowXml
from mcp_host_excel.parts.sheet import Sheet
from mcp_host_excel.parts.sheet_xml import inherited

_KNOW_THEIR_PLACE = {"ROW", "ROWS", "COLUMN", "COLUMNS", "CELL", "FORMULATEXT", "SINGLE"}
_ROW_NUMBER = re.compile(rb'(<(?:c|row) r="[A-Z]*+)\d++')


def shift_cells(edit: Edit, sheet: str, shift: Shift) -> None:
    document = edit.document
    withdraw_spills(edit, sheet, shift.splits)
    guards.check_shift(document, sheet, shift)
    _check_pivot_sources(edit, sheet, shift)
    edit.pending += _affected_formulas(edit, sheet, shift)
    if not shift.inserts:
        refresh_pivots(edit, [Place(sheet, shift.area)])
        rebase_rules(document, sheet, shift)
    tables.before_shift(edit, sheet, shift)

    def moved(operand: Operand, holder: Holder) -> Operand | str:
        if not (isinstance(operand, Reference) and operand.is_on(sheet, holder.sheet)):
            return operand
        edges = operand.rows if shift.of_rows else operand.columns
        if not holder.sheet and not any(edge.is_fixed for edge in edges):
            return operand  # in a name, it counts from the cell that uses the name
        area = shift.moved(operand.area)
        return operand.covering(area) if area else operand.prefix + BROKEN

    def remapped(area: Area, tag: str) -> list[Area]:
        return shift.moved_parts(area) if tag in RULES else [*filter(None, [shift.moved(area)])]

    rewrite_formulas(edit, moved)
    stored = document.sheet(sheet)
    for root in (stored.root, *(table.root for table in document.tables(sheet))):
        _move_filter_columns(root, shift)
    remap_ranges(document, sheet, remapped)
    move_drawings(document, sheet, shift)
    move_notes(document, sheet, shift.moved_cell)
    _move_layout(stored, shift)
    _move_cells(stored, shift)
    edit.note_shift(sheet, shift)
    edit.formulas_changed()
    if shift.inserts:
        _style_new_cells(edit, sheet, shift)
        tables.after_insert(edit, sheet, shift)
        edit.pending.append(Place(sheet, shift.area))


def _check_pivot_sources(edit: Edit, sheet: str, shift: Shift) -> None:
    for _, source in pivot_sources(edit.document):
        for place in data_of(edit, source):
            header = place.area._replace(bottom=place.area.top)
            is_cut = shift.moved(header) is None or (not shift.of_rows and shift.splits(header))
            if place.sheet == sheet and is_cut and not (shift.inserts and source.get("name")):
                raise ToolError(
                    f"A pivot table reads {place.area} and goes by its header, which that would "
                    "change. Do it in Excel, or keep to the cells outside that range."
                )


def _affected_formulas(edit: Edit, sheet: str, shift: Shift) -> Iterator[Place]:
    """Those whose result may change although their cells keep their values."""
    if not shift.inserts:
        yield from (span.place for span, _ in edit.graph.readers(Place(sheet, shift.area)))
    for node in edit.graph.all_nodes():
        places = [node.whole.place, *(place for place, _ in node.whole.reads())]
        is_near = any(one.sheet == sheet and one.area.overlap(shift.moving) for one in places)
        if is_near and _depends_on_places(node):
            yield node.whole.place


def _depends_on_places(node: Node) -> bool:
    needs = node.needs
    # Outside any function, a range stands for its one cell in line with the formula.
    intersects = not needs.functions and any(source.area().size > 1 for source in needs.sources)
    return intersects or bool(needs.functions & _KNOW_THEIR_PLACE)


def _move_cells(sheet: Sheet, shift: Shift) -> None:
    _prepare_formulas(sheet, shift)
    if shift.of_rows and shift.is_in_line(WHOLE_SHEET):
        rows = {}
        for number, content in sheet.rows.items():
            if number < shift.start:
                rows[number] = content
            elif span := shift.span(number, number):
                rows[span[0]] = _renumbered(content, span[0])
        sheet.put_rows(rows, replace_all=True)
        return
    parsed = {number: sheet.row(number) for number in sheet.row_numbers(shift.moving)}
    moving = [
        (Cell(number, column), row.cells.pop(column))
        for number, row in parsed.items()
        for column in list(row.cells)
        if column in shift.moving.columns
    ]
    for old, cell in moving:
        if new := shift.moved_cell(old):
            parsed.setdefault(new.row, RowXml()).put(new.column, cell)
    sheet.put_rows({number: row.xml(number) for number, row in parsed.items()})


def _renumbered(row: bytes, number: int) -> bytes:
    pieces, digits = _ROW_NUMBER.split(row), b"%d" % number
    pieces[1::2] = [start + digits for start in pieces[1::2]]
    return b"".join(pieces)


def _prepare_formulas(sheet: Sheet, shift: Shift) -> None:
    """A formula that moves can no longer be shared, and an array names its own range."""
    cells = {}
    for run in sheet.runs:
        if run.kind:
            [(place, cell)] = sheet.cells_at([run.area.first])
            cells[place] = _with_moved_ranges(cell, shift)
        elif part := run.area.overlap(shift.moving):
            rows = (row for row in part.rows if b' si="' in sheet.rows[row])
            for place, cell in sheet.cells_at(Cell(row, part.left) for row in rows):
                if (formula := cell.formula) and formula.kind == "shared":
                    cells[place] = cell.with_formula(formula.unshared(run.text_at(place.row)))
    sheet.put(cells)


def _with_moved_ranges(cell: CellXml, shift: Shift) -> CellXml:
    """A data table also names its input cells."""
    formula = cell.formula
    for key in ("ref", "r1", "r2"):
        old = Area.parse(formula.attributes.get(key, "")) if formula else None
        if formula and old and (new := shift.moved(old)) and new != old:
            formula.attributes[key] = str(new)
            cell = cell.with_formula(formula)
    return cell


def _style_new_cells(edit: Edit, name: str, shift: Shift) -> None:
    """As the row above or the column to the left, but never as a table's header."""
    sheet, area, model = edit.document.sheet(name), shift.area, shift.start - 1
    if not shift.of_rows:
        beside = sheet.cells(area._replace(left=model, right=model))
        styled = [(place.row, cell.cleared()) for place, cell in beside if cell.style]
        sheet.put({Cell(row, column): cell for row, cell in styled for column in area.columns})
        return
    if any(table.has_header and table.area.top == model for table in edit.document.tables(name)):
        model = area.bottom + 1
    above = sheet.row(model)
    styled = [
        (at, cell.cleared())
        for at, cell in above.cells.items()
        if cell.style and at in area.columns
    ]
    if not shift.is_in_line(WHOLE_SHEET):
        sheet.put({Cell(row, column): cell for row in area.rows for column, cell in styled})
    elif styled or inherited(above.attributes):
        row = RowXml(inherited(above.attributes), dict(styled))
        sheet.put_rows({number: row.xml(number) for number in area.rows})


def _move_filter_columns(root: Element, shift: Shift) -> None:
    for column in [] if shift.of_rows else list(root.iter("{*}filterColumn")):
        parent = column.getparent()
        old = Area.parse(parent.get("ref", "")) if parent is not None else None
        if old and (new := shift.moved(old)):
            number = old.left + int(column.get("colId", 0))
            if span := shift.span(number, number):
                column.set("colId", str(span[0] - new.left))
            else:
                xml.remove(column)


def _move_layout(sheet: Sheet, shift: Shift) -> None:
    """Column widths, page breaks, frozen panes, and the size that the sheet declares."""
    root = sheet.root
    for dimension in root.iterfind("{*}dimension"):
        if old := Area.parse(dimension.get("ref", "")):
            dimension.set("ref", str(shift.moved(old) or "A1"))
    if not shift.is_in_line(WHOLE_SHEET):
        return
    for page_break in root.findall("{*}rowBreaks/*" if shift.of_rows else "{*}colBreaks/*"):
        last = int(page_break.get("id", 0))
        page_break.set("id", str((shift.span(1, last) or (0, 1))[1]))
    for pane in root.iterfind("{*}sheetViews/{*}sheetView/{*}pane"):
        _move_pane(pane, shift)
    for span, column in [] if shift.of_rows else list(sheet.columns()):
        takes_new = (
            shift.inserts and span[-1] == shift.start - 1 and not xml.is_set(column, "hidden")
        )
        if moved := shift.span(span[0], span[-1] + takes_new):
            column.set("min", str(moved[0]))
            column.set("max", str(moved[1] - takes_new))
        else:
            xml.remove_listed(column)


def _move_pane(pane: Element, shift: Shift) -> None:
    split = "ySplit" if shift.of_rows else "xSplit"
    frozen = int(float(pane.get(split, 0))) if pane.get("state", "").startswith("frozen") else 0
    if frozen >= shift.start and (span := shift.span(1, frozen)):
        pane.set(split, str(span[1]))
        if corner := Area.parse(pane.get("topLeftCell", "")):
            by = span[1] - frozen
            moved = corner.offset(by, 0) if shift.of_rows else corner.offset(0, by)
            pane.set("topLeftCell", address(moved.first))
