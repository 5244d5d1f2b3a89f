"""The whole OAuth login, from the first 401 to a call, against `oidc-provider`."""

import asyncio
import json
import socket
import sys
from pathlib import Path

import pytest
from mcp import Client
from mcp.client.oauth import BrowserAuth

from mcp_host_agent import MCPClient
from mcp_host_mount.plugin import Mount
from programs import npm_package

HERE = Path(__file__).parent


@pytest.fixture
def issuer(node, listening):
    return listening(node, HERE / "issuer.mjs", npm_package("oidc-provider", "9.16.1"))


@pytest.fixture
def url(issuer, listening, tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    monkeypatch.setenv("BROWSER", f'"{sys.executable}" "{HERE / "browser.py"}" ada %s')
    return listening(
        *[sys.executable, "-m", "mcp_host", "run", "--plugins=files", f"--root={tmp_path}"],
        *["--transport=http", f"--port={port}", f"--set=host.oauth_issuer={issuer}"],
        f"--set=host.public_url=http://127.0.0.1:{port}/mcp",
    )


@pytest.fixture(autouse=True)
def fresh_browsers(monkeypatch):
    """The standard library reads BROWSER only once."""
    monkeypatch.setattr("webbrowser._tryorder", None)


def callers(listening):
    lines = [json.loads(line) for line in listening.log.read_text().splitlines() if line[0] == "{"]
    return [line["caller"] for line in lines if line["event"] == "call"]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_sdks_client_logs_in_and_writes(url, listening, tmp_path, mode):
    async def write():
        async with Client(url, mode=mode, auth=BrowserAuth("tests")) as client:
            await client.call_tool("write_text_file", {"path": "note.txt", "content": "hello"})

    asyncio.run(write())
    assert (tmp_path / "note.txt").read_text() == "hello"
    assert callers(listening) == ["ada"]


@pytest.mark.parametrize("registered", [False, True])
def test_the_agents_client_logs_in_once(url, issuer, listening, monkeypatch, registered):
    client = {"issuer": issuer, "clientId": "registered", "scopes": "mcp:read"}
    login = client | {"redirectUri": "http://127.0.0.1:0/callback"} if registered else True

    async def tools():
        async with MCPClient.from_config(
            {"mcpServers": {"team": {"url": url, "oauth": login}}}
        ) as client:
            await client.call_tool("list_directory")
            return [tool.name for tool in await client.list_tools()]

    assert ("write_text_file" in asyncio.run(tools())) != registered
    monkeypatch.setattr("webbrowser.open", lambda _: pytest.fail("The login was not kept."))
    asyncio.run(tools())
    assert callers(listening) == ["ada", "ada"]


def test_mount_logs_in(url, listening, serve, tmp_path):
    entry = {"url": url, "oauth": True}
    (file := tmp_path / "servers.json").write_text(json.dumps({"mcpServers": {"team": entry}}))
    session = serve(Mount, settings={"mount.servers": str(file), "host.hook_timeout_seconds": 60})
    assert "servers.json" in json.dumps(session.call("team_list_directory"))
    assert callers(listening) == ["ada"]
