"""Other people's servers, on loopback."""

import os
import re
import shutil
import subprocess
import time
from contextlib import ExitStack
from itertools import count

import pytest

from programs import node_path


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """No test sees or touches the real user's config, cache or logins."""
    folder = tmp_path_factory.mktemp("home")
    for name in [name for name in os.environ if name.startswith("MCP_HOST_")]:
        monkeypatch.delenv(name)
    for kind in ("CONFIG", "CACHE", "DATA"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(folder / kind))
    return folder


@pytest.fixture(scope="session")
def node():
    return shutil.which("node", path=node_path())


@pytest.fixture
def listening(tmp_path_factory):
    """`listening(*command)` starts a server, and returns the first address that it prints."""
    folder, numbers = tmp_path_factory.mktemp("logs"), count()
    with ExitStack() as stack:

        def start(*command):
            log = folder / f"{next(numbers)}.log"
            stream = stack.enter_context(log.open("w"))
            process = stack.enter_context(subprocess.Popen(command, stdout=stream, stderr=stream))
            stack.callback(process.kill)
            while not (found := re.search(r"http://127\.0\.0\.1:\d+[/\w]*(?=\s)", log.read_text())):
                assert process.poll() is None, log.read_text()
                time.sleep(0.05)
            start.log = log
            return found[0]

        yield start
