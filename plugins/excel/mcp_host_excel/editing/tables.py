"""Keeping a declared table true to its cells: its columns, header, totals and formulas."""

from collections.abc import Collection, Iterator
from itertools import count, islice

from mcp_host import ToolError
from mcp_host.tabular import Cell
from mcp_host_excel.areas import Area, address
from mcp_host_excel.cell_values import in_reply
from mcp_host_excel.computing.graph import Place
from mcp_host_excel.editing.edit import Edit
from mcp_host_excel.editing.pivots import pivot_sources
from mcp_host_excel.editing.rewriting import Holder, rewrite_formulas
from mcp_host_excel.formulas.formula import Name, Operand, TableReference, parse
from mcp_host_excel.formulas.references import BROKEN
from mcp_host_excel.formulas.shifts import Shift
from mcp_host_excel.formulas.table_columns import items_in, with_columns
from mcp_host_excel.package import xml
from mcp_host_excel.package.xml import Element
from mcp_host_excel.parts import text
from mcp_host_excel.parts.cells import StoredFormula
from mcp_host_excel.parts.tables import Table

_COLUMN_ORDER = ("calculatedColumnFormula", "totalsRowFormula", "xmlColumnPr", "extLst")


def follow_cells(edit: Edit, sheet: str, written: Collection[Cell]) -> None:
    """Excel calls a file damaged if a table's header cells differ from its column names."""
    for table in edit.document.tables(sheet):
        area = table.area
        inside = [cell for cell in written if area.holds(cell)]
        if table.has_header and any(cell.row == area.top for cell in inside):
            _rename_columns(edit, table)
        for cell in inside:
            if table.has_totals and cell.row == area.bottom:
                _follow_total(edit, table, cell)


def widen(edit: Edit, sheet: str, were_empty: Collection[Cell]) -> None:
    """As in Excel, a name that is written right of a table's header starts a new column of it."""
    new = set(were_empty)
    for table in edit.document.tables(sheet):
        while table.has_header and not _is_connected(edit, table):
            column = table.area.offset(0, 1)._replace(left=table.area.right + 1)
            name = edit.document.value(sheet, column.first) if column.first in new else None
            if not (isinstance(name, str) and _can_join(edit, table, column, name, new)):
                break
            _add_column(table, name)
            follow_cells(edit, sheet, new.intersection(column.cells()))
            edit.formulas_changed()
            edit.pending.append(Place(sheet, column))
            edit.warnings.append(f'The table {table.name} now has the column "{name}".')


def _can_join(edit: Edit, table: Table, column: Area, name: str, new: set[Cell]) -> bool:
    """Whether nothing else stands in that column."""
    stored = edit.document.sheet(table.sheet)
    others = [other.area for other in edit.document.tables(table.sheet)]
    is_free = not any(map(column.overlap, [*others, *stored.merged]))
    is_new = all(cell.is_empty or place in new for place, cell in stored.cells(column))
    return is_free and is_new and name.casefold() not in map(str.casefold, table.column_names)


def _add_column(table: Table, name: str) -> None:
    for element in (table.root, *table.root.iter("{*}autoFilter", "{*}sortState")):
        if area := Area.parse(element.get("ref", "")):
            element.set("ref", str(area._replace(right=area.right + 1)))
    _new_column(table, name)


def _new_column(table: Table, name: str) -> Element:
    """It is the last of them."""
    parent = table.root.findall("{*}tableColumns")[0]
    number = 1 + max(int(column.get("id", 0)) for column in table.columns)
    column = xml.append(parent, "tableColumn", id=str(number), name=_as_attribute(name))
    parent.set("count", str(len(parent)))
    return column


def _as_attribute(name: str) -> str:
    return text.escaped(name).replace("\n", "_x000a_")


def note_formula(edit: Edit, sheet: str, area: Area, formula: str) -> None:
    """A formula that fills a table's column is also the one for its future rows."""
    for table in edit.document.tables(sheet):
        for number, column in zip(table.area.columns, table.columns, strict=False):
            if area.covers(table.body._replace(left=number, right=number)):
                element = xml.ensure(column, "calculatedColumnFormula", _COLUMN_ORDER)
                element.text = parse(formula).copied(table.body.top - area.top, number - area.left)


def before_shift(edit: Edit, sheet: str, shift: Shift) -> None:
    """Add or remove the columns of the tables that it passes through."""
    for table in edit.document.tables(sheet):
        area = table.area
        moved = shift.moved(area)
        if moved is None:
            remove_table(edit, table)
        elif moved.shape != area.shape and not shift.of_rows:
            _check_unconnected(edit, table)
            (_insert_columns if shift.inserts else _delete_columns)(edit, table, shift)
        elif moved.shape != area.shape and not shift.inserts:
            _delete_rows(table, shift)


def after_insert(edit: Edit, sheet: str, shift: Shift) -> None:
    """New columns get their names, and new rows the formulas of their columns."""
    stored = edit.document.sheet(sheet)
    for table in edit.document.tables(sheet):
        new = table.area.overlap(shift.area)
        cells = {}
        for place, cell in stored.cells_at(new.cells() if new else ()):
            column = table.columns[place.column - table.area.left]
            formula = column.find("{*}calculatedColumnFormula")
            if table.has_header and place.row == table.area.top:
                cells[place] = cell.with_value(column.get("name"))
            elif formula is not None and formula.text and table.body.holds(place):
                own = parse(formula.text).copied(place.row - table.body.top, 0)
                as_array = (
                    {"t": "array", "ref": address(place)} if xml.is_set(formula, "array") else {}
                )
                cells[place] = cell.with_formula(StoredFormula(own, as_array))
        edit.write(sheet, cells)


