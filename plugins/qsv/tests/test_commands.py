"""Every command that can run here, on real data."""

import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from mcp_host import ToolError
from mcp_host_qsv.commands.reviewed import REVIEWED

JOIN = {"columns1": "region", "input2": "bosses.csv", "columns2": "region"}
# The command, its arguments, and a text that its output or its messages must hold.
KEEP_MALFORMED = {"malformed_rows": "keep"}
CASES = [
    ("apply operations", {"operations": "upper", "column": "region"}, "1,NORTH"),
    ("apply dynfmt", {"formatstr": "{id}-{zip}", "new_column": "key"}, ",1-01234"),
    ("behead", {}, "1,North,10.5,01234\n"),
    ("cat rowskey", {"input": ["bosses.csv"], "group": "fstem"}, "bosses,,North,,,Ada"),
    ("count", {}, "4\n"),
    ("datefmt", {"input_file": "days.csv", "column": "day", "formatstr": "%Y"}, "day\n2024\n"),
    ("dedup", {"select": "region"}, "1"),
    ("diff", {"input_right": "changed.csv", "delimiter_right": ";"}, "+,1,West"),
    ("edit", {"column": "region", "row": 0, "value": "-x"}, "1,-x,10.5"),
    ("enum", {"start": 7}, "01234,7"),
    ("exclude", JOIN | {"-v": True}, "3,North"),
    ("explode", {"column": "amount", "separator": "."}, "1,North,5,"),
    ("extdedup", {"select": "region"}, "1,North,10.5,01234\n2,South,-3,02000\n4,East"),
    ("extsort", {"select": "region"}, "zip\n4,East"),
    ("fill", {"input_file": "gaps.csv", "selection": "b"}, "2,x"),
    ("fixlengths", {"input_file": "ragged.csv"}, "1,2,3\n4,,\n"),
    ("flatten", {}, "region  North"),
    ("fmt", {"out_delimiter": "|"}, "1|North"),
    ("foreach", {"column": "id", "command": "echo {}"}, "echo 4"),
    ("frequency", {"select": "region"}, "region,North,2,50"),
    (
        "geoconvert",
        {"input_file": "spot.geojson", "input_format": "geojson", "output_format": "csv"},
        "POINT(1 2)",
    ),
    ("headers", {"just_names": True}, "id\nregion\namount\nzip\n"),
    ("index", {}, "Ready"),
    ("input", {"skip_lines": 4}, "4,East"),
    ("join", JOIN, "01234,North,Ada"),
    ("joinp", JOIN, "1,North,10.5,01234,Ada"),
    ("joinp", {"cross": True, "input2": "bosses.csv"}, "2,South,-3,02000,North,Ada"),
    ("joinp", {"non_equi": "id_left > a_right", "input2": "gaps.csv"}, "02000"),
    ("json", {"input_file": "a.json", "jaq": ".rows"}, "a\n1\n"),
    ("jsonl", {"input_file": "a.jsonl"}, "a\n1\n"),
    ("luau map", {"new_columns": "twice", "main_script": "id * 2"}, "00501,8"),
    ("luau filter", {"main_script": "file:keep.txt"}, "zip\n4,East"),
    ("moarstats", {"advanced": True}, "kurtosis"),
    ("partition", {"column": "region", "outdir": "parts"}, "parts/North.csv"),
    ("pivotp", {"on_cols": "region", "index": "zip", "values": "id", "agg": "sum"}, "01234,1,0,0"),
    ("pseudo", {"column": "region"}, "3,0,200"),
    ("py map", {"new_column": "n", "expression": "int(id) + 1"}, "00501,5"),
    ("rename", {"headers": ["a", "b", "c", "d"]}, "a,b,c,d\n1,"),
    ("replace", {"pattern": "North", "replacement": "N"}, "1,N,"),
    ("reverse", {}, "zip\n4,East"),
    ("safenames", {"input_file": "ragged.csv", "read_options": KEEP_MALFORMED}, "a_b,c"),
    ("sample", {"sample_size": 4, "seed": 1}, "2,South"),
    ("schema", {}, '"required"'),
    ("schema", {"polars": True}, '"fields"'),
    ("search", {"regex": "^S"}, "zip\n2,South,-3,02000\n"),
    ("searchset", {"regexset_file": "patterns.txt"}, "zip\n4,East,7,00501\n"),
    ("select", {"selection": "2"}, "region\nNorth\n"),
    ("slice", {"start": -1}, "zip\n4,East,7,00501\n"),
    ("snappy check", {}, "Not a snappy file"),
    ("sniff", {}, "Num Records: 4"),
    ("sort", {"select": "amount", "numeric": True}, "02000\n4,East"),
    ("sortcheck", {}, "sorted"),
    ("split", {"size": 3, "output_file": "parts"}, "parts/3.csv"),
    ("sqlp", {"sql": "select sum(amount) as total from sales"}, "total\n214.5\n"),
    ("stats", {"select": "amount"}, "amount,Float,,214.5,"),
    ("table", {}, "id  region"),
    ("template", {"template": "{{region}}!"}, "South!"),
    ("to datapackage", {"datapackage": "package.json"}, "package.json"),
    ("to ods", {"output_file": "out.ods"}, "out.ods"),
    ("to parquet", {"parquet": "pq"}, "pq/sales.parquet"),
    ("tojsonl", {}, '{"id":1,"region":"North","amount":10.5,"zip":"01234"}'),
    ("transpose", {}, "id,1,2,3,4"),
    ("validate", {}, "Valid: 4 Columns"),
    ("validate schema", {"input_file": None, "json_schema": "positive.json"}, "Valid"),
]
FILES = {
    "bosses.csv": "region,boss\nNorth,Ada\n",
    "changed.csv": "id;region;amount;zip\n1;West;10.5;01234\n",
    "days.csv": "day\n2024-03-04\n",
    "gaps.csv": "a,b\n1,x\n2,\n",
    "ragged.csv": "a b,c\n1,2,3\n4\n",
    "spot.geojson": '{"type":"Feature","properties":{},'
    '"geometry":{"type":"Point","coordinates":[1,2]}}',
    "a.json": '{"rows": [{"a": 1}], "page": 1}',
    "a.jsonl": '{"a": 1}\n',
    "keep.txt": 'return region == "East"',
    "patterns.txt": "East\n",
    "positive.json": '{"$schema": "https://json-schema.org/draft/2020-12/schema",'
    '"properties": {"amount": {"type": "number", "minimum": 0}}}',
}


