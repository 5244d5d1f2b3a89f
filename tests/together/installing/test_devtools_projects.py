"""What `new` and `bundle` make, installed afresh and served."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from filelock import FileLock
from uv import find_uv_bin

from environment import ROOT, program
from mcp_host.testing import ServerProcess
from programs import PROGRAMS

MCPB = "2.1.2"
PLUGINS = ["charts", "csv", "documents", "duckdb", "excel", "files", "icf", "mount", "qsv"]

# The packer's own substitution, which is the desktop app's.
FILL_IN = """
import { getMcpConfigForManifest } from "@anthropic-ai/mcpb";
console.log(JSON.stringify(await getMcpConfigForManifest(JSON.parse(process.argv[1]))));
"""


def run(*words, cwd=None):
    done = subprocess.run(words, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def mcp_host(*words, cwd):
    return run(sys.executable, "-m", "mcp_host", *words, cwd=cwd)


@pytest.fixture
def mcpb():
    """The folder in which the official packer is installed."""
    if not (npm := shutil.which("npm")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("npm is not on PATH")
    home = PROGRAMS / f"mcpb-{MCPB}"
    with FileLock(f"{home}.lock"):
        if not (home / "ready").exists():
            quiet = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"]
            run(npm, "install", "--prefix", home, *quiet, f"@anthropic-ai/mcpb@{MCPB}")
            (home / "ready").touch()
    return home


def test_a_new_plugin_installs_passes_its_checks_and_serves(tmp_path, spawn):
    mcp_host("new", "word-stats", cwd=tmp_path)
    project, venv = tmp_path / "mcp-host-word-stats", tmp_path / "venv"
    python, uv = program(venv, "python"), find_uv_bin()
    run(uv, "venv", "--python", sys.executable, venv)
    install = [uv, "pip", "install", "--no-sources", "--python", python]
    run(*install, ROOT, f"{project}[test]", "mypy", "ruff", cwd=tmp_path)

    assert "7 passed" in run(program(venv, "pytest"), cwd=project)
    run(python, "-m", "mypy", cwd=project)
    run(python, "-m", "ruff", "check", cwd=project)
    run(python, "-m", "ruff", "format", "--check", cwd=project)
    (tmp_path / "a.txt").write_text("to be or not to be")
    server = spawn("--set=word_stats.min_length=3", command=[program(venv, "mcp-host"), "run"])
    assert server.call("word_stats_count_words", path="a.txt") == {
        "total": 1,
        "commonest": [{"word": "not", "count": 1}],
    }


def test_the_bundle_is_valid_and_serves_from_its_own_command(tmp_path, mcpb):
    uv = find_uv_bin()
    for project in (
        ROOT,
        ROOT / "client",
        ROOT / "tables",
        *(ROOT / "plugins" / name for name in (*PLUGINS, "devtools")),
    ):
        run(uv, "build", "--wheel", "--out-dir", tmp_path / "dist", project)
    mcp_host("bundle", cwd=tmp_path)
    [bundle] = tmp_path.glob("dist/*.mcpb")
    [devtools] = tmp_path.glob("dist/*devtools*.whl")
    with zipfile.ZipFile(devtools) as wheel:
        assert {".js", ".css", ".html", ".tmpl"} <= {Path(n).suffix for n in wheel.namelist()}

    packer = ["node", mcpb / "node_modules/@anthropic-ai/mcpb/dist/cli/cli.js"]
    extension = tmp_path / "Claude Extensions" / "mcp-host"
    run(*packer, "unpack", bundle, extension)
    shutil.rmtree(tmp_path / "dist")
    run(*packer, "validate", extension / "manifest.json")
    manifest = json.loads((extension / "manifest.json").read_text())
    assert (manifest["manifest_version"], manifest["server"]["type"]) == ("0.4", "uv")

    folders = [tmp_path / "my data", tmp_path / "more"]
    for folder in folders:
        folder.mkdir()
    (folders[0] / "a.csv").write_text("n\n40\n2\n")
    variables = {name: value for name, value in os.environ.items() if "MCP_HOST" not in name}
    variables |= {"MCP_HOST_CACHE_DIR": str(tmp_path / "cache"), "UV_PYTHON": sys.executable}

    def start(unfilled=False, **chosen):
        given = {"folders": list(map(str, folders)), **chosen}
        facts = {"manifest": manifest, "extensionPath": str(extension), "userConfig": given}
        filled = run("node", "--input-type=module", "-e", FILL_IN, json.dumps(facts), cwd=mcpb)
        config = json.loads(filled)
        assert config["command"] == "uv"
        env = (manifest["server"]["mcp_config"] if unfilled else config)["env"]
        return ServerProcess([uv, *config["args"]], env=variables | env, era="legacy", timeout=300)

    def settings(status):
        by_name = {plugin["name"]: plugin["settings"] for plugin in status["plugins"]}
        assert list(by_name) == PLUGINS
        return status["read_only"], by_name["duckdb"]["database"], by_name["qsv"]["bin_path"]

    with start() as server:
        status = server.call("host_status")
        assert status["roots"] == list(map(str, folders))
        assert settings(status) == (False, None, None)
        total = server.call("query_files", query="SELECT sum(n)::INT FROM t", files={"t": "a.csv"})
        assert total["rows"] == [[42]]
    with start(unfilled=True) as server:
        assert settings(server.call("host_status")) == (False, None, None)
    database, qsv = str(tmp_path / "a.duckdb"), str(tmp_path / "qsv")
    with start(host_read_only=True, duckdb_database=database, qsv_bin_path=qsv) as server:
        assert settings(server.call("host_status")) == (True, database, qsv)

    no_folder = [uv, "run", "--directory", extension, "server.py", "csv", "${user_config.folders}"]
    refusal = subprocess.run(no_folder, env=variables, input="", capture_output=True, text=True)
    assert "Choose a folder" in refusal.stderr
