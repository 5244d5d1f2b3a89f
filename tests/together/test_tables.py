"""References, formats, patterns and the writer, through the engines that share them."""

import gzip
import json
import sqlite3
import zipfile
from contextlib import closing

import duckdb
import pytest

from mcp_host import ToolError
from mcp_host_csv import plugin as csv_plugin
from mcp_host_duckdb.plugin import DuckDB

TEXT = "id,name,amount\n1,Zoë,1.25\n2,=x,\n3,007,-3.625\n"
RECORDS = [
    {"id": 1, "name": "Zoë", "amount": 1.25},
    {"id": 2, "name": "=x"},
    {"id": 3, "name": "007", "amount": -3.625},
]
SUM = [{"column": "amount", "function": "sum"}]


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        data = content if isinstance(content, bytes) else content.replace(" / ", "\n").encode()
        (tmp_path / name).write_bytes(data)
        return name

    return write


@pytest.fixture
def call(serve):
    return serve(csv_plugin, DuckDB).call


@pytest.fixture
def sql(call):
    def run(query, path, **more):
        result = call("query_files", query=query, files={"t": path}, **more)
        run.warnings = " ".join(result.get("warnings", []))
        return result["rows"]

    return run


@pytest.fixture
def formats(tmp_path, write):
    write("a.csv.gz", gzip.compress(TEXT.encode("cp1252")))
    write("a.json", json.dumps(RECORDS).encode("utf-16"))
    write("a.jsonl", "\n".join(map(json.dumps, RECORDS)))
    write("api.json", json.dumps({"page": 1, "data": RECORDS}, indent=1))
    write("tabs.xls", TEXT.replace(",", "\t"))
    write("a#1.csv", TEXT)
    write("r[1].csv", TEXT)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("../../inner/a.csv", TEXT)
        archive.writestr("README", "About")
    duckdb.sql(f"COPY (FROM read_csv('{tmp_path}/a#1.csv')) TO '{tmp_path}/a.parquet'")
    write("parquet.csv", (tmp_path / "a.parquet").read_bytes())
    with closing(sqlite3.connect(tmp_path / "a.db")) as database, database:
        database.execute('CREATE TABLE "the orders" (id, name, amount)')
        rows = [(r["id"], r["name"], r.get("amount")) for r in RECORDS]
        database.executemany('INSERT INTO "the orders" VALUES (?, ?, ?)', rows)
    names = "a.csv.gz a.json a.jsonl api.json#data tabs.xls a#1.csv r[1].csv a.zip a.parquet a.db"
    return [*names.split(), "parquet.csv", "a.zip#../../inner/a.csv", "a.db#The Orders"]


def test_every_format_gives_one_answer_and_leaves_nothing_behind(call, sql, formats, tmp_path):
    before = sorted(tmp_path.rglob("*"))
    for path in formats:
        assert sql("SELECT sum(amount)::DOUBLE, sum(id), min(name) FROM t", path) == [
            [-2.375, 6, "007"]
        ]
        assert call("summarize_csv", path=path, aggregations=SUM)["rows"] == [
            {"sum_amount": -2.375}
        ]
        assert [row["name"] for row in call("preview_csv", path=path)["rows"]] == [
            "Zoë",
            "=x",
            "007",
        ]
    assert sorted(tmp_path.rglob("*")) == before


def test_the_records_in_a_json_object_are_one_table_in_every_tool(call, sql, formats):
    assert sql("SELECT count(*) FROM t", "api.json") == [[3]]
    assert 'under "data"' in sql.warnings
    assert call("inspect_csv", path="api.json")["row_count"] == 3


