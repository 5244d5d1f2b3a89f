"""Where qsv itself gives a wrong answer, which is corrected or pointed out."""

import json
import sqlite3
from contextlib import closing
from functools import partial

import pytest

from mcp_host import ToolError


def test_count_agrees_with_other_commands_on_stray_quotes(call, write):
    write("p.csv", 'k,v\n1,5" pipe\n2,x\n3,6" pipe\n4,y\n')
    assert call("qsv_count", input_file="p.csv")["output"] == "4\n"
    assert call("qsv_sqlp", input_file="p.csv", sql="select * from p")["row_count"] == 4


def test_a_sum_of_a_column_with_an_error_cell_is_a_question(call, write):
    write("e.csv", "n\n1\n2\n#DIV/0!\n")
    with pytest.raises(ToolError, match=r'"#DIV/0!".*read_options.unreadable_cells'):
        call("qsv_sqlp", input_file="e.csv", sql="select sum(n) from e")


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_extsort_by_column_keeps_every_row_and_orders_them(run, write, rows, end):
    write("x.csv", end.join(["k,n", "abc,1", '"a\nz",2', "ab,3", ",4", "a,5", ""]))
    assert [row["n"] for row in rows(run("extsort", "x.csv", select="k"))] == list("45231")
    with pytest.raises(ToolError, match=r"line break\. Use sort"):
        run("extsort", "x.csv")
    write("y.csv", end.join(["k", "b", "a", ""]))
    assert run("extsort", "y.csv")["output"].split() == ["k", "a", "b"]


def test_keys_of_several_columns_are_not_run_together(run, write, rows):
    write("x.csv", "a,b\n1,23\n12,3\n")
    assert run("dedup", "x.csv", select="a,b")["row_count"] == 2
    with pytest.raises(ToolError, match="Use dedup"):
        run("extdedup", "x.csv", select="a,b")
    with pytest.raises(ToolError, match='"12,3" would get the hash of a different row'):
        run("enum", "x.csv", hash="1-")
    write("y.csv", "a,b\n1,23\n1,23\n2,3\n")
    first, same, other = (row["hash"] for row in rows(run("enum", "y.csv", hash="a,b")))
    assert first == same != other


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ("25.01.2024 03.02.2024", "Use sqlp with ORDER BY"),
        ("01/02/2024 02/01/2024", "ambiguous"),
        ("9 10 ?", "unreadable_cells"),
        ("9:05 10:05", "Use sqlp with ORDER BY"),
    ],
)
def test_a_sort_that_would_not_be_by_value_is_refused(run, write, cells, message):
    write("x.csv", "k,v\n" + "".join(f"x,{cell}\n" for cell in cells.split()))
    with pytest.raises(ToolError, match=message):
        run("sort", "x.csv", select="v")


@pytest.mark.parametrize("cells", ["2023-02-03 2024-01-25", "apple pear", "-3 9 10.5"])
def test_a_sort_is_by_value(run, write, cells):
    write("x.csv", "v\n" + "\n".join(reversed(cells.split())))
    result = run("sort", "x.csv", select="v")
    assert (result["output"].split()[1:], result["warnings"]) == (cells.split(), [])


def test_stats_takes_every_cell_of_a_text_column_into_its_range(call, write, rows):
    write("x.csv", "zip,n\n90210,1\n01234,2\n")
    of_zip = rows(call("qsv_stats", input_file="x.csv"))[0]
    assert (of_zip["min"], of_zip["max"], of_zip["avg_length"]) == ("01234", "90210", "")
    assert (
        call("qsv_sqlp", input_file="x.csv", sql="select max(zip) from x")["output"]
        == "zip\n90210\n"
    )


def test_a_date_in_the_files_own_form_is_refused_in_sql(call, write):
    write("x.csv", "k;day\na;25.01.2024\nb;03.02.2023\n")
    with pytest.raises(ToolError, match=r"write '01.01.2024' as in"):
        call("qsv_sqlp", input_file="x.csv", sql="select k from x where day > '01.01.2024'")
    iso = call("qsv_sqlp", input_file="x.csv", sql="select k from x where day > '2024-01-01'")
    assert iso["output"] == "k\na\n"


