"""The formula engine. No other module knows which library it is."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING
from zipfile import ZipFile

from mcp_host_excel.cell_values import ErrorValue, Raw
from mcp_host_excel.package.archive import Package
from mcp_host_excel.parts.document import Document

if TYPE_CHECKING:
    from formulon import Workbook

NOT_INSTALLED = "the formula engine is not installed (see host_status)"
_FULLY_IMPLEMENTED = 0
# They need more of a workbook than the engine is given.
_LEFT_OUT = {"GETPIVOTDATA", "PHONETIC", "SHEET", "SHEETS"}
# What Excel's files call the operators # and @.
_OPERATORS = {"ANCHORARRAY", "SINGLE"}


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


def compute(workbook: bytes) -> Document:
    """The same workbook with a result in each formula."""
    with _errors(), _workbooks().load(workbook) as book:
        book.recalc()
        return _saved(book)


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
    # Asking for each value takes ten times as long as saving them all and reading that.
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
