"""The server on real pipes, where a plugin's mischief can reach the wire."""

import json
import signal
import sys
import time

import psutil
import pytest

from mcp_host import ToolError

MISCHIEF = """
import asyncio, os, subprocess, sys, threading, time
from pathlib import Path
from mcp_host import Context, Found, Missing, Prompt, Resource, Tool, hookimpl

print("noise at import")
together = threading.Barrier(3)

def echo(text: str) -> str: return text
def noisy() -> str:
    print("noise", end=""); os.write(1, b"raw noise\\n"); sys.__stdout__.write("buffered noise")
    subprocess.run([sys.executable, "-c", "import sys; print('child noise', sys.stdin.read())"])
    return "quiet"
def leave(): sys.exit(2)
async def leave_async(): sys.exit(2)
def interrupt(): raise KeyboardInterrupt
def surrogate() -> dict: return {"bad\\udcff": ["\\ud800"]}
def surrogate_error(): raise ValueError("\\udcff" * 100_000)
def huge() -> str: return "line\\n" * 1_000_000
def strange(): return {"value": object()}
def block(): time.sleep(600)
async def block_async(): time.sleep(600)
def meet() -> int: return together.wait(30)
def work(context: Context):
    try:
        for step in range(60_000):
            context.progress(step); time.sleep(0.01)
    finally:
        Path("stopped").touch()
def fill(context: Context, steps: int):
    try:
        with context.worth_finishing():
            for step in range(steps):
                context.progress(step); time.sleep(0.01)
            Path("filled").touch()
        Path("went on").touch()
    finally:
        Path("stopped").touch()
async def work_async(context: Context):
    context.progress(1)
    try:
        await asyncio.sleep(600)
    finally:
        Path("stopped").touch()

@hookimpl
def mcp_detect():
    return {"mischief.flag": Found() if Path("flag").exists() else Missing("No flag.", "Raise it.")}

@hookimpl
def mcp_prompts():
    return [Prompt(echo, requires={"mischief.flag"})]

@hookimpl
def mcp_resources():
    return [Resource(huge, uri="m://huge", requires={"mischief.flag"})]

@hookimpl
def mcp_tools(host):
    def litter(context: Context):
        threading.Thread(target=time.sleep, args=[600], daemon=False).start()
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
        with host.workspace.write("out.csv") as draft, host.cache.scratch() as scratch:
            context.progress(child.pid, message=str(scratch))
            time.sleep(600)
    functions = [echo, noisy, leave, leave_async, interrupt, surrogate, surrogate_error, huge,
                 strange, block, block_async, meet, work, work_async, litter, fill]
    return [*map(Tool, functions), Tool(echo, name="flagged", requires={"mischief.flag"})]
"""


@pytest.fixture
def start(install, spawn):
    env = install("mischief", MISCHIEF)
    return lambda *arguments, **options: spawn(*arguments, env=env, **options)


def wait_for(path):
    deadline = time.monotonic() + 30
    while not path.exists() and time.monotonic() < deadline:
        time.sleep(0.02)
    return path.exists()


@pytest.mark.parametrize("era", ["modern", "legacy"])
def test_nothing_a_tool_does_reaches_the_wire_or_ends_the_server(start, era):
    server = start("--plugins", "mischief", era=era)
    assert server.call("noisy") == "quiet"
    assert server.call("surrogate") == {"bad\ufffd": ["\ufffd"]}
    assert "Cut to fit 60,000 bytes. All 5,000,000 characters" in server.call("huge")
    for tool, message in {
        "leave": "sys.exit",
        "leave_async": "sys.exit",
        "interrupt": "KeyboardInterrupt",
        "surrogate_error": "ValueError",
        "strange": "Unable to serialize",
    }.items():
        with pytest.raises(ToolError, match=message):
            server.call(tool)
    assert server.call("echo", text="still here") == "still here"
    assert server.close() == 0
    assert max(map(len, server.lines)) <= 60_000
    assert "noise at import" in server.stderr
    assert "child noise" in server.stderr


def test_a_tool_that_blocks_times_out_while_others_are_served(start):
    server = start("--plugins", "mischief", "--set", "host.timeout_seconds=2")
    blocked = [server.start("block"), server.start("block_async")]
    assert server.call("echo", text="served") == "served"
    for call in blocked:
        with pytest.raises(ToolError, match=r"stopped after 2 seconds.*host.timeout_seconds"):
            server.finish(call)
    assert server.close() == 0


def test_calls_run_side_by_side(start):
    server = start("--plugins", "mischief")
    calls = [server.start("meet") for _ in range(3)]
    assert sorted(server.finish(call)["result"] for call in calls) == [0, 1, 2]


def test_calls_past_the_limit_wait_and_past_the_queue_are_refused(start):
    limits = ["--set", "host.max_concurrent_calls=1", "--set", "host.max_queued_calls=1"]
    server = start("--plugins", "mischief", *limits)
    running = server.start("work")
    server.notification("notifications/progress")
    waiting = server.start("echo", text="my turn")
    with pytest.raises(ToolError, match="busy"):
        server.call("echo", text="too many")
    server.cancel(running)
    assert server.finish(waiting) == "my turn"


@pytest.mark.parametrize(("era", "tool"), [("modern", "work"), ("legacy", "work_async")])
def test_cancelling_stops_the_work(start, tmp_path, era, tool):
    server = start("--plugins", "mischief", era=era)
    call = server.start(tool)
    server.notification("notifications/progress")
    server.cancel(call)
    assert wait_for(tmp_path / "stopped")


