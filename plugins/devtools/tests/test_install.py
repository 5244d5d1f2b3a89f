import json
import os
import re
import sys
import tomllib
from dataclasses import replace

import pytest

from mcp_host.testing import ServerProcess
from mcp_host_devtools.install import launch
from mcp_host_devtools.install.clients import CLIENTS


@pytest.fixture
def cursor(home, sample):
    """Cursor's file, with an entry whose variables lead to the sample plugin."""
    (file := home / ".cursor/mcp.json").parent.mkdir()
    entry = {"command": "old", "env": {"PYTHONPATH": os.environ["PYTHONPATH"]}, "timeout": 5}
    file.write_text(json.dumps({"mcpServers": {"other": {"command": "x"}, "mcp-host": entry}}))
    return file


@pytest.fixture
def unproven(monkeypatch):
    """Saves starting the server, where only the file's shape matters."""
    ready = launch.Launch(["python", "run"], ["data"], ["host_status"], 0, [])
    monkeypatch.setattr(launch, "verified_launch", lambda *_: ready)


def test_the_entry_serves_from_elsewhere_what_this_shell_served(
    cli, cursor, home, tmp_path, monkeypatch
):
    monkeypatch.setenv("MCP_HOST_SAMPLE_LABEL", "from the shell")
    monkeypatch.setenv("MCP_HOST_SAMPLE_PASSWORD", "hunter2")
    settings = ["--set=sample.notes=my notes.txt", f"--set=sample.folders=a{os.pathsep}b"]
    printed = cli("install", "cursor", "--plugins=sample", "--read-only", *settings)

    assert "The secret sample.password was not copied" in printed
    assert "hunter2" not in cursor.read_text() + printed
    servers = json.loads(cursor.read_text())["mcpServers"]
    entry = servers["mcp-host"]
    assert servers["other"] == {"command": "x"}
    assert (entry["command"], entry["timeout"]) == (sys.executable, 5)

    (home / "click.py").write_text("raise SystemExit('imported from the current folder')")
    bare = {name: os.environ[name] for name in ("HOME", "SYSTEMROOT") if name in os.environ}
    words = [entry["command"], *entry["args"]]
    with ServerProcess(words, cwd=home, env=bare | entry["env"], era="legacy") as server:
        status = server.call("host_status")
    assert (status["roots"], status["read_only"]) == ([str(tmp_path)], True)
    assert status["plugins"][0]["settings"] == {
        "notes": str(tmp_path / "my notes.txt"),
        "folders": [str(tmp_path / "a"), str(tmp_path / "b")],
        "label": "from the shell",
        "password": None,
    }


def test_a_command_that_starts_only_in_this_shell_is_not_written(cli, home, sample):
    assert "not in a client's environment" in cli("install", "gemini", "--plugins=sample", code=1)
    assert not (home / ".gemini").exists()


def test_a_dry_run_names_the_tools_that_the_client_would_lack(cli, home, sample):
    printed = cli("install", "gemini", "--dry-run")
    assert "not to the client: greet, echo" in printed
    assert '"mcpServers"' in printed
    assert not (home / ".gemini").exists()


def test_a_wrong_option_gets_the_hosts_message(cli, cursor):
    before = cursor.read_bytes()
    assert 'Did you mean "sample"?' in cli("install", "cursor", "--plugins=sampel", code=1)
    assert cursor.read_bytes() == before


def test_the_home_folder_is_not_served_by_accident(cli, home, monkeypatch):
    monkeypatch.chdir(home)
    assert "--root DIR" in cli("install", "cursor", code=2)