def test_diff_refuses_text_that_moved_between_cells(run, write):
    write("old.csv", "id,debit,credit\n1,5,\n2,7,\n")
    write("new.csv", "id,debit,credit\n1,5,\n2,,7\n")
    with pytest.raises(ToolError, match='"2", text moved'):
        run("diff", "old.csv", input_right="new.csv")
    every = {"columns1": "1-3", "input2": "old.csv", "columns2": "1-3"}
    assert run("exclude", "new.csv", **every)["output"] == "id,debit,credit\n2,,7\n"


def test_apply_computes_on_values_and_edits_text_as_written(run, write, rows):
    write("x.csv", "k;v\na;1.234,56\nb;2,5\n")
    doubled = run("apply calcconv", "x.csv", formatstr="{v} * 2", new_column="d")
    assert [float(row["d"]) for row in rows(doubled)] == [2469.12, 5]
    rounded = run("apply operations", "x.csv", operations="trim,round", column="v", formatstr="1")
    assert [row["v"] for row in rows(rounded)] == ["1234.6", "2.5"]
    write("money.csv", "k;v\na;1.234 €\nb;(2,50 €)\n")
    amounts = run("apply operations", "money.csv", operations="currencytonum", column="v")
    assert [float(row["v"]) for row in rows(amounts)] == [1234, -2.5]
    upper = run("apply operations", "x.csv", operations="upper", column="k")
    assert rows(upper)[0] == {"k": "A", "v": "1.234,56"}


def test_frequency_ignores_case_in_a_column_without_exact_repeats(call, write):
    write("x.csv", "k\nNorth\nnorth\nSouth\n")
    counts = partial(call, "qsv_frequency", input_file="x.csv", ignore_case=True)
    assert "k,north,2," in counts()["output"]
    assert json.loads(counts(json=True)["output"])["fields"][0]["frequencies"][0]["count"] == 2


def test_commands_that_read_cells_themselves_ask_about_local_numbers(call, run, write):
    write("x.csv", "k;n\na;1.200\nb;2,5\n")
    write("small.json", '{"properties": {"n": {"type": "number", "maximum": 100}}}')
    with pytest.raises(ToolError, match='would get "n" as it is written'):
        run("validate", "x.csv", json_schema="small.json")
    with pytest.raises(ToolError, match='would get "n" as it is written'):
        run("template", "x.csv", template="{{ n|float * 2 }};")
    assert run("template", "x.csv", template="{{ n }};")["output"] == "1.200;2,5;"
    steps = [
        {"command": "sqlp", "params": {"sql": "select * from _t_1"}},
        {"command": "template", "params": {"template": "{{ n|float * 2 }};"}},
    ]
    assert call("qsv_pipeline", input_file="x.csv", steps=steps)["output"] == "2400.0;5.0;"


def test_blank_lines_are_not_rows(call, write):
    write("b.csv", "a,b\n1,2\n3,4\n\n")
    assert call("qsv_slice", input_file="b.csv", index=-1)["output"] == "a,b\n3,4\n"
    assert (
        call("qsv_sqlp", input_file="b.csv", sql="select count(*) n from b")["output"] == "n\n2\n"
    )


def test_an_empty_header_loses_no_values(run, write, records):
    write("pandas.csv", ",v\n0,5\n1,5\n")
    assert [record["v"] for record in records(run("tojsonl", "pandas.csv"))] == [5, 5]


def test_tojsonl_invents_no_zeros_or_booleans(run, write, records):
    write("t.csv", "v,name\n1.5,tom\n,fred\n0,tom\n")
    assert records(run("tojsonl", "t.csv")) == [
        {"v": 1.5, "name": "tom"},
        {"v": None, "name": "fred"},
        {"v": 0, "name": "tom"},
    ]


def test_validate_finds_bad_rows_inside_a_pipeline(call, write):
    write("a.csv", "amt\n-3\n")
    write("s.json", '{"properties": {"amt": {"type": "integer", "minimum": 0}}}')
    steps = [{"command": "reverse"}, {"command": "validate", "params": {"json_schema": "s.json"}}]
    assert (
        call("qsv_pipeline", input_file="a.csv", steps=steps)["messages"]
        == "1 out of 1 records invalid."
    )


