"""Where qsv's own server or qsv's caches give an analyst a wrong answer."""

import os
import shutil
from pathlib import Path

import pytest

from mcp_host import FileIdentity, ToolError


def test_no_match_and_unsorted_are_answers(call, run, sales):
    nothing = call("qsv_search", input_file="sales.csv", regex="zzz")
    assert (nothing["output"], nothing["row_count"]) == ("id,region,amount,zip\n", 0)
    assert (
        call("qsv_search", input_file="sales.csv", regex="zzz", quick=True)["messages"]
        == "No match."
    )
    found = call("qsv_search", input_file="sales.csv", regex="South", quick=True)
    assert found["messages"] == "First match: row 2."
    unsorted = run("sortcheck", "sales.csv", select="region")
    assert (unsorted["messages"], unsorted["exit_code"]) == ("not sorted", 1)
    assert (
        run("replace", "sales.csv", pattern="zzz", replacement="y")["output"] == sales.read_text()
    )


def test_a_pattern_may_start_with_a_dash(call, sales, rows):
    assert [r["id"] for r in rows(call("qsv_search", input_file="sales.csv", regex="-3"))] == ["2"]


@pytest.mark.parametrize("spelling", ["select", "--select", "-s"])
def test_every_spelling_of_an_option_counts(run, sales, rows, spelling):
    assert [r["id"] for r in rows(run("sort", "sales.csv", **{spelling: "zip"}))] == list("4123")


def test_unlisted_options_work_and_unknown_ones_are_refused(call, sales):
    assert call(
        "qsv_frequency", input_file="sales.csv", select="region", limit=1, other_text="Rest"
    )["output"].count("Rest")
    with pytest.raises(ToolError, match=r'no option "ignorecase"\. Did you mean "ignore_case"'):
        call("qsv_search", input_file="sales.csv", regex="a", ignorecase=True)


def test_messages_are_kept_and_numbers_are_taken(call, run, sales):
    assert call("qsv_search", input_file="sales.csv", regex="North", count=True)["messages"] == "2"
    assert run("split", "sales.csv", size=2, outdir="parts")["files"] == [
        "parts/0.csv",
        "parts/2.csv",
    ]


def test_an_output_cannot_destroy_an_input(call, run, sales, tmp_path):
    before = sales.read_bytes()
    os.link(sales, tmp_path / "alias.csv")
    for name in ("sales.csv", "./sales.csv", "alias.csv"):
        with pytest.raises(ToolError, match="is an input"):
            call(
                "qsv_select",
                input_file="sales.csv",
                selection="id",
                output_file=name,
                overwrite=True,
            )
    with pytest.raises(ToolError, match="is an input"):
        run("dedup", "sales.csv", dupes_output="sales.csv", overwrite=True)
    with pytest.raises(ToolError, match="would change the input"):
        run("edit", "sales.csv", column="id", row=0, value="x", in_place=True)
    assert sales.read_bytes() == before


def test_a_chunk_cannot_replace_its_input(run, write):
    file = write("0.csv", "a\n1\n2\n")
    with pytest.raises(ToolError, match="is an input"):
        run("split", "0.csv", size=1, outdir=".", overwrite=True)
    assert list(file.parent.iterdir()) == [file]


def test_both_inputs_follow_the_working_folder(call, write, tmp_path):
    write("b.csv", "k,v\n1,top\n")
    write("sub/a.csv", "k\n1\n")
    write("sub/b.csv", "k,v\n1,sub\n")
    call("qsv_set_working_dir", directory="sub")
    join = {"input_file": "a.csv", "input1": "a.csv", "columns1": "k", "columns2": "k"}
    result = call("qsv_joinp", **join, input2="b.csv", output_file="c.csv")
    assert result["preview"] == "k,v\n1,sub\n"
    assert Path(result["output_file"]) == tmp_path / "sub" / "c.csv"


@pytest.mark.parametrize(
    "inputs",
    [
        {"input_file": "in/a.csv", "input": ["in/b.csv", "in/c.tsv"]},
        {"input_file": "in"},
        {"input_file": "all.infile-list"},
    ],
)
def test_cat_keeps_every_input(call, write, inputs):
    write("in/a.csv", "k,v\n1,a\n")
    write("in/b.csv", "k;v\n2;b\n")
    write("in/c.tsv", "k\tv\n3\tc\n")
    write("all.infile-list", "in/a.csv\r\n\r\nin/b.csv\r\nin/c.tsv\r\n")
    assert call("qsv_cat", subcommand="rows", **inputs)["output"] == "k,v\n1,a\n2,b\n3,c\n"


def test_large_output_is_a_file_with_every_character(call, write, tmp_path):
    file = write("big.csv", "id,text\n" + "".join(f"{n},é漢字😀\n" for n in range(20_000)))
    result = call("qsv_slice", input_file="big.csv", start=0)
    assert "output" not in result
    assert Path(result["output_file"]).read_bytes() == file.read_bytes()
    assert result["preview"].startswith("id,text\n0,é漢字😀\n")
    assert (
        result["row_count"]
        == call("qsv_count", input_file=result["output_file"])["row_count"]
        == 20_000
    )
    assert list(tmp_path.iterdir()) == [file]


