import os
import sqlite3
import sys
from pathlib import Path

import pytest

from mcp_host import Cancelled, Context, ToolError
from mcp_host.testing import check_plugin
from mcp_host_icf import folders, plugin
from mcp_host_icf.registry import Registry
from mcp_host_icf.settings import Settings

ONE = "@schema\nr:\n  [x]\n@data\n@record id=A\nr:one\n"


def listed(call):
    return {item["name"]: item["path"] for item in call("list_documents")["documents"]}


def test_keeps_the_contract():
    check_plugin(plugin)


def test_documents_are_named_by_stem_in_path_order(call, write):
    served = ["b/n.icf", "a/n.icf", "c/n.ICF", "z/n-2.icf", "cafe\u0301.icf"]
    for name in [*served, ".git/x.icf", "a/node_modules/x.icf", "._n.icf", "n.txt"]:
        write(name, ONE)
    assert listed(call) == {
        "n": "a/n.icf",
        "n-3": "b/n.icf",
        "n-4": "c/n.ICF",
        "n-2": "z/n-2.icf",
        "café": "café.icf",
    }
    assert call("search_text", query="one", document="b/n.icf")["records"][0]["document"] == "n-3"


def test_links_out_of_the_roots_are_not_served(call, write, tmp_path, tmp_path_factory):
    outside = write(tmp_path_factory.mktemp("outside") / "x.icf", ONE)
    (tmp_path / "file.icf").symlink_to(outside)
    (tmp_path / "folder").symlink_to(outside.parent)
    assert listed(call) == {}
    with pytest.raises(ToolError, match=r"There is no \.icf file"):
        call("get_summaries", document=str(outside))


def test_every_call_sees_files_appear_change_and_vanish(call, write, monkeypatch):
    monkeypatch.setattr(folders, "_TICK_NS", 15_000_000)  # so that listings are reused
    write("deep/er/other.icf", ONE.replace("one", "else"))
    assert call("search_text", query="one")["total"] == 0
    path = write("deep/er/a.icf", ONE)
    assert call("search_text", query="one")["total"] == 1
    before = path.stat()
    path.write_bytes(ONE.replace("one", "two").encode())
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns + (os.name == "nt") * 1000))
    assert call("search_text", query="two")["total"] == 1
    path.unlink()
    assert call("search_text", query="two") == call("search_text", query="nothing")


def test_an_unchanged_folder_is_not_listed_again(call, write, monkeypatch, tmp_path):
    monkeypatch.setattr(folders, "_TICK_NS", -(10**9))
    write("sub/a.icf", ONE)
    call("list_tags")
    scandir, scanned = os.scandir, []
    monkeypatch.setattr(os, "scandir", lambda path: scanned.append(path) or scandir(path))
    call("list_tags")
    assert scanned == []
    call("list_documents")
    assert str(tmp_path / "sub") in scanned


def test_one_bad_file_hides_no_other(serve, write):
    call = serve(plugin, settings={"icf.max_file_size": 100}).call
    files = {"binary": b"\x89PNG\xff", "big": ONE * 9, "empty": "", "good": ONE, "text": "x;\n"}
    for name, content in files.items():
        write(f"{name}.icf", content)
    documents = {item["name"]: item for item in call("list_documents")["documents"]}
    assert "icf.max_file_size" in documents["big"]["error"]
    assert "not UTF-8" in documents["binary"]["error"]
    assert [documents[name]["record_count"] for name in files] == [None, None, 0, 1, 0]
    found = call("search_text", query="one")
    assert [record["document"] for record in found["records"]] == ["good"]
    assert len(found["warnings"]) == 4


def test_the_index_is_built_on_first_use_and_outlives_the_server(serve, write, tmp_path):
    write("a.icf", ONE + "@record\nr:filler text\n" * 6000)
    first = serve(plugin)
    assert first.resources()[0] == "icf://document/a"
    assert first.host.cache.stats()["misses"] == 0
    answer = first.call("get_record", document="a", id="A")
    assert first.progress[-1] == (1, 1, "Indexing a")
    assert first.progress[0][0] < 1
    second = serve(plugin)
    assert second.call("get_record", document="a", id="A") == answer
    assert (second.host.cache.stats()["misses"], second.progress) == (0, [])
    assert [path.name for path in tmp_path.iterdir()] == ["a.icf"]


def test_a_damaged_cache_entry_is_rebuilt(session, write):
    write("a.icf", ONE)
    answer = session.call("search_text", query="one")
    [database] = session.host.cache.folder.rglob("*.sqlite")
    database.write_bytes(b"junk")
    assert session.call("search_text", query="one") == answer


def test_the_tools_depend_on_fts5_and_not_on_files(serve, monkeypatch):
    assert len(serve(plugin).tools()) == 8

    class WithoutFts5(sqlite3.Connection):
        def execute(self, statement):
            return super().execute(statement.replace("fts5", "absent"))

    monkeypatch.setattr(sqlite3, "connect", WithoutFts5)
    session = serve(plugin)
    assert (set(session.tools()), session.resources()) == ({"host_status"}, [])
    with pytest.raises(ToolError, match=r"cannot search text.*FTS5"):
        session.call("list_documents")


def test_the_launcher_serves_folders_and_single_files(spawn, write):
    for name in ("one/a.icf", "one/neighbour.icf", "all/b.icf", "all/sub/c.icf", "other.icf"):
        write(name, ONE)
    write("one/a.icx", "@schema\ns[]:\n  [RecordID, Summary]\n@data\ns:\n  - A, Indexed\n")
    server = spawn("one/a.icf", "all", command=[Path(sys.executable).with_name("icfmcp")])
    assert set(listed(server.call)) == {"a", "b", "c"}
    assert server.call("get_summaries", document="a")["records"][0]["summary"] == "Indexed"


def test_indexing_goes_on_for_the_next_call_when_the_client_gives_up(session, write):
    write("n.icf", ONE)
    impatient = Context(lambda _progress: impatient._abandon())
    with pytest.raises(Cancelled):
        Registry(session.host, Settings()).one("n", impatient)
    assert session.call("get_record", document="n", id="A")["total"] == 1
    assert session.host.cache.stats()["misses"] == 1
