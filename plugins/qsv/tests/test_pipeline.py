import json
import os
import subprocess
import sys

import pytest

from mcp_host import ToolError
from mcp_host_qsv.tools.guidance import EXAMPLES


def steps(*pairs):
    return [{"command": command, "params": params} for command, params in pairs]


def test_chains_commands_with_sql_from_a_workbook(call, sales, tmp_path):
    call("qsv_command", command="to xlsx", input_file="sales.csv", output_file="book.xlsx")
    chain = steps(
        ("dedup", {}),
        ("search", {"regex": "North"}),
        ("sqlp", {"sql": "select min(zip) as zip, sum(amount) as total from book"}),
    )
    result = call("qsv_pipeline", input_file="book.xlsx", steps=chain, output_file="out.csv")
    assert (tmp_path / "out.csv").read_text() == "zip,total\n01234,210.5\n"
    assert [step["row_count"] for step in result["steps"]] == [4, 2, 1]


def test_a_decimal_comma_is_remembered_after_a_filter(call, write, rows):
    write("a.csv", "k;n\na;1,234\nb;2,5\n")
    result = call(
        "qsv_pipeline", input_file="a.csv", steps=steps(("search", {"regex": "^a"}), ("stats", {}))
    )
    assert rows(result)[1]["sum"] == "1.234"


def test_numbers_that_a_step_computed_keep_their_point(call, write):
    write("a.csv", "k;n\na;1,234\nb;2,5\n")
    chain = steps(
        ("sqlp", {"sql": "select n from a where k = 'a'"}),
        ("sqlp", {"sql": "select n * 2 as n from _t_1"}),
    )
    for options in ({}, {"decimal_separator": ","}):
        result = call("qsv_pipeline", input_file="a.csv", steps=chain, read_options=options)
        assert result["output"] == "n\n2.468\n"


def test_a_renamed_column_is_not_guessed(call, write):
    write("a.csv", "k;n\na;1.200\nb;2,5\n")
    rename, total = ("rename", {"headers": "k,m"}), ("sqlp", {"sql": "select sum(m) m from a"})
    assert (
        call("qsv_pipeline", input_file="a.csv", steps=steps(rename, total))["output"]
        == "m\n1202.5\n"
    )
    chain = steps(("slice", {"len": 1}), rename, total)
    assert call("qsv_pipeline", input_file="a.csv", steps=chain)["output"] == "m\n1200\n"


def test_empty_rows_survive_between_steps(call, write):
    write("a.csv", "k,v\na,1\nb,\n")
    chain = steps(("sqlp", {"sql": "select v from a"}), ("count", {}))
    assert call("qsv_pipeline", input_file="a.csv", steps=chain)["row_count"] == 2


@pytest.mark.parametrize(
    ("last", "message"),
    [
        (("sort", {"nope": 1}), 'no option "nope"'),
        (("join", {"columns1": "id", "input2": "../x.csv", "columns2": "id"}), "outside"),
        (("luau filter", {"main_script": "true"}), "allow_code"),
    ],
)
def test_every_step_is_checked_before_the_first_runs(start, wrap, sales, last, message):
    script = wrap()
    call = start(bin_path=script, landlock=False).call
    with pytest.raises(ToolError, match=f"Step 2 .*{message}"):
        call("qsv_pipeline", input_file="sales.csv", steps=steps(("reverse", {}), last))
    assert "reverse -- " not in script.with_suffix(".log").read_text()


def test_a_failure_names_its_step_and_leaves_nothing(start, sales, tmp_path):
    session = start()
    chain = steps(("dedup", {"dupes_output": "new/dupes.csv"}), ("select", {"selection": "nope"}))
    with pytest.raises(ToolError, match=r"Step 2 \(select\).*nope"):
        session.call("qsv_pipeline", input_file="sales.csv", steps=chain, output_file="out.csv")
    assert list(tmp_path.iterdir()) == [sales]
    assert list(session.host.cache.folder.glob("scratch/*")) == []


def test_limits(call, sales):
    with pytest.raises(ToolError, match="1 to 50 steps"):
        call("qsv_pipeline", input_file="sales.csv", steps=steps(("reverse", {})) * 51)
    with pytest.raises(ToolError, match=r"Step 1 .*only be the last"):
        call("qsv_pipeline", input_file="sales.csv", steps=steps(("count", {}), ("sort", {})))


