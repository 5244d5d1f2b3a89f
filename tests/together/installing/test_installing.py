"""Installed as users install it, far from this checkout."""

import json
import subprocess
import sys
from collections import Counter
from decimal import Decimal

import anyio
import openpyxl
import pytest
from mcp import Client, StdioServerParameters
from uv import find_uv_bin

from environment import PLUGINS, ROOT, program
from mcp_host.cli.call import parse_pairs
from mcp_host.cli.render import result_text
from mcp_host.testing import ServerProcess

CHART = {"path": "targets.xlsx#2025", "mark": "bar", "x": "region", "y": "target"}
EAST = {"region": "East", "sum_target": 12950}

# The Trino client is an extra, and icf's table is for when the tables package is there.
IMPORT_ALL = """
import importlib, pkgutil, sys
package = importlib.import_module(sys.argv[1])
for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
    if ".trino." not in module.name and module.name != "mcp_host_icf.driver":
        importlib.import_module(module.name)
"""


def run(*words, cwd=None):
    done = subprocess.run(words, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def venv(tmp_path_factory):
    folder = tmp_path_factory.mktemp("venv")
    run(find_uv_bin(), "venv", "--no-project", "--python", sys.executable, folder)
    return folder


def test_pip_installs_chosen_plugins_from_a_git_url(clone, venv, examples, spawn):
    run(program(venv, "python"), "-m", "ensurepip")
    url = clone.as_uri().replace("file://", "git+file://localhost")
    run(
        program(venv, "python"),
        "-m",
        "pip",
        "install",
        "--no-compile",
        f"mcp-host[charts] @ {url}",
        cwd=venv,
    )
    server = spawn(command=[program(venv, "mcp-host"), "run"])
    assert [each["name"] for each in server.call("host_status")["plugins"]] == [
        "charts",
        "documents",
        "excel",
    ]
    assert server.call("create_chart", **CHART)["rows"][0] == EAST


@pytest.mark.parametrize("project", PLUGINS, ids=lambda project: project.name)
def test_each_package_has_all_that_it_imports_when_installed_alone(project, venv):
    run(find_uv_bin(), "pip", "install", "--python", venv, f"{ROOT}[{project.name}]", cwd=venv)
    run(program(venv, "python"), "-c", IMPORT_ALL, f"mcp_host_{project.name}")


def test_the_host_alone_brings_no_data_library(venv):
    run(find_uv_bin(), "pip", "install", "--python", venv, ROOT, cwd=venv)
    installed = run(find_uv_bin(), "pip", "freeze", "--python", venv)
    assert [name for name in ("google-re2", "chardet", "duckdb") if name in installed] == []


def test_the_readmes_commands_work_in_a_fresh_clone(clone, console):
    script = [sys.executable, clone / "scripts" / "run"]
    [(words, shown)] = console("README.md")
    result = json.loads(run(*script, *words, cwd=clone))
    assert (clone / "examples/data/output/targets.png").read_bytes().startswith(b"\x89PNG")
    assert result_text(result["structuredContent"]).splitlines()[: len(shown)] == shown
    with ServerProcess(script, cwd=clone.parent) as server:
        assert "sales.csv" in server.call("list_csv_files")["result"]
        assert server.call("execute_sql", query="SELECT count(*) FROM location")["rows"] == [[7]]


def test_the_walkthrough_from_wheels_through_the_official_client(clone, venv, examples, console):
    wheels = run(sys.executable, clone / "scripts" / "build").splitlines()
    run(find_uv_bin(), "pip", "install", "--python", venv, *wheels, cwd=venv)
    before = {file: file.read_bytes() for file in examples.iterdir()}
    env = {"MCP_HOST_CACHE_DIR": str(venv / "cache"), "QSV_MCP_BIN_PATH": str(venv / "no-qsv")}
    env["MCP_HOST_STATE_DIR"] = str(venv / "state")
    server = StdioServerParameters(
        command=program(venv, "mcp-host"), args=["run"], cwd=examples, env=env
    )

    async def work():
        async with Client(server) as client:
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            assert "qsv_command" not in tools
            chart = await client.call_tool("create_chart", CHART)
            assert chart.structured_content["rows"][0] == EAST
            for (_call, tool, *pairs), shown in console("docs/walkthrough.md"):
                result = await client.call_tool(
                    tool, parse_pairs(pairs, tools[tool].input_schema["properties"])
                )
                data = result.structured_content or {}
                text = f"Error: {result.content[0].text}" if result.is_error else result_text(data)
                assert set(shown) <= set(text.splitlines()), text

    anyio.run(work)
    lines = dict.fromkeys(before[examples / "site-visits.csv"].decode("cp1252").splitlines()[3:])
    expected = Counter()
    for _, _, _, region, _, _, cost in (line.split(";") for line in lines):
        expected[region] += Decimal(cost.replace(".", "").replace(",", "."))
    _, *report = openpyxl.load_workbook(examples / "output" / "report.xlsx").active.values
    assert {region: Decimal(str(cost)) for region, cost, _ in report} == expected
    assert {file: file.read_bytes() for file in examples.iterdir() if file.is_file()} == before
