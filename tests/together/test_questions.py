"""What a file shows is answered, what it leaves open is asked, and nothing else is."""

import ast
import json
import os
import re
from decimal import Decimal
from pathlib import Path

import duckdb
import openpyxl
import pytest

from environment import ROOT
from mcp_host import ToolError
from mcp_host.tabular import reading
from mcp_host.tabular.doubts import DOUBTS
from mcp_host.tabular.notices import FACTS
from mcp_host.testing import Session
from mcp_host_csv import plugin as csv_plugin
from mcp_host_duckdb.plugin import DuckDB

SUM, COUNT = "SELECT sum(n) FROM t", "SELECT count(*) FROM t"
FIRMS = " / ".join(f"Total Fitness {n},{n % 7 + 1}" for n in range(300))


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    places = {name: tmp_path_factory.mktemp(name) for name in ("root", "cache", "state")}
    settings = {
        "host.roots": [places["root"]],
        "host.cache_dir": places["cache"],
        "host.state_dir": places["state"],
    }
    with Session(csv_plugin, DuckDB, settings=settings) as session:
        yield session


@pytest.fixture
def folder(session, tmp_path):
    (folder := session.root / tmp_path.name).mkdir()
    return folder


@pytest.fixture
def write(folder):
    def write(text, name="t.csv", encoding="utf-8"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes((text.replace(" / ", "\n") + "\n").encode(encoding))

    return write


@pytest.fixture
def sql(session, folder):
    def run(query, name="t.csv", output_file=None, **options):
        files = {"t": f"{folder}/{name}"}
        output = {"output_file": str(folder / output_file)} if output_file else {}
        result = session.call(
            "query_files", query=query, files=files, options={"t": options}, **output
        )
        run.warnings = " ".join(result.get("warnings", []))
        return " / ".join(",".join(map(str, row)) for row in result["rows"])

    return run


@pytest.fixture
def write_sheet(folder):
    def write(rows, merged=()):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for cells in merged:
            book.active.merge_cells(cells)
        book.save(folder / "t.xlsx")

    return write


def codes_given_to(kind):
    sources = [*ROOT.glob("tables/mcp_host/**/*.py"), *ROOT.glob("plugins/*/mcp_host_*/**/*.py")]
    for file in sources:
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Call) and re.search(rf"\b{kind}$", ast.unparse(node.func)):
                code = node.args[1 if kind == "rows_notice" else 0] if node.args else None
                if isinstance(code, ast.Constant) and code.value not in ("", "doubt"):
                    yield code.value


def test_every_code_in_every_plugin_is_a_fact_or_a_doubt():
    facts, doubts = (
        {*codes_given_to("Notice"), *codes_given_to("rows_notice")},
        {*codes_given_to("Doubt")},
    )
    assert len(facts) > 20
    assert (facts - set(FACTS), doubts ^ set(DOUBTS), set(FACTS) & set(DOUBTS)) == (set(),) * 3