@pytest.fixture(autouse=True)
def files(write, sales):
    for name, content in FILES.items():
        write(name, content)


def test_every_command_has_a_case():
    elsewhere = {"excel", "fetch", "fetchpost"}
    needs_a_service = {"describegpt", "geocode"}
    newer = {"applydp", "blake3", "color", "denull", "fixedwidth", "implode", "pragmastat"}
    untested = elsewhere | needs_a_service | newer | {"synthesize"}
    assert {case[0].split()[0] for case in CASES} == REVIEWED.keys() - untested


@pytest.mark.parametrize(("command", "arguments", "expected"), CASES, ids=[c[0] for c in CASES])
def test_runs(start, tmp_path, command, arguments, expected):
    name = command.split()[0]
    session = start(allow_code=name in ("luau", "py", "foreach"))
    if name not in session.call("qsv_config")["commands"]:
        pytest.skip(f"This build of qsv has no {name}.")
    before = set(tmp_path.rglob("*.*"))
    result = session.call(
        "qsv_command", command=command, args={"input_file": "sales.csv"} | arguments
    )
    files = result.get("files", [])
    assert expected in "\n".join([result["output"], result.get("messages", ""), *files])
    assert set(tmp_path.rglob("*.*")) - before == {tmp_path / file for file in files}


def test_adds_a_table_to_an_existing_database(call, tmp_path):
    call("qsv_command", command="to sqlite", input_file="sales.csv", output_file="all.db")
    more = {"command": "to sqlite", "input_file": "bosses.csv", "output_file": "all.db"}
    with pytest.raises(ToolError, match="already exists"):
        call("qsv_command", **more)
    call("qsv_command", **more, overwrite=True)
    with closing(sqlite3.connect(tmp_path / "all.db")) as database:
        joined = database.execute("select zip, boss from sales natural join bosses").fetchall()
    assert sorted(joined) == [("01234", "Ada"), ("90210", "Ada")]


@pytest.mark.parametrize("name", ["x.tsv", "x.csv.sz", "x.parquet", "x.arrow", "x.jsonl", "x.json"])
def test_an_output_is_what_its_name_says_and_reads_back(call, tmp_path, name):
    made = call(
        "qsv_sqlp", input_file="sales.csv", sql="select id, zip from sales", output_file=name
    )
    assert (made["output_file"], made["row_count"]) == (name, 4)
    assert not (tmp_path / name).read_bytes().startswith(b"id,zip")
    assert call("qsv_slice", input_file=name, len=1)["output"] == "id,zip\n1,01234\n"


def test_a_misleading_name_is_refused(call):
    with pytest.raises(ToolError, match="to xlsx"):
        call("qsv_headers", input_file="sales.csv", output_file="x.xlsx")


def test_invalid_rows_are_an_answer_with_files(call, tmp_path):
    before = set(tmp_path.iterdir())
    schema = {"json_schema": "positive.json"}
    result = call("qsv_command", command="validate", input_file="sales.csv", args=schema)
    assert (result["exit_code"], result["messages"]) == (1, "1 out of 4 records invalid.")
    [invalid] = [file for file in result["files"] if file.endswith(".invalid")]
    assert call("qsv_select", input_file=invalid, selection="id")["output"] == "id\n2\n"
    assert set(tmp_path.iterdir()) == before


