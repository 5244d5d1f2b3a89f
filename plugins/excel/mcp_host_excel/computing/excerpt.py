"""The workbook that the engine gets: the formulas to compute, and only the cells that they read.

Every other formula is there as its stored result, so nothing else is computed or can go wrong.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from xml.sax.saxutils import escape, quoteattr

from lxml import etree

from mcp_host_excel.areas import Area, column_letters, folded
from mcp_host_excel.computing.graph import Place, Span
from mcp_host_excel.package.archive import RELATIONSHIPS
from mcp_host_excel.package.minimal import MAIN, MinimalPackage
from mcp_host_excel.parts import text
from mcp_host_excel.parts.document import SHARED_PARTS, Document
from mcp_host_excel.parts.metadata import SPILL_METADATA
from mcp_host_excel.parts.sheet import Sheet

_CELL = rb'<c r="%b\d++"(?:[^>]*+(?<=/)>|.*?</c>)'
_ANY_CELL = re.compile(_CELL % b"([A-Z]++)", re.DOTALL)
_NOT_A_VALUE = re.compile(rb'<f\b[^>]*+(?:(?<=/)>|>[^<]*+</f>)| [cv]m="\d+"(?=[^<>]*>)')
_FEW_ROWS, _MANY_COLUMNS = 500, 100


def excerpt(document: Document, live: Iterable[Span], also: Sequence[Place] = ()) -> bytes:
    formulas: dict[str, list[Span]] = defaultdict(list)
    read: dict[str, set[Area]] = defaultdict(set)
    names: set[str] = set()
    for span in live:
        formulas[span.node.sheet].append(span)
        names |= span.node.needs.names
        for (sheet, area), source in span.reads():
            if not source.is_place:
                read[sheet].add(area)
    for sheet, area in also:
        read[sheet].add(area)
    # Text may become any name, through INDIRECT.
    takes_all = any("INDIRECT" in s.node.needs.functions for v in formulas.values() for s in v)
    used = formulas.keys() | read.keys()
    sheets = {name: _sheet_xml(document.sheet(name), formulas[name], read[name]) for name in used}
    return _zipped(document, sheets, None if takes_all else names, SHARED_PARTS)


def skeleton(document: Document) -> bytes:
    """The workbook's sheets, names and tables, with no cell."""
    return _zipped(document, {}, None, ())


def _sheet_xml(sheet: Sheet, formulas: list[Span], read: set[Area]) -> bytes:
    cells = _cells_in(sheet, folded(read))
    live: dict[int, dict[bytes, bytes]] = defaultdict(dict)
    for span in formulas:
        # An array's old results would be in the way of its new ones.
        for row, column in span.node.run.area.cells() if span.node.run.kind else ():
            live[row][column_letters(column).encode()] = b""
        for row, letters, cell in _formula_cells(span):
            live[row][letters] = cell
    rows = []
    for number in sorted(cells.keys() | live.keys()):
        content = _NOT_A_VALUE.sub(b"", cells.get(number, b""))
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


def _formula_cells(span: Span) -> Iterator[tuple[int, bytes, bytes]]:
    run = span.node.scope.without_tables(span.node.sheet, span.node.run)
    letters, top = column_letters(run.area.left).encode(), run.area.top + span.offsets[0]
    of_cell = b' cm="1"' if run.spills else b""
    of_formula = b' t="array" ref="%b"' % str(run.area).encode() if run.kind else b""
    texts = run.texts_from(top)
    for row, formula in zip(range(top, top + len(span.offsets)), texts, strict=False):
        cell = (letters, row, of_cell, of_formula, text.to_xml(formula))
        yield row, letters, b'<c r="%b%d"%b><f%b>%b</f></c>' % cell


def _zipped(
    document: Document, sheets: Mapping[str, bytes], names: set[str] | None, parts: Sequence[str]
) -> bytes:
    """`names` are the defined names to keep, or None for all."""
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
    return copy.zipped("".join(_names_xml(document, names)))


def _names_xml(document: Document, wanted: set[str] | None) -> Iterator[str]:
    owners = {name: f' localSheetId="{at}"' for at, name in enumerate(document.worksheets)}
    for name in document.names():
        is_wanted = wanted is None or f"{name.sheet}!{name.name}".casefold() in wanted
        if is_wanted and name.formula and (not name.sheet or name.sheet in owners):
            attributes = f"name={quoteattr(name.name)}{owners.get(name.sheet, '')}"
            yield f"<definedName {attributes}>{escape(name.formula)}</definedName>"