needs_sigterm = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM.")


@pytest.mark.parametrize("ending", ["close", pytest.param("terminate", marks=needs_sigterm)])
def test_ending_leaves_no_child_and_no_temporary_file(start, tmp_path, ending):
    server = start("--plugins", "mischief")
    server.start("litter")
    report = server.notification("notifications/progress")["params"]
    child = psutil.Process(int(report["progress"]))
    assert list(tmp_path.iterdir())
    if ending == "terminate":
        server.process.send_signal(signal.SIGTERM)
        server.process.wait(30)
    assert server.close() == 0
    assert not child.is_running() or child.status() == psutil.STATUS_ZOMBIE
    assert list(tmp_path.iterdir()) == []
    assert not (tmp_path / report["message"]).exists()


@pytest.mark.parametrize("era", ["modern", "legacy"])
def test_clients_are_told_when_a_capability_appears(start, tmp_path, era):
    server = start("--plugins", "mischief", era=era)
    if era == "modern":
        wanted = dict.fromkeys(
            ("toolsListChanged", "promptsListChanged", "resourcesListChanged"), True
        )
        server.send("subscriptions/listen", {"notifications": wanted})
        server.notification("notifications/subscriptions/acknowledged")
    else:
        assert json.loads(server.lines[0])["result"]["capabilities"]["tools"]["listChanged"]
    assert "flagged" not in server.tools()
    (tmp_path / "flag").touch()
    time.sleep(2.1)
    assert server.call("flagged", text="up") == "up"
    for kind in ("tools", "prompts", "resources"):
        server.notification(f"notifications/{kind}/list_changed")


def test_plugins_that_fail_to_load_are_skipped_with_a_warning(install, spawn):
    hook = (
        "from mcp_host import hookimpl\nimport time\n@hookimpl\ndef mcp_detect(): time.sleep(600)"
    )
    faults = {
        "raises": ("import no_such_module", "No module named 'no_such_module'"),
        "exits": ("raise SystemExit(1)", "sys.exit(1)"),
        "asserts": ("assert False, 'oops'", "oops"),
        "garbled": ("def (", "SyntaxError"),
        "hangs": ("import time; time.sleep(600)", "did not finish in 3 seconds"),
        "stalls": (hook, "mcp_detect did not finish"),
    }
    for name, (source, _) in faults.items():
        install(name, source)
    server = spawn("--set", "host.hook_timeout_seconds=3", env=install("mischief", MISCHIEF))
    assert server.call("echo", text="hello") == "hello"
    errors = {
        plugin["name"]: plugin.get("error") for plugin in server.call("host_status")["plugins"]
    }
    for name, (_, message) in faults.items():
        assert message in errors[name]
        assert f"Skipping the plugin {name}" in server.stderr
    assert server.close() == 0


@needs_sigterm
def test_sigterm_during_start_up_leaves_nothing(install, spawn, tmp_path):
    source = """
        import pathlib, time
        from mcp_host import hookimpl

        @hookimpl
        def mcp_detect(host):
            with host.workspace.write("out.txt"):
                pathlib.Path("started").touch()
                time.sleep(600)
    """
    server = spawn("--plugins", "slow", env=install("slow", source))
    assert wait_for(tmp_path / "started")
    server.process.terminate()
    server.process.wait(30)
    assert [file.name for file in tmp_path.iterdir()] == ["started"]


def test_long_lists_of_resources_and_completions_keep_to_the_budget(install, spawn):
    source = """
        from mcp_host import Resource, hookimpl

        @hookimpl
        def mcp_resources():
            uris = lambda: [f"n://{n}" for n in range(5000)]
            long = {"n": lambda: [str(n) * 2000 for n in range(100)]}
            return [Resource(lambda n: n, name="n", uri="n://{n}", instances=uris, complete=long)]
    """
    server = spawn("--plugins", "many", env=install("many", source))
    pages = [server.request("resources/list")]
    while "nextCursor" in pages[-1]:
        pages.append(server.request("resources/list", {"cursor": pages[-1]["nextCursor"]}))
    assert [entry["name"] for page in pages for entry in page["resources"]] == [
        *map(str, range(5000))
    ]
    ref = {
        "ref": {"type": "ref/resource", "uri": "n://{n}"},
        "argument": {"name": "n", "value": ""},
    }
    assert server.request("completion/complete", ref)["completion"]["hasMore"]
    assert max(map(len, server.lines)) <= 60_000


def test_lines_that_are_not_requests_are_survived(start):
    server = start("--plugins", "mischief")
    server.process.stdin.write(b'\n\xff\xfe\nnot json\n{"jsonrpc": "2.0"}\n')
    assert server.call("echo", text="fine") == "fine"
    assert len(server.request("server/discover")["instructions"].encode()) < 2048


@pytest.mark.parametrize(("steps", "left"), [(50, ["filled", "stopped"]), (60_000, ["stopped"])])
def test_work_worth_finishing_outlasts_a_cancel_but_not_the_timeout(start, tmp_path, steps, left):
    server = start("--set=host.timeout_seconds=3")
    call = server.start("fill", steps=steps)
    server.notification("notifications/progress")
    server.cancel(call)
    deadline = time.monotonic() + 20
    while not (tmp_path / "stopped").exists() and time.monotonic() < deadline:
        time.sleep(0.02)
    assert sorted(file.name for file in tmp_path.iterdir()) == left
