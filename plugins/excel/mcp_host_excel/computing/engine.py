"""The formula engine. No other module knows which library it is."""

import io
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING
from zipfile import ZipFile

from mcp_host.tabular import Cell
from mcp_host_excel.areas import Area
from mcp_host_excel.cell_values import ErrorValue, Raw
from mcp_host_excel.package.archive import Package
from mcp_host_excel.parts.document import Document

if TYPE_CHECKING:
    from formulon import Workbook

NOT_INSTALLED = "the formula engine is not installed (see host_status)"
_FULLY_IMPLEMENTED = 0
_MOST_ARGUMENTS = 255
# They need more of a workbook than the engine is given.
_LEFT_OUT = {"GETPIVOTDATA", "PHONETIC", "SHEET", "SHEETS"}
# What Excel's files call the operators # and @.
_OPERATORS = {"ANCHORARRAY", "SINGLE"}
_ERRORS = {
    0: "#NULL!", 1: "#DIV/0!", 3: "#REF!", 4: "#NAME?", 5: "#NUM!", 6: "#N/A", 8: "#SPILL!",
    9: "#CALC!",
}  # fmt: skip
_BYTES_SAVED_IN_ONE_CALL = 1500
# The fewest and the most, for common functions of which the engine does not say.
_ARGUMENT_COUNTS = {
    "IF": (2, 3), "IFERROR": (2, 2), "IFNA": (2, 2), "IFS": (2, 254), "AND": (1, 255),
    "OR": (1, 255), "CHOOSE": (2, 255), "SWITCH": (3, 254), "VLOOKUP": (3, 4), "HLOOKUP": (3, 4),
    "XLOOKUP": (3, 6), "LOOKUP": (2, 3), "INDEX": (2, 4), "MATCH": (2, 3), "XMATCH": (2, 4),
    "OFFSET": (3, 5), "INDIRECT": (1, 2), "SUMIF": (2, 3), "SUMIFS": (3, 255), "COUNT": (1, 255),
    "COUNTIF": (2, 2), "COUNTIFS": (2, 254), "AVERAGEIF": (2, 3), "AVERAGEIFS": (3, 255),
    "MAXIFS": (3, 255), "MINIFS": (3, 255), "SUMPRODUCT": (1, 255), "RANK": (2, 3), "DATE": (3, 3),
    "DAY": (1, 1), "MONTH": (1, 1), "YEAR": (1, 1), "EDATE": (2, 2), "EOMONTH": (2, 2),
    "DATEDIF": (3, 3), "WEEKDAY": (1, 2), "TODAY": (0, 0), "NOW": (0, 0), "TEXT": (2, 2),
    "VALUE": (1, 1), "TEXTJOIN": (3, 254), "FILTER": (2, 3), "SORT": (1, 4), "UNIQUE": (1, 3),
}  # fmt: skip


class EngineError(Exception):
    """The engine refused a workbook or a formula."""


def is_installed() -> bool:
    return bool(find_spec("formulon") and find_spec("wasmtime"))


@cache
def knows(function: str) -> bool:
    """Whether Excel has such a function, as far as the engine can tell."""
    return function in _OPERATORS or _workbooks().function_metadata(function) is not None


@cache
def can_compute(function: str) -> bool:
    found = _workbooks().function_metadata(function)
    if found is None:
        return function in _OPERATORS
    return found.availability == _FULLY_IMPLEMENTED and function not in _LEFT_OUT


def argument_counts(function: str) -> range:
    """How many arguments a function takes, as far as the engine can tell."""
    if function in _ARGUMENT_COUNTS:
        return range(_ARGUMENT_COUNTS[function][0], _ARGUMENT_COUNTS[function][1] + 1)
    found = _workbooks().function_metadata(function)
    most = None if found is None else found.max_arity
    return range(found.min_arity if found else 0, 1 + (_MOST_ARGUMENTS if most is None else most))