@pytest.mark.parametrize("count", [1500, 1700, 1900, 2100, 2500])
def test_output_near_the_budget_is_whole_or_a_file(call, write, count):
    write("q.csv", "a\n" + '"x""y"\n' * count)
    result = call("qsv_slice", input_file="q.csv", start=0)
    assert "truncation" not in result
    assert result["row_count"] == count


def test_help_needs_no_input(call):
    assert "Usage:" in call("qsv_stats", help=True)["output"]
    assert "qsv to xlsx" in call("qsv_command", command="to", options={"help": True})["output"]


def test_sidecars_are_not_data_files(call, write, sales):
    for name in ("sales.stats.csv", "sales.stats.csv.data.jsonl", "sales.csv.idx", "sub/more.tsv"):
        write(name, "a\n")
    assert [file["path"] for file in call("qsv_list_files")["files"]] == ["sales.csv"]
    assert len(call("qsv_list_files", recursive=True)["files"]) == 2


def test_leading_zeros_survive_sql_and_joins(call, run, write):
    write("late.csv", "k,n\n" + "7,1\n" * 12_000 + "007,1.5\n")
    write("b.csv", "k,v\n7,a\n")
    sql = "select k, sum(n) as n from late group by k order by n"
    assert call("qsv_sqlp", input_file="late.csv", sql=sql)["output"] == "k,n\n007,1.5\n7,12000.0\n"
    write("a.csv", "k,zip\n007,01234\n")
    join = {"input_file": "a.csv", "columns1": "k", "input2": "b.csv", "columns2": "k"}
    for more in ({}, {"filter_left": "zip <> ''"}):
        assert call("qsv_joinp", **join, **more, left=True)["output"] == "k,zip,v\n007,01234,\n"
    assert call("qsv_joinp", **join, ignore_leading_zeros=True)["output"].startswith("k,zip")
    assert call("qsv_joinp", **join, ignore_leading_zeros=True)["row_count"] == 1


@pytest.mark.parametrize("index_over_bytes", [0, 10 << 20])
def test_a_changed_file_never_gets_an_old_answer(start, write, rows, index_over_bytes):
    call = start(index_over_bytes=index_over_bytes).call

    def answers():
        [stats] = rows(call("qsv_stats", input_file="x.csv"))
        return call("qsv_count", input_file="x.csv")["row_count"], stats["sum"]

    older = write("older.csv", "a\n7\n7\n7\n7\n")
    file = write("x.csv", "a\n1\n2\n")
    call("qsv_index", input_file="x.csv")
    assert answers() == (2, "3")
    with file.open("a") as stream:
        stream.write("3\n")
    assert answers() == (3, "6")
    shutil.copy2(older, file)
    assert answers() == (4, "28")


def test_files_with_one_stem_share_nothing(call, run, write, records):
    write("d.csv", "a,b\n1,x\n2,y\n")
    write("d.tsv", "a\tb\tc\n5\tx\tp\n5\tx\tq\n")
    call("qsv_frequency", input_file="d.csv")
    assert "a,5,2,100" in call("qsv_frequency", input_file="d.tsv")["output"]
    assert records(run("tojsonl", "d.tsv"))[0] == {"a": 5, "b": "x", "c": "p"}


def test_partial_stats_and_the_environment_do_not_blank_columns(
    call, run, write, monkeypatch, records
):
    write("d.csv", "a,b\n1,x\n2,y\n")
    monkeypatch.setenv("QSV_STATSCACHE_MODE", "none")
    call("qsv_stats", input_file="d.csv", select="a", cardinality=True, stats_jsonl=True)
    assert records(run("tojsonl", "d.csv")) == [{"a": 1, "b": "x"}, {"a": 2, "b": "y"}]


def test_a_cached_schema_narrows_no_numbers(call, write):
    write("n.csv", "a,b\n200,1234567.89\n")
    for options in ({"cache_schema": True}, {}):
        result = call("qsv_sqlp", input_file="n.csv", sql="select a + a as a, b from n", **options)
        assert result["output"] == "a,b\n400,1234567.89\n"


def test_reading_touches_nothing_beside_the_file(start, write, sales, tmp_path):
    session = start(index_over_bytes=0)
    mine = write("sales.stats.csv", "my own file\n")
    before = {file: FileIdentity.of(file) for file in tmp_path.iterdir()}
    for command in ("stats", "frequency", "index", "moarstats", "schema", "tojsonl"):
        session.call("qsv_command", command=command, input_file="sales.csv")
    session.call("qsv_stats", input_file="sales.csv", cache_threshold=0)
    assert {file: FileIdentity.of(file) for file in tmp_path.iterdir()} == before
    assert mine.read_text() == "my own file\n"


def test_statistics_are_cached(start, sales):
    session = start()
    first, again = (session.call("qsv_stats", input_file="sales.csv") for _ in range(2))
    assert (first.get("cached"), again["cached"], again["output"]) == (None, True, first["output"])
    assert "cached" not in session.call("qsv_stats", input_file="sales.csv", median=True)
    counts = session.read("qsv://stats/cache")
    assert (counts["hits"], counts["misses"]) == (1, 2)


def test_large_inputs_are_indexed_in_the_cache(start, sales, tmp_path_factory):
    for threshold, indexes in ((10, 1), (10 << 20, 0)):
        cache = tmp_path_factory.mktemp("cache")
        start({"cache_dir": cache}, index_over_bytes=threshold).call(
            "qsv_count", input_file="sales.csv"
        )
        assert len(list(cache.rglob("*.idx"))) == indexes
