import json
import os
import subprocess
import sys

import pytest

SAMPLE = '''
"""A sample."""
from pathlib import Path
from typing import Annotated
from pydantic import BaseModel, SecretStr
from mcp_host import Context, Env, Missing, Tool, ToolError, hookimpl

print("noise")

class Settings(BaseModel):
    size: Annotated[int, Env("OLD_SIZE")] = 1
    folder: Path | None = None
    names: list[str] = []
    token: SecretStr | None = None

def rows(context: Context, names: list[str], more: dict[str, int] = {}, code: str = "") -> dict:
    """List rows. With a second sentence."""
    context.progress(1, 2, "Halfway")
    if not names:
        raise ToolError("No names.")
    return {"rows": [{"name": name, "code": code, **more} for name in names], "warnings": ["Mind."]}

@hookimpl
def mcp_settings(): return Settings

@hookimpl
def mcp_detect(): return {"sample.key": Missing("No key.", "Get one.")}

@hookimpl
def mcp_tools(): return [Tool(rows), Tool(rows, name="locked", requires={"sample.key"})]
'''


@pytest.fixture
def sample(install):
    return install("sample", SAMPLE)


def settings_of(done):
    assert done.returncode == 0, done.stderr
    return next(p for p in json.loads(done.stdout)["plugins"] if p["name"] == "sample")["settings"]


def test_call_prints_json_when_piped_and_progress_on_stderr(cli, sample):
    done = cli(
        "call",
        "rows",
        "names=é,b",
        "more.n=3",
        "code=007",
        "--plugins=sample",
        env={"LC_ALL": "C.UTF-8"},
    )
    assert json.loads(done.stdout)["rows"][0] == {"name": "é", "code": "007", "n": 3}
    assert "Halfway: 50%" in done.stderr
    failed = cli("call", "rows", "names=[]", "--plugins=sample")
    assert (failed.returncode, failed.stdout, failed.stderr.endswith("Error: No names.\n")) == (
        1,
        "",
        True,
    )


def on_a_terminal(arguments, env, cwd, until=None):
    """What the command shows on a pseudo-terminal. Once it shows `until`, its input ends."""
    pty = pytest.importorskip("pty")
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "mcp_host", *arguments]
    shown = b""
    with subprocess.Popen(
        command, stdin=theirs, stdout=theirs, stderr=theirs, env=os.environ | env, cwd=cwd
    ) as process:
        os.close(theirs)
        try:
            while data := os.read(ours, 4096):
                shown += data
                if until and until.encode() in shown:
                    os.write(ours, b"\x04")
        except OSError:  # how Linux says that the other end has closed
            pass
    os.close(ours)
    assert process.returncode == 0
    return shown.decode().replace("\r\n", "\n")


def test_call_shows_a_table_on_a_terminal_and_no_control_codes(sample, tmp_path):
    shown = on_a_terminal(
        ["call", "rows", "names=a,\x1b]0;x", "more.n=3", "--plugins=sample"], sample, tmp_path
    )
    assert "name      code  n\n--------  ----  -\na               3\n\\x1b]0;x        3\n" in shown
    assert "warning: Mind." in shown


def test_run_by_hand_says_what_it_serves_and_how_to_connect(sample, tmp_path):
    shown = on_a_terminal(["run", "--plugins=sample"], sample, tmp_path, until="key=value")
    assert "tools: rows" in shown
    assert "hidden: locked. No key. Get one." in shown
    config = json.loads(next(line for line in shown.splitlines() if line.startswith("{")))
    assert config["mcpServers"]["mcp-host"]["args"][-2:] == ["--root", str(tmp_path)]


def test_tools_lists_and_explains(cli, sample):
    assert "rows         List rows\n" in cli("tools", "--plugins=sample").stdout
    assert "names (list of string, required)" in cli("tools", "rows", "--plugins=sample").stdout
    assert "No key. Get one." in cli("tools", "locked", "--plugins=sample").stderr


def test_the_shell_completes_tool_names(cli, sample):
    words = {
        "_MCP_HOST_COMPLETE": "bash_complete",
        "COMP_WORDS": "mcp-host call ro",
        "COMP_CWORD": "2",
    }
    assert cli(env=words).stdout.split() == ["plain,rows"]


def test_later_settings_win(cli, sample, tmp_path_factory):
    config = tmp_path_factory.mktemp("config") / "my.toml"
    config.write_bytes(b"\xef\xbb\xbfversion = 1\r\n[sample]\r\nsize = 2\r\nfolder = 'data'\r\n")

    def size(*more, **env):
        return settings_of(
            cli("plugins", "--json", "--plugins=sample", "--config", config, *more, env=env)
        )["size"]

    assert size(OLD_SIZE="") == 2
    assert size(OLD_SIZE="3") == 3
    assert size(OLD_SIZE="3", MCP_HOST_SAMPLE_SIZE="4") == 4
    assert size("--set", "sample.size=5", MCP_HOST_SAMPLE_SIZE="4") == 5


