import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock

from environment import ROOT
from programs import find_qsv


@pytest.fixture(scope="session")
def qsv():
    found = find_qsv()
    if not found:
        how = "Install qsv, or micromamba, mamba, conda or pixi."
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"This test needs qsv. {how}")
    return found


@pytest.fixture
def examples(tmp_path):
    """A copy of the example data in tmp_path, with the database."""
    left_out = shutil.ignore_patterns("output", "*.duckdb")
    shutil.copytree(ROOT / "examples" / "data", tmp_path, dirs_exist_ok=True, ignore=left_out)
    make = [sys.executable, ROOT / "examples" / "make_database.py", tmp_path / "acoustic.duckdb"]
    subprocess.run(make, check=True, capture_output=True)
    return tmp_path


@pytest.fixture
def data_plugins(serve, qsv):
    """Starts the data plugins in one host."""
    from mcp_host.loading import discovery

    plugins = [
        discovery.load(discovery.PLUGINS, n)
        for n in ("csv", "files", "duckdb", "qsv", "icf", "excel", "charts")
    ]
    return lambda **settings: serve(*plugins, settings={"qsv.bin_path": qsv, **settings})


@pytest.fixture(scope="session")
def clone(tmp_path_factory):
    """The working tree as a git repository elsewhere, made once for all workers."""
    folder = tmp_path_factory.getbasetemp()
    folder = (folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder) / "clone"
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
            for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0")[:-1]:
                if (ROOT / name).exists():
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy(ROOT / name, folder / name)
            who = [
                "-c",
                "user.name=test",
                "-c",
                "user.email=test@localhost",
                "-c",
                "commit.gpgsign=false",
            ]
            for words in (["init"], ["add", "."], [*who, "commit", "-m", "All"]):
                subprocess.run(["git", *words], cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture(scope="session")
def console():
    """The `mcp-host` commands in a page's console blocks: their words, and the lines shown."""

    def read(page):
        text = Path(ROOT, page).read_text(encoding="utf-8").replace("\\\n", "")
        steps = []
        for block in text.split("```console\n")[1:]:
            for line in block.partition("```")[0].splitlines():
                if line.startswith("$ "):
                    steps.append((shlex.split(line)[2:], []))
                else:
                    steps[-1][1].append(line)
        return steps

    return read
