import os
import stat
import sys

import pytest

from mcp_host import ToolError, Workspace

posix = pytest.mark.skipif(sys.platform == "win32", reason="POSIX only")


@pytest.fixture
def workspace(tmp_path):
    for folder in ("data", "data2", "more"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "a.txt").write_text(folder)
    (tmp_path / "data" / "out").symlink_to(tmp_path / "data2")
    (tmp_path / "data" / "leak.txt").symlink_to(tmp_path / "data2" / "a.txt")
    (tmp_path / "data" / "dangling.txt").symlink_to(tmp_path / "data2" / "new.txt")
    (tmp_path / "data" / "loop").symlink_to("loop")
    return Workspace(
        [tmp_path / "data", tmp_path / "more"], protected=[tmp_path / "more" / "a.txt"]
    )


def test_paths_start_at_the_first_root_and_come_back_usable(workspace):
    files = list(workspace.walk())
    assert [workspace.file(workspace.display(file)).read_text() for file in files] == [
        "data",
        "more",
    ]
    assert workspace.display(files[0]) == "a.txt"


@pytest.mark.parametrize(
    "path",
    [
        "../data2/a.txt",
        "out/a.txt",
        "leak.txt",
        "loop/../out/a.txt",
        "dangling.txt",
        "out/../data2/a.txt",
        "~/a",
        r"Q:\a.txt",
        "file:///a",
        "a\0",
        "",
    ],
)
def test_nothing_outside_the_roots_is_reached(workspace, path):
    for use in (workspace.file, workspace.resolve, workspace.destination):
        with pytest.raises(ToolError, match=r"outside|URL|not a path"):
            use(path)


@posix
def test_a_pipe_is_not_opened(workspace):
    os.mkfifo(workspace.roots[0] / "pipe.csv")
    with pytest.raises(ToolError, match="not a regular file"):
        workspace.file("pipe.csv")


def test_a_name_with_separate_accents_is_found(workspace):
    (workspace.roots[0] / "cafe\u0301.txt").write_text("found")
    assert workspace.file("café.txt").read_text() == "found"


@posix
def test_a_write_replaces_the_file_whole_and_keeps_its_mode(workspace):
    file = workspace.roots[0] / "a.txt"
    file.chmod(0o640)
    with pytest.raises(ToolError, match="overwrite=true"), workspace.write("a.txt"):
        pass
    with workspace.write("a.txt", overwrite=True) as draft:
        draft.write_text("new")
        assert file.read_text() == "data"
    assert (file.read_text(), stat.S_IMODE(file.stat().st_mode)) == ("new", 0o640)


def test_a_failed_write_leaves_not_even_a_folder(workspace):
    before = sorted(workspace.roots[0].iterdir())
    with pytest.raises(ZeroDivisionError), workspace.write("new/deep/b.txt") as draft:
        draft.write_text(str(1 / 0))
    assert sorted(workspace.roots[0].iterdir()) == before


def test_a_file_that_appears_during_a_write_is_not_replaced(workspace):
    with pytest.raises(ToolError, match="already exists"), workspace.write("b.txt"):
        (workspace.roots[0] / "b.txt").write_text("theirs")
    assert workspace.file("b.txt").read_text() == "theirs"


def test_the_servers_own_files_and_a_read_only_workspace_refuse_writes(workspace):
    with pytest.raises(ToolError, match="belongs to the server"):
        workspace.destination(workspace.roots[1] / "a.txt", overwrite=True)
    with pytest.raises(ToolError, match="--read-only"):
        Workspace(workspace.roots, writable=False).destination("b.txt")
