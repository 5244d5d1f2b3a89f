import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from programs import node_path, npm_package

# The suite's `latest` has no scenarios for 2026-07-28, and it crashes on Node 20.
PACKAGES = {
    "conformance": ("0.2.0-alpha.12", "dist/index.js"),
    "inspector": ("2.12.0", "clients/launcher/build/index.js"),
}


@pytest.fixture(scope="session")
def official(tmp_path_factory):
    """`official("inspector", *arguments)` runs one of the official programs, installed once."""
    path = node_path()
    env = os.environ | {
        "PATH": path,
        # Otherwise the Inspector uses the keychain and the home folder.
        "MCP_INSPECTOR_SECRET_STORE": "memory",
        "MCP_STORAGE_DIR": str(tmp_path_factory.mktemp("inspector")),
    }

    def run(name, *arguments):
        version, entry = PACKAGES[name]
        package = npm_package(f"@modelcontextprotocol/{name}", version)
        return subprocess.run(
            [shutil.which("node", path=path), package / entry, *arguments],
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )

    return run


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """A client's config entry for a host that has the fixture plugin installed."""
    site, root = tmp_path_factory.mktemp("site"), tmp_path_factory.mktemp("root")
    info = site / "mcp_host_conformance-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: mcp-host-conformance\nVersion: 1")
    (info / "entry_points.txt").write_text(
        "[mcp_host.plugins]\nconformance = mcp_host_conformance:Conformance"
    )
    shutil.copy(Path(__file__).with_name("mcp_host_conformance.py"), site)
    (site / "mcp-host.toml").touch()
    options = ["--plugins=conformance", f"--root={root}", f"--config={site / 'mcp-host.toml'}"]
    return {
        "command": sys.executable,
        "args": ["-m", "mcp_host", "run", *options],
        "env": {"PYTHONPATH": str(site), "MCP_HOST_CACHE_DIR": str(site / "cache")},
    }
