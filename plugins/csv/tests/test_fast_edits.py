"""An edit that copies blocks of text writes what one that parses every row writes."""

import random

import pytest

from mcp_host.tabular.delimited import blocks, encodings, scanner

ROWS = 1200
NOTES = ["a", "b c", '"x, y"', '"two\nlines"', '"say ""hi"""', "Zoë", ""]
ODD_LINES = ["", "lonely", "7,North,1.00,a,extra", '7,North,1.00,a "b" c', "7, North ,NA,=1", ",,,"]
NORTH = [{"column": "region", "operator": "=", "value": "North"}]
TIDY = [{"operation": "trim_whitespace"}, {"operation": "drop_duplicates"}]
EDITS = {
    "append_rows": {"rows": [{"id": 1, "region": "West", "amount": 2.5, "note": "a, b"}]},
    "update_rows": {"match": NORTH, "set": {"note": "new, text"}},
    "delete_rows": {"match": NORTH},
    "clean_csv": {"operations": TIDY},
}


def sample(seed):
    r = random.Random(seed)
    regions = ["North", *["South"] * r.choice([1, 200])]
    lines = [
        f"{r.randrange(9)},{r.choice(regions)},{r.randrange(90)}.50,{r.choice(NOTES)}"
        for _ in range(ROWS)
    ]
    lines[r.choice([r.randrange(ROWS), ROWS - 1])] = r.choice(ODD_LINES)
    newline = r.choice(["\n", "\r\n"])
    return newline.join(["id,region,amount,note", *lines]) + r.choice([newline, ""])


@pytest.mark.parametrize("tool", EDITS)
@pytest.mark.parametrize("seed", range(6))
def test_both_ways_write_the_same_bytes(call, write, tmp_path, monkeypatch, tool, seed):
    def edited(folder):
        path = write(sample(seed), f"{folder}/a.csv")
        result = call(tool, path=path, output_file=f"{folder}/b.csv", dry_run=False, **EDITS[tool])
        return (tmp_path / result["output_file"]).read_bytes(), result["warnings"]

    monkeypatch.setattr(encodings, "_CHUNK_BYTES", 300 + seed * 211)
    fast = edited("one")
    monkeypatch.setattr(scanner, "_WIDEST_PATTERN", 0)
    monkeypatch.setattr(blocks.TextBlock, "row_texts", None)
    assert fast == edited("two")
