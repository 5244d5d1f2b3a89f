"""The workbook that the engine gets: the formulas to compute, and only the cells that they read.

Every other formula is there as its stored result, so nothing else is computed or can go wrong.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple
from xml.sax.saxutils import escape, quoteattr

from lxml import etree

from mcp_host_excel.areas import Area, column_letters, folded
from mcp_host_excel.computing.corrections import ADDRESSES, corrected
from mcp_host_excel.computing.graph import Graph, Place, Span
from mcp_host_excel.computing.scope import engine_name
from mcp_host_excel.formulas.calls import nested, written
from mcp_host_excel.package.archive import RELATIONSHIPS
from mcp_host_excel.package.minimal import MAIN, MinimalPackage
from mcp_host_excel.parts import text
from mcp_host_excel.parts.document import SHARED_PARTS, Document
from mcp_host_excel.parts.metadata import SPILL_METADATA
from mcp_host_excel.parts.runs import Run
from mcp_host_excel.parts.sheet import Sheet

_CELL = rb'<c r="%b\d++"(?:[^>]*+(?<=/)>|.*?</c>)'
_ANY_CELL = re.compile(_CELL % b"([A-Z]++)", re.DOTALL)
_FORMULA = rb"<f\b[^>]*+(?:(?<=/)>|>[^<]*+</f>)"
_NOT_A_VALUE = re.compile(_FORMULA + rb'| [cv]m="\d+"(?=[^<>]*>)')
_NO_RESULT = re.compile(
    rb'(<c r="\w++")(?: (?!t="str")[\w:]++="[^"]*+")*+>%b(?:<v ?/>|<v></v>)?(?=</c>)' % _FORMULA
)
_NO_CELL = Area(0, 0, 0, 0)
_FEW_ROWS, _MANY_COLUMNS = 500, 100


class Worded(NamedTuple):
    span: Span
    run: Run
    """The span's formulas as the engine gets them."""
    is_array: bool = False
    """The engine adds no @ to them."""


def excerpt(graph: Graph, live: Sequence[Worded], also: Sequence[Place] = ()) -> bytes:
    document, formulas = graph.document, _by_sheet(live)
    read: dict[str, set[Area]] = defaultdict(set)
    for formula in live:
        for (sheet, area), source in formula.span.reads():
            if not source.is_place:
                read[sheet].add(area)
    for sheet, area in also:
        read[sheet].add(area)
    used = formulas.keys() | read.keys()
    sheets = {name: _sheet_xml(document.sheet(name), formulas[name], read[name]) for name in used}
    return _zipped(document, sheets, _used_names_xml(graph, live), SHARED_PARTS)


def formulas_alone(graph: Graph, live: Sequence[Worded]) -> bytes:
    """The first of each run, and no cell that it reads."""
    firsts = [one._replace(run=replace(one.run, area=Area.of(one.run.area.first))) for one in live]
    sheets = {
        name: _sheet_xml(graph.document.sheet(name), formulas, set())
        for name, formulas in _by_sheet(firsts).items()
    }
    return _zipped(graph.document, sheets, _used_names_xml(graph, live), ())


def skeleton(document: Document) -> bytes:
    """The workbook's sheets, names and tables, with no cell."""
    names = (_name_xml(document, one.sheet, one.name, one.formula) for one in document.names())
    return _zipped(document, {}, names, ())


def _by_sheet(live: Iterable[Worded]) -> dict[str, list[Worded]]:
    formulas = defaultdict(list)
    for formula in live:
        formulas[formula.span.node.sheet].append(formula)
    return formulas


def _sheet_xml(sheet: Sheet, formulas: list[Worded], read: set[Area]) -> bytes:
    cells = _cells_in(sheet, folded(read))
    live: dict[int, dict[bytes, bytes]] = defaultdict(dict)
    for formula in formulas:
        # An array's old results would be in the way of its new ones.
        for row, column in formula.run.area.cells() if formula.run.kind else ():
            live[row][column_letters(column).encode()] = b""
        for row, letters, cell in _formula_cells(formula):
            live[row][letters] = cell
    rows = []
    for number in sorted(cells.keys() | live.keys()):
        content = _values_alone(cells.get(number, b""))
        if number in live:
            by_column = {cell[1]: cell[0] for cell in _ANY_CELL.finditer(content)} | live[number]
            content = b"".join(by_column.values())
        hidden = b' hidden="1"' if sheet.is_hidden(number) else b""
        rows.append(b'<row r="%d"%b>%b</row>' % (number, hidden, content))
    # SUBTOTAL tells the rows that a filter hides from those hidden by hand.
    filters = map(etree.tostring, sheet.root.iterfind("{*}autoFilter"))
    return b"<sheetData>%b</sheetData>%b" % (b"".join(rows), b"".join(filters))


