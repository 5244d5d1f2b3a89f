import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from click.testing import CliRunner

from mcp_host.cli import main

HERE = Path(__file__).parent


def pytest_ignore_collect(collection_path):
    # pytest does not ask about a folder that is named on its command line.
    return collection_path == HERE / "browser" or None


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """No test sees or touches the real user's files."""
    folder = tmp_path_factory.mktemp("home")
    moved = ("MCP_HOST_", "QSV_MCP_", "XDG_", "CODEX_HOME", "GEMINI_", "CLAUDE_CONFIG_DIR")
    for name in [name for name in os.environ if name.startswith(moved)]:
        monkeypatch.delenv(name)
    places = {"HOME": "", "USERPROFILE": "", "APPDATA": "Roaming", "LOCALAPPDATA": "Local"}
    for name, place in places.items():
        monkeypatch.setenv(name, str(folder / "AppData" / place if place else folder))
    return folder


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs `mcp-host` in `tmp_path`, checks its exit code and returns what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*words, code=0):
        result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result.output

    return run


@pytest.fixture
def sample(tmp_path_factory, monkeypatch):
    """The source file of the plugin `sample`, which child processes find installed."""
    site = tmp_path_factory.mktemp("site")
    (info := site / "mcp_host_sample-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: mcp-host-sample\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[mcp_host.plugins]\nsample = mcp_host_sample.plugin\n")
    (package := site / "mcp_host_sample").mkdir()
    (package / "__init__.py").touch()
    monkeypatch.setenv("PYTHONPATH", str(site))
    return Path(shutil.copy(HERE / "sample_plugin.py", package / "plugin.py"))


@pytest.fixture
def other_server():
    """The command of a server that is not mcp-host."""
    return [sys.executable, str(HERE / "other_server.py")]


@pytest.fixture
def background(tmp_path):
    """Starts `mcp-host`, and returns its process and the first URL that it prints."""
    with ExitStack() as stack:

        def start(*words):
            process = subprocess.Popen(
                [sys.executable, "-m", "mcp_host", *words],
                cwd=tmp_path,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
            )
            stack.enter_context(process)
            stack.callback(process.terminate)
            printed = ""
            for line in process.stdout:
                printed += line
                if url := re.search(r"http://127\.0\.0\.1:\d+/(mcp|#token=\S+)", line):
                    return process, url[0]
            raise AssertionError(printed)

        yield start
