"""Putting formulas in cells."""

import re
from contextlib import suppress
from datetime import date

from mcp_host import ToolError, did_you_mean
from mcp_host.tabular import Cell
from mcp_host_excel.areas import Area, address, split_reference
from mcp_host_excel.computing import engine
from mcp_host_excel.computing.excerpt import skeleton
from mcp_host_excel.editing import guards, tables
from mcp_host_excel.editing.dates import date_format_of
from mcp_host_excel.editing.edit import Edit
from mcp_host_excel.editing.spills import withdraw_spills
from mcp_host_excel.editing.values import Neighbours, fitting_style
from mcp_host_excel.formulas.formula import Formula, Name, Operand, TableReference, parse
from mcp_host_excel.formulas.references import is_external, sheets_in
from mcp_host_excel.formulas.table_columns import without_at_sign
from mcp_host_excel.number_formats import GENERAL
from mcp_host_excel.parts.cells import CellXml, StoredFormula
from mcp_host_excel.parts.metadata import spill_mark
from mcp_host_excel.parts.runs import Run

_CALL_OUT = re.compile(
    "WEBSERVICE|RTD|DDE|CALL|REGISTER.*|EXEC.*|IMAGE|STOCKHISTORY|CUBE.*|PY|COPILOT|TRANSLATE|"
    r"DETECTLANGUAGE|IMPORT.*|SQL\..*|.*!.*"
)
_LINK_OUT = re.compile(r'(?i)HYPERLINK\((?!\s*"#)')
_OTHER_FILE = re.compile(r"(?i)\[[^\]]*\.xl\w*\]|\\\\|://")
_MATCH = r"MATCH\([^():,&*]+,[^(),&*]+(?:,\s*-?\d)?\)"
_INDEX_MATCH = re.compile(rf"\bINDEX\(([^(),]+),\s*{_MATCH}(,\s*{_MATCH})?\)")
_SUMPRODUCT = re.compile(r"\bSUMPRODUCT\((?:[^()]|(?<!\w)\([^()]*\))*+\)")
_MOST_CHARACTERS = 8192


def set_formula(edit: Edit, sheet: str, area: Area, typed: str) -> None:
    """It is written for the area's first cell, and filled over the rest."""
    document, places = edit.document, set(area.cells())
    text, spills = as_stored(edit, sheet, area.first, typed)
    for merged in document.sheet(sheet).merged:
        if shared := merged.overlap(area):
            places -= set(shared.cells()) - {merged.first}
    if not places:
        raise ToolError(f"{area} is hidden in a merged range. Write to that range's first cell.")
    withdraw_spills(edit, sheet, lambda spill: spill.first in places)
    guards.check_writable(document, sheet, places)
    cells: dict[Cell, CellXml] = {}
    formula, neighbours = parse(text), Neighbours(document, sheet, cells)
    mark = spill_mark(document) if spills else None
    date_format = date_format_of(edit, sheet, text)
    for place, old in document.sheet(sheet).cells_at(places):
        own = formula.copied(place.row - area.top, place.column - area.left)
        attributes = {"t": "array", "ref": address(place)} if spills else {}
        style = neighbours.style(place, old, date.min if date_format else 0)
        style = fitting_style(document, style, GENERAL, date_format)
        cell = CellXml().with_style(style).with_attributes(cm=mark)
        cells[place] = cell.with_formula(StoredFormula(own, attributes))
    edit.write(sheet, cells)
    tables.follow_cells(edit, sheet, cells)
    if not spills:
        tables.note_formula(edit, sheet, area, text)


