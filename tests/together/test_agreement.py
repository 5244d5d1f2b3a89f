"""csv, duckdb and qsv see the same rows and reach the same sums, however a file was saved."""

import csv
import io
from contextlib import suppress
from decimal import Decimal

import pytest

from mcp_host import ToolError
from mcp_host.tabular import loading

ROWS = [["007", "Zoë"], ["07", 'a "b"'], ["7", "two\nlines"], ["70", "x"]]
CLEAN = 'code,name,amount\n007,Zoë,1234.50\n07,"a ""b""",-0.25\n7,"two\nlines",\n70,x,3\n'
EUROPEAN = CLEAN.replace(",", ";").replace("1234.50", "1.234,50").replace("-0.25", "-0,25")
FILES = {
    "clean.csv": CLEAN.encode(),
    "european.csv": f"Bericht;;\n\n{EUROPEAN}".encode("cp1252"),
    "excel.CSV": f"sep=;\n{EUROPEAN};;\n".encode("utf-8-sig"),
    "unicode.tsv": CLEAN.replace(",", "\t").encode("utf-16"),
    "old-mac.csv": CLEAN.replace("\n", "\r").replace("two\r", "two\n").encode(),
    "missing.csv": CLEAN.replace('",\n', '",NA\n\n').encode(),
    "grouped[1].csv": CLEAN.replace("1234.50", '"1,234.50"').replace("-0.25", "(0.25)").encode(),
    "accounting.csv": CLEAN.replace("1234.50", '" $1,234.50 "')
    .replace('",\n7', '", $-  \n7')
    .encode(),
}


def rows_of(result):
    return list(csv.reader(io.StringIO(result["output"], newline="")))[1:]


@pytest.mark.parametrize("name", FILES)
def test_the_same_rows_and_sums(data_plugins, tmp_path, name):
    (tmp_path / name).write_bytes(FILES[name])
    call = data_plugins().call

    def duckdb(query):
        return call("query_files", query=query, files={"t": name})["rows"]

    def qsv(sql):
        return rows_of(call("qsv_sqlp", input_file=name, sql=sql))

    rows = {
        "csv": [
            [*row.values()] for row in call("query_csv", path=name, select=["code", "name"])["rows"]
        ],
        "duckdb": duckdb("SELECT code, name FROM t"),
        "qsv select": rows_of(call("qsv_select", input_file=name, selection="code,name")),
        "qsv sqlp": qsv("SELECT code, name FROM _t_1"),
    }
    assert rows == dict.fromkeys(rows, ROWS)
    total = [{"column": "amount", "function": "sum"}]
    stats = call("qsv_stats", input_file=name, select="amount")["output"]
    sums = {
        "csv": call("summarize_csv", path=name, aggregations=total)["rows"][0]["sum_amount"],
        "duckdb": duckdb("SELECT sum(amount) FROM t")[0][0],
        "qsv stats": next(csv.DictReader(io.StringIO(stats)))["sum"],
        "qsv sqlp": qsv("SELECT sum(amount) FROM _t_1")[0][0],
    }
    assert {tool: Decimal(str(value)) for tool, value in sums.items()} == dict.fromkeys(
        sums, Decimal("1237.25")
    )
    assert [file.name for file in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize(
    ("cells", "form"),
    [
        (["9h05", "10h05"], "%Hh%M"),
        (["Dec 2023", "Apr 2024"], "%b %Y"),
        (["Sunday, December 31, 2023", "Friday, March 1, 2024"], "%A, %B %d, %Y"),
        (["Sunday 31 December 2023", "Friday 1 March 2024"], "%A %d %B %Y"),
    ],
)
def test_text_that_looks_like_values_is_ordered_by_time_or_not_at_all(
    data_plugins, tmp_path, cells, form
):
    (tmp_path / "t.csv").write_text(f'k,at\nearly,"{cells[0]}"\nlate,"{cells[1]}"\n')
    call, sql = data_plugins().call, 'SELECT k FROM t ORDER BY "at"'

    def by_csv(options):
        sort = [{"column": "at"}]
        rows = call("query_csv", path="t.csv", select=["k"], sort=sort, options=options)["rows"]
        return [[*row.values()] for row in rows]

    def by_duckdb(options):
        return call("query_files", query=sql, files={"t": "t.csv"}, options={"t": options})["rows"]

    def by_qsv(options):
        return rows_of(call("qsv_sqlp", input_file="t.csv", sql=sql, read_options=options))

    for ordered in (by_csv, by_duckdb, by_qsv):
        with suppress(ToolError):
            assert ordered({}) == [["early"], ["late"]]
        assert ordered({"date_formats": {"at": form}}) == [["early"], ["late"]]
    assert "warnings" not in call("query_files", query='SELECT "at" FROM t', files={"t": "t.csv"})


def test_a_file_is_scanned_once_for_all_engines(data_plugins, tmp_path, monkeypatch):
    scans, read_file = [], loading.read_file

    def counted(request, progress):
        scans.append(request.path.name)
        return read_file(request, progress)

    monkeypatch.setattr(loading, "read_file", counted)
    (tmp_path / "a.csv").write_text(CLEAN, encoding="utf-8")
    call = data_plugins().call
    call("inspect_csv", path="a.csv")
    call("query_files", query="FROM t", files={"t": "a.csv"})
    call("qsv_count", input_file="a.csv")
    assert scans.count("a.csv") == 1