def test_validate_sees_the_file_as_it_is(call, write):
    write("bad.csv", "a;b\n1;2\n3;4\n5\n")
    assert call("qsv_command", command="validate", input_file="bad.csv")["exit_code"] == 1


def test_correlations_come_back_as_a_file(call, write):
    write("xy.csv", "x,y\n" + "".join(f"{n % 7},{n % 7 * 2}\n" for n in range(30)))
    [file] = call("qsv_moarstats", input_file="xy.csv", bivariate=True)["files"]
    assert Path(file).read_text().splitlines()[1].startswith("x,y,1")


def test_statistics_across_joined_files(call, write):
    write("x.csv", "k,x\n" + "".join(f"{n},{n % 7}\n" for n in range(30)))
    write("y.csv", "k;y\n" + "".join(f"{n};{n % 7 * 2}\n" for n in range(30)))
    join = {"join_inputs": "y.csv", "join_keys": "k,k", "bivariate": True}
    result = call("qsv_moarstats", input_file="x.csv", **join)
    assert "\ny,Integer," in result["output"]
    assert "\nx,y,1" in Path(result["files"][0]).read_text()


def test_side_outputs_are_written(call, tmp_path):
    options = {"select": "region", "dupes_output": "dupes.csv"}
    result = call("qsv_command", command="dedup", input_file="sales.csv", options=options)
    assert (result["row_count"], result["files"]) == (3, ["dupes.csv"])
    assert "North" in (tmp_path / "dupes.csv").read_text()


def test_lookups_in_templates_and_schemas_read_workspace_files(call, write):
    template = (
        '{% set ok = register_lookup("b", "bosses.csv") %}'
        '{% if id == "1" %}{{ region|lookup("b", "boss") }}{% endif %}'
    )
    result = call(
        "qsv_command", command="template", input_file="sales.csv", args={"template": template}
    )
    assert result["output"].strip() == "Ada"
    for place in ("bosses.csv", "bosses.csv|region", "mine;60|bosses.csv|0"):
        write("known.json", json.dumps({"properties": {"region": {"dynamicEnum": place}}}))
        result = call(
            "qsv_command",
            command="validate",
            input_file="sales.csv",
            args={"json_schema": "known.json"},
        )
        assert result["messages"] == "2 out of 4 records invalid."


def test_sql_reads_scripts_functions_and_many_tables(call, write):
    write(
        "q.sql",
        "-- _t_1 isn't used\ncreate table t as select * from READ_CSV('sales.csv');\n"
        "select min(zip) as z from t;",
    )
    assert call("qsv_sqlp", sql="q.sql")["output"] == "z\n00501\n"
    names = [write(f"n{n}.csv", f"n\n{n}\n").name for n in range(1, 12)]
    assert call("qsv_sqlp", input=names, sql="select n from _t_11")["output"] == "n\n11\n"
    with pytest.raises(ToolError, match="table's number"):
        call("qsv_sqlp", input_file="sales.csv", sql="select '_t_1' from sales")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such names.")
@pytest.mark.parametrize("name", ["a[1]*.csv", "-x.csv", "no extension", "it's $(a) é.csv"])
def test_odd_file_names(call, write, name):
    write(name, "a\n1\n")
    assert call("qsv_sqlp", input_file=name, sql="select a from _t_1")["output"] == "a\n1\n"
    assert call("qsv_select", input_file=name, selection="a")["output"] == "a\n1\n"


@pytest.mark.parametrize(
    ("command", "arguments", "message"),
    [
        ("srot", {}, 'Did you mean "sort"'),
        ("cat", {}, "Subcommands: rows, rowskey, columns"),
        ("search", {}, "needs regex"),
        ("count", {"input_file": None}, "needs input_file"),
        ("sort", {"reverse": "maybe"}, "is a switch"),
        ("sort", {"select": "a", "-s": "b"}, "given twice"),
        ("select", {"selection": "regoin"}, "Columns: id, region, amount, zip"),
        ("edit", {"column": "id", "row": 4, "value": "x"}, "no row 4"),
        ("count", {"read_options": {"delimeter": ";"}}, 'Did you mean "delimiter"'),
        ("count", {"sheet": "Sales"}, "no input is a workbook"),
        ("validate", {"json_schema": "patterns.txt"}, "not valid JSON"),
    ],
)
def test_errors_name_the_way_out(call, command, arguments, message):
    with pytest.raises(ToolError, match=message):
        call("qsv_command", command=command, args={"input_file": "sales.csv"} | arguments)