def _cells_in(sheet: Sheet, areas: list[Area]) -> dict[int, bytes]:
    """By row. Only of tall areas is it worth leaving out the other columns."""
    tall = [
        area for area in areas if len(area.rows) > _FEW_ROWS and len(area.columns) < _MANY_COLUMNS
    ]
    letters = {column_letters(column) for area in tall for column in area.columns}
    in_columns = re.compile(_CELL % f"(?:{'|'.join(letters)})".encode(), re.DOTALL)
    cells = {}
    for number in {number for area in tall for number in sheet.row_numbers(area)}:
        cells[number] = b"".join(in_columns.findall(sheet.rows[number]))
    for number in {number for area in set(areas) - set(tall) for number in sheet.row_numbers(area)}:
        cells[number] = sheet.rows[number].partition(b">")[2].rpartition(b"</row>")[0]
    return cells


def _values_alone(cells: bytes) -> bytes:
    """Nothing trusted reads a formula without a result, but it must still stop a spill."""
    if b"<f" in cells:
        cells = _NO_RESULT.sub(rb"\1><v>0</v>", cells)
    return _NOT_A_VALUE.sub(b"", cells)


def _formula_cells(formula: Worded) -> Iterator[tuple[int, bytes, bytes]]:
    run = formula.run
    letters, of_cell = column_letters(run.area.left).encode(), b' cm="1"' if run.spills else b""
    rows = run.area.rows[:1] if run.kind else run.area.rows
    for row, content in zip(rows, run.texts_from(run.area.top), strict=False):
        filled = str(run.area).encode() if run.kind else b"%b%d" % (letters, row)
        of_formula = b' t="array" ref="%b"' % filled if formula.is_array else b""
        cell = (letters, row, of_cell, of_formula, text.to_xml(content))
        yield row, letters, b'<c r="%b%d"%b><f%b>%b</f></c>' % cell


def _zipped(
    document: Document, sheets: Mapping[str, bytes], names: Iterable[str], parts: Sequence[str]
) -> bytes:
    copy, read = MinimalPackage(is_1904=document.is_1904), document.package.read
    for name in document.worksheets:
        tables = tuple(read(table.member) for table in document.tables(name))
        links = "".join(f'<tablePart r:id="rId{at + 1}"/>' for at in range(len(tables)))
        start = f'<worksheet xmlns="{MAIN}" xmlns:r="{RELATIONSHIPS}">'.encode()
        end = f"<tableParts>{links}</tableParts></worksheet>".encode()
        copy.add_sheet(name, start + sheets.get(name, b"<sheetData/>") + end, tables)
    copy.add("sheetMetadata", SPILL_METADATA)
    for kind in parts:
        copy.add(kind, read(document.part(kind)))
    return copy.zipped("".join(names))


def _used_names_xml(graph: Graph, live: Iterable[Worded]) -> Iterator[str]:
    document, nodes = graph.document, {formula.span.node for formula in live}
    used = {name for node in nodes for name in node.needs.names}
    for name in document.names():
        if f"{name.sheet}!{name.name}".casefold() in used:
            run = graph.scope.for_engine(name.sheet, Run(_NO_CELL, name.formula, has_results=False))
            formula = written(corrected(nested(run.text)))
            yield _name_xml(document, name.sheet, engine_name(name), formula)
    for sheet in {node.sheet for node in nodes if "INDIRECT" in node.needs.functions}:
        yield _name_xml(document, sheet, ADDRESSES, _as_array(graph.scope.addresses(sheet)))


def _name_xml(document: Document, sheet: str, name: str, formula: str) -> str:
    if not formula or (sheet and sheet not in document.worksheets):
        return ""
    owner = f' localSheetId="{list(document.worksheets).index(sheet)}"' if sheet else ""
    return f"<definedName name={quoteattr(name)}{owner}>{escape(formula)}</definedName>"


def _as_array(pairs: Mapping[str, str]) -> str:
    rows = (",".join('"' + one.replace('"', '""') + '"' for one in pair) for pair in pairs.items())
    return "{" + (";".join(rows) or "0,0") + "}"