@pytest.mark.parametrize(
    ("text", "query", "answer"),
    [
        ("k,n / a,10 / b,20 / c,70 / Grand total,105", SUM, "100"),
        ("k,item,n / a,x,10 / b,y,20 / Total,,35", SUM, "30"),
        ("k,n / Rent, / flat,10 / shop,20 / Total for Rent,31 / Food, / bread,5", SUM, "35"),
        ("k,n / a,1 / b,2 / c,3", SUM, "6"),
        (",k / 0,a / 1,b / 2,c / 3,d", "SELECT count(*) FROM t", "4"),
        (f"firm,n / {FIRMS}", "SELECT count(*) FROM t", "300"),
        ("k,n / a,10 / b,20 / c,70 / Total,105", "SELECT min(n) FROM t", "10"),
        ("k,note,n / a,call back first,1 / b,,2 / c,,4 / d,paid in cash today,9 / e,,3",
         "SELECT count(*) FROM t WHERE note IS NULL", "3"),
        ("name,Current,1 - 30,31 - 60 / a,1,2,3 / b,4,5,6", 'SELECT sum("1 - 30") FROM t', "7"),
        ("k,n,,m / a,1,,2 / b,3,,4 / c,5,,7", "SELECT sum(n + m) FROM t", "22"),
        ("k,n / a,10.00 CR / b,2.50 DR", SUM, "7.50"),
        ("k,n / a,10.00 / b,2.50 CR", SUM, "-7.50"),
        ("k,n / a,10.00 / b,2.50 DR", SUM, "7.50"),
        ("k,d / a,3 février 2024 / b,15 janvier 2024", "SELECT min(d) FROM t", "2024-01-15"),
        ("p,n / Q4 2023,1 / Q1 2024,2 / Q3 2023,4", "SELECT n FROM t ORDER BY p", "4 / 1 / 2"),
        ("p / Oct / Nov / Jan / Feb", "SELECT min(p), max(p) FROM t", "Oct,Feb"),
        ("p / Apr / Aug / Dec / Feb", "SELECT min(p), max(p) FROM t", "Feb,Dec"),
        ("p,n / Dec 2023,1 / Apr 2024,2", "SELECT max(p) FROM t", "Apr 2024"),
        ("born / 13/02/57 / 14/03/24", "SELECT min(year(born)) FROM t", "1957"),
        ("rate,price / 12.5%,200.00", "SELECT (rate * price)::INT FROM t", "25"),
        ("a,b / 123456789012.34,987654321098.76", "SELECT a * b > 0 FROM t", "True"),
        ("size,n / 8,1 / XL,2 / 10,4 / 8,9", "SELECT size, sum(n) FROM t GROUP BY 1 ORDER BY 2",
         "XL,2 / 10,4 / 8,10"),
        ("k,n / a,'-5 / '=b,7", "SELECT min(k), sum(n) FROM t", "=b,2"),
        ("Title /  / k,n / a,1 /  / b,2", "SELECT source_line, k FROM t", "4,a / 6,b"),
        ("Title /  / k,n / a,1", "SELECT * FROM t WHERE source_line = 4", "a,1"),
        ("source_line,n / x,1", "SELECT source_line FROM t", "x"),
        ("size,n / 8,1 / XL,2 / 10,4", "FROM (FROM t) ORDER BY 2 DESC LIMIT 1", "10,4"),
        ("k,n / ----,--- / a,1 / b,2", "SELECT count(*), sum(n) FROM t", "2,3"),
        ("k,n / a,2 / b,1 / c,1 / d,2 / e,1 / f,1 / g,3", SUM, "11"),
        ("k,n / " + " / ".join(f"k{n},{2007 + n // 9}" for n in range(30)), COUNT, "30"),
        ("name,n / Al,7 / Bo,4 / Cy,9 / Max,2", SUM, "22"),
        ("k,n / Brought forward,50 / a,10 / b,-3", SUM, "57"),
        (",0,1 / 0,5,6 / 1,7,9", COUNT, "2"),
        ("k,n / count,12 / mean,5 / std,2 / min,1 / max,9", COUNT, "5"),
        ("k,n / Balance transfer,5 / Opening ballad,4", SUM, "9"),
    ],
)  # fmt: skip
def test_what_the_file_shows_is_answered(write, sql, text, query, answer):
    write(text)
    assert sql(query) == answer


