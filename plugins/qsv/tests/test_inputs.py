"""Files as people save them."""

import csv
import gzip
import io
import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mcp_host import ToolError

TARGETS = Path(__file__).parents[3] / "examples" / "data" / "targets.xlsx"
MESSY = {
    "semicolons.csv": "city;amount\nKöln;1.200,50\nBonn;2,25\nUlm;\n",
    "title.csv": "Sales report\n\ncity,amount\nKöln,1200.50\nBonn,2.25\nUlm,\n",
    "missing.csv": "city,amount\nKöln,1200.50\nBonn,2.25\nUlm,NA\n",
    "money.csv": 'city,amount\nKöln,"$1,205.00"\nBonn,($2.25)\nUlm,-\n',
    "windows.csv": "city,amount\r\nKöln,1200.5\r\nBonn,2.25\r\nUlm,\r\n".encode("cp1252"),
    "unicode.txt": "city\tamount\nKöln\t1200.5\nBonn\t2.25\nUlm\t\n".encode("utf-16"),
    "packed.tsv.gz": gzip.compress("city\tamount\nKöln\t1200.5\nBonn\t2.25\nUlm\t\n".encode()),
    "late.jsonl": '{"city":"Köln","amount":1200.5}\n\n'
    '{"amount":2.25,"city":"Bonn"}\n{"city":"Ulm"}\n',
    "wrapped.json": '{"data":[{"city":"Köln","amount":1200.50},{"city":"Bonn","amount":2.25},'
    '{"city":"Ulm","amount":null}]}',
}


@pytest.mark.parametrize("name", MESSY)
def test_messy_files_give_the_clean_sum(call, write, rows, name):
    write(name, MESSY[name])
    sql = "select sum(amount) as total, count(*) as n, min(city) as a from _t_1 where city <> 'K'"
    assert call("qsv_sqlp", input_file=name, sql=sql)["output"] == "total,n,a\n1202.75,3,Bonn\n"
    [stats] = rows(call("qsv_stats", input_file=name, select="amount"))
    assert (stats["sum"], stats["nullcount"]) == ("1202.75", "1")
    assert call("qsv_search", input_file=name, regex="Köln")["row_count"] == 1


def test_commands_that_move_cells_keep_their_spelling(call, write, rows):
    write("a.csv", MESSY["semicolons.csv"])
    assert rows(call("qsv_slice", input_file="a.csv", len=1))[0]["amount"] == "1.200,50"
    assert "plain numbers" in call("qsv_stats", input_file="a.csv")["warnings"][0]


def test_ambiguous_numbers_are_never_guessed_silently(call, write):
    write("a.csv", "k;n\na;1.234\nb;2.000\n")
    query = {"input_file": "a.csv", "sql": "select sum(n) as n from a"}
    with pytest.raises(ToolError, match=r"ambiguous.*read_options\.decimal_separator"):
        call("qsv_sqlp", **query)
    with pytest.raises(ToolError, match="ambiguous"):
        call("qsv_stats", input_file="a.csv")
    assert (
        call("qsv_sqlp", **query, read_options={"decimal_separator": ","})["output"] == "n\n3234\n"
    )


def test_a_cell_that_is_no_number_is_a_question(call, write, rows):
    write("a.csv", "n\n1\n2\nlots\n")
    with pytest.raises(ToolError, match='"lots"'):
        call("qsv_stats", input_file="a.csv")
    result = call("qsv_stats", input_file="a.csv", read_options={"null_values": ["lots"]})
    assert rows(result)[0]["sum"] == "3"


def test_day_first_dates_sort_as_dates(call, write):
    write("d.csv", "day\n31/01/2024\n01/02/2024\n")
    assert (
        call("qsv_sqlp", input_file="d.csv", sql="select max(day) d from d")["output"]
        == "d\n2024-02-01\n"
    )
    sql = "select extract(month from day) as m from d"
    assert (
        call("qsv_sqlp", input_file="d.csv", sql=sql, try_parsedates=True)["output"] == "m\n1\n2\n"
    )


def test_files_without_a_header(call, write):
    write("n.csv", "1;2\n3;4\n")
    assert (
        call("qsv_select", input_file="n.csv", selection="2", no_headers=True)["output"] == "2\n4\n"
    )
    options = {"header_mode": "none"}
    assert (
        call("qsv_slice", input_file="n.csv", len=1, read_options=options)["output"]
        == "column_1,column_2\n1,2\n"
    )


