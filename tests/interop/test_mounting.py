"""Mounting the reference server and one made with FastMCP."""

import json
import sys
from pathlib import Path

import pytest

from mcp_host import ToolError
from mcp_host_csv import plugin as csv
from mcp_host_mount.plugin import Mount
from programs import npm_package

FASTMCP = {
    "command": sys.executable,
    "args": [str(Path(__file__).with_name("fastmcp_server.py"))],
    "env": {"FASTMCP_CHECK_FOR_UPDATES": "off"},
}


@pytest.fixture
def mount(serve, tmp_path):
    def start(entry, **options):
        (file := tmp_path / "servers.json").write_text(json.dumps({"mcpServers": {"peer": entry}}))
        settings = {"mount.servers": str(file), "host.hook_timeout_seconds": 60}
        return serve(Mount, csv, settings=settings, **options)

    return start


@pytest.mark.parametrize("era", ["modern", "legacy"])
def test_server_everything(mount, node, era, caplog):
    package = npm_package("@modelcontextprotocol/server-everything", "2026.8.31")
    entry = {"command": node, "args": [str(package / "dist/index.js"), "stdio"]}
    session = mount(entry, era=era, answer=lambda *_: {"name": "Ada"})
    assert "5" in session.call("peer_get-sum", a=2, b=3)
    assert "image" in [block["type"] for block in session.call("peer_get-tiny-image")]
    assert "temperature" in session.call("peer_get-structured-content", location="Chicago")
    session.call("peer_trigger-long-running-operation", duration=0.6, steps=3)
    assert (1, 3, None) in session.progress
    assert "Name: Ada" in session.call("peer_trigger-elicitation-request")

    _intro, *links = session.call("peer_get-resource-links", count=2)
    assert all(session.read(link["uri"]) for link in links)
    assert all(
        session.read(uri) for uri in session.resources() if "peer/demo" in uri and "{" not in uri
    )
    assert "Paris" in session.prompt("peer_args-prompt", city="Paris")
    assert session.complete("peer_completable-prompt", "department", "Eng") == ["Engineering"]
    assert "Skipping" not in caplog.text


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_fastmcp(mount, mode):
    session = mount(FASTMCP | {"mode": mode}, answer=lambda *_: {"value": "Ada"})
    assert session.call("peer_add_two", a=1) == {"result": 3}
    with pytest.raises(ToolError, match="Input should be a valid integer"):
        session.call("peer_add_two", a="one")
    assert session.read("mount://peer/files://a/b.txt?version=2") == "a/b.txt v2"
    if mode == "legacy":  # FastMCP asks in no other era
        assert session.call("peer_confirm") == {"result": "Ada"}

    saved = session.call("peer_orders")["truncation"]["file"]
    total = [{"column": "amount", "function": "sum"}]
    [row] = session.call("summarize_csv", path=saved, aggregations=total)["rows"]
    assert row == {"sum_amount": sum(n % 7 for n in range(20_000))}
