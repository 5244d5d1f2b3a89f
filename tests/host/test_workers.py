import os
import re
import sys
import time
from pathlib import Path

import psutil
import pytest

from mcp_host import Cache, ToolError, Workers
from mcp_host.testing import ServerProcess

JOBS = """
import ctypes, itertools, os, re, tempfile, time
from pathlib import Path
from mcp_host import Tool, ToolError, hookimpl

calls = itertools.count(1)

class OddError(ToolError):
    def __init__(self, one, other):
        super().__init__(f"{one} and {other}")

def count():
    print("noise")
    return next(calls), os.getpid(), tempfile.gettempdir()

def fail(kind):
    raise {"tool": ToolError("No."), "odd": OddError(1, 2), "key": KeyError("k")}[kind]

def hoard():
    kept = b"x" * 200_000_000
    time.sleep(30)

def endless(folder):
    for number in itertools.count():
        Path(folder, "reached").write_text(str(number))
        yield os.getpid(), b"x" * 1_000_000

def crash():
    os._exit(134)

def spin(folder):
    Path(folder, "pid").write_text(str(os.getpid()))
    os.rename(Path(folder, "pid"), Path(folder, "spinning"))
    re.match("(a*)*b", "a" * 100)  # holds the GIL

@hookimpl
def mcp_tools(host):
    def run():
        host.workers.run(spin, host.workspace.roots[0])
    return [Tool(run)]
"""


@pytest.fixture
def jobs(tmp_path, monkeypatch):
    (tmp_path / "worker_jobs.py").write_text(JOBS)
    about = tmp_path / "jobs-1.dist-info"
    about.mkdir()
    (about / "METADATA").write_text("Name: jobs\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[mcp_host.plugins]\njobs = worker_jobs\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.syspath_prepend(tmp_path)
    yield __import__("worker_jobs")
    del sys.modules["worker_jobs"]


@pytest.fixture
def workers(tmp_path):
    workers = Workers(Cache(tmp_path / "cache"), max_memory_mb=100)
    yield workers
    workers._close()


def until(happened):
    deadline = time.monotonic() + 20
    while not happened():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_worker_keeps_its_state_also_after_errors(jobs, workers):
    first, pid, scratch = workers.run(jobs.count)
    with pytest.raises(ToolError, match=r"^No\.$"):
        workers.run(jobs.fail, "tool")
    with pytest.raises(ToolError, match=r"^1 and 2$"):
        workers.run(jobs.fail, "odd")
    with pytest.raises(KeyError):
        workers.run(jobs.fail, "key")
    assert (first, workers.run(jobs.count)) == (1, (2, pid, scratch))
    workers._close()
    until(lambda: has_ended(pid))
    assert not Path(scratch).exists()


def test_the_memory_limit_and_a_crash_name_the_setting(jobs, workers):
    with pytest.raises(ToolError, match=r"Reading a was stopped.* 100 MB.*max_worker_memory_mb"):
        workers.run(jobs.hoard, task="Reading a")
    with pytest.raises(ToolError, match=r"over 90 MB.*own\.limit"):
        workers.with_memory_limit(90, "own.limit").run(jobs.hoard)
    with pytest.raises(ToolError, match=r"crashed \(exit code 134\).*100 MB.*max_worker_memory_mb"):
        workers.run(jobs.crash)
    assert workers.run(jobs.count)[0] == 1


def test_a_stream_waits_for_its_reader_and_ends_with_it(jobs, workers, tmp_path):
    assert list(workers.stream(re.split, ",", "a,b")) == ["a", "b"]
    items = workers.stream(jobs.endless, tmp_path)
    pid, _ = next(items)
    time.sleep(0.2)
    items.close()
    until(lambda: has_ended(pid))
    assert int((tmp_path / "reached").read_text() or 0) < 6


@pytest.mark.parametrize("ending", ["cancel", "timeout", "kill"])
def test_a_spinning_worker_ends_with_its_call_and_its_server(jobs, spawn, tmp_path, ending):
    time_to_start = 10 if sys.platform == "win32" else 3
    timeout = time_to_start if ending == "timeout" else 100
    server: ServerProcess = spawn("--plugins=jobs", f"--set=host.timeout_seconds={timeout}")
    call = server.start("run")
    until((tmp_path / "spinning").exists)
    assert "run" in server.tools()
    if ending == "cancel":
        server.cancel(call)
    elif ending == "kill":
        if sys.platform == "darwin":
            server.close()  # macOS cannot tie a process to its parent
        server.process.kill()
    until(lambda: has_ended(int((tmp_path / "spinning").read_text())))
