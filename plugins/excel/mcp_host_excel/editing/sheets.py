"""Adding, renaming and deleting sheets."""

from lxml import etree

from mcp_host import ToolError
from mcp_host.tabular import choose_part
from mcp_host_excel.areas import WHOLE_SHEET, quoted
from mcp_host_excel.computing.graph import Place
from mcp_host_excel.editing import guards
from mcp_host_excel.editing.edit import Edit
from mcp_host_excel.editing.pivots import data_of, pivot_sources
from mcp_host_excel.editing.rewriting import Holder, rewrite_formulas
from mcp_host_excel.editing.tables import remove_table
from mcp_host_excel.formulas.formula import Operand
from mcp_host_excel.formulas.references import BROKEN, is_external, prefix_for, sheets_in
from mcp_host_excel.package import xml
from mcp_host_excel.parts.document import Document, Tab
from mcp_host_excel.sheet_names import check_sheet_names

_READ_SHEET_NAMES = {"INDIRECT", "CELL", "SHEET", "SHEETS", "FORMULATEXT"}


def add_sheet(edit: Edit, name: str) -> None:
    document, package = edit.document, edit.document.package
    guards.check_structure_unlocked(document)
    _check_new_name(name, document.tabs)
    last, member = document.tabs[-1].element, package.free_name("xl/worksheets/sheet{}.xml")
    content = f'<worksheet xmlns="{etree.QName(last).namespace}"><sheetData/></worksheet>'
    link = package.add(document.member, "worksheet", member, xml.DECLARATION + content.encode())
    number = 1 + max(int(tab.element.get("sheetId", 0)) for tab in document.tabs)
    link_attribute = next(key for key, _ in last.items() if key.endswith("}id"))
    attributes = {"name": name, "sheetId": str(number), link_attribute: link}
    xml.append(document.root.findall("{*}sheets")[0], "sheet", **attributes)
    document.list_tabs()
    _note_new_list(edit)


def rename_sheet(edit: Edit, name: str, new: str) -> None:
    document = edit.document
    guards.check_structure_unlocked(document)
    tab = _tab(edit, name)
    _check_new_name(new, [other for other in document.tabs if other is not tab])

    def renamed(operand: Operand, _: Holder) -> Operand:
        sheets = _own_sheets(operand)
        names = [new if sheet.casefold() == tab.name.casefold() else sheet for sheet in sheets]
        return operand if names == sheets else operand._replace(prefix=prefix_for(names))

    rewrite_formulas(edit, renamed)
    sources = [source for _, source in pivot_sources(document)]
    for sheet in document.worksheets:
        sources += document.sheet(sheet).root.iter("{*}dataRef")
    for source in sources:
        if source.get("sheet") == tab.name:
            source.set("sheet", new)
    for chart in (chart for other in document.tabs for chart in document.charts(other.name)):
        for pivot in document.package.xml(chart).iterfind(".//{*}pivotSource/{*}name"):
            pivot.text = pivot.text and pivot.text.replace(f"]{tab.name}!", f"]{new}!")
    edit.note_renaming(tab.name, new)
    tab.element.set("name", new)
    document.list_tabs()
    _note_new_list(edit)


def delete_sheet(edit: Edit, name: str) -> None:
    document = edit.document
    guards.check_structure_unlocked(document)
    tab = _tab(edit, name)
    _check_deletable(edit, tab)
    order = [sheet.casefold() for sheet in document.worksheets]
    names = dict(zip(order, document.worksheets, strict=True))

    def without_it(operand: Operand, _: Holder) -> Operand | str:
        ends = [sheet.casefold() for sheet in _own_sheets(operand)]
        if tab.name.casefold() not in ends or not set(ends) <= set(order):
            return operand
        places = sorted(map(order.index, ends))
        left = [names[key] for key in order[places[0] : places[-1] + 1] if names[key] != tab.name]
        if not left:
            return BROKEN
        return operand._replace(prefix=prefix_for([left[0], left[-1]][: len(left)]))

    if tab.name in document.worksheets:
        edit.pending += [span.place for span, _ in edit.graph.readers(Place(tab.name, WHOLE_SHEET))]
        for table in document.tables(tab.name):
            remove_table(edit, table)
        rewrite_formulas(edit, without_it, recompute=True)
    edit.note_renaming(tab.name, None)
    _remove_tab(document, tab)
    _note_new_list(edit)


def _check_deletable(edit: Edit, tab: Tab) -> None:
    document = edit.document
    others = [other for other in document.worksheets.values() if other is not tab]
    if all(other.is_hidden for other in others):
        raise ToolError("A workbook must keep one visible sheet.")
    if tab.name in document.worksheets and guards.is_protected(document, tab.name):
        raise ToolError(f'The sheet "{tab.name}" is protected, so it is not deleted.')
    data = (place for _, source in pivot_sources(document) for place in data_of(edit, source))
    if any(place.sheet == tab.name for place in data):
        raise ToolError(f"A pivot table reads {quoted(tab.name)}. Delete both in Excel.")
    rest = (other.name for other in document.tabs if other is not tab)
    charts = (chart for name in rest for chart in document.charts(name))
    has_users = document.package.related(document.member, "slicerCache", "timelineCache") or any(
        b"pivotSource" in document.package.read(chart) for chart in charts
    )
    if has_users and document.related(tab.name, "pivotTable", "slicer", "timeline"):
        raise ToolError(
            f"Slicers or pivot charts tie {quoted(tab.name)} to other sheets. Delete it in Excel."
        )


def _remove_tab(document: Document, tab: Tab) -> None:
    position = document.tabs.index(tab)
    for name in document.names():
        owner = int(name.element.get("localSheetId", -1))
        if owner == position:
            xml.remove_listed(name.element)
        elif owner > position:
            name.element.set("localSheetId", str(owner - 1))
    xml.remove(tab.element)
    document.package.unlink(document.member, tab.member)
    document.list_tabs()
    visible = [at for at, other in enumerate(document.tabs) if not other.is_hidden]
    for view in document.root.iter("{*}workbookView"):
        active = int(view.get("activeTab", 0))
        active -= active > position
        view.set("activeTab", str(active if active in visible else visible[0]))
        view.attrib.pop("firstSheet", "")


def _note_new_list(edit: Edit) -> None:
    edit.formulas_changed()
    nodes = edit.graph.all_nodes()
    edit.pending += [node.whole.place for node in nodes if node.needs.functions & _READ_SHEET_NAMES]


def _tab(edit: Edit, name: str) -> Tab:
    tabs = {tab.name: tab for tab in edit.document.tabs}
    return tabs[choose_part(edit.file, name, list(tabs))]


def _own_sheets(operand: Operand) -> list[str]:
    return [] if is_external(operand.prefix) else sheets_in(operand.prefix)


def _check_new_name(name: str, others: list[Tab]) -> None:
    check_sheet_names([name])
    if name.casefold() in (tab.name.casefold() for tab in others):
        raise ToolError(f'There is a sheet "{name}" already.')