@pytest.mark.parametrize(
    ("client", "file", "key", "more"),
    [
        ("claude-code", ".mcp.json", "mcpServers", {"type": "stdio"}),
        ("cursor", ".cursor/mcp.json", "mcpServers", {}),
        ("vscode", ".vscode/mcp.json", "servers", {"type": "stdio"}),
        ("codex", ".codex/config.toml", "mcp_servers", {"required": True}),
        ("gemini", ".gemini/settings.json", "mcpServers", {}),
    ],
)
def test_each_client_gets_its_shape(cli, unproven, home, monkeypatch, client, file, key, more):
    (project := home / "project").mkdir()
    monkeypatch.chdir(project)
    cli("install", client, "--project")
    loads = tomllib.loads if client == "codex" else json.loads
    entry = {"command": "python", "args": ["run"], **more}
    assert loads((project / file).read_text()) == {key: {"mcp-host": entry}}


def test_a_second_run_changes_nothing(cli, unproven, cursor):
    assert "Updated" in cli("install", "cursor")
    assert "already has this entry" in cli("install", "cursor")
    assert len(list(cursor.parent.glob("*.bak"))) == 1


def test_remove_takes_out_only_our_entry(cli, cursor):
    assert "Would remove" in cli("install", "cursor", "--remove", "--dry-run")
    assert "Removed" in cli("install", "cursor", "--remove")
    assert json.loads(cursor.read_text()) == {"mcpServers": {"other": {"command": "x"}}}
    assert "has no entry" in cli("install", "cursor", "--remove")


def test_claude_desktop_has_no_project_file(cli):
    assert "Leave out --project" in cli("install", "claude-desktop", "--project", code=2)


def test_a_remote_entry_loses_its_remote_keys_and_says_so(cli, unproven, home):
    (file := home / ".codex/config.toml").parent.mkdir()
    file.write_text('[mcp_servers.mcp-host]\nurl = "x"\nbearer_token_env_var = "T"\ncwd = "a"\n')
    assert "loses url, bearer_token_env_var." in cli("install", "codex")
    entry = tomllib.loads(file.read_text())["mcp_servers"]["mcp-host"]
    assert entry == {"cwd": "a", "command": "python", "args": ["run"], "required": True}


@pytest.mark.parametrize("kind", ["stdio", "http"])
def test_an_entry_that_names_its_transport_still_does(cli, unproven, cursor, kind):
    cursor.write_text(json.dumps({"mcpServers": {"mcp-host": {"type": kind}}}))
    cli("install", "cursor")
    assert json.loads(cursor.read_text())["mcpServers"]["mcp-host"]["type"] == "stdio"


@pytest.mark.skipif(sys.platform != "linux", reason="a name that is not Unicode")
def test_a_folder_whose_name_no_config_can_hold_is_explained(cli, cursor, tmp_path):
    (folder := tmp_path / os.fsdecode(b"caf\xe9")).mkdir()
    assert "not UTF-8" in cli("install", "cursor", "--plugins=sample", "--root", folder, code=1)
    assert list(cursor.parent.iterdir()) == [cursor]


def test_the_compact_list_is_chosen_past_a_clients_limit_or_on_request(cli, cursor, monkeypatch):
    def is_compact(*options):
        printed = cli("install", "cursor", "--plugins=sample", "--dry-run", *options)
        assert "not to the client" not in printed
        return "host.tool_list=compact" in printed

    assert is_compact("--compact")
    monkeypatch.setitem(CLIENTS, "cursor", replace(CLIENTS["cursor"], most_tools=3))
    assert is_compact()
    assert not is_compact("--set=host.tool_list=full")


def test_a_client_that_asks_before_any_writing_tool_gets_separate_writes(cli, home, monkeypatch):
    def unproven(options, _variables):
        return launch.Launch(["python", *options.settings], ["data"], [], 0, [])

    monkeypatch.setattr(launch, "verified_launch", unproven)
    monkeypatch.setenv("GEMINI_CLI_HOME", str(home / "moved"))
    for client, file, more, value in (
        ("codex", ".codex/config.toml", [], "true"),
        ("gemini", "moved/.gemini/settings.json", ["--set=host.separate_writes=false"], "false"),
    ):
        cli("install", client, *more)
        assert re.findall(r"separate_writes=(\w+)", (home / file).read_text()) == [value]