@pytest.mark.parametrize(
    ("selection", "header"),
    [
        ("a-b", "a-b"),
        ("2020", "2020"),
        ("2020,a-b", "2020,a-b"),
        (["x, y", "2020"], '"x, y",2020'),
        ("!a-b", '2020,"x, y"'),
        ("1-2", "a-b,2020"),
    ],
)
def test_column_names_need_no_escaping(call, write, selection, header):
    write("h.csv", 'a-b,2020,"x, y"\nu,v,w\n')
    assert (
        call("qsv_select", input_file="h.csv", selection=selection)["output"].splitlines()[0]
        == header
    )


def test_ignore_case_knows_accents(call, write):
    write("a.csv", "name\nÉlodie\n")
    assert call("qsv_search", input_file="a.csv", regex="élo", ignore_case=True)["row_count"] == 1


@pytest.mark.parametrize("more", [{}, {"filter_left": "n > 0"}])
def test_empty_keys_match_nothing(call, write, more):
    write("a.csv", 'k,n\n,1\n"",2\nx,3\n')
    join = {"input_file": "a.csv", "columns1": "k", "input2": "a.csv", "columns2": "k"}
    assert call("qsv_joinp", **join, **more)["row_count"] == 1
    assert call("qsv_sqlp", input_file="a.csv", sql="select count(k) from a")["output"] == "k\n1\n"


@pytest.mark.parametrize(
    ("kind", "count"),
    [
        ("left", 3),
        ("left_anti", 2),
        ("left_semi", 1),
        ("right", 4),
        ("right_anti", 3),
        ("right_semi", 1),
    ],
)
def test_outer_joins_keep_rows_with_empty_keys_once(call, write, kind, count):
    write("a.csv", "k,n\n,1\n,2\n5,3\n")
    write("b.csv", "j,m\n,1\n,2\n,3\n5,4\n")
    join = {"input_file": "a.csv", "columns1": "k", "input2": "b.csv", "columns2": "j"}
    assert call("qsv_joinp", **join, **{kind: True})["row_count"] == count


def test_a_full_join_asks_about_empty_keys(call, write, sales):
    write("a.csv", "id,n\n,1\n1,3\n")
    join = {"input_file": "a.csv", "columns1": "id", "columns2": "id", "full": True}
    with pytest.raises(ToolError, match="empty keys"):
        call("qsv_joinp", **join, input2="a.csv")
    assert call("qsv_joinp", **join, input2="a.csv", nulls=True)["row_count"] == 2
    assert call("qsv_joinp", **join, input2="sales.csv")["warnings"] == []


@pytest.mark.parametrize("header", ["v,k", "k,cost"])
def test_stacking_by_position_needs_the_same_names(call, write, header):
    write("a.csv", "k,v\nx,a\n")
    write("b.csv", f"{header}\ny,b\n")
    stack = partial(call, "qsv_cat", subcommand="rows", input=["a.csv", "b.csv"])
    with pytest.raises(ToolError, match="rowskey"):
        stack()
    assert stack(read_options={"column_names": ["k", "v"]})["output"] == "k,v\nx,a\ny,b\n"


@pytest.mark.parametrize(
    ("command", "text", "problem"),
    [
        ("jsonl", '{"a":1}\n{"a":2,"b":3}\n', 'drop "b"'),
        ("jsonl", '{"a":{"x":1}}\n{"a":{"y":2}}\n', 'drop "a.y"'),
        ("jsonl", '{"a":123456789012345678901}\n', "round 123456789012345678901"),
        ("json", '[{"a":12345678901234567.89}]', "round 12345678901234567.89"),
    ],
)
def test_json_is_converted_whole_or_not_at_all(run, write, command, text, problem):
    write(f"a.{command}", text)
    with pytest.raises(ToolError, match=problem):
        run(command, f"a.{command}")


def test_datefmt_reads_a_whole_column_in_one_order(run, write):
    write("d.csv", "day\n31/01/2024\n01/02/2024\n")
    assert run("datefmt", "d.csv", column="day", formatstr="%m")["output"] == "day\n01\n02\n"