@pytest.mark.parametrize(
    ("text", "query", "option", "answer"),
    [
        ("k,n / a,10 / b,20 / c,70 / Total,105", SUM, {"skip_lines": [5]}, "100"),
        ("k,n,rate / USA,600,1.5 / TX,101,2.1 / NY,202,0.7 / CA,297,1.9", SUM,
         {"skip_lines": [2]}, "600"),
        ("k,n / Opening balance,50 / a,10 / b,-3 / Closing balance,57", SUM,
         {"skip_lines": [2, 5]}, "7"),
        ("k,n / Who?,How many? / a,1 / b,2 / c,4", "SELECT count(*) FROM t",
         {"skip_lines": [2]}, "3"),
        ("5.5,x / 2.5,y", "SELECT count(*) FROM t", {"header_mode": "none"}, "2"),
        ("5.5,x", "SELECT count(*) FROM t", {"header_mode": "none"}, "1"),
        ("k,n / a,1 / Doe, J,0 / b,2", SUM, {"malformed_rows": "drop"}, "3"),
        ("k,n / a,1 / ,2 / b,4 / ,9", "SELECT sum(n) FROM t WHERE k = 'a'",
         {"fill_down": ["k"]}, "3"),
        ("n / 10 / 9 / pending / 100", "SELECT max(n) FROM t", {"unreadable_cells": {"n": "skip"}},
         "100"),
        ("n / 1.5 / <0.04 / 2.25", SUM, {"unreadable_cells": {"n": "number"}}, "3.79"),
        ("born / 13/02/85 / 14/03/45 / 15/04/92", "SELECT min(year(born)) FROM t",
         {"two_digit_years_from": {"born": 1930}}, "1945"),
        ("DOB / 13/02/38 / 14/03/45", "SELECT min(year(dob)) FROM t",
         {"two_digit_years_from": {"DOB": 1930}}, "1938"),
        ("k,n / East,30 / a,10 / b,20 / West,75 / a,50 / b,25 / Grand Total,105", SUM,
         {"skip_lines": [2, 5]}, "105"),
        ("k,n / a,11 / b,20 / East,31 / a,50 / b,27 / West,77", SUM, {"skip_lines": [4, 7]}, "108"),
        ("k,n / In,90 / A,31 / a,11 / b,20 / B,59 / a,50 / b,9 / Out,47 / C,47 / a,40 / b,7", SUM,
         {"skip_lines": [2, 3, 6, 9, 10]}, "137"),
        ("k,n / NY,202 / NY,212 / TX,101 / TX,111 / US,600 / US,630 / WA,297 / WA,307", SUM,
         {"skip_lines": [6, 7]}, "1230"),
        ("k,n / a,10 / b,20 / All regions,30", SUM, {"skip_lines": [4]}, "30"),
        ("k,n / a,10 / b,20 / Total,30 / Average,15 / Max,20", SUM, {"skip_lines": [5, 6]}, "30"),
        ("k,p,n / a,5,5 / b,6,12 / ,Subtotal,17 / ,Tax,2 / ,Total,19", SUM,
         {"skip_lines": [5]}, "17"),
        ("d,k,n / 2024-01-01,Brought forward,50 / 2024-01-02,a,7", SUM, {"skip_lines": [2]}, "7"),
        ("k,n / Brought forward,50 / a,7 / Carried forward,57", SUM, {"skip_lines": [2, 4]}, "7"),
        ("k,n / a,10 / b,20 / ,===== / Total,30", COUNT, {"skip_lines": [4]}, "2"),
        ("k,n / string,integer / a,1 / b,2 / c,4", COUNT, {"skip_lines": [2]}, "3"),
        ("name,city / Full name,Home city / Al,Rome / Bo,Oslo", COUNT, {"skip_lines": [2]}, "2"),
        ("A-100,bolt / A-101,nut / A-102,pin", COUNT, {"header_mode": "none"}, "3"),
        ("Al,al@x.org / Bo,bo@y.org", COUNT, {"header_mode": "none"}, "2"),
        ("a,,3 / b,4,5 / c,6,7", COUNT, {"header_mode": "none"}, "3"),
        ("g,k,n / A,, / ,x,1 / ,y,2 / B,, / ,x,4 / A,, / ,x,8", f"{SUM} WHERE g = 'A'",
         {"fill_down": ["g"]}, "11"),
        ("n / 5 kg / 900 g", "SELECT max(n) FROM t", {"unreadable_cells": {"n": "number"}}, "900"),
    ],
)  # fmt: skip
def test_what_it_leaves_open_is_asked_with_the_option(write, sql, text, query, option, answer):
    write(text)
    with pytest.raises(ToolError, match="The answer depends on") as error:
        sql(query)
    assert f"options.t.{next(iter(option))}=" in str(error.value)
    assert sql(query, **option) == answer


@pytest.mark.parametrize(
    "query",
    [
        "SELECT max(x) FROM (SELECT trim(n) AS x FROM t)",
        "WITH c(x) AS (SELECT n FROM t) SELECT max(x) FROM c",
        "SELECT max(x) FROM t AS u(x)",
        "SELECT max(COLUMNS(*)) FROM t",
        "SELECT max(replace(n, ',', '')) FROM t",
        "SELECT list_max(list(n)) FROM t",
        "FROM t ORDER BY ALL LIMIT 1",
        "FROM (FROM t) ORDER BY 1 LIMIT 1",
        "SELECT NULL AS x UNION ALL SELECT n FROM t ORDER BY x LIMIT 1",
        "SELECT min FROM (SUMMARIZE t)",
    ],
)
def test_no_way_through_a_query_orders_numbers_as_text(write, sql, query):
    write("n / 10 / 9 / pending / 100")
    with pytest.raises(ToolError, match=r'depends on a question.*"pending"'):
        sql(query)


