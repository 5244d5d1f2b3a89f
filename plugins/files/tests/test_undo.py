import errno
import hashlib
import json
import os
import random
import re
import shutil
import stat
import subprocess
import sys
import time
from itertools import count
from pathlib import Path

import pytest

from mcp_host import Cancelled, Context, Host, Tool, ToolError, Workspace, hookimpl
from mcp_host_files import plugin
from mcp_host_files.settings import Settings
from mcp_host_files.texts import Texts

posix = pytest.mark.skipif(sys.platform == "win32", reason="POSIX only")


class Stamps:
    """Someone else's plugin, which knows nothing of versions."""

    @hookimpl
    def mcp_tools(self, host: Host):
        def stamp(
            paths: list[str], fail: bool = False, padding: int = 0, linger: bool = False
        ) -> dict:
            for path in paths:
                with host.workspace.write(path, overwrite=True) as draft:
                    draft.write_text("stamped")
            if linger:
                time.sleep(1.5)
            if fail:
                raise ToolError("Out of ink.")
            return {"stamped": paths + ["x"] * padding}

        return [Tool(stamp, description="Stamp files.")]


@pytest.fixture
def state(tmp_path_factory):
    return tmp_path_factory.mktemp("state")


@pytest.fixture
def start(serve, state):
    def start(**settings):
        given = {f"host.{key}": value for key, value in ({"state_dir": state} | settings).items()}
        return serve(plugin, Stamps, settings=given)

    return start


@pytest.fixture
def file(tmp_path):
    (tmp_path / "a.txt").write_text("first")
    return tmp_path / "a.txt"


