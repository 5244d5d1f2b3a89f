"""Writing one table as a sheet."""

from collections.abc import Callable, Sequence
from datetime import date
from itertools import chain, islice
from typing import Any

from mcp_host import ToolError
from mcp_host.tabular import Notice, Rows, Value, find_column
from mcp_host_excel.areas import MOST_COLUMNS, MOST_ROWS, column_letters
from mcp_host_excel.number_formats import TEXT, check_number_format
from mcp_host_excel.writing.columns import SAMPLE_ROWS, WIDEST, Column, text_width
from mcp_host_excel.writing.reports import Report
from mcp_host_excel.writing.stored import MOST_CHARACTERS, is_too_long

_HEADER = {"bold": True, "bottom": 1, "bg_color": "#EEEEEE", "num_format": TEXT}
_TOTAL = {"bold": True, "top": 1}
_TITLE = {"bold": True, "font_size": 14}
_TITLE_ROWS = 2
_PORTRAIT_WIDTH = 90
# SUBTOTAL follows the filter, and Excel keeps such a row out of a sort.
_SUBTOTALS = {"average": 101, "count": 103, "max": 104, "min": 105, "sum": 109}
_OTHER_FORMATS = "Write .csv or .parquet instead."


class SheetWriter:
    """Rows and columns count from 0 here, as in XlsxWriter."""

    def __init__(self, sheet: Any, rows: Rows, report: Report, style: Callable[..., Any]) -> None:
        self.sheet = sheet
        self.header_row = _TITLE_ROWS if report.title else 0
        self.count = 0
        self._rows, self._report, self._style = rows, report, style
        self._values = iter(rows.values)
        self._sample = list(islice(self._values, SAMPLE_ROWS))
        self.columns = Column.all_of(rows.names or (), self._sample, rows.units)
        if len(self.columns) > MOST_COLUMNS:
            raise ToolError(f"A sheet holds at most {MOST_COLUMNS:,} columns. {_OTHER_FORMATS}")
        for name, number_format in report.formats.items():
            check_number_format(number_format)
            self.columns[self.index(name)].given_format = number_format
        self._totals = self._chosen_totals()

    def index(self, column: str) -> int:
        return find_column(column, [column.name for column in self.columns], self._report.table)

    def write(self) -> int:
        """Return the count of rows."""
        if self._report.title:
            self.sheet.write_string(0, 0, self._report.title, self._style(**_TITLE))
        for at, column in enumerate(self.columns):
            alignment = "right" if column.holds_numbers else "left"
            # The indent keeps the filter's button off the name.
            look = _HEADER | {"align": alignment, "indent": 2 * column.holds_numbers}
            self._write_text(self.header_row, at, column.name, **look)
        room, empty_rows = MOST_ROWS - 1 - self.header_row - bool(self._totals), 0
        for row in chain(self._sample, self._values):
            self.count += 1
            if self.count > room:
                raise ToolError(
                    f'"{self.sheet.name}" has too many rows: a sheet holds {room:,} below its '
                    f"header. {_OTHER_FORMATS}"
                )
            empty_rows += not self._write_row(self.header_row + self.count, row)
        if self._totals and self.count:
            self._write_totals()
        if self.columns:
            self._lay_out()
        self._add_notices(empty_rows)
        return self.count

    def _chosen_totals(self) -> dict[int, str]:
        wanted = self._report.totals
        if isinstance(wanted, bool):
            chosen = {at: "sum" for at, one in enumerate(self.columns) if wanted and one.adds_up}
            if wanted and not chosen and self._sample:
                raise ToolError(
                    f'"{self.sheet.name}" has no amounts to add up. List the columns in totals.'
                )
            return chosen
        functions = wanted if isinstance(wanted, dict) else dict.fromkeys(wanted, "sum")
        return {self.index(name): function for name, function in functions.items()}

    def _write_row(self, number: int, row: Sequence[Value]) -> bool:
        """Return whether it has any value."""
        has_values = False
        for at, original in enumerate(row):
            if original is None or original == "":
                continue
            has_values = True
            value, number_format = self.columns[at].add(original, is_totalled=at in self._totals)
            if isinstance(value, str):
                self._write_text(number, at, value, num_format=number_format)
            elif isinstance(value, bool):
                self.sheet.write_boolean(number, at, value)
            elif isinstance(original, date):  # under its header, and clear of the next column
                style = self._style(num_format=number_format, align="left")
                self.sheet.write_number(number, at, value, style)
            else:
                self.sheet.write_number(number, at, value, self._style(num_format=number_format))
        return has_values

    def _write_text(self, row: int, at: int, text: str, **look: Any) -> None:
        if is_too_long(text):
            raise ToolError(
                f'Row {row + 1:,} of "{self.columns[at].name[:80]}" in "{self.sheet.name}" has '
                f"more than the {MOST_CHARACTERS:,} characters that a cell holds. {_OTHER_FORMATS}"
            )
        if "\n" in text or text_width(text) > WIDEST:
            look["text_wrap"] = True
        self.sheet.write_string(row, at, text, self._style(**look))

    def _write_totals(self) -> None:
        row = self.header_row + self.count + 1
        label = next((at for at in range(len(self.columns)) if at not in self._totals), None)
        for at, column in enumerate(self.columns):
            if function := self._totals.get(at):
                if function != "count" and column.has_text:
                    raise ToolError(
                        f'A {function} of "{column.name}" would skip the values that are written '
                        "as text. Leave the column out of totals, or count it."
                    )
                letters = column_letters(at + 1)
                cells = f"{letters}{self.header_row + 2}:{letters}{row}"
                result, number_format = column.total(function)
                formula = f"=SUBTOTAL({_SUBTOTALS[function]},{cells})"
                self.sheet.write_formula(
                    row, at, formula, self._style(num_format=number_format, **_TOTAL), result
                )
            else:
                self.sheet.write(row, at, "Total" if at == label else None, self._style(**_TOTAL))

    def _lay_out(self) -> None:
        sheet, top = self.sheet, self.header_row
        for at, column in enumerate(self.columns):
            sheet.set_column(at, at, column.width)
        sheet.freeze_panes(top + 1, 0)
        sheet.autofilter(top, 0, top + self.count, len(self.columns) - 1)
        sheet.repeat_rows(top)
        sheet.fit_to_pages(1, 0)
        if self._report.chart or sum(column.width for column in self.columns) > _PORTRAIT_WIDTH:
            sheet.set_landscape()

    def _add_notices(self, empty_rows: int) -> None:
        notices, sheet = self._rows.notices, self.sheet.name
        for column in self.columns:
            where = f'of "{column.name}" in the sheet "{sheet}"'
            if column.rounded:
                fact = f"{column.rounded:,} number(s) {where} were rounded to a cell's 15 digits"
                notices.append(Notice("rounded", fact))
            if column.as_text:
                fact = (
                    f"{column.as_text:,} value(s) {where} were written as text, since a cell's "
                    "number or date cannot hold them exactly"
                )
                notices.append(Notice("written_as_text", fact))
        if empty_rows:
            fact = f'{empty_rows:,} row(s) have no value, so in the sheet "{sheet}" they are blank'
            notices.append(Notice("blank_rows", fact))
