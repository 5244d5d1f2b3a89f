"""describe_files."""

import gzip
import sqlite3
import zipfile
from contextlib import closing

import pytest

from mcp_host_files import plugin


@pytest.fixture
def describe(serve, tmp_path):
    def describe(files, **arguments):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return serve(plugin).call("describe_files", **arguments)

    return describe


def test_files_of_one_shape_share_a_pattern_that_matches_only_them(describe):
    weeks = {f"in/week{n}.csv": f"Day,n\n2024-01-0{n % 9 + 1},{n}\n" for n in range(10, 13)}
    odd = {"a.csv": "k\nx\n", "b.csv": "v,w\n1,2\n", "c.csv": "k\ny\n", "notes.pdf": "%PDF"}
    result = describe(weeks | odd | {"in/week2.csv": "n;day\n1,5;25.01.2024\n"})
    assert result["tables"] == [
        {"table": "a.csv", "files": 2, "same_shape": ["c.csv"], "rows": 2, "columns": "k (string)"},
        {"table": "b.csv", "rows": 1, "columns": "v (integer), w (integer)"},
        {
            "table": "in/week*.csv",
            "files": 4,
            "rows": 4,
            "columns": "Day (date), n (decimal or integer)",
        },
    ]
    assert result["other_files"] == {".pdf": 1}


def test_members_problems_and_an_unreadable_file(describe, tmp_path):
    with zipfile.ZipFile(tmp_path / "z.zip", "w") as archive:
        archive.writestr("r.csv", "day,n\n03/04/2024,1\n04/04/2024,2\n")
        archive.writestr("README", "About")
    bad, member = describe({"bad.zip": b"PK\x03\x04 cut"})["tables"]
    assert bad["attention"][0].startswith("Unreadable: bad.zip")
    assert (member["table"], member["rows"]) == ("z.zip#r.csv", 2)
    assert "ambiguous" in member["attention"][0]


def test_a_large_file_is_estimated_from_its_start(describe):
    text = "id,note\n" + "".join(
        f'{n * 7919 % 10**6:06},"{hash(n / 7)}\n!"\n' for n in range(150_000)
    )
    files = {"a.csv": text.encode("utf-16"), "b.csv.gz": gzip.compress(text.encode(), 1)}
    for entry in describe(files)["tables"]:
        assert entry["estimated"] and entry["rows"] == pytest.approx(150_000, rel=0.15)
        assert "attention" not in entry


def test_it_pages(describe):
    result = describe({f"{n}.csv": f"c{n}\n1\n" for n in range(5)}, limit=2, offset=2)
    assert [entry["table"] for entry in result["tables"]] == ["2.csv", "3.csv"]
    assert (result["total"], result["has_more"]) == (5, True)


def test_a_file_that_never_ends_is_listed_with_the_reason(serve, tmp_path):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"
    with closing(sqlite3.connect(tmp_path / "a.db")) as database:
        database.execute(f"CREATE VIEW v AS {endless}")
    (tmp_path / "b.csv").write_text("n\n1\n")
    session = serve(plugin, settings={"host.timeout_seconds": 16})
    stuck, other = session.call("describe_files")["tables"]
    assert stuck["attention"] == ["Not read within 2 seconds. inspect_csv allows it longer."]
    assert (other["table"], other["rows"]) == ("b.csv", 1)


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("name,n\r" + "bolt,2\r" * 200_000, 200_000),
        ('name,n\n5" pipe,1\n' + "bolt,2\n" * 200_000, 200_000),
        ("name,n\n" + ('"' + "a line\n" * 100 + '",2\n') * 2000, 2000),
        ("name,n\n" + ("x" * 400_000 + ",1\n") * 4, None),
    ],
    ids=["old Mac line ends", "inches", "line breaks in cells", "very long rows"],
)
def test_an_estimate_is_near_or_not_given(serve, tmp_path, text, rows):
    (tmp_path / "large.csv").write_text(text, newline="")
    [entry] = serve(plugin).call("describe_files")["tables"]
    assert entry.get("rows") == rows
