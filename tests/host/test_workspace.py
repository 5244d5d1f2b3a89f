import os
import stat
import subprocess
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


@pytest.mark.skipif(sys.platform != "linux", reason="a name that is not Unicode")
def test_a_name_that_is_not_utf8_is_found_as_it_was_listed_unless_two_look_alike(workspace):
    (workspace.roots[0] / os.fsdecode(b"caf\xe9.txt")).write_text("found")
    assert workspace.file("caf\ufffd.txt").read_text() == "found"
    (workspace.roots[0] / os.fsdecode(b"caf\xe8.txt")).touch()
    with pytest.raises(ToolError, match="No file"):
        workspace.file("caf\ufffd.txt")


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


@pytest.fixture
def dotted(tmp_path):
    root = tmp_path / ".config" / "root"
    for name in (".env", ".git/config", ".data/a.txt", ".data/.key", "sub/.env", "a.txt"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(name)
    return root


@pytest.mark.parametrize(
    "path", [".env", "sub/.env", ".git", ".git/hooks/x", "sub/../.env", ".data/.key", "new/.x/y"]
)
def test_names_with_a_dot_are_out_of_reach(dotted, path):
    workspace = Workspace([dotted], allow_hidden=[".da*"])
    for use in (workspace.file, workspace.folder, workspace.resolve, workspace.destination):
        for spelling in (path, dotted / path):
            with pytest.raises(ToolError, match=r"host\.allow_hidden"):
                use(spelling)
    assert [workspace.display(file) for file in workspace.walk()] == ["a.txt", ".data/a.txt"]


def test_no_link_leads_to_a_hidden_name_or_from_one(dotted):
    (dotted / "env.txt").symlink_to(".env")
    (dotted / "git").symlink_to(".git")
    (dotted / ".mcp.json").symlink_to("a.txt")
    workspace = Workspace([dotted])
    for path in ("env.txt", "git/config", "git/new", ".mcp.json"):
        with pytest.raises(ToolError, match="starts with a dot"):
            workspace.resolve(path)
    assert list(workspace.walk()) == [dotted / "a.txt"]


def test_a_dot_folder_that_is_a_root_too_is_served(dotted):
    workspace = Workspace([dotted, dotted / ".data"])
    assert [workspace.file(file).read_text() for file in workspace.walk()] == [
        "a.txt",
        ".data/a.txt",
    ]


def test_loops_and_long_chains_of_links_are_named(workspace):
    root = workspace.roots[0]
    for number in range(1500):
        (root / f"link{number}").symlink_to(f"link{number + 1}")
    for path in ("loop", "loop/a.txt", "link0"):
        with pytest.raises(ToolError, match="links that form a loop, or through too many"):
            workspace.file(path)
    assert list(workspace.walk(folder=root)) == [root / "a.txt"]


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems have shorter paths")
def test_deep_folders_are_written_and_walked(tmp_path):
    workspace, file = Workspace([tmp_path]), tmp_path / ("d/" * 1100 + "a.txt")
    try:
        with workspace.write(file) as draft:
            draft.write_text("deep")
        assert list(workspace.walk()) == [workspace.file(file)]
        with pytest.raises(ToolError, match="too long a path"):
            workspace.resolve("d/" * 1100 + "x" * 3000)
    finally:
        subprocess.run(["rm", "-r", tmp_path / "d"])  # too deep for pytest's own clean-up
