import sqlite3
from contextlib import closing
from datetime import datetime
from pathlib import PureWindowsPath

import pytest

from mcp_host.tabular.formats.sqlite import Sqlite, file_uri
from mcp_host.tabular.options import Limits


@pytest.fixture
def read(tmp_path):
    def read(script):
        with closing(sqlite3.connect(tmp_path / "a.db")) as database:
            database.executescript(script)
        rows = Sqlite().read(tmp_path / "a.db", "t", Limits())
        return [value for (value,) in rows.values], " ".join(map(str, rows.notices))

    return read


def test_an_index_on_json_does_not_make_a_database_malformed(read):
    script = "CREATE TABLE t (j); CREATE INDEX i ON t (json_extract(j, '$.a'));"
    assert read(f"{script} INSERT INTO t VALUES ('{{}}')") == (["{}"], "")


def test_a_cell_that_is_not_utf8_costs_no_row(read):
    cells = "('é'), (CAST(x'436166e9' AS TEXT)), ('ü'), (CAST(x'81' AS TEXT))"
    values, said = read(f"CREATE TABLE t (a); INSERT INTO t VALUES {cells}")
    assert values == ["é", "Café", "ü", "\\x81"]
    assert "cp1252" in said


def test_a_share_is_named_in_the_path_of_its_uri():
    assert file_uri(PureWindowsPath(r"\\nas\data\a b.db").as_uri()) == "file:////nas/data/a%20b.db"
    assert file_uri("file:///C:/a.db") == "file:///C:/a.db"


NOON = datetime(2024, 1, 31, 12)


@pytest.mark.parametrize(
    ("declared", "cells", "expected"),
    [
        ("DATETIME", [1706702400, "NULL", -86400], [NOON, None, datetime(1969, 12, 31)]),
        ("timestamp(3)", [1706702400250], [NOON.replace(microsecond=250_000)]),
        ("INTEGER", [1706702400], [1706702400]),
        ("DATE", [20240131], [20240131]),
        ("DATETIME", [202401311200], [202401311200]),
        ("DATETIME", [2460341.5], [2460341.5]),
        ("DATETIME", [1706702400, 1706702400000], [1706702400, 1706702400000]),
    ],
)
def test_only_what_must_be_a_unix_time_becomes_one(read, declared, cells, expected):
    rows = ", ".join(f"({cell})" for cell in cells)
    values, said = read(f"CREATE TABLE t (at {declared}); INSERT INTO t VALUES {rows}")
    assert values == expected
    assert ("Unix" in said) == isinstance(expected[0], datetime)
