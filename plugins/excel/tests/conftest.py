from pathlib import Path

import pytest
import xlsxwriter

from mcp_host import Host, hookimpl, tabular
from mcp_host_excel import plugin


def pytest_ignore_collect(collection_path):
    # pytest does not ask about a folder that is named on its command line.
    return collection_path == Path(__file__).parent / "libreoffice" or None


class Door:
    """A plugin that hands the tests the host's own way to tables."""

    @hookimpl
    def mcp_tools(self, host: Host):
        self.tables = tabular.Tables(host)
        return []


@pytest.fixture
def door():
    return Door()


@pytest.fixture
def session(serve, door):
    return serve(plugin, door)


@pytest.fixture
def tables(session, door):
    session.tools()
    return door.tables


@pytest.fixture
def read(tables):
    """A table's header and rows as text, and all its warnings."""

    def read(reference, **options):
        table = tables.open(reference, tabular.Options(**options))
        rows = [list(row) for batch in table.batches() for row in batch.rows]
        notes = [note for column in table.columns for note in column.notes]
        return [list(table.layout.columns), *rows], " ".join([*table.warnings, *notes])

    return read


@pytest.fixture
def book(tmp_path):
    """`with book(rows) as made` gives XlsxWriter's b.xlsx, with the rows in `made.sheet`."""

    def book(rows=(), name="b.xlsx", **settings):
        made = xlsxwriter.Workbook(tmp_path / name, settings)
        made.sheet = made.add_worksheet("Data")
        made.shown = lambda code: made.add_format({"num_format": code})
        for at, row in enumerate(rows):
            made.sheet.write_row(at, 0, row)
        return made

    return book
