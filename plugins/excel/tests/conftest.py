import zipfile
from pathlib import Path

import openpyxl
import pytest
import xlsxwriter

from mcp_host import Cache, Host, Workers, hookimpl, tabular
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


@pytest.fixture(scope="session")
def warm_workers(tmp_path_factory):
    workers = Workers(Cache(tmp_path_factory.mktemp("workers")))
    yield {"run": workers.run, "stream": workers.stream}
    workers._close()


@pytest.fixture(autouse=True)
def shared_workers(warm_workers, monkeypatch):
    """Each test's host uses the same workers, since starting one takes longer than most tests."""
    for name, method in warm_workers.items():
        monkeypatch.setattr(Workers, name, staticmethod(method))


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
        notices = table.notices(table.using_all(tabular.Use.VALUE))
        return [list(table.layout.columns), *rows], " ".join(map(str, notices))

    return read


@pytest.fixture
def book(tmp_path):
    """`with book(rows) as made` gives XlsxWriter's b.xlsx, with the rows in `made.sheet`.

    A pair is a formula and its stored result.
    """

    def book(rows=(), name="b.xlsx", **settings):
        made = xlsxwriter.Workbook(tmp_path / name, settings)
        made.sheet = made.add_worksheet("Data")
        made.shown = lambda code: made.add_format({"num_format": code})
        for at, row in enumerate(rows):
            for column, value in enumerate(row):
                if isinstance(value, tuple):
                    made.sheet.write_formula(at, column, value[0], None, value[1])
                else:
                    made.sheet.write(at, column, value)
        return made

    return book


@pytest.fixture
def edit(session, tmp_path):
    """Edit b.xlsx into o.xlsx. An operation is (name, range, more) or a whole object."""

    def edit(*operations, path="b.xlsx", output_file="o.xlsx", **arguments):
        objects = [
            {"operation": one[0], "range": one[1], **dict(*one[2:])}
            if isinstance(one, tuple)
            else one
            for one in operations
        ]
        call = {"path": path, "output_file": output_file, "overwrite": True} | arguments
        return session.call("edit_workbook", operations=objects, **call)

    return edit


@pytest.fixture
def parts(tmp_path):
    """Each part of a workbook, as text, read without our own code."""

    def parts(name):
        with zipfile.ZipFile(tmp_path / name) as archive:
            return {
                part: archive.read(part).decode("utf-8", "replace") for part in archive.namelist()
            }

    return parts


@pytest.fixture
def patch(tmp_path):
    """Replace text in the parts of b.xlsx. By default it then looks as if Excel had saved it."""

    def patch(changes=None):
        with zipfile.ZipFile(tmp_path / "b.xlsx") as archive:
            members = {name: archive.read(name) for name in archive.namelist()}
        for old, new in (changes or {' fullCalcOnLoad="1"': ""}).items():
            assert any(old.encode() in content for content in members.values()), old
            members = {n: c.replace(old.encode(), new.encode()) for n, c in members.items()}
        with zipfile.ZipFile(tmp_path / "b.xlsx", "w") as archive:
            for name, content in members.items():
                archive.writestr(name, content)

    return patch


@pytest.fixture
def opened(tmp_path):
    """A workbook as openpyxl reads it: its formulas, or with `results` what they store."""
    return lambda name="o.xlsx", results=False: openpyxl.load_workbook(
        tmp_path / name, data_only=results
    )
