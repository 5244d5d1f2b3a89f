"""Servers that are slow, down or dying, and what is left when the host ends."""

import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest

from mcp_host import ToolError


def findings(session):
    return session.status("mount")["capabilities"]


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_one_that_is_slow_or_down_says_why_and_holds_up_nothing(mount, odd, wait, tmp_path):
    (slow := tmp_path / "slow").mkdir()
    entries = {
        "slow": odd | {"cwd": str(slow)},
        "absent": {"command": "no-such-program"},
        "crashing": {"command": sys.executable, "args": ["-c", "1/0"]},
        "unset": {"command": "${NO_SUCH_VARIABLE}"},
        "good": odd,
    }
    session = mount(entries, ready=False, settings={"mount.connect_timeout_seconds": 3})
    assert session.call("good_add_two")
    for key, reason in {
        "slow": "did not answer within 3 seconds",
        "absent": 'Cannot use "no-such-program"',
        "crashing": "exited while starting",
        "unset": "NO_SUCH_VARIABLE is not set",
    }.items():
        wait(lambda k=key, r=reason: r in findings(session)[f"mount.servers.{k}"]["reason"])
    (slow / "go").touch()
    wait(lambda: "slow_add_two" in session.tools())


def test_the_first_listing_has_what_the_last_launch_found(mount, odd, tmp_path):
    mount({"odd": odd})
    (tmp_path / "go").unlink()
    session = mount({"odd": odd}, ready=False)
    assert "odd_add_two" in session.tools()
    assert findings(session)["mount.servers.odd"]["reason"] == "odd is starting."
    (tmp_path / "go").touch()
    assert session.call("odd_add_two")


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_one_that_died_is_started_again_and_the_call_is_not_repeated(
    mount, peer, wait, tmp_path, mode
):
    session = mount({"peer": peer | {"mode": mode}})
    first, grandchild = session.call("peer_spawn")["result"]
    assert session.call("peer_spawn")["result"][0] == first
    with pytest.raises(ToolError, match="may have taken effect, so it was not repeated"):
        session.call("peer_die")
    assert session.call("peer_spawn")["result"][0] != first
    assert (tmp_path / "journal.txt").read_text() == "die\n"
    wait(lambda: is_gone(grandchild))


def test_no_process_outlives_the_host_or_inherits_its_secrets(spawn, servers, peer, wait):
    env = {"MCP_HOST_TOKEN": "hush-hush", "MCP_HOST_MOUNT_SERVERS": str(servers({"peer": peer}))}
    server = spawn("--plugins=mount", env=env)
    inherited = server.call("peer_environment")
    assert not inherited.keys() & env.keys()
    assert "hush-hush" not in json.dumps(inherited)
    pids = server.call("peer_spawn")["result"]
    assert server.close() == 0
    wait(lambda: all(map(is_gone, pids)))
    assert "Traceback" not in server.stderr


def test_a_file_that_lists_the_host_itself_is_not_mounted_twice(mount, peer, tmp_path):
    options = ["--plugins=mount", f"--set=mount.servers={tmp_path / 'servers.json'}"]
    session = mount({"self": peer | {"args": peer["args"] + options}})
    status = session.call("self_host_status")
    [inner] = [plugin for plugin in status["plugins"] if plugin["name"] == "mount"]
    assert "is itself mounted from" in inner["reason"]


def test_no_tool_can_write_the_file_of_servers(mount):
    session = mount({"absent": {"command": "no-such-program"}}, settings={"mount.skip": "absent"})
    assert findings(session) == {}
    with pytest.raises(ToolError, match="belongs to the server"):
        session.host.workspace.destination("servers.json", overwrite=True)


def test_over_http_mounting_is_opt_in(mount, odd):
    refused = mount({"odd": odd}, single_user=False).status("mount")
    assert (refused["state"], "mount.shared=true" in refused["fix"]) == ("unavailable", True)
    session = mount({"odd": odd}, single_user=False, settings={"mount.shared": True})
    assert "odd_add_two" in session.tools()


def test_the_command_line_waits_only_for_the_server_that_it_needs(servers, odd, tmp_path):
    (slow := tmp_path / "slow").mkdir()
    file = servers({"odd": odd, "slow": odd | {"cwd": str(slow)}})
    (tmp_path / "empty.toml").touch()
    options = ["--plugins=mount", f"--set=mount.servers={file}"]
    options += ["--set=host.hook_timeout_seconds=600", "--set=mount.connect_timeout_seconds=600"]
    options += [f"--config={tmp_path / 'empty.toml'}", f"--set=host.cache_dir={tmp_path / 'cache'}"]

    def run(*words):
        return subprocess.check_output(
            [sys.executable, "-m", "mcp_host", *words, *options], timeout=120
        )

    assert json.loads(run("call", "odd_add_two", "context=a")) == ["add.two", {"context": ["a"]}]
    assert b"context (array)" in run("tools", "odd_add_two")


@contextmanager
def over_http(peer, port):
    command = [peer["command"], *peer["args"], "--transport=http", f"--port={port}"]
    env = os.environ | peer["env"] | {"MCP_HOST_TOKEN": "a-token-that-is-long-enough"}
    with subprocess.Popen(command, env=env, cwd=peer["cwd"], stderr=subprocess.PIPE) as process:
        try:
            yield int(re.search(rb":(\d+)/mcp", process.stderr.readline())[1])
        finally:
            process.kill()


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_an_http_server_is_found_again_after_a_restart(mount, peer, mode):
    with over_http(peer, 0) as port:
        stranger = {"url": f"http://127.0.0.1:{port}/mcp", "mode": mode}
        entry = stranger | {"headers": {"Authorization": "Bearer a-token-that-is-long-enough"}}
        session = mount({"peer": entry, "stranger": stranger}, answer=lambda *_: {"name": "A"})
        assert session.call("peer_interview") == "A A"
        assert "HTTP 401" in findings(session)["mount.servers.stranger"]["reason"]
    with over_http(peer, port):
        assert session.call("peer_add", a=1) == {"result": 3}
    with pytest.raises(ToolError, match="The server peer"):
        session.call("peer_add", a=1)


def test_neither_a_child_that_holds_the_pipe_nor_endless_output_hangs_a_call(
    mount, odder, wait, tmp_path
):
    session = mount({"odd": odder})
    with pytest.raises(ToolError, match="stopped answering"):
        session.call("odd_orphan")
    wait(lambda: is_gone(int((tmp_path / "orphan").read_text())))
    with pytest.raises(ToolError, match=r"stopped answering\. It sent a message of over 64 MB"):
        session.call("odd_flood")
    with pytest.raises(ToolError, match="malformed"):
        session.call("odd_garble")
    assert session.call("odd_add_two")
