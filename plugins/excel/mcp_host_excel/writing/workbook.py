"""Writing a workbook that is fit to send."""

import tempfile
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

import xlsxwriter
from xlsxwriter.exceptions import FileCreateError
from xlsxwriter.worksheet import Worksheet

from mcp_host import ToolError
from mcp_host.tabular import Notice, Rows, Value
from mcp_host_excel.areas import MOST_COLUMNS, MOST_ROWS
from mcp_host_excel.number_formats import GENERAL, TEXT
from mcp_host_excel.parts.text import escaped
from mcp_host_excel.sheet_names import check_sheet_names, valid_sheet_name
from mcp_host_excel.writing.stored import Stored, decimal_places, is_long_id, store

_MOST_CHARACTERS = 32_767
_SAMPLE_ROWS = 1000
_NARROWEST, _WIDEST = 8, 60
_FILTER_BUTTON_WIDTH = 3
_HEADER = {"bold": True, "bottom": 1, "bg_color": "#EEEEEE", "num_format": TEXT}
_OTHER_FORMATS = "Write .csv or .parquet instead."


class _Worksheet(Worksheet):  # type: ignore[misc]
    @staticmethod
    def _escape_control_characters(data: object) -> object:
        if not isinstance(data, str):
            return data
        # XlsxWriter's own misses escapes that overlap, as in _x0041_x0042_.
        return escaped(data)


def write_workbook(path: Path, tables: Mapping[str, Rows]) -> None:
    names = [valid_sheet_name(name) for name in tables]
    check_sheet_names(names)
    with tempfile.TemporaryDirectory() as folder:
        settings = {"constant_memory": True, "tmpdir": folder, "use_zip64": True}
        try:
            with xlsxwriter.Workbook(path, settings) as book:
                style = cache(lambda number_format: book.add_format({"num_format": number_format}))
                for name, rows in zip(names, tables.values(), strict=True):
                    sheet = book.add_worksheet(name, _Worksheet)
                    _SheetWriter(sheet, rows, style).write(book.add_format(_HEADER))
        except FileCreateError as error:
            raise error.args[0] from None  # the OSError, which the host words


class _SheetWriter:
    def __init__(self, sheet: Any, rows: Rows, style: Callable[[str], Any]) -> None:
        self._sheet = sheet
        self._rows = rows
        self._names = rows.names or ()
        self._style = style
        self._rounded: Counter[int] = Counter()
        self._as_text: Counter[int] = Counter()
        self._values = iter(rows.values)
        self._sample = list(islice(self._values, _SAMPLE_ROWS))
        self._columns = [[row[at] for row in self._sample] for at in range(len(self._names))]
        self._places = [max(map(decimal_places, column), default=0) for column in self._columns]
        self._are_ids = [any(map(is_long_id, column)) for column in self._columns]

    def write(self, header_style: Any) -> None:
        sheet = self._sheet
        if len(self._names) > MOST_COLUMNS:
            raise ToolError(f"A sheet holds at most {MOST_COLUMNS:,} columns. {_OTHER_FORMATS}")
        for at, name in enumerate(self._names):
            sheet.set_column(at, at, self._width(at))
            self._write_text(0, at, name, header_style)
        count = empty_rows = 0
        for count, row in enumerate(chain(self._sample, self._values), 1):
            if count == MOST_ROWS:
                raise ToolError(
                    f'"{sheet.name}" has too many rows: a sheet holds {MOST_ROWS - 1:,} below its '
                    f"header. {_OTHER_FORMATS}"
                )
            empty_rows += not self._write_row(count, row)
        if self._names:
            sheet.freeze_panes(1, 0)
            sheet.autofilter(0, 0, count, len(self._names) - 1)
            sheet.repeat_rows(0)
            sheet.fit_to_pages(1, 0)
        self._add_notices(empty_rows)

    def _write_row(self, number: int, row: Sequence[Value]) -> bool:
        """Return whether it has any value."""
        has_values = False
        for at, original in enumerate(row):
            if original is None or original == "":
                continue
            has_values = True
            value, number_format, is_rounded = self._stored(at, original)
            if isinstance(value, str):
                self._write_text(number, at, value, self._style(number_format))
                if number_format != TEXT:
                    self._as_text[at] += 1
            elif isinstance(value, bool):
                self._sheet.write_boolean(number, at, value)
            else:
                self._sheet.write_number(number, at, value, self._style(number_format))
            if is_rounded:
                self._rounded[at] += 1
        return has_values

    def _stored(self, at: int, value: Value) -> Stored:
        if self._are_ids[at] and type(value) is int:
            return Stored(str(value))
        return store(value, self._places[at])

    def _write_text(self, row: int, at: int, text: str, style: Any) -> None:
        # Excel counts in UTF-16, where an emoji is two characters.
        if (
            2 * len(text) > _MOST_CHARACTERS
            and len(text.encode("utf-16-le")) > 2 * _MOST_CHARACTERS
        ):
            raise ToolError(
                f'Row {row + 1:,} of "{self._names[at][:80]}" in "{self._sheet.name}" has more '
                f"than the {_MOST_CHARACTERS:,} characters that a cell holds. {_OTHER_FORMATS}"
            )
        self._sheet.write_string(row, at, text, style)

    def _width(self, at: int) -> int:
        values = (value for value in self._columns[at] if value is not None)
        widths = [_shown_width(self._stored(at, value)) for value in values]
        header = _shown_width(Stored(self._names[at])) + _FILTER_BUTTON_WIDTH
        return min(_WIDEST, max(_NARROWEST, header, *widths) + 2)

    def _add_notices(self, empty_rows: int) -> None:
        notices, sheet = self._rows.notices, self._sheet.name
        for at, count in self._rounded.items():
            fact = (
                f'{count:,} number(s) of "{self._names[at]}" in the sheet "{sheet}" were rounded '
                "to the 15 digits that a cell holds"
            )
            notices.append(Notice("rounded", fact))
        for at, count in self._as_text.items():
            fact = (
                f'{count:,} value(s) of "{self._names[at]}" in the sheet "{sheet}" were written as '
                "text, since a cell's number or date cannot hold them exactly"
            )
            notices.append(Notice("written_as_text", fact))
        if empty_rows:
            fact = f'{empty_rows:,} row(s) have no value, so in the sheet "{sheet}" they are blank'
            notices.append(Notice("blank_rows", fact))


def _shown_width(stored: Stored) -> int:
    value, number_format, _ = stored
    if isinstance(value, str):
        return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in value[:_WIDEST])
    if number_format == GENERAL:
        return 11
    if "mm" in number_format:
        return len(number_format)
    return len(f"{value:,.0f}") + len(number_format.partition(".")[2]) + 1