@pytest.mark.skipif(sys.platform != "linux", reason="the config folder is Linux's")
def test_the_users_config_is_read_and_one_in_a_root_is_not(cli, sample, tmp_path):
    (tmp_path / "mcp-host.toml").write_text("[sample]\nsize = 9")
    (cli.home / ".config/mcp-host").mkdir(parents=True)
    (cli.home / ".config/mcp-host/mcp-host.toml").write_text(
        "[sample]\nfolder = '${HOME}/$x'\ntoken = 'secret'"
    )
    done = cli("plugins", "--json", "--plugins=sample", "--set", "sample.names=a, b")
    assert settings_of(done) == {
        "size": 1,
        "folder": f"{cli.home}/$x",
        "names": ["a", "b"],
        "token": "**********",
    }


@pytest.mark.parametrize(
    ("arguments", "env", "message"),
    [
        (["--set", "sample.sise=2"], {}, 'Did you mean "size"?'),
        (["--set", "sampel.size=2"], {}, 'Did you mean "sample"?'),
        ([], {"MCP_HOST_SAMPLE_SISE": "2"}, 'MCP_HOST_SAMPLE_SISE: sample has no setting "sise"'),
        ([], {"OLD_SIZE": "big"}, "sample.size (from OLD_SIZE): Input should be a valid integer"),
        (["--plugins", "smple"], {}, 'No plugin "smple" is installed. Did you mean "sample"?'),
        (
            ["--plugins", "broken"],
            {},
            "The plugin broken is broken. Loading it failed: ZeroDivisionError",
        ),
        (["--plugins", "twice"], {}, "provide a plugin of this name"),
        (["--root", "nowhere"], {}, "nowhere does not exist"),
        (["--config", "none.toml"], {}, "Cannot read none.toml"),
    ],
)
def test_a_wrong_option_stops_start_up_with_one_line(cli, install, sample, arguments, env, message):
    install("broken", "1 / 0")
    install("twice", "", distribution="one"), install("twice", "", distribution="two")
    done = cli("run", "--plugins=sample", *arguments, env=env)
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_a_config_from_a_later_version_is_refused(cli, tmp_path):
    (tmp_path / "new.toml").write_text("version = 2")
    assert "has version 2" in cli("plugins", "--config", "new.toml").stderr


def test_the_home_folder_is_never_a_root_by_default(cli, sample, tmp_path):
    for folder, roots in ((tmp_path, [str(tmp_path)]), (cli.home, [])):
        assert (
            json.loads(cli("plugins", "--json", "--plugins=sample", cwd=folder).stdout)["roots"]
            == roots
        )


def test_with_no_plugins_it_says_how_to_add_them(cli):
    assert 'pip install ".[all]"' in cli("run", "--set", "host.plugins=[]").stderr


def test_help_lists_added_commands_without_importing_them_or_the_sdk(cli, install):
    source = '''
        """Wave at someone."""
        import click
        from mcp_host import run_options

        @click.command()
        @run_options
        def wave(options):
            print(*options.arguments())
    '''
    install("wave", source, group="mcp_host.commands", attribute=":wave")
    helped = cli("--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "Wave at someone." in helped.stdout
    imported = {line.rpartition("|")[2].strip() for line in helped.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"sample_wave", "mcp", "pydantic"}
    assert cli("wave", "--plugins", "a,b", "--read-only").stdout == "--plugins a,b --read-only\n"


def test_a_section_for_a_plugin_that_is_not_installed_is_a_warning(cli, install, tmp_path):
    install("csv", "from mcp_host import hookimpl\n@hookimpl\ndef mcp_tools(): return []")
    (tmp_path / "c.toml").write_text("[qsv]\nbin_path = 'x'\n[csw]\n")
    done = cli("tools", "--config", "c.toml")
    assert done.returncode == 0, done.stderr
    assert "Ignoring [csw]" in done.stderr and 'Did you mean "csv"?' in done.stderr


def test_a_misspelt_host_section_stops_the_start(cli, tmp_path):
    (tmp_path / "c.toml").write_text("[hosts]\nread_only = true\n")
    done = cli("tools", "--config", "c.toml")
    assert done.returncode == 1 and 'Did you mean "host"?' in done.stderr


def test_check_plugin_needs_no_pytest():
    code = "import sys; sys.modules['pytest'] = None; from mcp_host.testing import check_plugin"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
