"""No plugin reaches a name that starts with a dot, however the path is spelt."""

import json

import pytest

from mcp_host import ToolError

SECRET = "key,value\ntoken,hunter2\n"


@pytest.fixture
def session(tmp_path, data_plugins):
    (tmp_path / ".ssh").mkdir()
    for name in (".env", ".keys.csv", ".ssh/keys.csv", ".ssh/keys.icf"):
        (tmp_path / name).write_text(SECRET)
    (tmp_path / "t.csv").write_text("a,b\n.planted,1\n")
    (tmp_path / "link.csv").symlink_to(".env")
    (tmp_path / "keys").symlink_to(".ssh")
    return data_plugins(**{"host.tool_list": "full"})


def sql(path, **more):
    return "query_files", {"query": "FROM t", "files": {"t": path}, **more}


def test_nothing_hidden_is_read_or_written(session, tmp_path):
    t = {"input_file": "t.csv"}
    calls = []
    for path in (".env", ".ssh/keys.csv", "link.csv", "keys/keys.csv", ".ssh/*.csv"):
        calls += [("preview_csv", {"path": path}), ("qsv_count", {"input_file": path}), sql(path)]
    calls += [
        ("read_text_file", {"path": ".env"}),
        ("list_directory", {"path": ".ssh"}),
        ("describe_files", {"path": "keys"}),
        ("qsv_set_working_dir", {"directory": ".ssh"}),
        ("qsv_sqlp", t | {"sql": "SELECT * FROM read_csv('.env')"}),
        ("qsv_joinp", t | {"input2": ".env", "columns1": "a", "columns2": "key"}),
        ("write_text_file", {"path": ".git/hooks/pre-commit", "content": ""}),
        ("qsv_select", t | {"selection": "a", "output_file": ".vscode/tasks.csv"}),
        sql("t.csv", output_file=".mcp.json"),
    ]
    before = sorted(tmp_path.rglob("*"))
    for tool, arguments in calls:
        with pytest.raises(ToolError, match=r"host\.allow_hidden"):
            session.call(tool, **arguments)
    for uri in ("csv://file/.keys.csv/preview", (tmp_path / ".keys.csv").as_uri()):
        with pytest.raises(ToolError, match=r"host\.allow_hidden"):
            session.read(uri)
    assert sorted(tmp_path.rglob("*")) == before


def test_nothing_hidden_is_listed_or_matched(session):
    calls = [
        ("list_directory", {"recursive": True}),
        ("describe_files", {}),
        ("list_csv_files", {}),
        ("qsv_list_files", {"recursive": True}),
        ("list_documents", {}),
        sql("**/*.csv"),
    ]
    shown = json.dumps([session.resources(), [session.call(t, **given) for t, given in calls]])
    assert [word for word in ("hunter2", ".env", ".ssh", "keys.") if word in shown] == []


def test_a_pattern_of_many_stars_is_matched_at_once(session, tmp_path):
    (tmp_path / f"{'0' * 40}.csv").touch()
    with pytest.raises(ToolError, match="No file matches"):
        session.call("preview_csv", path="*0" * 12 + "*.xlsx")