def test_warnings_about_the_file_are_passed_on(call, write):
    write("r.csv", "a,b\n1,2\n3\nTotal,2\n")
    result = call("qsv_count", input_file="r.csv", read_options={"malformed_rows": "keep"})
    warnings = " ".join(result["warnings"])
    assert "line 3 has 1 of 2 cells" in warnings
    assert 'read_options.totals="keep"' in warnings


def test_a_very_large_file_is_judged_by_its_start_once_the_caller_agrees(start, write):
    write("big.csv", "zip,n\n" + '01234,1\n"0\n1",1\n' * 500)
    call = start(max_scan_bytes=500).call
    query = {"input_file": "big.csv", "sql": "select first(zip) z, sum(n) n from big"}
    with pytest.raises(ToolError, match="only its start"):
        call("qsv_sqlp", **query)
    result = call("qsv_sqlp", **query, read_options={"totals": "keep"})
    assert result["output"] == "z,n\n01234,1000\n"


def test_a_json_number_has_a_decimal_point_whatever_its_neighbours(call, write):
    write("a.json", '[{"n": 1.234, "note": "2,5"}]')
    assert call("qsv_sqlp", input_file="a.json", sql="select n from a")["output"] == "n\n1.234\n"


def test_json_keeps_late_keys_digits_and_nesting(call, write):
    write("a.jsonl", '{"id":12345678901234567890}\n{"id":2,"at":{"x":1.10},"tags":["a",1]}\n')
    assert call("qsv_slice", input_file="a.jsonl", start=0)["output"] == (
        'id,at,tags\n12345678901234567890,,\n2,"{""x"":1.10}","[""a"",1]"\n'
    )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", '{"a":1}\n{oops\n', "line 2"),
        ("a.json", "[1, 2", "not valid JSON"),
        ("a.xlsx", b"PK\x03\x04 cut short", "a.xlsx (cannot be read|is damaged)"),
        ("a.csv.gz", gzip.compress(b"a\n1\n" * 99, mtime=0)[:-12], "damaged|unpacks to more"),
        ("a.zip", b"PK\x03\x04 cut short", "damaged"),
    ],
)
def test_unreadable_files_are_explained(call, write, name, content, message):
    write(name, content)
    with pytest.raises(ToolError, match=message):
        call("qsv_count", input_file=name)


@pytest.mark.parametrize("kind", ["xlsx", "ods"])
def test_workbooks_are_written_and_read_by_sheet(call, write, sales, kind):
    write("other.csv", "x\ny\n")
    book = f"book.{kind}"
    call(
        "qsv_command", command=f"to {kind}", args={"input": ["sales.csv", "other.csv"], kind: book}
    )
    first = call("qsv_slice", input_file=book, start=0)
    assert first["output"] == sales.read_text()
    assert "other" in first["warnings"][0]
    for choice in ({"sheet": "OTHER"}, {"sheet": "-1"}, {"input_file": f"{book}#other"}):
        assert call("qsv_slice", **{"input_file": book} | choice, start=0)["output"] == "x\ny\n"
    assert (
        call("qsv_command", command="excel", input_file=book, sheet="other")["output"] == "x\ny\n"
    )
    for command in ("count", "excel"):
        with pytest.raises(ToolError, match=r'"othr".* Did you mean "other"'):
            call("qsv_command", command=command, input_file=book, sheet="othr")


def test_numbers_typed_as_text_in_a_workbook_are_not_guessed(call, write):
    write("t.csv", "k;n\na;x\nb;10,800\nc;9,500\n")
    call(
        "qsv_command",
        command="to xlsx",
        input_file="t.csv",
        read_options={"column_types": {"n": "string"}},
        output_file="t.xlsx",
    )
    options = {"input_file": "t.xlsx", "read_options": {"null_values": ["x"]}}
    with pytest.raises(ToolError, match="ambiguous"):
        call("qsv_sqlp", sql="select sum(n) from t", **options)


def test_the_example_workbook(call, write):
    write("targets.xlsx", TARGETS.read_bytes())
    result = call("qsv_frequency", input_file="targets.xlsx", sheet="2025", select="region")
    assert result["row_count"] == 4


cells = st.text(alphabet='ab ,;"\né', max_size=5).map("x{}x".format)


@settings(
    derandomize=True,
    max_examples=10,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(
    table=st.lists(st.tuples(cells, cells), min_size=1, max_size=5),
    delimiter=st.sampled_from(",;\t"),
)
def test_cells_pass_through_unchanged(call, write, table, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("one", "two"), *table])
    write("any.csv", text.getvalue())
    result = call("qsv_sqlp", input_file="any.csv", sql="select * from _t_1", delimiter=delimiter)
    assert list(map(tuple, csv.reader(io.StringIO(result["output"]))))[1:] == table


