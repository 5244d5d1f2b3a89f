"""Clients send calls together. Every engine's read gets the rows from before a write or after."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

ROWS, APPENDS = 20_000, 5
TOTAL = [{"column": "n", "function": "sum"}]
READS = {
    "summarize_csv": {"path": "t.csv", "aggregations": TOTAL},
    "query_files": {"files": {"t": "t.csv"}, "query": "SELECT sum(n) FROM t"},
    "qsv_sqlp": {"input_file": "t.csv", "sql": "SELECT sum(n) FROM _t_1"},
    "qsv_command": {"input_file": "t.csv", "command": "count"},
}


@pytest.mark.parametrize("tool", READS)
def test_a_read_beside_appends_gets_whole_rows(data_plugins, tmp_path, tool):
    (tmp_path / "t.csv").write_text("n,text\n" + "1,some text\n" * ROWS)
    session = data_plugins()
    append = {"path": "t.csv", "output_file": "t.csv", "overwrite": True}
    with ThreadPoolExecutor(2 * APPENDS) as pool:
        writes, reads = [], []
        for _ in range(APPENDS):
            rows = [{"n": 1, "text": "more"}]
            writes.append(pool.submit(session.result, "append_rows", rows=rows, **append))
            reads.append(pool.submit(session.call, tool, **READS[tool]))
    for write in writes:
        assert "This can be undone" in write.result()["content"][-1]["text"]
    for read in reads:
        assert re.search(rf"(?<!\d)2000[0-{APPENDS}](?!\d)", str(read.result()))
    assert (tmp_path / "t.csv").read_text().count("more") == APPENDS