@pytest.fixture(params=["linked", "copied"])
def either_way(request, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    if request.param == "copied":
        monkeypatch.setattr(os, "link", refuse)


def write(session, content, path="a.txt"):
    """Returns the host's note."""
    result = session.result("write_text_file", path=path, content=content, overwrite=True)
    assert not result["isError"], result
    return "".join(block["text"] for block in result["content"][1:])


def numbers(session, **arguments):
    return [kept["version"] for kept in session.call("list_versions", **arguments)["versions"]]


def test_a_write_is_undone_after_a_restart_and_so_is_the_undo(start, file, either_way):
    assert write(start(), "second") == 'This can be undone: restore_file(path="a.txt", version=1).'
    session = start()
    assert session.call("restore_file", path="a.txt")["version"] == 1
    assert file.read_text() == "first"
    session.call("restore_file", path="a.txt")
    assert file.read_text() == "second"
    session.call("restore_file", path="a.txt", version=1)
    assert file.read_text() == "first"
    kept = session.call("list_versions", path="a.txt")["versions"]
    assert [(v["version"], v["tool"], v["size_bytes"]) for v in kept[-2:]] == [
        (2, "restore_file", 6),
        (1, "write_text_file", 5),
    ]
    assert os.listdir(file.parent) == ["a.txt"]
    with pytest.raises(ToolError, match=r"No version 9 .* 4, 3, 2, 1"):
        session.call("restore_file", path="a.txt", version=9)
    with pytest.raises(ToolError, match=r'Did you mean "a.txt"'):
        session.call("restore_file", path="b.txt")


def test_a_new_file_has_nothing_to_undo(start):
    session = start()
    assert (write(session, "new"), numbers(session)) == ("", [])


def test_another_plugins_reply_has_the_note_in_its_text_and_in_its_data(start, file):
    session = start(max_result_bytes=4000)
    result = session.result("stamp", paths=["a.txt", "a.txt"])
    note = 'This can be undone: restore_file(path="a.txt", version=1).'
    assert result["structuredContent"] == {"stamped": ["a.txt", "a.txt"], "undo": note}
    assert result["content"][1]["text"] == note
    cut = session.result("stamp", paths=["a.txt"], padding=5000)
    assert "can be undone" in cut["structuredContent"]["undo"]
    assert len(json.dumps(cut, separators=",:")) <= 4000
    with pytest.raises(ToolError, match=r"(?s)Out of ink.*can be undone"):
        session.call("stamp", paths=["a.txt"], fail=True)


@posix
def test_a_change_by_someone_else_needs_overwrite_and_is_kept(start, file):
    session = start()
    write(session, "second")
    ours = file.stat()
    time.sleep(0.02)
    file.write_text("theirs")
    os.utime(file, ns=(ours.st_atime_ns, ours.st_mtime_ns))
    with pytest.raises(ToolError, match="overwrite=true"):
        session.call("restore_file", path="a.txt")
    session.call("restore_file", path="a.txt", overwrite=True)
    assert file.read_text() == "first"
    session.call("restore_file", path="a.txt")
    assert file.read_text() == "theirs"


@posix
def test_versions_are_private_and_a_deleted_file_comes_back_with_its_mode(start, file, state):
    file.chmod(0o640)
    session = start()
    write(session, "second")
    assert [path for path in state.rglob("*") if path.stat().st_mode & 0o077] == []
    file.unlink()
    session.call("restore_file", path="a.txt")
    assert (file.read_text(), stat.S_IMODE(file.stat().st_mode)) == ("first", 0o640)


def test_writing_to_a_files_other_name_leaves_its_version_alone(start, file):
    os.link(file, other := file.with_name("other.txt"))
    session = start()
    write(session, "second")
    other.write_text("through the other name")
    session.call("restore_file", path="a.txt")
    assert file.read_text() == "first"


@posix
def test_a_version_altered_through_an_open_file_is_not_passed_off_as_the_old(start, file):
    session = start()
    with file.open("a") as log:
        write(session, "second")
        log.write(" and more")
    with pytest.raises(ToolError, match="altered after it was kept"):
        session.call("restore_file", path="a.txt")
    assert file.read_text() == "second"


def test_the_oldest_go_first_and_a_calls_own_stay_past_the_cap(start, file):
    session = start(versions_max_bytes=12)
    for text in ("22222", "33333", "x" * 13):
        assert "can be undone" in write(session, text)
    assert numbers(session) == [3, 2]
    assert "version=4" in write(session, "small")
    assert numbers(session) == [4]
    session.call("restore_file", path="a.txt")
    assert file.read_text() == "x" * 13
    file.with_name("b.txt").write_text("0123456789")
    session.call("stamp", paths=["a.txt", "b.txt"])
    for name, content in (("a.txt", "x" * 13), ("b.txt", "0123456789")):
        [kept] = session.host.workspace.versions(name)
        assert kept._slot.content().read_text() == content


def test_restoring_keeps_a_hand_edit_that_passes_the_cap(start, file):
    session = start(versions_max_bytes=12)
    write(session, "second")
    file.write_text("a long edit by hand")
    session.call("restore_file", path="a.txt", overwrite=True)
    session.call("restore_file", path="a.txt")
    assert file.read_text() == "a long edit by hand"


def test_a_number_is_never_used_twice(start, file):
    session = start(versions_max_bytes=6)
    write(session, "second")
    for text in ("12345", "67890"):
        write(session, text, "b.txt")
    assert numbers(session, path="a.txt") == []
    assert "version=2" in write(start(), "third")
    with pytest.raises(ToolError, match="No version 1 "):
        session.call("restore_file", path="a.txt", version=1)


def test_a_stored_folder_restores_and_goes_on_counting(start, file, state):
    """The folder is as commit 8d18b81 left it. Only the path in it is this test's."""
    stored, folder = Path(__file__).parent / "stored_versions", state / "versions" / "v1"
    folder.mkdir(parents=True)
    shutil.copy(stored / "counter", folder)
    key = hashlib.sha256(os.fsencode(os.path.normcase(file))).hexdigest()[:32]
    for old in stored.glob("*.json"):
        record = json.loads(old.read_text()) | {"path": str(file)}
        new = folder / re.sub("[0-9a-f]{32}", key, old.name)
        new.write_text(json.dumps(record))
        data = shutil.copyfile(old.with_suffix(".data"), new.with_suffix(".data"))
        os.utime(data, ns=(0, record["replaced"]["mtime_ns"]))
    session = start(versions_max_days=100_000)
    assert numbers(session) == [2, 1]
    for number, content in ((1, "one"), (2, "two")):
        session.call("restore_file", path="a.txt", version=number, overwrite=True)
        assert file.read_text() == content
    assert numbers(session) == [4, 3, 2, 1]


def test_a_call_that_ran_out_of_time_says_what_it_wrote(start, file):
    session = start(timeout_seconds=1)
    with pytest.raises(ToolError, match=r"stopped after 1 seconds.* written by then, first a.txt"):
        session.call("stamp", paths=["a.txt"], linger=True)
    [latest] = session.call("host_status", detail=True)["recent_writes"]
    assert (latest["tool"], latest["path"]) == ("stamp", "a.txt")


def test_two_servers_share_the_numbers_and_the_cap(start, file):
    servers = [start(versions_max_bytes=15), start(versions_max_bytes=15)]
    for turn in (0, 1, 1, 0, 1, 0):
        write(servers[turn], "12345")
    assert numbers(servers[1]) == [6, 5, 4]


def test_versions_expire(start, file, state):
    write(start(), "second")
    session = start(versions_max_days=0.2 / 86_400)
    time.sleep(0.2)
    assert numbers(session) == []
    write(session, "third")
    assert [path.read_text() for path in state.rglob("*.data")] == ["second"]


def test_turned_off_nothing_is_kept_or_said(start, file, state):
    session = start(keep_versions=False)
    assert (write(session, "second"), os.listdir(state)) == ("", [])
    with pytest.raises(ToolError, match="keep_versions is off"):
        session.call("restore_file", path="a.txt")


def test_a_write_that_cannot_be_undone_is_refused(start, file, state):
    (state / "versions").touch()
    with pytest.raises(ToolError, match=r"a.txt was not replaced.*keep_versions=false"):
        start().call("write_text_file", path="a.txt", content="second", overwrite=True)
    assert (file.read_text(), os.listdir(file.parent)) == ("first", ["a.txt"])


def test_the_folder_is_out_of_reach_inside_a_root(start, file, tmp_path):
    session = start(state_dir=tmp_path / "state")
    write(session, "second")
    [kept] = tmp_path.rglob("*.data")
    (tmp_path / "link.txt").symlink_to(kept)
    for tool, arguments in [
        ("read_text_file", {"path": str(kept)}),
        ("read_text_file", {"path": "link.txt"}),
        ("list_directory", {"path": "state/versions"}),
        ("write_text_file", {"path": "state/versions/new.txt", "content": ""}),
    ]:
        with pytest.raises(ToolError, match="among the kept versions"):
            session.call(tool, **arguments)
    listed = session.call("list_directory", recursive=True)["entries"]
    assert [entry["path"] for entry in listed] == ["a.txt", "link.txt", "state"]
    assert list(session.host.workspace.walk()) == [file]


def test_a_server_sees_only_the_versions_of_its_own_roots(start, file, tmp_path_factory):
    write(start(), "second")
    other = start(roots=[tmp_path_factory.mktemp("other")])
    assert numbers(other) == []
    with pytest.raises(ToolError, match="outside"):
        other.call("restore_file", path=str(file))


def test_recent_changes_page_and_a_folder_narrows_them(start, file):
    session = start()
    for number in range(23):
        write(session, str(number), "sub/b.txt")
    write(session, "second")
    assert session.call("list_versions")["has_more"]
    assert numbers(session)[:2] == [1, 22]
    assert numbers(session, path="sub", offset=20) == [2, 1]


def test_format_1_opens(start, file, state):
    """Written out by hand, as docs/undo.md describes it. This must pass in every release."""
    folder = state / "versions" / "v1"
    folder.mkdir(parents=True)
    key = hashlib.sha256(os.fsencode(os.path.normcase(file))).hexdigest()[:32]
    data = folder / f"{time.time_ns()}-{key}-7-3.data"
    data.write_text("old")
    record = {"format": 1, "path": str(file), "tool": "delete_rows", "mode": 0o644}
    for name, status in (("replaced", data.stat()), ("written", file.stat())):
        record[name] = {"inode": status.st_ino, "size": status.st_size}
        record[name]["mtime_ns"] = status.st_mtime_ns
    data.with_suffix(".json").write_text(json.dumps(record))
    assert start().call("restore_file", path="a.txt")["version"] == 7
    assert file.read_text() == "old"


# Forks one writer for each line of input, which is killed before that many operations on files.
WRITER = """
import os, signal, sys
from pathlib import Path
import filelock
from mcp_host.storage.versions import VersionStore
from mcp_host.storage.workspace import Workspace

root, state = map(Path, sys.argv[1:3])
store = VersionStore(state, max_bytes=1 << 30, max_days=1)
for line in sys.stdin:
    steps, content = line.split()
    if os.fork() == 0:
        left = int(steps)
        def count(event, arguments):
            global left
            if event == "open" or event.startswith(("os.", "shutil.")) and event != "os.kill":
                left -= 1
                if left < 0:
                    os.kill(os.getpid(), signal.SIGKILL)
        sys.addaudithook(count)
        with Workspace([root], _store=store).write("a.txt", overwrite=True) as draft:
            draft.write_text(content)
        os._exit(0)
    print(os.wait()[1], flush=True)
"""


@posix
@pytest.mark.parametrize("has_other_name", [False, True])
def test_a_writer_killed_at_every_step_loses_nothing(start, file, state, has_other_name):
    workspace, history, chance = start().host.workspace, [], random.Random(1)
    command = [sys.executable, "-c", WRITER, file.parent, state]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as writer:
        for attempt in count():
            if has_other_name:  # so that versions are copied
                os.link(file, file.with_name(f"other{attempt}"))
            if chance.random() < 0.3:  # another program saves in place
                file.write_text(f"outside{attempt}")
            before = file.read_text()
            print(attempt // 2, f"write{attempt}", file=writer.stdin, flush=True)
            status = int(writer.stdout.readline())
            assert file.read_text() in (before, f"write{attempt}")
            if file.read_text() != before:
                history.insert(0, before)
            assert [v._slot.content().read_text() for v in workspace.versions()] == history
            if status == 0:
                break
            assert status == 9
    assert attempt > 30
    assert len(history) > 2  # few steps follow the rename
    for version, content in zip(list(workspace.versions()), history, strict=True):
        workspace.restore("a.txt", version.number)
        assert file.read_text() == content


def test_replacing_millions_of_matches_obeys_a_cancel(tmp_path):
    class Impatient(Context):
        checks = 0

        def check_cancelled(self):
            self.checks += 1
            if self.checks == 1000:
                raise Cancelled

    (tmp_path / "a.txt").write_text("a" * 3_000_000 + "\n")
    texts = Texts(Workspace([tmp_path]), Settings())
    with pytest.raises(Cancelled):
        texts.replace_text(Impatient(), "a.txt", "a", "b\n", 3_000_000)
    assert set((tmp_path / "a.txt").read_text()) == {"a", "\n"}