@pytest.mark.skipif(sys.platform == "win32", reason="The line is for a POSIX shell.")
def test_the_shell_line_gives_the_same_output(call, write, program, tmp_path):
    write("my data.csv", "a-b,n\nit's $(touch x),2\nit's $(touch x),1\nother,3\n")
    chain = steps(
        ("search", {"regex": "it's $(touch x)", "literal": True}),
        ("select", {"selection": ["n", "a-b"]}),
        ("sqlp", {"sql": "select * from _t_1 order by n"}),
    )
    result = call("qsv_pipeline", input_file="my data.csv", steps=chain, show_shell=True)
    env = {"PATH": f"{program.parent}{os.pathsep}{os.defpath}", "HOME": str(tmp_path)}
    shell = subprocess.run(
        result["shell"], shell=True, cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert shell.stdout == result["output"] == "n,a-b\n1,it's $(touch x)\n2,it's $(touch x)\n"
    assert not (tmp_path / "x").exists()


def test_the_advertised_examples_run(start, write, sales):
    session = start()
    write("2025.csv", "region,target\nNorth,5\n")
    session.call(
        "qsv_command", command="to xlsx", input_file="2025.csv", output_file="targets.xlsx"
    )
    text = session.prompt("qsv_examples")
    for _, tool, arguments in EXAMPLES:
        assert json.dumps(arguments) in text
        assert session.call(tool, **arguments).get("exit_code", 0) == 0
    pattern = session.tools()["qsv_pipeline"]["description"].partition("COMMON PATTERN: ")[2]
    assert (
        session.call("qsv_pipeline", input_file="sales.csv", steps=json.loads(pattern))["row_count"]
        == 4
    )


def test_welcome_and_resources(start, sales, outside):
    session = start()
    assert "sales.csv" in session.prompt("qsv_welcome")
    assert sales.as_uri() in session.resources()
    assert session.read(sales.as_uri())["preview"] == sales.read_text().strip()
    with pytest.raises(ToolError, match="outside"):
        session.read((outside / "secret.csv").as_uri())


EVERYTHING = ("sqlp", {"sql": "select * from _t_1"})
FIRST_ROW = ("slice", {"len": 1})


@pytest.mark.parametrize("cells", ["1.234\nb;2.500", "1,234\nb;2,500"])
@pytest.mark.parametrize("before", [FIRST_ROW, EVERYTHING])
def test_an_earlier_step_does_not_settle_ambiguous_numbers(call, write, cells, before):
    write("x.csv", f"k;v\na;{cells}\n")
    chain = steps(before, ("sqlp", {"sql": "select sum(v) from _t_1"}))
    with pytest.raises(ToolError, match=r"Step [12] .*ambiguous"):
        call("qsv_pipeline", input_file="x.csv", steps=chain)


@pytest.mark.parametrize(
    ("before", "read_options", "output"),
    [
        ([], {}, "v,d\n1.234,2024-02-01\n"),
        ([("rename", {"headers": "amount,day"})], {}, "amount,day\n1.234,2024-02-01\n"),
        ([], {"column_types": {"v": "string"}}, 'v,d\n"1,234",2024-02-01\n'),
    ],
)
def test_the_rows_left_are_read_as_the_whole_file_was(call, write, before, read_options, output):
    write("x.csv", "v;d\n1,234;01/02/2024\n2,5;13/02/2024\n")
    chain = steps(*before, FIRST_ROW, EVERYTHING)
    result = call("qsv_pipeline", input_file="x.csv", steps=chain, read_options=read_options)
    assert result["output"] == output


def test_stacked_files_with_different_decimal_marks_are_not_read_alike(call, write):
    write("eu.csv", "k;v\na;1,234\nb;2,5\n")
    write("us.csv", 'k,v\na,"2,000"\nb,2.5\n')
    chain = steps(
        ("cat rows", {"input": "us.csv"}),
        ("search", {"regex": "a"}),
        ("sqlp", {"sql": "select sum(v) from _t_1"}),
    )
    with pytest.raises(ToolError, match=r"as 12,5 in eu\.csv and as 12\.5 in us\.csv"):
        call("qsv_pipeline", input_file="eu.csv", steps=chain)
    assert call("qsv_pipeline", input_file="??.csv", steps=chain[2:])["output"] == "v\n2006.234\n"
