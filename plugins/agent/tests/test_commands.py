"""`mcp-host agent` and `csv-agent` as processes, on pipes and on a terminal."""

import json
import os
import select
import shutil
import signal
import subprocess
import sys
import sysconfig
from contextlib import suppress

import psutil
import pytest
from click.testing import CliRunner

from mcp_host import RunOptions
from mcp_host_agent.cli import agent
from mcp_host_agent.hosts import host_server

AGENT = [sys.executable, "-P", "-m", "mcp_host", "agent"]
CSV_AGENT = [shutil.which("csv-agent", path=sysconfig.get_path("scripts"))]
posix = pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal and signals")


def write(path, content="text"):
    return "write_text_file", {"path": path, "content": content}


@pytest.fixture
def own_config(private_environment):
    return ["--config", str(private_environment / "mcp-host.toml")]


@pytest.fixture
def run(tmp_path, model):
    def run(*words, input="", **env):
        return subprocess.run(
            words,
            input=input,
            env=os.environ | env,
            cwd=tmp_path,
            capture_output=True,
            encoding="utf-8",
            timeout=120,
        )

    return run


class Screen:
    def __init__(self, words, folder, polling):
        self._end, other_end = os.openpty()
        self._polling, self._unread = polling, ""
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], other_end)
        self.process = psutil.Popen(words, cwd=folder, **streams)
        os.close(other_end)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with suppress(psutil.Error):
            self.process.kill()
        self.process.wait()
        os.close(self._end)

    def until(self, text):
        """What was shown up to the text."""
        for _ in self._polling():
            shown, found, rest = self._unread.partition(text)
            if found:
                self._unread = rest
                return shown
            self._read()

    def answer(self, prompt, line):
        shown = self.until(prompt)
        os.write(self._end, f"{line}\n".encode())
        return shown

    def signal_at(self, text, number=signal.SIGINT):
        """Python notices no signal between a prompt and the wait for keys, so let it get there."""
        self.until(text)
        for _ in self._polling():
            if not self._read() and self.process.status() != psutil.STATUS_RUNNING:
                break
        self.process.send_signal(number)

    def _read(self):
        ready = select.select([self._end], [], [], 0.1)[0]
        self._unread += os.read(self._end, 65536).decode() if ready else ""
        return ready


def test_one_request_without_a_terminal_reads_and_declines_writes(run, model, tmp_path, own_config):
    (tmp_path / "a.txt").write_text("apples")
    (tmp_path / "click.py").write_text("raise SystemExit('a data file was imported')")
    model.calls(("read_text_file", {"path": "a.txt"}), write("b.txt")).says("Äpfel\x1b[2J.")
    done = run(*AGENT, "What", "is there?", "--plugins=files", *own_config, input="y\n")
    assert (done.returncode, done.stdout) == (0, "Äpfel\\x1b[2J.\n")
    assert done.stderr.splitlines()[:3] == [
        '  [read_text_file] path="a.txt"',
        '  [write_text_file] path="b.txt" content="text"',
        "    Declined, as there is no terminal to ask on. --yes allows it.",
    ]
    assert model.heard("user") == ["What is there?"] and "apples" in model.heard("tool")[0]
    assert model.requests[0]["model"] == "gpt-4o-mini"
    assert not (tmp_path / "b.txt").exists()


def test_a_piped_chat_on_other_servers(run, model, tmp_path, sample_entry):
    servers = {"sdk": sample_entry(tmp_path, "sdk"), "gone": {"command": tmp_path / "absent"}}
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": servers}, default=str))
    model.calls(("record", {"line": "noted"})).says("Done.").says("Hello.")
    lines = "\ufeff/tools\r\nNote it.\n\n/clear\nHi.\nThis one fails.\n/quit\nUnread.\n"
    done = run(*AGENT, "--servers=mcp.json", "--yes", input=lines, OPENAI_API_KEY="k")
    assert (done.returncode, done.stdout) == (1, "Done.\nHello.\n")
    for part in ('Server "gone" is unavailable', "whoami, list_directory", "Error: The model fail"):
        assert done.stderr.count(part) == 1
    assert (tmp_path / "sdk.log").read_text() == "noted\n"
    assert model.heard("user") == ["Hi.", "This one fails."]
    assert set(model.keys) == {"Bearer k"}


@posix
def test_a_request_needs_no_standard_input(run, model, own_config):
    model.says("Hello.")
    done = run("sh", "-c", '"$@" <&-', "sh", *AGENT, "Hi.", "--plugins=files", *own_config)
    assert (done.returncode, done.stdout) == (0, "Hello.\n")


def test_a_host_that_cannot_start_says_why(run, model, own_config):
    done = run(*AGENT, "Hi.", "--plugins=fils", *own_config)
    assert done.returncode == 1
    assert 'Did you mean "files"' in done.stderr and "Traceback" not in done.stderr
    assert model.requests == []


