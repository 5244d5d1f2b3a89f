import json
import os
import re
import subprocess
import sys
import threading
import time
import venv
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from mcp_host import ToolError
from mcp_host.testing import check_plugin
from mcp_host_qsv.binary import landlock
from mcp_host_qsv.binary.program import parse_version
from mcp_host_qsv.commands import policy
from mcp_host_qsv.commands.calls import Call
from mcp_host_qsv.commands.reviewed import REVIEWED, unreviewed_parts
from mcp_host_qsv.plugin import Qsv
from mcp_host_qsv.settings import Settings
from mcp_host_qsv.tools.schemas import LISTED
from mcp_host_qsv.tools.service import Service


@pytest.fixture
def usages(start, program):
    binary = Service(Settings(bin_path=program), start().host).binary()
    found = binary.usages(binary.commands)
    assert found.keys() == binary.commands.keys()
    return found


def test_keeps_the_contract(program):
    check_plugin(Qsv, settings={"qsv.bin_path": program})


def test_keeps_the_contract_without_qsv(tmp_path):
    check_plugin(Qsv, settings={"qsv.bin_path": tmp_path / "absent"})


def test_every_command_parses(usages):
    assert len(usages) >= 60
    for usage in usages.values():
        assert usage.forms, usage.command
        assert not usage.flags.keys() & usage.positionals.keys(), usage.command
        described = usage.text.partition("Usage:")[2].partition("\n\n")[2]
        for spelling, value in re.findall(r"(?m)^ {1,6}(?:-\w,? +)?(--[\w-]+)([ =]<)?", described):
            flag = usage.flags.get(spelling[2:].replace("-", "_"))
            assert spelling == "--help" or bool(flag.placeholder) == bool(value), spelling


def test_quirks_of_the_help_texts(usages):
    assert usages["fill"].flags["groupby"].short == "-g"
    assert usages["exclude"].flags["v"].spelling == "-v"
    assert usages["joinp"].flags["left_by"].spelling == "--left_by"
    assert usages["json"].flags["select"].default == "1-"
    assert usages["fetch"].flags["http_header"].repeats
    assert usages["select"].flags["delimiter"].default is None
    assert usages["moarstats"].flags["join_inputs"].description.startswith("Additional")
    assert usages["cat"].subcommands == ["rows", "rowskey", "columns"]
    assert list(usages["split"].positionals) == ["outdir", "input"]
    assert usages["apply"].forms[2].required_flags == {"formatstr", "new_column"}


def test_every_value_that_looks_like_a_path_has_been_reviewed(usages, call):
    if call("qsv_config")["version"] != "14.0.0":
        pytest.skip("The tables of roles were made from qsv 14.0.0.")
    settings = Settings(allow_code=True, allow_network=True)
    assert usages.keys() - REVIEWED.keys() == policy.INTERACTIVE
    for usage in (usages[name] for name in usages.keys() & REVIEWED.keys()):
        names = (usage.flags.keys() | usage.positionals.keys()) - {"output", "in_place"}
        for form in usage.forms:
            everything = Call(usage, form, dict.fromkeys(names, "x"))
            assert "unreviewed" not in policy.check_call(everything, settings)
            assert unreviewed_parts(everything) == []


def test_the_list_is_small_and_offers_only_real_flags(start, usages):
    tools = start(allow_network=True).tools()
    del tools["host_status"]
    assert len(tools) == 20
    assert len(json.dumps(list(tools.values()), separators=(",", ":"))) <= 16_500
    for name, listed in LISTED.items():
        assert set(listed.options.split()) <= usages[name].flags.keys()
    text = " ".join(tool["description"] for tool in tools.values())
    assert all(
        f"{kind}:" in text for kind in ("USE WHEN", "COMMON PATTERN", "CAUTION", "PERFORMANCE")
    )


def test_without_a_binary_it_says_how_to_install_one(serve, tmp_path):
    session = serve(Qsv, settings={"qsv.bin_path": tmp_path / "absent"})
    assert set(session.tools()) == {"host_status", "qsv_config"}
    with pytest.raises(ToolError, match="brew install qsv"):
        session.call("qsv_count", input_file="a.csv")
    assert "brew install qsv" in session.call("qsv_config")["fix"]
    assert "brew install qsv" in session.prompt("qsv_welcome")


def test_another_program_is_not_taken_for_qsv(serve):
    assert (
        "is not qsv"
        in serve(Qsv, settings={"qsv.bin_path": sys.executable}).call("qsv_config")["problem"]
    )


def test_finds_qsv_on_path_and_by_the_old_variable(serve, program, shared_cache, monkeypatch):
    settings = {"host.cache_dir": shared_cache}
    by_variable = serve(Qsv, settings=settings, env={"QSV_MCP_BIN_PATH": str(program)})
    assert by_variable.call("qsv_config")["binary"] == str(program)
    monkeypatch.setenv("PATH", str(program.parent))
    for env in ({}, {"QSV_MCP_BIN_PATH": "qsv"}):
        assert Path(serve(Qsv, settings=settings, env=env).call("qsv_config")["binary"]) == program


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("qsvlite 15.0.1-mimalloc--8-8;12 GiB-0 B (x86_64)", ("15.0.1", [])),
        (
            "qsvmcp 22.0.1-mimalloc 315-apply;Luau 0.7;python-3.14 | conda;polars-0.52:py-1.3;"
            "self_update-2-2;18 GiB-0 B",
            ("22.0.1", ["apply", "luau", "python", "polars", "self_update"]),
        ),
        ("Python 3.11.7", None),
    ],
)
def test_reads_version_lines(line, expected):
    assert parse_version(line) == expected


