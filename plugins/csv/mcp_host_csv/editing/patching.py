"""An edit of a workbook's table, through its format: only the table's own cells change."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from functools import partial

from mcp_host import ToolError, tabular
from mcp_host_csv.editing.notations import Respelling
from mcp_host_csv.editing.outputs import Output
from mcp_host_csv.editing.rewriting import Editor
from mcp_host_csv.editing.values import Supplied
from mcp_host_csv.inputs import Input


class Patcher:
    def __init__(
        self,
        source: Input,
        out: Output,
        editor: tabular.TableEditor,
        respelt: Mapping[int, Respelling],
        *,
        spares_formulas: bool,
    ) -> None:
        self._table, self._out, self._editor = source.table, out, editor
        self._spares_formulas = spares_formulas
        self._columns = list(source.table.columns)
        for at, respelling in respelt.items():
            self._columns[at] = respelling.result

    def rewrite(self, edit: Editor, names: Mapping[int, str], appended: Sequence[list[str]]) -> int:
        """Write the whole workbook, and return the table's number of rows."""
        table, layout = self._table, self._table.layout
        first, last = corners(table)
        wanted = tabular.TableEdit(first=first, last=last, spares_formulas=self._spares_formulas)
        start = 0
        for block in table.blocks(partial(self._out.context.progress, message="Editing")):
            for index, change in edit(start, block).items():
                row = block.source_lines[index]
                if change is None:
                    wanted.deleted_rows.append(row)
                else:
                    values = self._values(change).items()
                    wanted.cells |= {tabular.Cell(row, column): value for column, value in values}
            start += block.row_count
        header = layout.source_line(layout.first_line - 1)
        for at, name in names.items():
            wanted.cells[tabular.Cell(header, layout.source_column(at))] = name
        wanted.appended_rows = [self._values(dict(enumerate(row))) for row in appended]
        count = table.row_count + len(appended) - len(wanted.deleted_rows)
        self._out.check_rows(count)
        with self._out.whole_file() as target:
            self._out.report = self._editor.edit(wanted, target)
        return count

    def _values(self, texts: Mapping[int, str]) -> dict[int, tabular.Value]:
        """By the sheet's column."""
        column_of = self._table.layout.source_column
        return {column_of(at): _value(self._columns[at], text) for at, text in texts.items()}


def corners(table: tabular.Table) -> tuple[tabular.Cell, tabular.Cell]:
    """Those of a sheet's rows of data. With no rows, the last is in the header."""
    layout = table.layout
    bottom = layout.source_line(layout.first_line - 1)
    top = bottom + 1
    if table.row_count:
        top, bottom = table.source_line(0), table.source_line(table.row_count - 1)
    left, right = layout.source_column(0), layout.source_column(len(table.columns) - 1)
    return tabular.Cell(top, left), tabular.Cell(bottom, right)


def check_no_formulas(source: Input, editor: tabular.TableEditor) -> None:
    """In a copy of the values alone, each formula would keep its old result."""
    first, last = corners(source.table)
    totals = [source.layout.source_line(total.line) for total in source.table.totals]
    if editor.has_formulas(first, last._replace(row=max([last.row, *totals]))):
        way_out = "Open it in a spreadsheet program, save it as .xlsx, and edit that."
        if editor.edits_in_place:
            way_out = "Edit it into a workbook like itself, and then export that with query_csv."
        raise ToolError(
            f"{source.name} has formulas, and this copy would freeze their old results. {way_out}"
        )


def _value(column: tabular.Column, text: str) -> tabular.Value:
    if isinstance(text, Supplied):
        return text.value
    value = column.parse(text) if column.notation else None
    if isinstance(value, datetime) and isinstance(column.notation, tabular.Dates):
        return value if column.notation.has_time else value.date()
    if isinstance(value, Decimal) and value == int(value):
        return int(value)
    return (text or None) if value is None else value