@posix
def test_a_chat_on_a_terminal(model, tmp_path, own_config, polling):
    with Screen([*AGENT, "--plugins=files", *own_config], tmp_path, polling) as screen:
        long_text = "word " * 100 + "end\u202e"
        model.calls(write("yes.txt", long_text), write("no.txt")).says("Wrote one.")
        screen.answer("> ", "Write two.")
        assert "word end\\u202e" in screen.answer("[y/N] ", "y\ny")  # the second is too early
        screen.answer("[y/N] ", "")
        screen.until("Wrote one.")

        model.stalls("Thinking")
        screen.answer("> ", "Ponder.")
        screen.signal_at("Thinking")
        screen.until("Stopped.")

        model.calls(write("asked.txt"), write("unasked.txt"))
        screen.answer("> ", "Write more.")
        screen.signal_at("[y/N] ")
        assert "unasked.txt" not in screen.until("Stopped.")

        screen.signal_at("> ")
        screen.until("/quit ends the chat.")
        model.says("Still here.")
        screen.answer("> ", "Hello?")
        screen.until("Still here.")
        [host] = screen.process.children()
        screen.answer("> ", "/quit")
        assert screen.process.wait(60) == 0
    assert not host.is_running()
    assert model.heard("user") == ["Write two.", "Ponder.", "Write more.", "Hello?"]
    assert [file.name for file in tmp_path.iterdir()] == ["yes.txt"]


@posix
def test_being_terminated_stops_the_servers(model, tmp_path, own_config, polling):
    with Screen([*AGENT, "--plugins=files", *own_config], tmp_path, polling) as screen:
        model.stalls("Thinking")
        screen.answer("> ", "Ponder.")
        [host] = screen.process.children()
        screen.signal_at("Thinking", signal.SIGTERM)
        assert screen.process.wait(60) == 130
    assert not host.is_running()


@pytest.mark.parametrize("files_root", ["tables", "notes"])
def test_csv_agent_uses_its_roots_and_model(run, model, tmp_path, own_config, files_root):
    for name in ("tables", "notes"):
        (tmp_path / name).mkdir()
    sales = tmp_path / "tables" / "sales.csv"
    sales.write_text("city,total\nOslo,5\nLima,7\n")
    model.calls(
        ("preview_csv", {"path": "sales.csv"}),
        write("report.txt"),
        ("read_text_file", {"path": str(sales)}),
    ).says("Done.")
    env = {"CSV_MCP_ROOT": "tables", "CSV_AGENT_MODEL": "openai:mine"}
    env |= {"FILESYSTEM_MCP_ROOT": "notes"} if files_root == "notes" else {}
    done = run(*CSV_AGENT, "Report.", "--yes", *own_config, **env)
    assert (done.returncode, done.stdout) == (0, "Done.\n")
    assert model.requests[0]["model"] == "mine"
    preview, _, text = model.heard("tool")
    assert "Lima" in preview
    assert ("Lima" in text) == (files_root == "tables")
    assert (tmp_path / files_root / "report.txt").read_text() == "text"


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        ([], 1, "Error: The model openai:gpt-4o-mini needs a key: set the environment variable "),
        (["--base-url="], 1, "Error: The base URL must start with http"),
        (["--servers=absent.json"], 1, "Error: Cannot read absent.json"),
        (["--servers=any.json", "--read-only"], 2, "Error: --read-only is for the host"),
        ([" "], 2, "Error: Invalid value"),
    ],
)
def test_a_mistake_is_one_line_before_anything_starts(words, code, message):
    result = CliRunner().invoke(agent, words)
    assert result.exit_code == code
    lines = result.stderr.splitlines()
    assert lines[-1].startswith(message) and (len(lines) == 1 or code == 2)


def test_help_imports_neither_langchain_nor_the_sdk():
    words = [sys.executable, "-X", "importtime", "-m", "mcp_host", "agent", "--help"]
    done = subprocess.run(words, capture_output=True, text=True)
    imported = {line.split()[-1] for line in done.stderr.splitlines()}
    assert "--servers" in done.stdout and "mcp_host_agent.options" in imported
    assert not imported & {"langchain_core", "mcp"}


def test_the_host_gets_its_settings_and_no_model_key(monkeypatch):
    kept = {"MCP_HOST_ICF_KEY", "CSV_MCP_MAX_FILE_SIZE", "QSV_MCP_BIN_PATH", "OTHER_PLUGIN_DIR"}
    keys = {"OPENAI_API_KEY", "ANTHROPIC_AUTH_TOKEN", "AWS_SECRET_ACCESS_KEY", "WATSONX_APIKEY"}
    for name in kept | keys:
        monkeypatch.setenv(name, "${as it is}")
    env = host_server(RunOptions()).env
    assert {env[name] for name in kept} == {"${as it is}"}
    assert not keys & env.keys()
