"""The drivers in `mcp_host.formats`. Each imports its library on first use."""

from pathlib import Path

from mcp_host.tabular import Format, Limits, Part, Rows
from mcp_host_documents.tables import Table, choose, named


class Document(Format):
    runs_in_worker = True

    def tables(self, path: Path, limits: Limits) -> list[Table]:
        raise NotImplementedError

    def parts(self, path: Path, limits: Limits) -> list[Part]:
        tables = named(self.tables(path, limits))
        return [Part(name, "table", len(one.rows), one.width) for name, one in tables.items()]

    def read(self, path: Path, part: str, limits: Limits) -> Rows:
        table = choose(path.name, part, named(self.tables(path, limits)))
        return table.as_sheet(path.name, limits)


class Html(Document):
    def tables(self, path: Path, limits: Limits) -> list[Table]:
        from mcp_host_documents.web_pages import tables_in

        return tables_in(path, limits)


class Word(Document):
    # A file with a password is no zip, but an OLE file.
    signatures = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

    def tables(self, path: Path, limits: Limits) -> list[Table]:
        from mcp_host_documents.word import tables_in

        return tables_in(path, limits)
