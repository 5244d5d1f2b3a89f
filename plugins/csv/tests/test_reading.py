import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from mcp_host import ToolError
from mcp_host.testing import check_plugin
from mcp_host_csv import plugin


def test_keeps_the_contract():
    check_plugin(plugin)


def test_lists_csv_and_tsv_files_in_any_case(call, write):
    for name in ("b.CSV", "sub/a.tsv", "notes.txt", ".hidden/c.csv"):
        write("a\n1\n", name)
    assert call("list_csv_files") == {"result": ["b.CSV", "sub/a.tsv"]}


def test_inspect_judges_each_column(call, sales):
    found = call("inspect_csv", path=sales, sample_rows=1)
    assert found["possible_types"] == {
        "id": "integer",
        "region": "string",
        "day": "date",
        "amount": "decimal",
        "code": "string",
        "paid": "boolean",
    }
    assert (found["row_count"], found["malformed_rows"], found["warnings"]) == (5, 0, [])
    assert [row["amount"] for row in found["sample_rows"]] == ["10.50"]


def test_inspect_reports_all_that_it_inferred(call, write):
    text = "Umsätze\r\n\r\nTag;Betrag\r\n25.01.2024;1.234,50\r\n03.02.2024;7\r\n04.02.2024;1;x\r\n"
    found = call("inspect_csv", path=write(text.encode("cp1252")))
    assert (found["encoding"], found["delimiter"], found["skip_rows"]) == ("windows-1252", ";", 2)
    assert (found["decimal_separator"], found["date_formats"]) == (",", {"Tag": "%d.%m.%Y"})
    assert (found["row_count"], found["malformed_rows"], found["malformed_lines"]) == (3, 1, [6])
    for option in ("options.encoding", "options.skip_rows"):
        assert sum(option in warning for warning in found["warnings"]) == 1


def test_profile(call, sales):
    profile = call("inspect_csv", path=sales, profile=True)["profile"]
    assert profile["amount"] | {"commonest": None} == {
        "nulls": 1,
        "distinct": 4,
        "minimum": -4.5,
        "maximum": 10.5,
        "commonest": None,
    }
    assert (profile["day"]["minimum"], profile["day"]["maximum"]) == ("2023-12-01", "2024-03-14")
    assert profile["code"]["commonest"][:2] == [
        {"value": "007", "count": 2},
        {"value": "07", "count": 1},
    ]


@pytest.mark.parametrize("tool", ["preview_csv", "read_csv"])
def test_a_page_has_the_cells_as_text(call, sales, tool):
    assert call(tool, path=sales, offset=3, limit=1, columns=["code", "amount"]) == {
        "file": "sales.csv",
        "columns": ["code", "amount"],
        "rows": [{"code": "70", "amount": "1.10"}],
        "offset": 3,
        "returned_rows": 1,
        "has_more": True,
        "warnings": [],
    }
    assert call(tool, path=sales, offset=4)["has_more"] is False


def test_null_options(call, write):
    options = {"null_values": ["NULL"], "keep_empty_strings": False}
    rows = call("preview_csv", path=write("a,b,c\nNULL,,x\n"), options=options)["rows"]
    assert rows == [{"a": None, "b": None, "c": "x"}]


@pytest.mark.parametrize("tool", ["preview_csv", "query_csv"])
def test_pages_cut_by_the_budget_still_give_every_row_once(call, write, tool):
    path = write("n,text\n" + "".join(f"{n},{'x' * 300}\n" for n in range(1500)))
    seen, more = [], True
    while more:
        page = call(tool, path=path, offset=len(seen), limit=1000)
        assert page["returned_rows"] == len(page["rows"]) > 0
        seen += [int(row["n"]) for row in page["rows"]]
        more = page["has_more"]
    assert seen == list(range(1500))


