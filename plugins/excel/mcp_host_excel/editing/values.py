"""Putting values in cells."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime, time, timedelta

from mcp_host import ToolError
from mcp_host.tabular import Cell, Value
from mcp_host_excel.areas import Area, address, qualified
from mcp_host_excel.cell_values import Raw, is_same_value, serial_number
from mcp_host_excel.editing import guards, tables
from mcp_host_excel.editing.edit import Edit
from mcp_host_excel.editing.spills import withdraw_spills
from mcp_host_excel.number_formats import GENERAL, TEXT, TIMES, Shows, meaning
from mcp_host_excel.parts.cells import CellXml
from mcp_host_excel.parts.document import Document
from mcp_host_excel.writing.stored import MOST_CHARACTERS, is_too_long, store

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,3})?)?)?")
_CLOCK = re.compile(r"(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d{1,3})?))?")


def set_values(
    edit: Edit, sheet: str, values: Mapping[Cell, Value], formats: Mapping[int, str] | None = None
) -> None:
    """Values from a table come with `formats`: by column, for the cells that have none."""
    withdraw_spills(edit, sheet, lambda spill: spill.first in values)
    guards.check_writable(edit.document, sheet, values)
    _check_merges(edit.document, sheet, values)
    edit.write(sheet, cells_for(edit.document, sheet, values, formats))
    tables.follow_cells(edit, sheet, values)


def cells_for(
    document: Document,
    sheet: str,
    values: Mapping[Cell, Value],
    formats: Mapping[int, str] | None = None,
) -> dict[Cell, CellXml]:
    cells: dict[Cell, CellXml] = {}
    neighbours = Neighbours(document, sheet, cells)
    for place, old in document.sheet(sheet).cells_at(values):
        value = values[place]
        if type(value) is str and formats is None:
            value = _meant(document, value, neighbours.model(place, old))
        style = neighbours.style(place, old, value)
        raw, number_format = _stored(document, place, value)
        if type(raw) is float:
            style = fitting_style(document, style, number_format, (formats or {}).get(place.column))
        is_same = not old.formula and is_same_value(raw, document.raw(old))
        cells[place] = (old if is_same else old.cleared().with_value(raw)).with_style(style)
    return cells


class Neighbours:
    """A cell that is new to a sheet looks like those around it."""

    def __init__(self, document: Document, sheet: str, new: Mapping[Cell, CellXml]) -> None:
        self._document, self._sheet, self._new = document, document.sheet(sheet), new
        self._rows: dict[int, dict[int, CellXml]] = {}

    def model(self, place: Cell, old: CellXml) -> CellXml:
        """The cell that tells what belongs here."""
        return old if old.style or not old.is_empty else self._at(place.row - 1, place.column)

    def style(self, place: Cell, old: CellXml, value: Value) -> int:
        """For a formula, pass any value of the kind that it gives."""
        if old.style or not old.is_empty or value is None:
            return old.style
        above, higher = (self._at(place.row - up, place.column) for up in (1, 2))
        shows = meaning(self._document.styles.number_format(above.style)).shows
        if isinstance(value, str):
            # One text cell alone above is a header, and so may be the one to the left.
            left = self._at(place.row, place.column - 1)
            if self._holds_text(above) and not higher.is_empty:
                return above.style
            return left.style if above.is_empty and self._holds_text(left) else 0
        is_time = isinstance(value, date | time | timedelta)
        is_alike = (
            not above.is_empty and not self._holds_text(above) and is_time == (shows in TIMES)
        )
        return above.style if is_alike else 0

    def _holds_text(self, cell: CellXml) -> bool:
        return cell.type in ("s", "inlineStr", "str")

    def _at(self, row: int, column: int) -> CellXml:
        if row not in self._rows:
            self._rows = {
                number: self._sheet.row(number).cells for number in range(row - 2, row + 3)
            }
        return self._new.get(Cell(row, column)) or self._rows[row].get(column) or CellXml()


def _meant(document: Document, text: str, model: CellXml) -> Value:
    """JSON has no dates, so ISO text is one, except among cells that hold such text as text."""
    is_date, clock = _ISO_DATE.fullmatch(text), _CLOCK.fullmatch(text)
    if not (is_date or clock):
        return text
    shows, known = meaning(document.styles.number_format(model.style)).shows, document.raw(model)
    if clock and shows in (Shows.CLOCK, Shows.DURATION):
        return timedelta(hours=int(clock[1]), minutes=int(clock[2]), seconds=float(clock[3] or 0))
    among_text = isinstance(known, str) and _ISO_DATE.fullmatch(known) and shows not in TIMES
    if is_date and not among_text and (shows is not Shows.TEXT or isinstance(known, str)):
        with suppress(ValueError):
            return datetime.fromisoformat(text) if ":" in text else date.fromisoformat(text)
    return text


def _stored(document: Document, place: Cell, value: Value) -> tuple[Raw, str]:
    """What the cell stores, and the format that a date or a time needs."""
    if value is None or value == "":
        return None, GENERAL
    if isinstance(value, float):
        if not math.isfinite(value):
            raise ToolError(f"{address(place)} cannot hold {value}.")
        return value, GENERAL
    raw, number_format, _ = store(value)
    if isinstance(raw, str) and is_too_long(raw):
        raise ToolError(f"{address(place)} cannot hold over {MOST_CHARACTERS:,} characters.")
    if isinstance(raw, str | bool):
        return raw, GENERAL
    if isinstance(value, date):
        return serial_number(value, is_1904=document.is_1904), number_format
    return float(raw), number_format if isinstance(value, time | timedelta) else GENERAL


def fitting_style(document: Document, style: int, needed: str, usual: str | None) -> int:
    present = document.styles.number_format(style)
    if needed != GENERAL and meaning(present).shows not in TIMES:
        return document.styles.with_number_format(style, needed)
    if usual and present in (GENERAL, TEXT):
        return document.styles.with_number_format(style, usual)
    return style


def _check_merges(document: Document, sheet: str, values: Mapping[Cell, Value]) -> None:
    around = Area.around(values)
    for merged in document.sheet(sheet).merged:
        shared = around and around.overlap(merged)
        for cell in shared.cells() if shared else ():
            if cell != merged.first and values.get(cell) not in (None, ""):
                raise ToolError(
                    f"{address(cell)} is hidden in the merged range {qualified(sheet, merged)}. "
                    f"Its value is in {address(merged.first)}."
                )
