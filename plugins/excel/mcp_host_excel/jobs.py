"""What the tools have a worker do. The last workbook stays open in it, for the next call."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from mcp_host import ToolError
from mcp_host.tabular import Cell, EditReport, Limits, TableEdit
from mcp_host_excel.areas import Area
from mcp_host_excel.computing.graph import Place
from mcp_host_excel.editing.edit import Edit
from mcp_host_excel.editing.finishing import finish
from mcp_host_excel.editing.operations import apply
from mcp_host_excel.editing.requests import Operation, Pasted
from mcp_host_excel.editing.table_rows import edit_table
from mcp_host_excel.formats.xlsx import XlsxBook
from mcp_host_excel.reading.opening import load_book, reporting_damage
from mcp_host_excel.reading.parts import sheet_of
from mcp_host_excel.viewing.views import Request, Viewed, view_book


def view(path: Path, identity: object, limits: Limits, request: Request) -> dict[str, Any]:
    with reporting_damage(path):
        return view_book(_opened(path, identity, limits), request)


def edit_cells(
    path: Path,
    part: str,
    operations: Sequence[Operation],
    pasted: Mapping[int, Pasted],
    target: Path,
    limits: Limits,
) -> EditReport:
    """`pasted` has the table of each operation that names one, by the operation's index."""
    with reporting_damage(path):
        book = _editable(path, limits)
        edit = Edit(path.name, book.check, default_sheet=part and sheet_of(book, part))
        for index, operation in enumerate(operations):
            try:
                apply(edit, operation, pasted.get(index))
            except ToolError as error:
                raise ToolError(
                    f"Nothing was written. Operation {index + 1}, {operation.operation}: {error}"
                ) from None
        return finish(edit, target)


def edit_rows(path: Path, part: str, wanted: TableEdit, target: Path, limits: Limits) -> EditReport:
    with reporting_damage(path):
        book = _editable(path, limits)
        edit = Edit(path.name, book.check)
        edit_table(edit, sheet_of(book, part), wanted)
        return finish(edit, target)


def has_formulas(path: Path, part: str, first: Cell, last: Cell, limits: Limits) -> bool:
    with reporting_damage(path):
        book, area = load_book(path, limits), Area(*first, *last)
        sheet = sheet_of(book, part)
        if isinstance(book, XlsxBook):
            return any(book.graph.formulas_in(Place(sheet, area)))
        return any(map(area.overlap, book.details(sheet).formulas))


@lru_cache(maxsize=1)
def _opened(path: Path, _identity: object, limits: Limits) -> Viewed:
    return Viewed(load_book(path, limits))


def _editable(path: Path, limits: Limits) -> XlsxBook:
    book = load_book(path, limits)
    if not isinstance(book, XlsxBook):
        raise ToolError(
            f"Only xlsx and xlsm can be edited. Open {path.name} in a spreadsheet program, and "
            "save it as .xlsx."
        )
    return book