def test_sqlite_changes_that_are_still_in_its_log_are_seen(sql, tmp_path):
    with closing(sqlite3.connect(tmp_path / "live.db", isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode=wal; CREATE TABLE a (n); CREATE TABLE b (n)")
        for count in (1, 2):
            database.execute("INSERT INTO a VALUES (1)")
            assert sql("SELECT count(*) FROM t", "live.db#a") == [[count]]
        with pytest.raises(ToolError, match=r"several tables.*live\.db#a: a, b"):
            sql("FROM t", "live.db")


@pytest.mark.parametrize("name", ["t.csv", "t.json"])
def test_names_that_differ_only_in_case_are_never_confused(sql, write, name):
    write("t.csv", "id,ID / 1,100 / 2,200")
    write("t.json", '[{"id": 1, "ID": 100}, {"id": 2, "ID": 200}]')
    assert sql('SELECT sum("ID") FROM t', name) == [[300]]
    assert sql("SELECT sum(id), sum(ID_1) FROM t", name) == [[3, 300]]
    with pytest.raises(
        ToolError, match=r'differ only in case.*options\.t\.rename=\{"ID": "ID_1"\}'
    ):
        sql('SELECT id, "ID" FROM t', name)
    renamed = {"t": {"rename": {"ID": "big"}}}
    assert sql("SELECT sum(id), sum(big) FROM t", name, options=renamed) == [[3, 300]]


@pytest.mark.parametrize("path", ["r.csv", "r*.csv"])
def test_grouping_by_labels_that_are_written_once_asks(call, sql, write, path):
    write("r.csv", "Costs /  / depot,amount / Leeds,5 / ,7 / ,1 / Gent,20 / ,4 / Total,37")
    with pytest.raises(ToolError, match="fill_down"):
        call("summarize_csv", path=path, group_by=["depot"], aggregations=SUM)
    with pytest.raises(ToolError, match="fill_down"):
        sql("SELECT depot, sum(amount) FROM t GROUP BY 1", path)
    assert sql("SELECT sum(amount) FROM t", path) == [[37]]


@pytest.mark.parametrize("cells", ["a,,a,,b,,", ",a,,b,,", "a,,b,c,d,e,f,g", "a,,,,"])
def test_ordinary_gaps_are_not_taken_for_group_labels(sql, write, cells):
    rows = [f"{cell},{10**at}" for at, cell in enumerate(cells.split(","))]
    write("r.csv", " / ".join(["depot,amount", *rows]))
    sql("SELECT depot, sum(amount) FROM t GROUP BY 1", "r.csv")
    assert "fill_down" not in sql.warnings


def test_a_pattern_reads_each_file_in_its_own_way(call, sql, write):
    write("in/w2.csv", 'Day,Amount,source_file / 01/25/2024,"1,200.50",x / Total,"1,200.50",')
    write(
        "in/w10.CSV", "Bericht\n amount ;day;Kosten\n1.000,25;03.02.2024;Größe\n".encode("cp1252")
    )
    write("in/~$w2.csv", "lock")
    write("in/output/w2-clean.csv", "Day,Amount / 01/25/2024,5")
    query = "SELECT day, amount, source_file, source_file_2 FROM t"
    expected = [
        ["2024-01-25", "1200.50", "x", "in/w2.csv"],
        ["2024-02-03", "1000.25", None, "in/w10.CSV"],
    ]
    assert sql(query, "in/*.csv") == sql(query, "**/w*.csv") == expected
    assert '"Kosten" (only in in/w10.CSV)' in sql.warnings and "options.t.rename" in sql.warnings
    assert "in/w2.csv: 1 row(s) are totals" in sql.warnings
    assert call("inspect_csv", path="in/*.csv")["files"] == ["in/w2.csv", "in/w10.CSV"]
    assert sql("SELECT count(*) FROM t", "in/output/*.csv") == [[1]]
    for _ in range(2):
        result = call("query_csv", path="in/*.csv", output_file="in/all.csv", overwrite=True)
        assert result["row_count"] == 2
    with pytest.raises(ToolError, match="is a pattern"):
        call("append_rows", path="in/*.csv", rows=[{"Day": "x"}])


def test_an_ambiguous_file_is_not_settled_by_the_others(sql, write):
    write("a.csv", "day;n / 25/01/2024;1.5")
    write("b.csv", "day;n / 03/04/2024;1.234")
    assert sql("SELECT count(*) FROM t", "*.csv") == [[2]]
    for query in ("SELECT max(day) FROM t", "SELECT sum(n) FROM t"):
        with pytest.raises(ToolError, match="ambiguous"):
            sql(query, "*.csv")
    told = {"t": {"date_formats": {"day": "%m/%d/%Y"}, "decimal_separator": ","}}
    assert sql("SELECT min(day), max(day), sum(n) FROM t", "*.csv", options=told) == [
        ["2024-01-25", "2024-03-04", "1235.5"]
    ]


def test_limits_refuse_at_once(serve, write, tmp_path):
    settings = {"host.max_pattern_files": 2, "host.max_unpacked_bytes": 1000}
    call = serve(csv_plugin, settings=settings).call
    for name in "abc":
        write(f"{name}.csv", TEXT)
    write("big.csv.gz", gzip.compress(TEXT.encode() * 100))
    write("cut.csv.gz", gzip.compress(TEXT.encode())[:-12])
    for path, message in [
        ("*.csv", "host.max_pattern_files"),
        ("big.csv.gz", "host.max_unpacked_bytes"),
        ("cut.csv.gz", "damaged|unpacks to more"),
        ("../*.csv", "outside"),
        ("*.tsv", "No file matches"),
        ("a.csv#Sheet1", "is text, so it has no"),
    ]:
        with pytest.raises(ToolError, match=message):
            call("inspect_csv", path=path)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "csv.gz", "json", "jsonl", "parquet"])
