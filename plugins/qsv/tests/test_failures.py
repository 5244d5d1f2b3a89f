"""A server that is killed, and writes that fail."""

import errno
import shutil
import sys
import time
from contextlib import suppress

import psutil
import pytest

from mcp_host import ToolError

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="These use signals and a shell.")


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_qsv_ends_when_the_server_is_killed(spawn, wrap, sales, tmp_path):
    script = wrap(f'case "$*" in count*csv) sleep 60 & touch {tmp_path}/started; wait;; esac')
    settings = [f"--set=qsv.bin_path={script}", "--set=qsv.landlock=false"]
    server = spawn("--plugins=qsv", *settings)
    server.start("qsv_count", input_file="sales.csv")
    assert eventually((tmp_path / "started").exists)
    children = psutil.Process(server.process.pid).children(recursive=True)
    assert len(children) == 3  # the watchdog, qsv and its child
    server.process.kill()
    assert eventually(lambda: all(map(has_ended, children)))


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        ("ulimit -f 1", "File too large"),
        ("echo 'io error: No space left on device (os error 28)' >&2; exit 1", "left on device"),
    ],
)
def test_a_write_that_qsv_cannot_finish_names_the_cause(start, wrap, write, failure, cause):
    write("a.csv", "word\n" + "swordfish\n" * 5000)
    old = write("out.csv", "old\n")
    script = wrap(f'case "$*" in select*csv) {failure};; esac')
    call = start(bin_path=script, landlock=False).call
    with pytest.raises(ToolError, match=rf"{cause}\. Nothing was changed\.") as error:
        call("qsv_select", input_file="a.csv", selection="1", output_file="out.csv", overwrite=True)
    assert "swordfish" not in str(error.value)
    assert old.read_text() == "old\n"


@pytest.fixture
def fill_disk(monkeypatch):
    """Make the copies fail whose source has this name."""
    copy = shutil.copyfile

    def fill_disk(name):
        def failing(source, target):
            if source.name == name:
                raise OSError(errno.ENOSPC, "No space left on device")
            return copy(source, target)

        monkeypatch.setattr(shutil, "copyfile", failing)

    return fill_disk


def test_a_copy_that_does_not_fit_names_the_cause(call, sales, fill_disk):
    fill_disk("sales.csv")
    with pytest.raises(
        ToolError, match=r"No space left on device\. Nothing was changed\..*cache_dir"
    ):
        call("qsv_pipeline", input_file="sales.csv", steps=[{"command": "count"}])


def test_a_failure_among_several_files_names_those_written(run, sales, fill_disk):
    fill_disk("2.csv")
    with pytest.raises(ToolError, match=r"No space.* 1 file.*0\.csv") as error:
        run("split", "sales.csv", outdir="parts", size=2)
    assert "Nothing was changed" not in str(error.value)
