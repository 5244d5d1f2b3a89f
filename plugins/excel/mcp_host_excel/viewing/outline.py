"""A workbook at a glance: where to look, and what looks wrong."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, groupby, islice
from typing import Any

from mcp_host.tabular import Cell, Value
from mcp_host_excel.areas import Area, folded, qualified
from mcp_host_excel.cell_values import in_reply
from mcp_host_excel.computing.results import described
from mcp_host_excel.formats.book import Book, Details
from mcp_host_excel.formats.xlsx import XlsxBook
from mcp_host_excel.formulas.formula import parse
from mcp_host_excel.reading.rows import filled_cells
from mcp_host_excel.viewing.audit import findings
from mcp_host_excel.viewing.state import State

_MOST_FINDINGS, _MOST_IN_A_SHEET = 30, 8
_MOST_NAMES = 50
_LABEL_ROWS, _MOST_LABELS, _LONGEST_LABEL = 10, 8, 30
_LONGEST_FORMULA = 100


def outline(book: Book, details_of: Callable[[str], Details]) -> dict[str, Any]:
    sheets, withheld = [], {}
    found: list[str] = []
    for name, is_hidden in book.sheets.items():
        details, area = details_of(name), book.used_area(name)
        counts = {
            "formulas": sum(area.size for area in details.formulas),
            "errors": len(details.errors),
        }
        problems = _errors(name, details)
        if isinstance(book, XlsxBook):
            counts |= _counts(book, name)
            problems = chain(islice(problems, _MOST_IN_A_SHEET // 2), findings(book.graph, name))
        labels = _labels(book, name, details, area) if area else []
        entry = {"range": area and str(area), "hidden": is_hidden, "labels": labels, **counts}
        sheets.append({"name": name} | {key: value for key, value in entry.items() if value})
        found += islice(problems, _MOST_IN_A_SHEET)
        withheld[name] = details.uncomputed
    named = {one: qualified(one.sheet, one.area) for one in book.named_areas()}
    names = {one.name: place for one, place in named.items() if one.kind == "range"}
    warnings = list(described(withheld))
    if isinstance(book, XlsxBook):
        names = _names(book)
        sheets += _chart_sheets(book)
    else:
        warnings.append("Charts, pivots and the text of formulas are read only in xlsx and xlsm.")
    if len(names) > _MOST_NAMES:
        warnings.append(f"Only {_MOST_NAMES} of the {len(names):,} names are listed.")
    return {
        "sheets": sheets,
        "tables": {one.name: place for one, place in named.items() if one.kind == "table"},
        "names": dict(islice(names.items(), _MOST_NAMES)),
        "findings": found[:_MOST_FINDINGS],
        "warnings": warnings,
    }


def _counts(book: XlsxBook, sheet: str) -> dict[str, int]:
    return {
        "formulas": sum(node.count for node in book.graph.nodes(sheet)),
        "charts": len(book.document.charts(sheet)),
        "pivots": len(book.document.related(sheet, "pivotTable")),
    }


def _chart_sheets(book: XlsxBook) -> Iterator[dict[str, Any]]:
    for tab in book.document.tabs:
        if tab.kind == "chartsheet":
            yield {"name": tab.name, "charts": len(book.document.charts(tab.name))}


def _names(book: XlsxBook) -> dict[str, str]:
    names = {}
    for name in book.document.names():
        if not name.is_excels_own:
            formula = parse(name.formula).shown()[1:_LONGEST_FORMULA]
            names[f"{name.sheet}!{name.name}".removeprefix("!")] = formula
    return names


def _errors(sheet: str, details: Details) -> Iterator[str]:
    for error in dict.fromkeys(details.errors.values()):
        cells = (Area.of(cell) for cell, other in details.errors.items() if other == error)
        yield from (f"{qualified(sheet, area)} holds {error}." for area in folded(cells))


def _labels(book: Book, sheet: str, details: Details, area: Area) -> list[Any]:
    """The first of the top rows that has the most text, which is usually the header."""
    top = area._replace(bottom=area.top + _LABEL_ROWS - 1)
    cells: Iterable[tuple[Cell, Value]]
    if isinstance(book, XlsxBook):
        cells = State.present(book, ()).values(sheet, top)
    else:
        cells = filled_cells(book, sheet, details, top)
    rows = [[value for _, value in row] for _, row in groupby(cells, key=lambda pair: pair[0].row)]
    header = max(rows, key=lambda row: sum(isinstance(value, str) for value in row), default=[])
    return [str(in_reply(value))[:_LONGEST_LABEL] for value in header[:_MOST_LABELS]]