def test_a_summary_of_local_numbers_reads_back_the_same(call, sql, write, suffix):
    write("t.csv", "size;amount / 1,5;3,25 / 1,5;4,00 / 2,25;1.000,5")
    mean = [{"column": "amount", "function": "mean", "output_name": "mean"}]
    call(
        "summarize_csv",
        path="t.csv",
        group_by=["size"],
        aggregations=mean,
        output_file=f"o.{suffix}",
    )
    assert sql("SELECT size::DOUBLE, mean::DOUBLE FROM t", f"o.{suffix}") == [
        [1.5, 3.625],
        [2.25, 1000.5],
    ]


def test_rows_that_alone_would_be_ambiguous_are_written_so_that_they_are_not(call, sql, write):
    write("t.csv", "day;n / 03/04/2024;1.234 / 25/04/2024;0,5")
    call("query_csv", path="t.csv", limit=1, output_file="first.csv")
    assert sql("FROM t", "first.csv") == [["2024-04-03", 1234]]


def test_an_edit_takes_the_format_of_its_output_and_spares_other_sources(call, formats, tmp_path):
    one = {"match": [{"column": "id", "operator": "=", "value": 1}], "dry_run": False}
    call("update_rows", path="r[1].csv", set={"amount": "soon"}, output_file="o.tsv", **one)
    expected = TEXT.replace(",", "\t").replace("1.25", "soon").replace("=x", "'=x")
    assert (tmp_path / "o.tsv").read_text("utf-8") == expected
    result = call("update_rows", path="a.parquet", set={"amount": 0.5}, **one)
    assert duckdb.sql(
        f"SELECT sum(amount)::DOUBLE FROM '{tmp_path / result['output_file']}'"
    ).fetchall() == [(-3.125,)]
    with pytest.raises(ToolError, match=r"cannot replace a\.json"):
        call("delete_rows", path="a.json", output_file="a.json", overwrite=True, **one)


REPORT = "Sales /  / id,n / 1,10 / 2,20 / Total,30 /  / Source: us / "


def test_edits_keep_totals_and_notes_and_say_when_totals_go_stale(call, write, tmp_path):
    result = call("append_rows", path=write("t.csv", REPORT), rows=[{"id": 3, "n": 5}])
    expected = REPORT.replace("Total", "3,5 / Total").replace(" / ", "\n")
    assert (tmp_path / result["output_file"]).read_text() == expected
    assert result["row_count"] == 3 and "may now be stale" in result["warnings"][0]
    over = [{"column": "n", "operator": ">", "value": 15}]
    assert call("delete_rows", path="t.csv", match=over)["sample_rows"] == [{"id": "2", "n": "20"}]
    assert len(call("preview_csv", path="t.csv")["rows"]) == 3


@pytest.mark.parametrize(
    ("condition", "operator", "value", "expected"),
    [
        ("id = 'Total'", "=", "Total", 30),
        ("id IN ('1', 'Total')", "in", ["1", "Total"], 40),
        ("lower(id) LIKE '%total%'", "contains", "Total", 30),
        ("id::VARCHAR <> 'Total'", "!=", "Total", 30),
        ("NOT id::VARCHAR = 'Total'", "not_in", ["Total"], 30),
    ],
)
def test_only_a_positive_match_brings_a_total_back(
    call, sql, write, condition, operator, value, expected
):
    assert sql(f"SELECT sum(n) FROM t WHERE {condition}", write("t.csv", REPORT)) == [[expected]]
    filters = [{"column": "id", "operator": operator, "value": value}]
    total = [{"column": "n", "function": "sum"}]
    result = call("summarize_csv", path="t.csv", filters=filters, aggregations=total)
    assert result["rows"] == [{"sum_n": expected}]
    for warnings in (sql.warnings, " ".join(result["warnings"])):
        assert ("count here" in warnings) == (operator not in ("!=", "not_in"))