def remove_table(edit: Edit, table: Table) -> None:
    _check_unconnected(edit, table)
    document, name = edit.document, table.name.casefold()
    if any(source.get("name", "").casefold() == name for _, source in pivot_sources(document)):
        raise ToolError(f"A pivot table reads the table {table.name}, so that cannot be deleted.")

    def broken(operand: Operand, holder: Holder) -> Operand | str:
        is_named = isinstance(operand, Name) and operand.name.casefold() == name
        return BROKEN if is_named or _refers_to(table, operand, holder) else operand

    rewrite_formulas(edit, broken, recompute=True)
    owner = document.worksheets[table.sheet].member
    links = document.package.relationships(owner)
    for part in list(document.sheet(table.sheet).root.iter("{*}tablePart")):
        if links[xml.relationship_id(part)].member == table.member:
            xml.remove_listed(part)
    document.package.unlink(owner, table.member)


def _rename_columns(edit: Edit, table: Table) -> None:
    stored, old = edit.document.sheet(table.sheet), table.column_names
    header = dict(stored.cells_at(table.area._replace(bottom=table.area.top).cells()))
    shown = [in_reply(edit.document.value(table.sheet, place)) for place in header]
    new = ["" if name is None else str(name) for name in shown]
    has_formulas = any(cell.formula for cell in header.values())
    if has_formulas or "" in new or len({name.casefold() for name in new}) < len(new):
        raise ToolError(
            f"The header of the table {table.name} needs a different text in each cell, and no "
            "formula."
        )
    for column, name in zip(table.columns, new, strict=True):
        if text.unescaped(column.get("name", "")) != name:
            column.set("name", _as_attribute(name))
    pairs = zip(header.items(), new, strict=True)
    edit.put(table.sheet, {p: c.with_value(n) for (p, c), n in pairs if edit.document.raw(c) != n})
    names = {
        before.casefold(): after for before, after in zip(old, new, strict=True) if before != after
    }

    def renamed(operand: Operand, holder: Holder) -> Operand:
        if not (isinstance(operand, TableReference) and _refers_to(table, operand, holder)):
            return operand
        brackets = with_columns(operand.brackets, lambda name: names.get(name.casefold(), name))
        return operand._replace(brackets=brackets)

    if names:
        rewrite_formulas(edit, renamed)


def _follow_total(edit: Edit, table: Table, place: Cell) -> None:
    column = table.columns[place.column - table.area.left]
    for attribute in ("totalsRowFunction", "totalsRowLabel"):
        column.attrib.pop(attribute, "")
    for element in column.findall("{*}totalsRowFormula"):
        column.remove(element)
    cell = edit.document.sheet(table.sheet).cell(place)
    if cell and cell.formula:
        column.set("totalsRowFunction", "custom")
        xml.insert(column, "totalsRowFormula", _COLUMN_ORDER).text = cell.formula.text
    elif (label := edit.document.raw(cell)) is not None:
        column.set("totalsRowLabel", text.escaped(str(in_reply(label))))


def _insert_columns(_edit: Edit, table: Table, shift: Shift) -> None:
    following = table.columns[shift.start - table.area.left]
    for name in islice(_free_names(table.column_names), shift.count):
        following.addprevious(_new_column(table, name))


def _free_names(taken: list[str]) -> Iterator[str]:
    known = {name.casefold() for name in taken}
    return (f"Column{number}" for number in count(1) if f"column{number}" not in known)


def _delete_columns(edit: Edit, table: Table, shift: Shift) -> None:
    named = dict(
        zip(table.area.columns, zip(table.columns, table.column_names, strict=True), strict=False)
    )
    gone: dict[str, Element] = {
        name.casefold(): column for at, (column, name) in named.items() if at in shift.area.columns
    }

    def broken(operand: Operand, holder: Holder) -> Operand | str:
        if not (isinstance(operand, TableReference) and _refers_to(table, operand, holder)):
            return operand
        _, names = items_in(operand.brackets)
        return BROKEN if any(name.casefold() in gone for name in names) else operand

    rewrite_formulas(edit, broken, recompute=True)
    for column in gone.values():
        xml.remove_listed(column)


def _delete_rows(table: Table, shift: Shift) -> None:
    if table.has_header and table.area.top in shift.area.rows:
        raise ToolError(
            f"That would delete the header of the table {table.name}, but not all of it."
        )
    if shift.moved(table.body) is None:
        raise ToolError(f"The table {table.name} must keep one row. Clear the last one instead.")
    if table.has_totals and table.area.bottom in shift.area.rows:
        del table.root.attrib["totalsRowCount"]


def _is_connected(edit: Edit, table: Table) -> bool:
    package = edit.document.package
    caches = map(package.xml, package.related(edit.document.member, "slicerCache"))
    sliced = [use.get("tableId") for cache in caches for use in cache.iter("{*}tableSlicerCache")]
    return table.root.get("tableType", "worksheet") != "worksheet" or table.root.get("id") in sliced


def _check_unconnected(edit: Edit, table: Table) -> None:
    if _is_connected(edit, table):
        raise ToolError(
            f"The table {table.name} has a query or a slicer that goes by its columns. "
            "Add or remove them in Excel."
        )


def _refers_to(table: Table, operand: Operand, holder: Holder) -> bool:
    if not isinstance(operand, TableReference) or "[" in operand.prefix:
        return False
    if operand.table:
        return operand.table.casefold() == table.name.casefold()
    return holder.sheet == table.sheet and holder.cell is not None and table.area.holds(holder.cell)