def test_a_total_that_does_not_add_up_is_flagged(write, sql):
    write("k,n / a,10 / b,20 / Grand total,35.50")
    assert (sql(SUM), 'line 4 has 5.50 more in "n"' in sql.warnings) == ("30", True)


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1251", "Москва Казань Самара"),
        ("cp932", "東京都 大阪府 北海道"),
        ("cp1253", "Αθήνα Πάτρα Λάρισα"),
        ("mac_roman", "Müller José Größe"),
    ],
)
def test_text_that_is_not_western_is_asked_about_with_its_words(write, sql, encoding, words):
    write("city,n / " + " / ".join(f"{word},1" for word in words.split() * 3), encoding=encoding)
    with pytest.raises(ToolError, match=words.split()[0]):
        sql("SELECT DISTINCT city FROM t")
    assert sql(SUM) == "9"


@pytest.mark.parametrize(
    "name", ["Muñoz", "Ærø", "Þórður", "São João", "Größe ½ °C", "déçà", "£ – €"]
)
def test_western_text_is_not_asked_about(write, sql, name):
    write(f"k,n / {name},1", encoding="cp1252")
    assert sql("SELECT k FROM t") == name


def test_each_file_of_a_pattern_has_its_own_notation_options_and_folders(write, sql):
    write("k;n / a;1.234 / b;2,5 / c;open / d;open / e;open", "year=2023/t.csv")
    write("k,cost / f,1.5", "year=2024/u.csv")
    options = {"files": {"u.csv": {"rename": {"cost": "n"}}}, "unreadable_cells": {"n": "skip"}}
    by_year = "SELECT year, sum(n)::DOUBLE FROM t GROUP BY 1 ORDER BY 1"
    assert sql(by_year, "*/*.csv", **options) == "2023,1236.5 / 2024,1.5"


def test_identical_files_in_a_pattern_are_a_question(write, sql):
    for name in ("a.csv", "a (1).csv"):
        write("k,n / a,1 / b,5", name)
    with pytest.raises(ToolError, match="duplicate_files"):
        sql(SUM, "*.csv")
    assert sql(SUM, "*.csv", duplicate_files="once") == "6"


def test_a_column_that_one_file_names_differently_is_a_question(write, sql):
    write("k,n / a,1 / b,2", "a.csv")
    write("k,amount / c,4 / d,5", "b.csv")
    with pytest.raises(ToolError, match=re.escape('rename={"amount": "n"}')):
        sql(SUM, "*.csv")
    assert sql(SUM, "*.csv", rename={"amount": "n"}) == "12"
    assert sql(SUM, "*.csv", rename={"amount": "amount"}) == "3"
    assert sql(COUNT, "*.csv") == "4"


def test_the_parts_of_a_split_file_are_offered_the_first_ones_names(write, sql):
    write("k,n / a,1 / b,2", "a.csv")
    write("c,4 / d,5", "b.csv")
    own = {"b.csv": {"header_mode": "none", "column_names": ["k", "n"]}}
    with pytest.raises(ToolError, match=re.escape('"column_names": ["k", "n"]')):
        sql(SUM, "*.csv")
    assert sql(SUM, "*.csv", files=own) == "12"


def test_the_references_to_other_tables_work(write, sql):
    write("account,opening,closing / A,1,2 / B,3,4 /  / k,n / a,1 / b,2 / c,4 / d,9 / e,3")
    assert sql(SUM) == "19"
    [other] = re.findall(r"t\.csv#\S+", sql.warnings)
    assert sql("SELECT sum(closing) FROM t", other) == "6"


def test_merged_notes_above_a_table_do_not_move_its_header(write_sheet, sql):
    rows = [["Amounts are net"], ["and in euros"], ["k", "1 - 30", "n"], ["a", 1, 2], ["b", 3, 5]]
    write_sheet(rows, merged=["A1:C1", "A2:C2"])
    assert sql("SELECT sum(n), min(source_line) FROM t", "t.xlsx") == "7,4"


def test_a_sheet_shows_that_a_row_is_more_header_or_is_data(write_sheet, sql):
    write_sheet([["k", "n", "m"], [None, "of hires", "monthly"], ["a", 1, 2], ["b", 3, 5]])
    assert sql(SUM, "t.xlsx") == "4"
    write_sheet([["a", 71], ["b", 72], ["c", 73], ["d", 74]])
    assert sql(COUNT, "t.xlsx") == "4"
    write_sheet([["a", 15, None, 15], ["b", 3, 8, 2], ["c", 9, 1, 7]])
    assert sql(COUNT, "t.xlsx") == "3"
    write_sheet([["size", 10, 20, 20], ["b", 3, 8, 2], ["c", 9, 1, 7]])
    with pytest.raises(ToolError, match="header looks like data"):
        sql(COUNT, "t.xlsx")