def test_text_stays_text_in_a_workbook(call, write):
    file = write("f.csv", "note,id\n=1+1,12345678901234567890\n@x,9007199254740993\n")
    call("qsv_command", command="to xlsx", input_file="f.csv", output_file="f.xlsx")
    assert call("qsv_slice", input_file="f.xlsx", start=0)["output"] == file.read_text()


@pytest.mark.parametrize(
    ("options", "output"),
    [
        ({"start": -5}, "a\n1\n2\n3\n"),
        ({"start": -2}, "a\n2\n3\n"),
        ({"start": -5, "no_headers": True}, "a\n1\n2\n3\n"),
        ({"index": -1}, "a\n3\n"),
        ({"index": -4}, "a\n"),
    ],
)
def test_slice_counts_back_no_further_than_the_first_row(call, write, options, output):
    write("x.csv", "a\n1\n2\n3\n")
    assert call("qsv_slice", input_file="x.csv", **options)["output"] == output
    chain = [{"command": "reverse"}] * 2 + [{"command": "slice", "params": options}]
    assert call("qsv_pipeline", input_file="x.csv", steps=chain)["output"] == output


def test_an_empty_number_is_null_in_sqlite(call, write, tmp_path):
    write("my data.csv", "k,n,x\na,4,1.5\nb,,\n")
    call("qsv_command", command="to sqlite", input_file="my data.csv", output_file="x.db")
    with closing(sqlite3.connect(tmp_path / "x.db")) as database:
        (table,) = database.execute("select name from sqlite_master").fetchone()
        found = database.execute(f'select avg(n), count(x), count(*) from "{table}"').fetchone()
    assert found == (4, 1, 2)


def test_a_json_record_of_nulls_is_a_row(call, write):
    write("x.jsonl", '{"a":1,"b":2}\n{"a":null,"b":null}\n')
    assert call("qsv_count", input_file="x.jsonl")["row_count"] == 2


def test_stats_keeps_the_decimals_that_a_column_has(call, write, rows):
    write("x.csv", "rate,cost\n0.00001,70000000000.10\n0.00002,0.20\n")
    result = call("qsv_stats", input_file="x.csv")
    assert [float(row["sum"]) for row in rows(result)] == [0.00003, 70000000000.3]
    assert result["warnings"] == []


def test_patterns_match_letters_not_bytes(run, write):
    write("x.csv", "k\nÉcole\n")
    write("patterns.txt", "^\\w+$\n")
    assert run("search", "x.csv", regex=r"^\w+$")["row_count"] == 1
    assert run("searchset", "x.csv", regexset_file="patterns.txt")["row_count"] == 1
    assert run("replace", "x.csv", pattern="^.", replacement="E")["output"] == "k\nEcole\n"


def test_diff_refuses_a_repeated_key(run, write):
    write("old.csv", "a,t\n1,x\n2,y\n")
    write("new.csv", "a,t\n1,x\n1,z\n2,y\n")
    with pytest.raises(ToolError, match='"1" repeats'):
        run("diff", "old.csv", input_right="new.csv")
    keyed = run("diff", "old.csv", input_right="new.csv", key="a,t")
    assert (keyed["output"], keyed["warnings"]) == ("diffresult,a,t\n+,1,z\n", [])


@pytest.mark.parametrize(
    "script",
    [
        "-- one; it's all\nselect a from x where b = 'p;--q';\n",
        "select 2 /* ; */;\nselect min(a) a from x",
    ],
)
def test_semicolons_in_a_script_s_comments_and_texts(run, write, script):
    write("x.csv", "a,b\n1,p;--q\n2,r\n")
    write("q.sql", script)
    assert run("sqlp", "x.csv", sql="q.sql")["output"] == "a\n1\n"


def test_datefmt_keeps_a_time_s_own_zone(run, write):
    write("x.csv", "t\n2024-01-01T23:00:00-05:00\n")
    result = run("datefmt", "x.csv", column="t", input_tz="Asia/Tokyo")
    assert result["output"] == "t\n2024-01-02T04:00:00+00:00\n"
