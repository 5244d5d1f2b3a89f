"""Calls that meet another's write, a damaged cache, a full disk or a killed server's litter."""

import errno
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from mcp_host import Cache, Tool, ToolError, hookimpl
from mcp_host.storage import manifests, readers


def no_room(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


class Sample:
    def __init__(self):
        self.runs = self.builds = 0
        self.halfway, self.go_on = threading.Event(), threading.Event()

    @hookimpl
    def mcp_tools(self, host):
        def read_twice(path: str) -> list[str]:
            self.runs += 1
            file = host.workspace.file(path)
            first = file.read_text()
            self.halfway.set()
            assert self.go_on.wait(20)
            return [first, file.read_text()]

        def put(path: str, text: str) -> None:
            with host.workspace.write(path, overwrite=True) as draft:
                draft.write_text(text)

        def build(folder):
            self.builds += 1
            (folder / "number").write_text("1234")

        def cached(fail: bool = False) -> int:
            self.runs += 1
            number = int((host.cache.entry("n", None, build) / "number").read_text())
            if fail:
                raise ToolError("No such column.")
            return number

        def fill(place: str, write_first: bool = False) -> None:
            if write_first:
                put("done.txt", "")
            if place == "entry":
                host.cache.entry("full", None, no_room)
            places = {
                "scratch": host.cache.scratch(),
                "result": host.cache.result("r.csv"),
                "file": host.workspace.write("new.txt"),
            }
            if place in places:
                with places[place]:
                    no_room()
            no_room()

        return [
            Tool(read_twice, read_only=True),
            Tool(read_twice, name="with_effects"),
            Tool(put),
            Tool(cached, read_only=True),
            Tool(fill),
        ]


@pytest.fixture
def sample(tmp_path):
    (tmp_path / "a.txt").write_text("old")
    return Sample()


@pytest.fixture
def aside():
    with ThreadPoolExecutor() as pool:
        yield pool.submit


@pytest.mark.parametrize("same_server", [True, False])
def test_a_read_that_a_write_overtakes_runs_again(serve, sample, aside, same_server):
    session = serve(sample)
    reading = aside(session.call, "read_twice", path="a.txt")
    assert sample.halfway.wait(20)
    (session if same_server else serve(Sample())).call("put", path="a.txt", text="new")
    sample.go_on.set()
    assert (reading.result()["result"], sample.runs) == (["new", "new"], 2)


def test_a_write_waits_for_a_reader_that_must_not_run_twice(serve, sample, aside, tmp_path):
    session = serve(sample)
    reading = aside(session.call, "with_effects", path="a.txt")
    assert sample.halfway.wait(20)
    writing = aside(session.call, "put", path="a.txt", text="new")
    with pytest.raises(TimeoutError):
        writing.result(0.3)
    sample.go_on.set()
    assert (reading.result()["result"], sample.runs) == (["old", "old"], 1)
    writing.result()
    assert (tmp_path / "a.txt").read_text() == "new"


def test_a_write_that_stops_waiting_is_named_in_the_reply(serve, sample, aside, monkeypatch):
    monkeypatch.setattr(readers, "_MOST_WAIT_SECONDS", 0)
    session = serve(sample)
    reading = aside(session.result, "with_effects", path="a.txt")
    assert sample.halfway.wait(20)
    session.call("put", path="a.txt", text="new")
    sample.go_on.set()
    assert "another call replaced a.txt" in reading.result()["content"][-1]["text"]


def spoil(session, content):
    [file] = session.host.cache.folder.glob("entries/*/number")
    before = file.stat()
    time.sleep(0.02)
    file.write_text(content)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_an_entry_that_the_disk_spoilt_is_rebuilt_once(serve, sample, monkeypatch):
    session = serve(sample)
    session.call("cached")
    spoil(session, "12x4")
    monkeypatch.setattr(manifests.Manifests, "looks_intact", lambda _, folder: folder.exists())
    assert session.call("cached") == session.call("cached") == {"result": 1234}
    assert sample.builds == 2


def test_an_ordinary_failure_repeats_nothing_and_a_hit_reads_nothing(serve, sample, monkeypatch):
    session = serve(sample)
    with pytest.raises(ToolError, match=r"^No such column.$"):
        session.call("cached", fail=True)
    monkeypatch.delattr(manifests, "_crc32")
    assert session.call("cached") == {"result": 1234}
    assert (sample.runs, sample.builds) == (2, 1)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no time of last change")
def test_an_entry_altered_with_its_date_put_back_is_never_used(serve, sample):
    session = serve(sample)
    session.call("cached")
    spoil(session, "9999")
    assert session.call("cached") == {"result": 1234}


@pytest.mark.parametrize(
    ("place", "named"),
    [
        ("entry", "cache folder"),
        ("scratch", "cache folder"),
        ("result", "cache folder"),
        ("file", "new.txt"),
        ("elsewhere", "working file"),
    ],
)
def test_a_full_disk_is_named_with_what_was_changed(serve, sample, place, named):
    session = serve(sample)
    with pytest.raises(ToolError, match=f"{named}.*No space left.* Nothing was changed. Free some"):
        session.call("fill", place=place)
    with pytest.raises(ToolError, match=r"had been written by then, first done.txt"):
        session.call("fill", place=place, write_first=True)


def test_only_a_killed_servers_scratch_folder_goes_at_the_next_start(serve, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    code = (
        "import sys, pathlib, mcp_host\n"
        "with mcp_host.Cache(pathlib.Path(sys.argv[1])).scratch() as folder:\n"
        "    print(folder, flush=True); sys.stdin.read()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code, folder], **pipes) as killed:
        left = killed.stdout.readline().strip()
        Cache(folder)._sweep()
        assert os.path.isdir(left)
        killed.kill()
    with Cache(folder).scratch() as in_use:
        serve(settings={"host.cache_dir": folder})
        deadline = time.monotonic() + 20
        while os.path.exists(left) and time.monotonic() < deadline:
            time.sleep(0.01)
        assert list(in_use.parent.iterdir()) == [in_use]
