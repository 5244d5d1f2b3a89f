"""Whatever happens during a write, the file stays whole and no acknowledged row is lost."""

import sys
import time

import pytest

from mcp_host import Cancelled, Context, ToolError
from mcp_host_csv import plugin
from mcp_host_csv.editing import rewriting
from mcp_host_csv.inputs import Inputs
from mcp_host_csv.settings import Settings

# Rows come in any order, so the last may be the sum of the others, which is a question.
ALL_ARE_DATA = {"skip_lines": []}
IN_PLACE = {"path": "log.csv", "output_file": "log.csv", "overwrite": True}
LARGE = "n,text\n" + "1,some words to copy\n" * 1_000_000


def names(folder):
    return sorted(file.name for file in folder.iterdir())


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def is_writing(folder):
    return any(draft.stat().st_size for draft in folder.glob(".mcp-host-*.tmp.csv"))


def test_twenty_concurrent_appends_from_two_servers(spawn, write, tmp_path):
    write("n,text\n", "log.csv")
    (tmp_path / "log.csv").chmod(0o640)
    servers = [spawn("--plugins", "csv") for _ in range(2)] * 10
    calls = [
        server.start("append_rows", rows=[{"n": n, "text": "x"}], options=ALL_ARE_DATA, **IN_PLACE)
        for n, server in enumerate(servers)
    ]
    counts = [server.finish(call)["row_count"] for server, call in zip(servers, calls, strict=True)]
    assert sorted(counts) == list(range(1, 21))
    assert sorted((tmp_path / "log.csv").read_text().split()[1:]) == sorted(
        f"{n},x" for n in range(20)
    )
    assert names(tmp_path) == ["log.csv"]
    assert sys.platform == "win32" or (tmp_path / "log.csv").stat().st_mode & 0o777 == 0o640


def test_a_kill_in_mid_write_leaves_the_old_file_and_the_next_write_tidies_up(
    spawn, write, tmp_path
):
    write(LARGE, "log.csv")
    server = spawn("--plugins", "csv")
    server.start("append_rows", rows=[{"n": 2, "text": "lost"}], **IN_PLACE)
    wait_until(lambda: is_writing(tmp_path))
    server.process.kill()
    server.process.wait()
    assert (tmp_path / "log.csv").read_text() == LARGE
    spawn("--plugins", "csv").call("append_rows", rows=[{"n": 3, "text": "kept"}], **IN_PLACE)
    assert (tmp_path / "log.csv").read_text() == LARGE + "3,kept\n"
    assert names(tmp_path) == ["log.csv"]


def test_cancelling_a_write_stops_it(spawn, write, tmp_path):
    write(LARGE, "log.csv")
    server = spawn("--plugins", "csv")
    call = server.start("append_rows", rows=[{"n": 2, "text": "unwanted"}], **IN_PLACE)
    wait_until(lambda: is_writing(tmp_path))
    server.cancel(call)
    wait_until(lambda: names(tmp_path) == ["log.csv"])
    assert (tmp_path / "log.csv").read_text() == LARGE
    assert server.notification("notifications/progress")["params"]["message"] == "Reading log.csv"


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_write_that_the_disk_refuses_changes_nothing(spawn, write, tmp_path):
    import resource

    text = LARGE[:210_007]
    write(text, "log.csv")
    server = spawn("--plugins", "csv")
    server.tools()
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (100_000, 100_000))
    with pytest.raises(ToolError, match=r"File too large. Nothing was changed"):
        server.call("append_rows", rows=[{"n": 2, "text": "x"}], **IN_PLACE)
    assert ((tmp_path / "log.csv").read_text(), names(tmp_path)) == (text, ["log.csv"])


def test_a_source_that_changes_meanwhile_is_an_error(serve, write, tmp_path, monkeypatch):
    write("n,text\n1,a\n", "log.csv")
    check_rows = rewriting.Output.check_rows

    def someone_else_saves(*arguments):
        write("n,text\n1,b\n", "log.csv")
        check_rows(*arguments)

    monkeypatch.setattr(rewriting.Output, "check_rows", someone_else_saves)
    with pytest.raises(ToolError, match="changed by another program"):
        serve(plugin).call("append_rows", rows=[{"n": 2, "text": "x"}], **IN_PLACE)
    assert (tmp_path / "log.csv").read_text() == "n,text\n1,b\n"


def test_a_long_query_reports_progress_and_stops_when_cancelled(serve):
    host, reports = serve(plugin).host, []

    class Impatient(Context):
        def progress(self, done, total=None, message=None):
            reports.append(message)
            self.cancel()

    with pytest.raises(Cancelled), Inputs(host, Settings()).engine.open(Impatient()) as db:
        db.run("SELECT sum(hash(range)) FROM range(1000000000000)")
    assert reports == ["Computing"]
