import json
import os
import shutil
import sys
import threading
import time
from itertools import islice

import pytest

from mcp_host_devtools.dev.sources import changes, syntax_error

DEV = [sys.executable, "-m", "mcp_host", "dev"]
CLIENT = {"name": "test", "version": "1"}
CHANGED = "notifications/tools/list_changed"
LISTEN = {"notifications": {"toolsListChanged": True}}


def said(server, text, times=1):
    deadline = time.monotonic() + 60
    while server.stderr.count(text) < times:
        assert time.monotonic() < deadline and server.process.poll() is None, server.stderr
        time.sleep(0.05)


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


@pytest.fixture
def dev(spawn, sample):
    def start(*words, **options):
        server = spawn(*words, command=DEV, **options)
        said(server, "Watching")
        return server

    return start


@pytest.mark.parametrize("era", ["modern", "legacy"])
def test_the_client_stays_connected_and_is_told(dev, sample, tmp_path, era):
    types = sample.with_name("typed.py")
    server = dev("--plugins=sample", "--types", types, era=era)
    subscription = server.send("subscriptions/listen", LISTEN) if era == "modern" else None
    slow = server.start("wait_for", file=str(tmp_path / "go"))
    doomed = server.start("wait_for", file=str(tmp_path / "never"))
    assert server.call("greet", name="Ada") == "Hello, Ada!"

    sample.write_text(sample.read_text().replace("Hello", "Howdy").replace("picture", "photo"))
    notice = server.notification(CHANGED)
    said(server, "Reloaded. Tools: 8 +photo -picture")
    assert list(notice.get("params", {}).get("_meta", {}).values()) == [subscription] * (
        era == "modern"
    )
    assert "photo" in server.tools()
    assert server.call("greet", name="Ada") == "Howdy, Ada!"
    assert "async def photo" in types.read_text()

    server.cancel(doomed)
    (tmp_path / "go").touch()
    assert server.finish(slow) == "Hello"
    assert server.close() == 0
    assert (tmp_path / "never.cancelled").exists()
    acknowledged = [n for n in server.notifications if n["method"].endswith("acknowledged")]
    assert len(acknowledged) == (era == "modern")
    assert server.stderr.count("Reloaded") == 1


@pytest.mark.parametrize("options", [["--plugins=sample"], ["--tools=greet"]])
def test_the_last_good_version_outlives_bad_edits(dev, sample, options):
    server = dev(*options)
    assert server.call("greet", name="Ada") == "Hello, Ada!"
    edit(sample, '"Hello"', '"Hello')
    said(server, f"{sample}:13: SyntaxError")
    edit(sample, '"Hello', "undefined")
    said(server, "The last good version is still serving", times=2)
    assert "NameError" in server.stderr
    assert server.call("greet", name="Ada") == "Hello, Ada!"
    edit(sample, "undefined", '"Howdy"')
    said(server, "Reloaded")
    assert server.call("greet", name="Ada") == "Howdy, Ada!"


def test_a_reload_needs_neither_a_client_nor_the_types_file(dev, sample, tmp_path):
    (tmp_path / "mine.py").write_text("my_work = 1")
    server = dev("--types=mine.py")
    # The same size and time, by which Python judges its cached bytecode.
    before = sample.stat()
    edit(sample, "Hello", "Howdy")
    os.utime(sample, (before.st_atime, before.st_mtime))
    said(server, "Reloaded")
    assert "The types were not written" in server.stderr

    # The new version was examined in the modern era, and this client turns out to be legacy.
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": CLIENT}
    for number, method, params in [
        (1, "initialize", hello),
        (2, "tools/call", {"name": "greet", "arguments": {"name": "Ada"}}),
    ]:
        request = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
        server.process.stdin.write(json.dumps(request).encode() + b"\n")
        server.process.stdin.flush()
        result = server.reply(number)["result"]
    assert result["content"][0]["text"] == "Howdy, Ada!"


def test_a_lone_file_is_followed_through_renames(tmp_path):
    file, draft = tmp_path / "mcp-host.toml", tmp_path / "draft"
    file.touch()
    batches = changes([file], None, threading.Event())
    assert next(batches) == set()
    for text in ("a = 1", "a = 2"):
        draft.write_text(text)
        draft.replace(file)
        assert next(batches) == {file}


def test_a_server_that_dies_is_started_again_and_watched_as_before(dev, sample):
    edit(sample, 'raise ToolError("It cannot be done.")', "__import__('os')._exit(1)")
    server = dev()
    assert "The server has ended" in server.reply(server.start("fail"))["error"]["message"]
    said(server, "Reloaded")
    assert server.call("greet", name="Ada") == "Hello, Ada!"

    edit(sample, '"Hello"', "undefined")
    said(server, "Not reloaded. The plugin sample is broken.")
    assert server.call("greet", name="Ada") == "Hello, Ada!"


def test_with_no_good_version_it_ends_as_run_does(spawn, sample):
    edit(sample, '"Hello"', "undefined")
    server = spawn("--plugins=sample", command=DEV)
    assert server.process.wait(60) == 1
    assert "NameError" in server.stderr


@pytest.mark.parametrize("pause", [0, 3])
@pytest.mark.parametrize("take_away", [shutil.rmtree, lambda f: f.rename(f.with_name("old"))])
def test_a_folder_that_is_made_again_is_still_watched(tmp_path, take_away, pause):
    (folder := tmp_path.resolve() / "package").mkdir()
    batches = changes([folder], None, threading.Event())
    next(batches)
    take_away(folder)
    list(islice(batches, pause))
    folder.mkdir()
    assert any(islice(batches, 30))
    (file := folder / "plugin.py").write_text("x = 1")
    assert any(file in batch for batch in islice(batches, 30))


def test_a_slip_that_only_the_compiler_sees_is_a_syntax_error(tmp_path):
    (file := tmp_path / "lazy.py").write_text("def f():\n    await g()\n")
    assert syntax_error(file).startswith(f"{file}:2: SyntaxError")


def test_a_misspelt_plugin_gets_the_hosts_message(cli, sample):
    assert 'Did you mean "sample"?' in cli("dev", "--plugins=sampel", code=1)
