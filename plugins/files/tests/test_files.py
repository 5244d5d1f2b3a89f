import hashlib
import os
import sys
from pathlib import Path

import pytest

from mcp_host import ToolError
from mcp_host.testing import check_plugin
from mcp_host_files import plugin


@pytest.fixture
def call(serve):
    return serve(plugin).call


def test_keeps_the_contract():
    check_plugin(plugin)


def test_lists_without_following_links(call, tmp_path, tmp_path_factory):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub" / "a.txt").write_text("abc")
    outside = tmp_path_factory.mktemp("outside")
    (outside / "secret").touch()
    (tmp_path / "link").symlink_to(outside)
    assert call("list_directory", recursive=True)["entries"] == [
        {"path": "link", "type": "symlink", "size_bytes": None},
        {"path": "sub", "type": "directory", "size_bytes": None},
        {"path": "sub/a.txt", "type": "file", "size_bytes": 3},
    ]
    assert len(call("list_directory")["entries"]) == 2
    with pytest.raises(ToolError, match="outside"):
        call("list_directory", path="link")


def test_writes_exact_bytes_into_new_folders(call, tmp_path):
    result = call("write_text_file", path="a/b/é.txt", content="one\r\ntwo\n")
    digest = hashlib.sha256(b"one\r\ntwo\n").hexdigest()
    assert result == {"path": "a/b/é.txt", "size_bytes": 9, "sha256": digest}
    assert (tmp_path / "a/b/é.txt").read_bytes() == b"one\r\ntwo\n"
    with pytest.raises(ToolError, match="overwrite=true"):
        call("write_text_file", path="a/b/é.txt", content="")


def test_pages_add_up_to_the_file_even_when_the_budget_cuts_them(call, tmp_path):
    text = "".join(f'é{n} "q"\r\n' for n in range(9000))
    (tmp_path / "long.txt").write_bytes(b"\xef\xbb\xbf" + text.encode())
    pages = [call("read_text_file", path="long.txt", limit=100_000)]
    while pages[-1]["has_more"]:
        offset = pages[-1]["offset"] + pages[-1]["returned_chars"]
        pages.append(call("read_text_file", path="long.txt", offset=offset, limit=100_000))
    assert len(pages) > 1
    assert "".join(page["content"] for page in pages) == text


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"\xef\xbb\xbfa\r\nb\r\nc", "a\nb", "x\ny\nz", b"\xef\xbb\xbfx\r\ny\r\nz\r\nc"),
        (b"a\nb\r\nc\r", "b", "1\n2", b"a\n1\r\n2\r\nc\r"),
        (b"a\r\nb", "\nb", "", b"a"),
        (b"a\r\nb\r\n", "a\r\nb", "c\nd", b"c\r\nd\r\n"),
        (b"a\r\nb\nc", "a\nb\nc", "1\n2\n3", b"1\r\n2\n3"),
        (b"a.c abc", "a.c", r"\1", rb"\1 abc"),
    ],
)
def test_replacing_keeps_line_ends_and_the_mark(call, tmp_path, before, old, new, after):
    (tmp_path / "t.txt").write_bytes(before)
    assert call("replace_text", path="t.txt", old_text=old, new_text=new)["replacements"] == 1
    assert (tmp_path / "t.txt").read_bytes() == after


def test_an_unexpected_count_changes_nothing(call, tmp_path):
    (tmp_path / "t.txt").write_text("a a")
    with pytest.raises(ToolError, match=r"occurs 2 time.*expected_replacements=2"):
        call("replace_text", path="t.txt", old_text="a", new_text="b")
    assert [(f.name, f.read_text()) for f in tmp_path.iterdir()] == [("t.txt", "a a")]


@pytest.mark.parametrize(("encoding", "cause"), [("cp1252", "line 2"), ("utf-16", "UTF-16")])
def test_other_encodings_are_refused(call, tmp_path, encoding, cause):
    (tmp_path / "t.txt").write_bytes("a\né".encode(encoding))
    with pytest.raises(ToolError, match=cause):
        call("read_text_file", path="t.txt")


def test_read_only_serves_only_the_readers(serve):
    tools = serve(plugin, settings={"host.read_only": True}).tools()
    assert set(tools) == {
        "host_status",
        "describe_files",
        "list_directory",
        "read_text_file",
        "list_versions",
    }


def test_the_launcher_reads_the_replaced_servers_variables(spawn, tmp_path_factory):
    root = tmp_path_factory.mktemp("root")
    (root / "big.txt").write_text("x" * 11)
    (root / "small.txt").write_text("hello")
    limits = {"FILE_SIZE": "10", "RETURNED_CHARS": "2", "ENTRIES": "1"}
    env = {f"FILESYSTEM_MCP_MAX_{name}": value for name, value in limits.items()}
    launcher = Path(sys.executable).with_name("filesystem-mcp")
    server = spawn(command=[launcher], env=env | {"FILESYSTEM_MCP_ROOT": str(root)})
    assert server.call("read_text_file", path="small.txt")["content"] == "he"
    listing = server.call("list_directory")
    assert (len(listing["entries"]), listing["truncated"]) == (1, True)
    with pytest.raises(ToolError, match=r"files.max_file_size"):
        server.call("read_text_file", path="big.txt")


def test_a_denied_folder_does_not_fail_a_listing(call, tmp_path, monkeypatch):
    """On Windows, os.access would allow it."""
    (tmp_path / "denied").mkdir()
    (tmp_path / "z.txt").touch()
    scandir = os.scandir

    def guarded(folder):
        if os.path.basename(folder) == "denied":
            raise PermissionError
        return scandir(folder)

    monkeypatch.setattr(os, "scandir", guarded)
    entries = call("list_directory", recursive=True)["entries"]
    assert [entry["path"] for entry in entries] == ["denied", "z.txt"]
    with pytest.raises(ToolError, match="permission denied"):
        call("list_directory", path="denied")
