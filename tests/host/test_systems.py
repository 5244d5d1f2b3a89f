"""What macOS and Windows do differently, injected where it cannot be run."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path
from types import SimpleNamespace

import anyio
import click.core
import pytest
from mcp import Client, MCPError, StdioServerParameters

from environment import ROOT
from mcp_host import Cache, FileIdentity, ToolError, Workspace, cli
from mcp_host.storage import renaming


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no process groups.")
def test_shutdown_passes_over_the_process_0_that_macos_lists():
    script = """
        import psutil, subprocess, sys
        from mcp_host.server.process import leave_nothing_running
        child = subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE)
        zero = psutil.Process(child.pid)
        zero._pid = 0
        def refuse():
            raise ValueError("preventing sending signal to process with PID 0")
        zero.kill = refuse
        psutil.process_iter = lambda: [zero]
        leave_nothing_running(0)
        print(child.wait())
    """
    command = [sys.executable, "-c", textwrap.dedent(script)]
    assert subprocess.check_output(command, start_new_session=True, text=True) == "-9\n"


@pytest.mark.skipif(sys.platform == "win32", reason="It is about the system's Python on macOS.")
def test_the_scripts_leave_an_old_python_for_the_one_that_set_them_up(tmp_path):
    (tmp_path / "scripts").mkdir()
    (tmp_path / "scripts/environment.py").write_bytes(
        (ROOT / "scripts/environment.py").read_bytes()
    )
    (tmp_path / "scripts/run").write_text("import sys; print(sys.argv[1:])")
    (tmp_path / ".venv/tools/bin").mkdir(parents=True)
    (tmp_path / ".venv/tools/bin/python").symlink_to(sys.executable)
    as_old = (
        "import sys, venv, subprocess; sys.version_info = (3, 9, 6); "
        "sys.argv = ['run', 'a b']; import environment"
    )
    command, env = [sys.executable, "-c", as_old], {"PATH": ""}
    printed = subprocess.check_output(command, cwd=tmp_path / "scripts", env=env, text=True)
    assert printed == "['a b']\n"


def test_a_protected_file_is_protected_in_any_case(tmp_path):
    workspace = Workspace([tmp_path], protected=[tmp_path / "mcp-host.toml"])
    with pytest.raises(ToolError, match="belongs to the server"):
        workspace.destination("MCP-HOST.TOML", overwrite=True)


def test_a_root_in_another_case_is_the_root_only_where_the_system_says_so(tmp_path, monkeypatch):
    (tmp_path / "Data").mkdir()
    workspace, typed = Workspace([tmp_path / "Data"]), tmp_path / "data" / "a.csv"
    if not typed.parent.exists():
        typed.parent.mkdir()
        with pytest.raises(ToolError, match="outside"):
            workspace.resolve(typed)
        monkeypatch.setattr(os.path, "samefile", lambda a, b: str(a).lower() == str(b).lower())
    assert workspace.display(workspace.resolve(typed)) == "a.csv"


def test_a_mapped_drive_keeps_its_letter(tmp_path, monkeypatch):
    def to_share(path, **_options):
        return os.fspath(path).replace("\\", "/").rpartition("Q:/data")[2].lstrip("/")

    real = os.path.realpath
    monkeypatch.setattr(
        os.path,
        "realpath",
        lambda path, **o: real(tmp_path / to_share(path)) if "Q:" in str(path) else real(path, **o),
    )
    workspace = Workspace([Path("Q:/data")])
    assert workspace.resolve(r"Q:\data\a.csv") == tmp_path / "a.csv"
    with pytest.raises(ToolError, match="outside"):
        workspace.resolve(r"R:\data\a.csv")


def test_a_walk_does_not_enter_a_junction(tmp_path, monkeypatch):
    for folder in ("junction", "plain"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "a.csv").touch()
    workspace, entries = Workspace([tmp_path]), Workspace.entries

    def as_on_windows(entry):
        status = SimpleNamespace(st_reparse_tag=0xA0000003 if entry.name == "junction" else 0)
        real = {name: getattr(entry, name) for name in ("name", "is_dir", "is_file", "is_symlink")}
        return SimpleNamespace(stat=lambda follow_symlinks: status, **real)

    monkeypatch.setattr(Workspace, "entries", lambda *given: map(as_on_windows, entries(*given)))
    monkeypatch.setattr("mcp_host.storage.roots.sys", SimpleNamespace(platform="win32"))
    assert list(map(workspace.display, workspace.walk())) == ["plain/a.csv"]


def test_a_cache_entry_waits_for_the_virus_scanner(tmp_path, monkeypatch):
    replace, refusals = os.replace, [PermissionError(), PermissionError()]

    def held(old, new):
        if refusals:
            raise refusals.pop()
        replace(old, new)

    monkeypatch.setattr(renaming, "_RETRY_DELAYS", (0, 0))
    monkeypatch.setattr(os, "replace", held)
    assert Cache(tmp_path).value("kind", None, lambda: 7) == 7
    assert not refusals


def test_a_rewrite_of_the_same_size_and_date_is_seen(tmp_path):
    file = tmp_path / "a.csv"
    file.write_text("1")
    os.utime(file, (1e9 + 0.5, 1e9 + 0.5))
    before = FileIdentity.settled(file)
    file.write_text("2")
    os.utime(file, (1e9 + 0.5, 1e9 + 0.5))
    assert FileIdentity.of(file) != before


def test_the_command_line_expands_no_pattern(monkeypatch):
    seen = {}
    monkeypatch.setattr(click.core.Command, "main", lambda _self, **given: seen.update(given))
    cli.main()
    assert seen == {"windows_expand_args": False}


@pytest.mark.parametrize(("mode", "code"), [("legacy", -32002), ("auto", -32602)])
def test_a_missing_resource_has_its_eras_code(tmp_path, mode, code):
    env = {"MCP_HOST_CACHE_DIR": str(tmp_path), "MCP_HOST_STATE_DIR": str(tmp_path)}
    server = StdioServerParameters(
        command=sys.executable, args=["-m", "mcp_host", "run"], env=os.environ | env, cwd=tmp_path
    )

    async def read():
        async with Client(server, mode=mode) as client:
            with pytest.raises(MCPError) as raised:
                await client.read_resource("no://such")
        return raised.value.code

    assert anyio.run(read) == code
