import os
import runpy
import sys
from contextlib import closing, suppress
from pathlib import Path

import pytest

from mcp_host import Cache, Workers
from mcp_host.garbage import collect_less_garbage

collect_less_garbage()


def pytest_addoption(parser):
    parser.addoption(
        "--cold-starts", action="store_true", help="Start each server in a new Python."
    )


@pytest.fixture(scope="session", autouse=True)
def warm_starts(pytestconfig):
    """Servers are forked from a Python that has imported the SDK, as `warm_starts.py` explains."""
    module = runpy.run_path(str(Path(__file__).parent / "tests" / "host" / "warm_starts.py"))
    with closing(module["WarmStarts"]()) as starts:
        if sys.platform == "linux" and not pytestconfig.getoption("cold_starts"):
            starts.install()
        yield starts


@pytest.fixture(scope="session", autouse=True)
def private_state_folder(tmp_path_factory):
    """No `mcp-host` that a test starts keeps versions among the user's own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MCP_HOST_STATE_DIR", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(scope="session", autouse=True)
def shared_workers(tmp_path_factory):
    """Hosts in this process share their idle workers, which take longer to start than most tests.

    Servers from `spawn` have their own.
    """
    shared = Workers(Cache(tmp_path_factory.mktemp("workers")))

    def sharing(*given, **limits):
        workers = Workers(*given, **limits)
        workers._cache, workers._idle, workers._close = shared._cache, shared._idle, lambda: None
        return workers

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("mcp_host.calls.engine.Workers", sharing)
        yield
    shared._close()


@pytest.fixture(autouse=sys.platform == "win32")
def links_or_skip(monkeypatch):
    """Windows makes links only with a privilege. Wine pretends to, and makes none."""
    make = os.symlink

    def symlink(target, link, *more, **options):
        with suppress(OSError):
            make(target, link, *more, **options)
        is_pytests_own = str(link).endswith("current")
        if not os.path.islink(link) and not is_pytests_own:
            pytest.skip("This system makes no symbolic links.")

    monkeypatch.setattr(os, "symlink", symlink)
