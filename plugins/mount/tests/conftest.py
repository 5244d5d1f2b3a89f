import json
import shutil
import sys
import time
from pathlib import Path

import pytest

from mcp_host_mount.plugin import Mount

HERE = Path(__file__).parent


@pytest.fixture
def peer(tmp_path, tmp_path_factory):
    """The entry of an mcp-host that serves `peer_plugin.py`."""
    site = tmp_path_factory.mktemp("site")
    (info := site / "peer-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: peer\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[mcp_host.plugins]\npeer = peer_plugin\n")
    shutil.copy(HERE / "peer_plugin.py", site)
    (site / "mcp-host.toml").write_text("[host]\nmax_result_bytes = 5_000_000")
    return {
        "command": sys.executable,
        "args": ["-m", "mcp_host", "run", "--plugins=peer", f"--config={site / 'mcp-host.toml'}"],
        "env": {"PYTHONPATH": str(site), "MCP_HOST_CACHE_DIR": str(site / "cache")},
        "cwd": str(tmp_path),
    }


@pytest.fixture
def odd(tmp_path):
    (tmp_path / "go").touch()
    return {"command": sys.executable, "args": [str(HERE / "odd_server.py")], "cwd": str(tmp_path)}


@pytest.fixture
def odder(odd):
    return odd | {"args": [*odd["args"], "more"]}


@pytest.fixture
def servers(tmp_path):
    def write(entries):
        (file := tmp_path / "servers.json").write_text(json.dumps({"mcpServers": entries}))
        return file

    return write


@pytest.fixture
def mount(serve, servers):
    """`mount({"key": entry})` returns a session, once each server has been tried."""

    def start(entries, *plugins, settings=(), ready=True, **options):
        given = {"mount.servers": str(servers(entries)), **dict(settings)}
        session = serve(Mount, *plugins, settings=given, **options)
        if ready:
            session._engine.background.wait()
        return session

    return start


@pytest.fixture
def wait():
    def eventually(happened):
        deadline = time.monotonic() + 30
        while not (result := happened()):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        return result

    return eventually