def as_stored(edit: Edit, sheet: str, cell: Cell, typed: str) -> tuple[str, bool]:
    """A formula's text as Excel's files have it, and whether it is one that may spill."""
    if not engine.is_installed():
        raise ToolError(f"A formula cannot be written, since {engine.NOT_INSTALLED}.")
    text = typed.strip().removeprefix("=")
    if len(text) > _MOST_CHARACTERS:
        raise ToolError(f"A formula holds at most {_MOST_CHARACTERS:,} characters.")
    _check_stays_inside(edit, text)
    _check_arguments(parse(text))
    spelt = "".join(_spelt_out(edit, sheet, cell, piece) for piece in parse(text).pieces)
    stored, spills = _through_engine(edit, sheet, cell, spelt)
    if spills:
        run = edit.graph.scope.for_engine(sheet, Run(Area.of(cell), spelt, has_results=False))
        spills = _through_engine(edit, sheet, cell, _without_scalars(run.text))[1]
    return stored, spills


def _without_scalars(text: str) -> str:
    """With 1 for each call that gives one value in any Excel, though the engine fears more."""

    def picked(call: re.Match[str]) -> str:
        _, area = split_reference(call[1])
        return "1" if call[2] or (area and 1 in area.shape) else call[0]

    return _INDEX_MATCH.sub(picked, _SUMPRODUCT.sub("1", text))


def _through_engine(edit: Edit, sheet: str, cell: Cell, text: str) -> tuple[str, bool]:
    position = list(edit.document.worksheets).index(sheet)
    with suppress(engine.EngineError):
        saved = engine.with_formula(skeleton(edit.document), position, *cell, f"={text}")
        if (stored := saved.sheet(sheet).cell(cell)) and stored.formula:
            return stored.formula.text, "cm" in stored.attributes
    raise ToolError(
        f"The formula ={text[:200]} does not parse. Write it as in English Excel, with commas "
        "between arguments and single quotes around a sheet name that has a space."
    )


def _spelt_out(edit: Edit, sheet: str, cell: Cell, piece: str | Operand) -> str:
    """Files have capitals for functions, Sales[] for Sales, and [#This Row] for @."""
    if isinstance(piece, str):
        is_function = piece.endswith("(") and engine.knows(piece[:-1].upper())
        return piece.upper() if is_function else piece
    named = {table.name.casefold(): table for table in edit.document.tables()}
    if isinstance(piece, Name) and piece.name.casefold() in named:
        return f"{piece}[]"
    if not isinstance(piece, TableReference):
        return str(piece)
    around = (table.name for table in edit.document.tables(sheet) if table.area.holds(cell))
    table = named.get((piece.table or next(around, "")).casefold())
    if table is None or table.select(piece.brackets) is None:
        columns = f" Its columns: {', '.join(table.column_names[:30])}." if table else ""
        raise ToolError(f"{piece} names no part of a table.{columns}")
    return table.name + without_at_sign(piece.brackets)


def _check_stays_inside(edit: Edit, text: str) -> None:
    formula = parse(text)
    prefixes = {operand.prefix for operand, _ in formula.operands}
    ways = [name for name in formula.functions if _CALL_OUT.fullmatch(name)]
    if "HYPERLINK" in formula.functions and _LINK_OUT.search(text):
        ways.append("HYPERLINK")
    if "|" in formula.symbols:
        ways.append("DDE")
    if any(map(is_external, prefixes)) or (
        "INDIRECT" in formula.functions and _OTHER_FILE.search(text)
    ):
        ways.append("a link to another file")
    if ways:
        raise ToolError(
            f"The formula calls out of the workbook, through {ways[0]}, so it is not written. "
            "Put the values that it needs into cells."
        )
    sheets = list(edit.document.worksheets)
    for name in (name for prefix in prefixes for name in sheets_in(prefix)):
        if name.casefold() not in map(str.casefold, sheets):
            raise ToolError(
                f'The formula names "{name}", which is no sheet.{did_you_mean(name, sheets)}'
            )


def _check_arguments(formula: Formula) -> None:
    """Excel does not open a file in which a function has too few or too many."""
    for function, count in formula.calls:
        if count not in engine.argument_counts(function):
            raise ToolError(f"{function} does not take {count} argument(s).")