class Computed:
    """A workbook in the engine. It holds the engine's memory while it lives."""

    def __init__(self, workbook: bytes, sheets: list[str]) -> None:
        self._size, self._places = len(workbook), {name: at for at, name in enumerate(sheets)}
        self._saved: Document | None = None
        with _errors():
            self._book = _workbooks().load(workbook)

    def formula(self, sheet: str, cell: Cell) -> str:
        """As the engine understands it, with an @ wherever it takes one value of many."""
        with _errors():
            return (self._book.get_formula(*self._place(sheet, cell)) or "").removeprefix("=")

    def compute(self, inputs: Iterable[tuple[str, Cell, Raw]] = ()) -> None:
        """It may be done again, with other values in some cells."""
        book, self._saved = self._book, None
        for sheet, cell, value in inputs:
            place = self._place(sheet, cell)
            if value is None:
                book.set_blank(*place)
            elif isinstance(value, str):
                book.set_text(*place, value)
            elif isinstance(value, bool):
                book.set_bool(*place, value)
            else:
                book.set_number(*place, value)
        book.set_pinned_now(*datetime.now().timetuple()[:6])  # the engine's own clock is in UTC
        with _errors():
            book.recalc()

    def circular_among(self, cells: Collection[tuple[str, Cell]]) -> list[tuple[str, Cell]]:
        """Those of these zeros that are none if circular references are followed once."""
        with _errors():
            self._book.set_iterative(True, 1, 0)
            self._book.recalc()
            self._book.set_iterative_enabled(False)
        return [place for place in cells if self.value(*place) != 0]

    def spill(self, sheet: str, anchor: Cell) -> Area:
        found = self._book.spill_info(*self._place(sheet, anchor))
        height, width = (found.rows, found.cols) if found.engaged else (1, 1)
        return Area(*anchor, anchor.row + height - 1, anchor.column + width - 1)

    def value(self, sheet: str, cell: Cell) -> Raw:
        found = self._book.get_value(*self._place(sheet, cell))
        if found.error_code is not None:
            return ErrorValue(_ERRORS.get(found.error_code, "#VALUE!"))
        return next((v for v in (found.number, found.text, found.boolean) if v is not None), None)

    def values(self, sheet: str, cells: Collection[Cell]) -> dict[Cell, Raw]:
        """Many are read from a saved copy, which is quicker but has #VALUE! for newer errors."""
        if len(cells) * _BYTES_SAVED_IN_ONE_CALL < self._size:
            return {cell: self.value(sheet, cell) for cell in cells}
        self._saved = self._saved or _saved(self._book)
        stored = self._saved.sheet(sheet).cells_at(cells)
        return {place: self._saved.raw(cell) for place, cell in stored}

    def _place(self, sheet: str, cell: Cell) -> tuple[int, int, int]:
        return self._places[sheet], cell.row - 1, cell.column - 1


def with_formula(workbook: bytes, sheet: int, row: int, column: int, formula: str) -> Document:
    """The same workbook with this formula in it, as Excel would store it."""
    with _errors(), _workbooks().load(workbook) as book:
        book.set_formula(sheet, row - 1, column - 1, formula)
        return _saved(book)


def displayed(value: Raw, number_format: str, *, is_1904: bool) -> str:
    if value is None or isinstance(value, ErrorValue):
        return value or ""
    from formulon import Value, ValueKind

    if isinstance(value, str):
        given = Value(ValueKind.TEXT, text=value)
    elif isinstance(value, bool):
        given = Value(ValueKind.BOOL, boolean=value)
    else:
        given = Value(ValueKind.NUMBER, number=value)
    return _empty_book(is_1904).format_value(given, number_format)[0]


def _saved(book: "Workbook") -> Document:
    return Document(Package(ZipFile(io.BytesIO(book.save()))))


@cache
def _empty_book(is_1904: bool) -> "Workbook":
    book = _workbooks().create_default()
    book.set_date1904(is_1904)
    return book


@contextmanager
def _errors() -> Iterator[None]:
    from formulon import FormulonError

    try:
        yield
    except FormulonError as error:
        raise EngineError(str(error)) from error


@cache
def _workbooks() -> "type[Workbook]":
    """Compiling the engine takes seconds, and loading it from wasmtime's cache does not."""
    import wasmtime
    from formulon import Workbook

    settings = wasmtime.Config()
    with suppress(wasmtime.WasmtimeError):  # there is no folder for a cache
        settings.cache = True
    # formulon takes no settings, so it is handed its wasmtime.Engine while it starts.
    usual, caching = wasmtime.Engine, wasmtime.Engine(settings)
    vars(wasmtime)["Engine"] = lambda: caching
    try:
        Workbook.function_count()
    finally:
        vars(wasmtime)["Engine"] = usual
    return Workbook
