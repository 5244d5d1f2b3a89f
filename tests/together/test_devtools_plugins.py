"""`install` and `generate-types` with the data plugins and a real qsv."""

import json
import os
import runpy
import subprocess
import sys
import typing

import pytest

from mcp_host.testing import ServerProcess

ANSWER_IN_TEXT = {"qsv_get_working_dir", "qsv_set_working_dir"}


@pytest.fixture
def bare(tmp_path_factory):
    """A client's environment, with a home folder of its own."""
    home = str(tmp_path_factory.mktemp("home"))
    system = {name: os.environ[name] for name in ("SYSTEMROOT",) if name in os.environ}
    return system | dict.fromkeys(("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"), home)


@pytest.fixture
def mcp_host(bare, qsv, tmp_path):
    """Runs the command from a shell whose PATH has qsv."""
    path = os.pathsep.join([os.path.dirname(qsv), os.environ["PATH"]])

    def run(*words):
        command = [sys.executable, "-m", "mcp_host", *words]
        subprocess.run(command, cwd=tmp_path, env=bare | {"PATH": path}, check=True)

    return run


def test_the_installed_entry_finds_qsv_without_a_path(mcp_host, bare, tmp_path):
    (tmp_path / "a.csv").write_text("n\n1\n2\n3\n")
    mcp_host("install", "cursor", "--plugins=qsv")
    with open(os.path.join(bare["HOME"], ".cursor", "mcp.json"), encoding="utf-8") as file:
        entry = json.load(file)["mcpServers"]["mcp-host"]
    assert sum(word.startswith("qsv.") for word in entry["args"]) == 1
    with ServerProcess([entry["command"], *entry["args"]], env=bare) as server:
        assert server.call("qsv_count", input_file="a.csv")["output"].strip() == "3"


def test_our_tools_have_real_result_types(mcp_host, tmp_path):
    import duckdb

    duckdb.connect(tmp_path / "empty.duckdb").close()
    mcp_host("generate-types", "--output=tools.py")
    module = runpy.run_path(str(tmp_path / "tools.py"))
    results = {
        name: method.__annotations__["return"]
        for name, method in vars(module["Tools"]).items()
        if not name.startswith("_")
    }
    assert {"query_csv", "execute_sql", "qsv_stats", "get_record", "replace_text"} <= results.keys()
    untyped = {name for name, result in results.items() if not typing.is_typeddict(result)}
    assert untyped <= ANSWER_IN_TEXT