@pytest.mark.parametrize(
    ("more", "output"),
    [
        ("b.csv,c.csv", "n\n1\n2\n3\n"),
        ('["b.csv", "c.csv"]', "n\n1\n2\n3\n"),
        ("a.csv,b.csv", "n\n1\n2\n"),
        ('["a.csv", "b.csv"]', "n\n1\n2\n"),
        ("b.csv,d.csv", "n\n1\n4\n"),
    ],
)
def test_the_command_line_takes_several_inputs(
    program, write, tmp_path, shared_cache, more, output
):
    for number, name in enumerate(["a.csv", "b.csv", "c.csv", "b.csv,d.csv"], 1):
        write(name, f"n\n{number}\n")
    settings = [f"--set=qsv.bin_path={program}", f"--set=host.cache_dir={shared_cache}"]
    command = [sys.executable, "-m", "mcp_host", "call", "--plugins=qsv", *settings]
    arguments = ["qsv_cat", "subcommand=rows", "input_file=a.csv", f"input={more}"]
    printed = subprocess.check_output([*command, *arguments], cwd=tmp_path)
    assert json.loads(printed)["output"] == output


REPORT = "Sales\n\nregion,n,price\nEast,10,$1\nWest,20,$2\nTotal,30,$3\n\nSource: us\n"


@pytest.mark.parametrize(
    ("condition", "expected"),
    [("n > 0", 30), ("region IN ('East', 'Total')", 40), ("NOT region = 'Total'", 30)],
)
def test_totals_count_only_where_sql_asks_for_them(call, write, condition, expected):
    write("r.csv", REPORT)
    result = call("qsv_sqlp", input_file="r.csv", sql=f"select sum(n) n from r where {condition}")
    assert result["output"] == f"n\n{expected}\n"
    assert not any("price" in warning for warning in result["warnings"])


def test_a_slice_and_a_search_still_show_totals(call, write):
    write("r.csv", REPORT)
    assert call("qsv_slice", input_file="r.csv", start=-1)["output"].endswith("Total,30,$3\n")
    assert call("qsv_search", input_file="r.csv", regex="^Total")["row_count"] == 1
    chain = [{"command": "slice", "params": {"start": 0}}, {"command": "count"}]
    assert call("qsv_pipeline", input_file="r.csv", steps=chain)["row_count"] == 2


def test_a_pattern_is_one_table_without_the_output(call, write, tmp_path):
    write("in/a.csv", "k;n\na;1,5\n")
    write("in/b.csv.gz", gzip.compress(b"N,k\n2.25,b\n"))
    for _ in range(2):
        asked = {"sql": "select k, n from _t_1", "output_file": "in/all.csv.gz", "overwrite": True}
        call("qsv_sqlp", input_file="in/*", **asked)
        assert gzip.decompress((tmp_path / "in/all.csv.gz").read_bytes()) == b"k,n\na,1.5\nb,2.25\n"


def test_what_is_written_reads_back_and_formulas_are_escaped(call, write, tmp_path):
    write("a.csv", "k;n\n=a;3,625\nb;2,5\n")
    result = call("qsv_search", input_file="a.csv", regex="a", output_file="b.csv")
    assert any("apostrophe" in warning for warning in result["warnings"])
    assert "'=a" in (tmp_path / "b.csv").read_text()
    assert call("qsv_sqlp", input_file="b.csv", sql="select n from b")["output"] == "n\n3.625\n"


def test_keys_that_mislead_are_pointed_out(call, write):
    def warnings(file, sql):
        return " ".join(call("qsv_sqlp", input_file=file, sql=sql)["warnings"])

    write("p.csv", "k,period\na,2013.1\nb,2013.10\n")
    with pytest.raises(ToolError, match=r'"2013.1" and "2013.10"'):
        warnings("p.csv", "select count(distinct period) from p")
    assert "2013.10" not in warnings("p.csv", "select k, max(period) from p group by k")
    write("c.json", '[{"postCode": "A"}, {"postcode": "B"}]')
    assert "only in case" in warnings("c.json", "select * from c")


def test_the_file_resource_takes_a_uri_a_name_or_an_absolute_path(start, sales):
    for uri in (sales.as_uri(), "file:///sales.csv", f"file:///{sales.as_posix()}"):
        assert start().read(uri)["path"] == "sales.csv"