def test_an_export_is_escaped_and_still_joins_with_its_source(write, sql, folder, session):
    write('=h,n / "=HYPERLINK(""x"")",-5 / +49 (30) 123-45,1 / -,2')
    sql("FROM t", output_file="o.csv")
    lines = (folder / "o.csv").read_text().splitlines()
    assert lines == ["'=h,n", '"\'=HYPERLINK(""x"")",-5', "+49 (30) 123-45,1", "-,2"]
    files = {"a": str(folder / "t.csv"), "b": str(folder / "o.csv")}
    joined = session.call("query_files", query="SELECT count(*) FROM a NATURAL JOIN b", files=files)
    assert joined["rows"] == [[3]]


@pytest.mark.parametrize(
    ("early", "late", "kind"), [("28/04/2024", "19/06/2024", "date"), ("9:30", "10:15", "time")]
)
def test_dates_and_times_in_json_are_not_ordered_as_text_unasked(write, sql, early, late, kind):
    write(json.dumps([{"k": "b", "v": late}, {"k": "a", "v": early}]), "t.json")
    assert sql("SELECT v FROM t ORDER BY k", "t.json") == f"{early} / {late}"
    with pytest.raises(ToolError, match=f'"v": "{kind}"'):
        sql("SELECT k FROM t ORDER BY v", "t.json")
    assert sql("SELECT k FROM t ORDER BY v", "t.json", column_types={"v": kind}) == "a / b"


def test_nested_json_is_usable_in_sql_and_its_decimals_are_exact(write, sql):
    write('{"data": [{"n": 0.1, "at": {"id": 1, "ID": 2}}, {"n": 0.2, "tags": ["a"]}]}', "t.json")
    assert (
        sql("SELECT sum(n), max(len(tags)), sum((t.at ->> 'ID')::INT) FROM t", "t.json")
        == "0.3,1,2"
    )


@pytest.mark.parametrize("suffix", ["json", "jsonl", "parquet", "xlsx", "csv.gz"])
def test_every_format_gives_both_engines_one_sum(write, sql, folder, session, suffix):
    write("k,n / 007,0.1 / 07,0.2 / x,1234567.89")
    sql("FROM t", output_file=f"o.{suffix}")
    wanted = [{"column": "n", "function": "sum"}, {"column": "k", "function": "unique_count"}]
    [row] = session.call("summarize_csv", path=str(folder / f"o.{suffix}"), aggregations=wanted)[
        "rows"
    ]
    by_sql = sql("SELECT sum(n), count(DISTINCT k) FROM t", f"o.{suffix}")
    assert by_sql == ",".join(map(str, row.values())) == "1234568.19,3"


def test_a_parquet_decimal_keeps_every_digit(folder, sql):
    digits = "1234567890123456789012345678.0123456789"
    duckdb.execute(f"COPY (SELECT {digits}::DECIMAL(38, 10) n) TO '{folder / 't.parquet'}'")
    assert sql(SUM, "t.parquet") == digits


def test_the_reported_cases_are_right_or_asked(serve):
    folder = Path(os.environ.get("MCP_HOST_CORPORA", "corpora")).absolute().with_name("table-cases")
    if not folder.is_dir():
        pytest.skip("no table-cases beside the corpora")
    session = serve(DuckDB, settings={"host.roots": [folder]})

    def values(rows):
        texts = [list(map(str, row)) for row in rows or ()]
        is_number = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?").fullmatch
        return [[Decimal(text) if is_number(text) else text for text in row] for row in texts]

    for case in json.loads((folder / "cases.json").read_bytes()):
        try:
            result = session.call("query_files", query=case["sql"], files={"t": case["file"]})
        except ToolError as error:
            assert re.search(case.get("or_a_question_that_matches", "^$"), str(error), re.I), case
        else:
            assert values(result["rows"]) == values(case["right"]), case


def test_a_small_report_is_scanned_once(write, sql, monkeypatch):
    scans, scan_file = [], reading.scan_file
    monkeypatch.setattr(reading, "scan_file", lambda *a: scans.append(a) or scan_file(*a))
    write("Costs /  / k,n / a,1 / b,2 / Total,3 / Source: the ledger")
    assert (sql(SUM), len(scans)) == ("3", 1)
    assert (sql(SUM, skip_lines=[], fill_down=[], malformed_rows="keep"), len(scans)) == ("3", 1)
