"""The whole tool list, as a model meets it."""

import json
import re

import pytest

from mcp_host.schema.json_schema import lint

T = {"input_file": "t.csv"}
FILES = {"files": {"t": "t.csv"}}
DRY = {"path": "t.csv", "match": [{"column": "id", "operator": "=", "value": 1}]}
TOTAL = [{"column": "amount", "function": "sum"}]
STEPS = [{"command": "search", "params": {"regex": "x"}}, {"command": "stats"}]
IN_PLACE = {"path": "t.csv", "output_file": "t.csv", "overwrite": True}
TRIM = [{"operation": "trim_whitespace"}]
ROW = dict.fromkeys(["id", "net-price", "notes", "qty", "a", "b", "region", "amount"], 7)

# The tool, the example as its description writes it, the call, and something that the answer has.
EXAMPLES = [
    (
        "summarize_csv",
        json.dumps(TOTAL, separators=",:"),
        {"path": "t.csv", "group_by": ["region"], "aggregations": TOTAL},
        '"sum_amount": 4',
    ),
    (
        "update_rows",
        "dry_run=false",
        DRY | {"set": {"a": "y"}, "dry_run": False},
        '"file_written": true',
    ),
    ("delete_rows", "dry_run=false", DRY | {"dry_run": False}, '"file_written": true'),
    ("describe_database", "sales.*", {"table": "main.*"}, "location"),
    ("query_files", "DESCRIBE t", FILES | {"query": "DESCRIBE t"}, "BIGINT"),
    (
        "query_files",
        '{"t":{"delimiter":";"}}',
        FILES | {"query": "FROM t", "options": {"t": {"delimiter": ";"}}},
        "id,net-price",
    ),
    ("qsv_select", '["id","net-price"]', T | {"selection": ["id", "net-price"]}, "id,net-price\\n"),
    ("qsv_select", '"1-4"', T | {"selection": "1-4"}, "notes,qty\\n"),
    ("qsv_select", '"!notes"', T | {"selection": "!notes"}, "net-price,qty"),
    ("qsv_select", '"/^q/"', T | {"selection": "/^q/"}, '"qty\\n'),
    ("qsv_slice", "start -5", T | {"start": -5}, '"row_count": 5'),
    (
        "qsv_sqlp",
        "SELECT a, sum(b) FROM _t_1 GROUP BY a",
        T | {"sql": "SELECT a, sum(b) FROM _t_1 GROUP BY a"},
        "x,21",
    ),
    (
        "qsv_joinp",
        '"manytoone"',
        T | {"input2": "t.csv", "columns1": "id", "columns2": "id", "validate": "manytoone"},
        '"row_count": 6',
    ),
    ("qsv_cat", '"fstem"', T | {"subcommand": "rowskey", "group": "fstem"}, "\\nt,1,"),
    (
        "qsv_command",
        '{"select":"a","reverse":true}',
        T | {"command": "sort", "options": {"select": "a", "reverse": True}},
        '"row_count": 6',
    ),
    ("qsv_command", '"dedup"', T | {"command": "dedup"}, '"row_count": 6'),
    ("qsv_command", '"to xlsx"', T | {"command": "to xlsx", "output_file": "t.xlsx"}, "t.xlsx"),
    ("qsv_pipeline", json.dumps(STEPS, separators=",:"), T | {"steps": STEPS}, "net-price,Float"),
    ("append_rows", "overwrite=true", IN_PLACE | {"rows": [ROW]}, '"output_file": "t.csv"'),
    ("clean_csv", "overwrite=true", IN_PLACE | {"operations": TRIM}, '"output_file": "t.csv"'),
]


@pytest.fixture
def session(examples, data_plugins):
    rows = "".join(f"{n},1.5,n,2,x,{n},{'NS'[n % 2]},{n % 3}.5\n" for n in range(1, 7))
    (examples / "t.csv").write_text(f"id,net-price,notes,qty,a,b,region,amount\n{rows}")
    return data_plugins(**{"host.tool_list": "full"})


def test_it_keeps_to_what_clients_take(session):
    tools = session.tools()
    for name, tool in tools.items():
        assert (name, list(lint(tool["inputSchema"]))) == (name, [])
        assert len(name) <= 40
        assert 0 < len(tool["description"].encode()) <= 2000
        assert "[[" not in tool["description"]


def test_the_standard_list_is_small_and_the_rest_still_runs(tmp_path, data_plugins):
    (tmp_path / "t.csv").write_text("a\n1\n")
    session = data_plugins()
    tools = session.tools()
    listed = json.dumps([*tools.values()], separators=",:", ensure_ascii=False)
    assert len(listed.encode()) <= 40_000
    assert {"qsv_command", "qsv_search_tools", "preview_csv", "describe_files"} <= {*tools}
    for name in ("qsv_count", "qsv_config", "read_csv", "list_csv_files", "search_text"):
        assert name not in listed
    assert session.call("read_csv", path="t.csv")["rows"]
    (tmp_path / "a.icf").touch()
    session.host.refresh()
    assert "search_text" in session.tools()


def test_every_example_in_a_description_runs(session):
    tools = session.tools()
    for name, example, arguments, expected in EXAMPLES:
        assert json.dumps(example)[1:-1] in json.dumps(tools[name])
        assert expected in json.dumps(session.call(name, **arguments))
    patterns = {
        name: re.findall("COMMON PATTERN: (.*)", t["description"]) for name, t in tools.items()
    }
    # A pattern that names other tools is an order of calls, not an example.
    examples = {
        n
        for n, found in patterns.items()
        if found and not set(re.findall(r"\w+", found[0])) & {*tools}
    }
    assert examples <= {name for name, *_ in EXAMPLES}


def test_the_compact_list_of_every_plugin_keeps_its_promise(examples, data_plugins):
    tools = data_plugins(**{"host.tool_list": "compact"}).tools()
    listed = json.dumps([*tools.values()], separators=",:", ensure_ascii=False)
    assert len(tools) <= 12 and len(listed.encode()) <= 12_000
    assert '"type":[' not in listed and "anyOf" not in listed
    assert {"find_tools", "call_read_tool", "call_write_tool", "create_chart", "show_table"} <= {
        *tools
    }
    assert {"describe_files", "query_files", "summarize_csv"} <= {*tools}
