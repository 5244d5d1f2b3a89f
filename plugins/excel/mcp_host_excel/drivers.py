"""The drivers in `mcp_host.formats`. Each imports its libraries on first use."""

from collections.abc import Mapping
from pathlib import Path

from mcp_host.tabular import Cell, EditableFormat, EditReport, Limits, Part, Rows, TableEdit


class Workbook(EditableFormat):
    """Any of the formats: the file's content says which."""

    # Not a zip's signature: the host tells a workbook from an archive by its members.
    signatures = (b"\xd0\xcf\x11\xe0",)
    holds_many_tables = True
    mixes_types = True
    runs_in_worker = True
    version = 4

    def parts(self, path: Path, limits: Limits) -> list[Part]:
        from mcp_host_excel.reading.opening import open_book
        from mcp_host_excel.reading.parts import list_parts

        with open_book(path, limits) as book:
            return list_parts(book)

    def read(self, path: Path, part: str, limits: Limits) -> Rows:
        from mcp_host_excel.reading.opening import open_book
        from mcp_host_excel.reading.rows import read_rows

        with open_book(path, limits) as book:
            return read_rows(book, part)

    def has_formulas(self, path: Path, part: str, first: Cell, last: Cell, limits: Limits) -> bool:
        from mcp_host_excel.jobs import has_formulas

        return has_formulas(path, part, first, last, limits)


class Xlsx(Workbook):
    """Also an xlsm, whose content is the same."""

    def edit(
        self, path: Path, part: str, edit: TableEdit, target: Path, limits: Limits
    ) -> EditReport:
        from mcp_host_excel.jobs import edit_rows

        return edit_rows(path, part, edit, target, limits)

    def write(self, path: Path, tables: Mapping[str, Rows]) -> None:
        from mcp_host_excel.writing.workbook import write_workbook

        write_workbook(path, tables)