def test_a_warm_start_launches_nothing(start, wrap):
    script = wrap()
    log = script.with_suffix(".log")
    start(bin_path=script, landlock=False).tools()
    assert len(log.read_text().splitlines()) == 14
    log.unlink()
    start(bin_path=script, landlock=False).tools()
    assert not log.exists()


def test_a_changed_binary_regenerates_the_tools_and_is_reported(start, wrap, program, sales):
    session = start(bin_path=wrap())
    assert "qsv_sqlp" in session.tools()["qsv_search"]["description"]
    wrap(
        f'case "$*" in --list) {program} --list | grep -v Pola; exit;;\n'
        f'"stats --help") {program} stats --help | grep -v -e "^ *--median"; exit;; esac'
    )
    session.host.refresh()
    tools = session.tools()
    assert "sqlp" not in json.dumps(tools) + session.prompt("qsv_examples")
    assert "median" not in tools["qsv_stats"]["inputSchema"]["properties"]
    assert "has changed" in session.call("qsv_config")["updates"][0]
    with pytest.raises(ToolError, match="built without sqlp"):
        session.call("qsv_sqlp", input_file="sales.csv", sql="select 1")


def test_the_release_check_is_off_by_default_and_does_not_hold_up_the_start(start):
    asked, may_answer = [], threading.Event()

    class GitHub(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            may_answer.wait(30)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"tag_name": "999.1.0"}')

    with HTTPServer(("127.0.0.1", 0), GitHub) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        api = f"http://127.0.0.1:{server.server_port}"
        assert start(github_api=api).call("qsv_config")["updates"] == []
        session = start(github_api=api, env={"QSV_MCP_CHECK_UPDATES_ON_STARTUP": "true"})
        assert session.call("qsv_config")["updates"] == []
        may_answer.set()
        deadline = time.monotonic() + 30
        while (
            not (notices := session.call("qsv_config")["updates"]) and time.monotonic() < deadline
        ):
            time.sleep(0.02)
        server.shutdown()
    assert "999.1.0 is out" in notices[0]
    assert asked == ["/repos/dathere/qsv/releases/latest"]


@pytest.mark.parametrize(
    ("query", "command"),
    [
        ("remove duplicate rows", "dedup"),
        ("pivot table", "pivotp"),
        ("random sample", "sample"),
        ("difference between two files", "diff"),
        ("fill empty cells", "fill"),
        ("change the date format", "datefmt"),
        ("export to sqlite", "to"),
    ],
)
def test_finds_a_command_by_what_it_does(call, query, command):
    assert command in [
        each["command"] for each in call("qsv_search_tools", query=query)["commands"]
    ]


def test_search_gives_parameters_and_says_what_is_off(call):
    [sort] = call("qsv_search_tools", query="sort", limit=1)["commands"]
    assert sort["options"]["select"].startswith("<arg> Select a subset")
    assert "qsv.allow_code" in call("qsv_search_tools", query="luau")["commands"][0]["unavailable"]
    found = call("qsv_search_tools", query="clipboard view interactively", limit=20)["commands"]
    assert not {each["command"] for each in found} & policy.INTERACTIVE


def test_the_launcher_reads_the_old_variables(spawn, program, sales, outside, tmp_path):
    launcher = Path(sys.executable).with_name("qsv-mcp")
    env = {
        "QSV_MCP_BIN_PATH": str(program),
        "QSV_MCP_WORKING_DIR": str(tmp_path),
        "QSV_MCP_ALLOWED_DIRS": json.dumps([str(outside)]),
        "QSV_MCP_MAX_PIPELINE_STEPS": "7",
        "QSV_MCP_OPERATION_TIMEOUT_MS": "300000",
    }
    server = spawn(command=[launcher], env=env)
    assert server.call("qsv_count", input_file="sales.csv")["row_count"] == 4
    assert server.call("qsv_count", input_file=str(outside / "secret.csv"))["row_count"] == 1
    assert server.call("qsv_config")["settings"]["max_pipeline_steps"] == 7
    assert server.call("host_status")["host"]["settings"]["timeout_seconds"] == 300
    env = os.environ | {"QSV_MCP_OPERATION_TIMEOUT_MS": "soon"}
    refused = subprocess.run([launcher], env=env, capture_output=True, text=True)
    assert "must be a number" in refused.stderr


def test_starts_with_a_virtual_environment_first_on_path(
    start, sales, monkeypatch, tmp_path_factory
):
    folder = tmp_path_factory.mktemp("venv")
    venv.create(folder, symlinks=os.name != "nt")
    monkeypatch.setenv("PATH", f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}")
    for wanted in (True, False):
        call = start(landlock=wanted).call
        assert call("qsv_count", input_file="sales.csv")["row_count"] == 4
        assert call("qsv_config")["landlock"] == (wanted and landlock.version() > 0)
