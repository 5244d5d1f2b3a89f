"""Writing a workbook that is fit to send."""

import tempfile
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import xlsxwriter
from xlsxwriter.exceptions import FileCreateError
from xlsxwriter.worksheet import Worksheet

from mcp_host.tabular import Rows
from mcp_host_excel.parts.text import escaped
from mcp_host_excel.sheet_names import check_sheet_names, valid_sheet_name
from mcp_host_excel.writing.charts import add_chart
from mcp_host_excel.writing.reports import Report
from mcp_host_excel.writing.sheet import SheetWriter


class _Worksheet(Worksheet):  # type: ignore[misc]
    @staticmethod
    def _escape_control_characters(data: object) -> object:
        # XlsxWriter's own misses escapes that overlap, as in _x0041_x0042_.
        return escaped(data) if isinstance(data, str) else data


def write_workbook(
    path: Path, tables: Mapping[str, Rows], reports: Mapping[str, Report] | None = None
) -> dict[str, int]:
    """Return each table's count of rows."""
    names = {name: valid_sheet_name(name) for name in tables}
    check_sheet_names(list(names.values()))
    counts = {}
    with tempfile.TemporaryDirectory() as folder:
        settings = {"constant_memory": True, "tmpdir": folder, "use_zip64": True}
        try:
            with xlsxwriter.Workbook(path, settings) as book:

                @cache
                def style(**properties: Any) -> Any:
                    return book.add_format(properties)

                for name, rows in tables.items():
                    report = (reports or {}).get(name, Report(name))
                    writer = SheetWriter(
                        book.add_worksheet(names[name], _Worksheet), rows, report, style
                    )
                    counts[name] = writer.write()
                    if report.chart:
                        add_chart(book, writer, report.chart)
        except FileCreateError as error:
            raise error.args[0] from None  # the OSError, which the host words
    return counts