def test_a_first_page_reads_only_the_start_and_a_later_one_finds_the_encoding(call, write):
    path = write(b"n,name\n" + b"1,plain\n" * 200_000 + "2,Größe\n".encode("cp1252"))
    assert call("preview_csv", path=path)["warnings"] == []
    last = call("preview_csv", path=path, offset=200_000)
    assert last["rows"] == [{"n": "2", "name": "Größe"}]
    assert "windows-1252" in last["warnings"][0]


def test_resources(serve, write):
    write("a,b\n" + "1,x\n" * 12, "sub dir/t.csv")
    session = serve(plugin)
    assert session.read("csv://files") == {"files": ["sub dir/t.csv"]}
    assert session.read("csv://file/sub%20dir%2Ft.csv/schema") == {
        "file": "sub dir/t.csv",
        "columns": ["a", "b"],
        "possible_types": {"a": "integer", "b": "string"},
    }
    assert session.read("csv://file/sub dir/t.csv/metadata")["row_count"] == 12
    assert len(session.read("csv://file/sub dir/t.csv/preview")["rows"]) == 10
    assert session.complete("csv://file/{name}/schema", "name", "t.") == ["sub dir/t.csv"]
    with pytest.raises(ToolError, match="outside"):
        session.read("csv://file/..%2Fx.csv/preview")


def test_wrong_names_get_the_near_one(call, sales):
    with pytest.raises(ToolError, match=r'No column "amont" in sales.csv. Did you mean "amount"\?'):
        call("preview_csv", path=sales, columns=["amont"])
    with pytest.raises(ToolError, match=r'Did you mean "sales.csv"'):
        call("preview_csv", path="sale.csv")
    with pytest.raises(ToolError, match='Did you mean "delimiter"'):
        call("preview_csv", path=sales, options={"delimeter": ";"})


def test_a_format_without_its_driver_names_the_package(call, write):
    if find_spec("mcp_host_excel"):
        pytest.skip("the excel package is installed")
    with pytest.raises(ToolError, match=r"mcp-host-excel.*Save it as CSV"):
        call("inspect_csv", path=write(b"PK\x03\x04", "book.xlsx"))


@pytest.mark.parametrize(
    ("name", "tool", "arguments"),
    [
        ("FILE_SIZE", "preview_csv", {"path": "sales.csv"}),
        ("ROWS", "inspect_csv", {"path": "sales.csv"}),
        ("COLUMNS", "preview_csv", {"path": "sales.csv"}),
        ("FIELD_LENGTH", "inspect_csv", {"path": "sales.csv"}),
        ("RETURNED_ROWS", "query_csv", {"path": "sales.csv", "limit": 3}),
        ("FILES", "list_csv_files", {}),
    ],
)
def test_each_limit_names_its_setting(serve, sales, write, name, tool, arguments):
    write("a\n", "one.csv"), write("a\n", "two.csv")
    with pytest.raises(ToolError, match=f"csv.max_{name.lower()}"):
        serve(plugin, env={f"CSV_MCP_MAX_{name}": "2"}).call(tool, **arguments)


def test_the_launcher_serves_its_root_and_reading_needs_no_engine(spawn, tmp_path_factory):
    root = tmp_path_factory.mktemp("root")
    (root / "a.csv").write_text("n;m\n1;2\n")
    env = {"CSV_MCP_ROOT": str(root), "PYTHONPROFILEIMPORTTIME": "1"}
    server = spawn(command=[Path(sys.executable).with_name("csv-mcp")], env=env)
    assert server.call("inspect_csv", path="a.csv")["sample_rows"] == [{"n": "1", "m": "2"}]
    assert " duckdb\n" not in server.stderr
    assert server.call("query_csv", path="a.csv")["matched_rows"] == 1
    server.close()  # so that all of stderr has arrived
    assert " duckdb\n" in server.stderr
    assert [file.name for file in root.iterdir()] == ["a.csv"]


def test_a_backslash_before_a_doubled_quote_in_a_cell_of_two_lines(call, write):
    write('Report\nid,note\n1,a\n2,"x\\""\ny"\n', "t.csv")
    assert call("query_csv", path="t.csv")["rows"][1:] == [{"id": "2", "note": 'x\\"\ny'}]
