"""The wrappers from `mcp-host generate-types` on the agent's `MCPClient`."""

import asyncio
import os
import runpy
import subprocess
import sys

import pytest

from mcp_host_agent import MCPClient

HOST = [sys.executable, "-m", "mcp_host"]


@pytest.fixture
def wrappers(tmp_path, monkeypatch):
    monkeypatch.setenv("MCP_HOST_CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "mcp-host.toml").touch()
    options = ["--plugins=files", "--config=mcp-host.toml", "--output=tools.py"]
    subprocess.run([*HOST, "generate-types", *options], cwd=tmp_path, check=True)
    return runpy.run_path(str(tmp_path / "tools.py"))


def host_on(root):
    root.mkdir()
    options = ["--plugins=files", f"--root={root}", f"--config={root.parent / 'mcp-host.toml'}"]
    env = {name: os.environ[name] for name in ("MCP_HOST_CACHE_DIR", "MCP_HOST_STATE_DIR")}
    return {"command": HOST[0], "args": [*HOST[1:], "run", *options], "env": env}


def test_wrappers_work_on_the_client_and_on_one_server_of_it(wrappers, tmp_path):
    left, right = host_on(tmp_path / "left"), host_on(tmp_path / "right")
    right["args"].append("--tools=list_directory")

    async def use():
        async with MCPClient.from_config({"mcpServers": {"left": left, "right": right}}) as client:
            tools = wrappers["Tools"](client)
            await tools.write_text_file(path="a.txt", content="typed")
            assert (await tools.read_text_file(path="a.txt"))["content"] == "typed"
            with pytest.raises(wrappers["ToolCallError"], match="absent"):
                await tools.read_text_file(path="absent.txt")
            for server, count in (("left", 1), ("right", 0)):
                listing = await wrappers["Tools"](client.only(server)).list_directory()
                assert len(listing["entries"]) == count

    asyncio.run(use())
