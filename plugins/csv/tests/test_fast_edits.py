"""An edit that copies blocks of text writes what one that parses every row writes."""

import random

import duckdb
import pytest

from mcp_host import tabular
from mcp_host.tabular.delimited import blocks, encodings, row_scan
from mcp_host.tabular.queries import database
from mcp_host_csv.tools import clean

ROWS = 1200
NOTES = ["a", "b c", '"x, y"', '"two\nlines"', '"say ""hi"""', "Zoë", "", " a", "a\u3000\x1c", "\0"]
ODD_LINES = ["", "lonely", "7,North,1.00,a,extra", '7,North,1.00,a "b" c', "7, North ,NA,=1", ",,,"]
NORTH = [{"column": "region", "operator": "=", "value": "North"}]
TIDY = [{"operation": "trim_whitespace"}, {"operation": "drop_duplicates"}]
REFILL = [
    {"operation": "replace", "find": "a", "value": "", "columns": ["note"]},
    {"operation": "fill", "value": "it's ", "columns": ["note"]},
    {"operation": "replace", "find": "o", "value": '"', "substring": True},
]
BY_NOTE = [{"operation": "drop_duplicates", "columns": ["id", "note"]}]
EDITS = {
    "append_rows": {"rows": [{"id": 1, "region": "West", "amount": 2.5, "note": "a, b"}]},
    "update_rows": {"match": NORTH, "set": {"note": "new, text"}},
    "delete_rows": {"match": NORTH},
    "clean_csv": {"operations": TIDY},
    "clean_csv twice": {"operations": [*REFILL, *TIDY, *BY_NOTE]},
    "clean_csv in Python": {"operations": [{"operation": "uppercase"}, *TIDY]},
}


def sample(seed):
    r = random.Random(seed)
    regions = ["North", *["South"] * r.choice([1, 200])]
    lines = [
        f"{r.randrange(9)},{r.choice(regions)},{r.randrange(90)}.50,{r.choice(NOTES)}"
        for _ in range(ROWS)
    ]
    lines[r.choice([r.randrange(ROWS), ROWS - 1])] = ODD_LINES[seed % len(ODD_LINES)]
    newline = r.choice(["\n", "\r\n"])
    return newline.join(["id,region,amount,note", *lines]) + r.choice([newline, ""])


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("seed", range(6))
def test_both_ways_write_the_same_bytes(call, write, tmp_path, monkeypatch, edit, seed):
    def edited(folder):
        path, tool = write(sample(seed), f"{folder}/a.csv"), edit.split()[0]
        arguments = {"dry_run": False, "options": {"malformed_rows": "keep"}, **EDITS[edit]}
        result = call(tool, path=path, output_file=f"{folder}/b.csv", **arguments)
        return (tmp_path / result.pop("output_file")).read_bytes(), result

    monkeypatch.setattr(encodings, "_CHUNK_BYTES", 300 + seed * 211)
    monkeypatch.setattr(clean, "_MANY_CELLS", 0)
    fast = edited("one")
    monkeypatch.setattr(row_scan, "_WIDEST_PATTERN", 0)
    monkeypatch.setattr(blocks.TextBlock, "row_texts", None)
    monkeypatch.setattr(clean, "_MANY_CELLS", 1 << 60)
    assert fast == edited("two")


@pytest.mark.parametrize("suffix", ["csv", "tsv"])
def test_the_engine_writes_a_joins_lines_as_python_does(call, write, tmp_path, monkeypatch, suffix):
    def joined(name):
        call("merge_csv", files=files, mode="join", output_file=f"{name}.{suffix}", **by_key)
        return (tmp_path / f"{name}.{suffix}").read_bytes()

    notes = [*NOTES, '"a\rb"', "a\tb", "a;b", "#"]
    left = "".join(f"{number},{note}\n" for number, note in enumerate(notes))
    files = [write(f'id,note\n{left}""," "\n', "l.csv"), write("id,more\n1,x\n99,\n", "r.csv")]
    by_key = {"left_key": "id", "join_type": "outer"}
    fast = joined("one")
    monkeypatch.setattr(database, "_MOST_CELLS_OF_A_LINE", 0)
    assert fast == joined("two")
    assert fast.count(b"\n") == len(notes) + 4


def test_the_engine_strips_what_python_strips():
    stripped = tabular.sql_strip("chr(n::INT) || 'a' || chr(n::INT)")
    characters = "FROM range(1114112) characters(n) WHERE n NOT BETWEEN 55296 AND 57343"
    found = duckdb.sql(f"SELECT n {characters} AND {stripped} = 'a' ORDER BY n").fetchall()
    assert [n for (n,) in found] == [n for n in range(1114112) if chr(n).isspace()]