def test_a_column_has_one_type_in_sql_until_it_is_declared_text(sql, write):
    write("t.csv", "day,start,v / 25-01-24,9:05 AM,12.50 EUR / 03-02-24,1:00 PM,100 EUR")
    typed = sql("SELECT sum(v), max(day), min(start) FROM t", "t.csv")
    assert typed == [["112.50", "2024-02-03", "09:05:00"]]
    with pytest.raises(ToolError, match="Write '25-01-24' as '2024-01-25"):
        sql("SELECT v FROM t WHERE day = '25-01-24'", "t.csv")
    as_text = {"t": {"column_types": dict.fromkeys(["day", "start", "v"], "string")}}
    query = "SELECT v FROM t WHERE day = '25-01-24' AND start LIKE '%AM'"
    assert sql(query, "t.csv", options=as_text) == [["12.50 EUR"]]


def test_durations_add_up(call, sql, write):
    write("t.csv", "who,amount / a,7:30:00 / b,31:15:00")
    assert sql("SELECT sum(amount), sum(1) FROM t", "t.csv") == [["38:45:00", 2]]
    assert call("summarize_csv", path="t.csv", aggregations=SUM)["rows"] == [
        {"sum_amount": "38:45:00"}
    ]


def test_mixed_currencies_are_not_added(call, sql, write):
    write("t.csv", "who,amount / a,5 EUR / b,$6")
    with pytest.raises(ToolError, match=r'question.*"\$6"'):
        call("summarize_csv", path="t.csv", aggregations=SUM)
    with pytest.raises(ToolError, match="depends on a question"):
        sql("SELECT sum(amount) FROM t", "t.csv")


@pytest.mark.parametrize(
    ("column", "warning"),
    [
        ("city", "only in case"),
        ("land", "null_values"),
        ("id", None),
    ],
)
def test_keys_that_mislead_are_pointed_out_and_other_columns_are_not(
    call, sql, write, column, warning
):
    write("t.csv", "id,period,city,land,n / 1,2013.1,Ulm,NA,$1 / 2,2013.10,ulm,DE,NA")
    sql(f"SELECT {column}, count(*) FROM t GROUP BY 1", "t.csv")
    counted = call(
        "summarize_csv", path="t.csv", group_by=[column], aggregations=[{"function": "count"}]
    )
    for warnings in (sql.warnings, " ".join(counted["warnings"])):
        assert warning in warnings and "$" not in warnings if warning else not warnings


def test_grouping_two_spellings_of_one_number_is_a_question(sql, write):
    write("t.csv", "period,n / 2013.1,1 / 2013.10,2")
    with pytest.raises(ToolError, match=r'both "2013.1" and "2013.10"'):
        sql("SELECT period, count(*) FROM t GROUP BY 1", "t.csv")


def test_a_join_that_multiplies_rows_says_so(call, write):
    files = {
        "s": write("s.csv", "k,sold / a,1 / a,2 / b,3"),
        "g": write("g.csv", "k,goal / a,5 / b,6"),
    }

    def warnings(query):
        return " ".join(call("query_files", query=query, files=files).get("warnings", []))

    assert warnings("SELECT sum(sold) FROM s JOIN g USING (k)") == ""
    assert warnings("SELECT sum(sold) FROM g JOIN s ON s.k = g.k") == ""
    assert 'such as "a", are repeated in s' in warnings("SELECT sum(goal) FROM s JOIN g USING (k)")
    assert "are repeated in s" in warnings("FROM g x LEFT JOIN s y ON y.k = x.k")


def test_options_can_be_given_for_one_input_and_dropped_rows_are_shown(call, write):
    both = {
        "left_path": write("l.csv", "k,n / a,1 / b,2 / checked,9"),
        "right_path": write("r.csv", "k,n / a,1 / b,2"),
        "key_columns": ["k"],
    }
    result = call("compare_csv", **both, options={"skip_footer_rows": 1})
    assert 'r.csv: 1 row(s) at the end were left out: line 3 "b | 2"' in result["warnings"][1]
    result = call("compare_csv", **both, file_options={"l.csv": {"skip_footer_rows": 1}})
    assert (result["unchanged_rows"], result["removed_rows"], len(result["warnings"])) == (2, 0, 1)
