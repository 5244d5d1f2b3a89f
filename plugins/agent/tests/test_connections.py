"""Each transport, and servers that never start, die, hang or come back."""

import asyncio
import re
import secrets
import socket
import subprocess
import sys
import time

import psutil
import pytest
from mcp.shared.exceptions import MCPError
from mcp.types import INTERNAL_ERROR, INVALID_PARAMS

from mcp_host_agent import ClientError, MCPClient, ServerError, connection

pytestmark = pytest.mark.anyio

SILENT = {"command": sys.executable, "args": ["-c", "import time; time.sleep(600)"]}
TOKEN = {"Authorization": "Bearer s3"}


@pytest.fixture(autouse=True)
def no_child_is_left(warm_starts):
    before = set(psutil.Process().children())
    yield
    left = set(psutil.Process().children()) - before
    assert {child.pid for child in left} <= warm_starts.pids


def client_of(connect_timeout=60, **servers):
    return MCPClient.from_config({"mcpServers": servers}, connect_timeout=connect_timeout)


async def pid_of(client, tool="whoami"):
    return (await client.call_tool(tool)).structured_content["pid"]


class WebServer:
    """The sample server on a loopback port, where it can be stopped and started again."""

    def __init__(self, entry, polling):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.entry, self.polling = entry, polling
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        words = [self.entry["command"], *self.entry["args"], str(self.port)]
        self.process = subprocess.Popen(words, cwd=self.entry["cwd"])
        for _ in self.polling():
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return self
            time.sleep(0.05)

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()


async def test_dead_servers_are_reported_and_the_rest_go_on(tmp_path, sample_entry, caplog):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        async with client_of(
            absent={"command": tmp_path / "no-such-program"},
            quits={"command": sys.executable, "args": ["-c", "pass"]},
            offline={"url": f"http://127.0.0.1:{unused.getsockname()[1]}/mcp?key=hush"},
            good=sample_entry(tmp_path, "good"),
        ) as client:
            assert list(client.errors) == ["absent", "quits", "offline"]
            assert re.search('no-such-program.*Its "command"', client.errors["absent"])
            assert "exited while starting" in client.errors["quits"]
            assert "hush" not in client.errors["offline"]
            assert "whoami" in [tool.name for tool in await client.list_tools()]
            with pytest.raises(ClientError, match='Server "quits" is unavailable'):
                await client.call_tool("its_tool")
    assert sorted(caplog.messages) == sorted(client.errors.values())


async def test_a_server_that_never_answers_is_given_up_and_stopped():
    async with client_of(silent=SILENT, connect_timeout=0.2) as client:
        assert "did not answer within 0.2 seconds" in client.errors["silent"]
        assert await client.list_tools() == []


async def test_cancelling_the_start_stops_the_server():
    with pytest.raises(TimeoutError):
        async with asyncio.timeout(0.2), client_of(silent=SILENT):
            pytest.fail("It cannot have started.")


async def test_an_error_in_the_block_comes_out_as_it_is(tmp_path, sample_entry):
    with pytest.raises(ZeroDivisionError):
        async with client_of(one=sample_entry(tmp_path, "one")) as client:
            waiting = asyncio.create_task(client.call_tool("wait_for", {"file": "never"}))
            await client.call_tool("whoami")
            raise ZeroDivisionError
    with pytest.raises(ServerError, match="may have taken effect"):
        await waiting


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_write_is_never_repeated_and_the_next_call_reconnects(tmp_path, sample_entry, mode):
    async with client_of(one=sample_entry(tmp_path, "one", mode=mode)) as client:
        with pytest.raises(ServerError, match="may have taken effect, so it was not repeated"):
            await client.call_tool("write_and_die")
        pids = await asyncio.gather(pid_of(client), pid_of(client))
        assert pids[0] == pids[1]
    assert (tmp_path / "one.log").read_text() == "written\n"


async def test_a_write_with_no_usable_answer_may_have_taken_effect(tmp_path, sample_entry):
    async with client_of(one=sample_entry(tmp_path, "one")) as client:
        for given in ({"line": "then answer amiss"}, {"line": "then fail", "code": INTERNAL_ERROR}):
            with pytest.raises(ServerError, match=r'"one" failed: .*may have taken effect'):
                await client.call_tool("record", given)
        assert (tmp_path / "one.log").read_text() == "then answer amiss\nthen fail\n"
        with pytest.raises(MCPError, match="Out of order"):
            await client.call_tool("record", {"line": "then fail", "code": INVALID_PARAMS})


async def test_arguments_that_cannot_be_sent_leave_the_server_running(tmp_path, sample_entry):
    async with client_of(one=sample_entry(tmp_path, "one")) as client:
        before = await pid_of(client)
        for line in ("caf\udce9", object()):
            with pytest.raises(ClientError, match='arguments of "record" are not JSON'):
                await client.call_tool("record", {"line": line})
        assert await pid_of(client) == before


async def test_a_read_is_tried_again(tmp_path, sample_entry):
    async with client_of(one=sample_entry(tmp_path, "one")) as client:
        assert (await client.call_tool("die_once")).content[0].text == "survived"


async def test_a_server_that_died_while_idle_takes_the_next_write(tmp_path, sample_entry, polling):
    async with client_of(one=sample_entry(tmp_path, "one")) as client:
        psutil.Process(await pid_of(client)).kill()
        for _ in polling():
            await asyncio.sleep(0.02)
            if not client.instructions:
                break
        await client.call_tool("record", {"line": "once"})
    assert (tmp_path / "one.log").read_text() == "once\n"


async def test_a_dead_servers_names_wait_for_it(tmp_path, sample_entry, polling, monkeypatch):
    async with client_of(a=sample_entry(tmp_path, "a"), b=sample_entry(tmp_path, "b")) as client:
        (tmp_path / "a.broken").touch()
        with pytest.raises(ServerError):
            await client.call_tool("a__write_and_die")
        assert {tool.name[:3] for tool in await client.list_tools()} == {"b__"}
        assert list(client.errors) == ["a"]
        with pytest.raises(ClientError, match="Several servers"):
            await client.call_tool("record", {"line": "meant for a"})

        (tmp_path / "a.broken").unlink()
        monkeypatch.setattr(connection, "RETRY_SECONDS", 0)
        for _ in polling():
            if "a__whoami" in [tool.name for tool in await client.list_tools()]:
                break
            await asyncio.sleep(0.1)
        assert client.errors == {}


async def test_http_in_both_eras_through_a_restart(tmp_path, sample_entry, polling):
    web = WebServer(sample_entry(tmp_path, "web"), polling)
    entry = {"url": f"{web.url}/mcp", "headers": TOKEN}
    with web:
        async with client_of(
            new=entry,
            old=entry | {"mode": "legacy"},
            stranger={"url": f"{web.url}/mcp"},
            lost=entry | {"url": f"{web.url}/elsewhere"},
        ) as client:
            assert 'HTTP 401. Check its "headers"' in client.errors["stranger"]
            assert 'HTTP 404. Check its "url"' in client.errors["lost"]
            await client.call_tool("old__record", {"line": "first"})
            with pytest.raises(ServerError, match="may have taken effect"):
                await client.call_tool("new__write_and_die")
            web.process.wait()
            with pytest.raises(ServerError, match='"new" is unavailable'):
                await client.call_tool("new__record", {"line": "unsent"})
            with web:
                await client.call_tool("new__record", {"line": "new"})
                await client.call_tool("old__record", {"line": "old"})
    assert (tmp_path / "web.log").read_text().split() == ["first", "written", "new", "old"]


async def test_the_host_over_http_with_its_token(tmp_path, host_entry, monkeypatch):
    monkeypatch.setenv("MCP_HOST_TOKEN", secrets.token_urlsafe(32))
    (tmp_path / "a.txt").write_text("over the wire")
    words = [sys.executable, *host_entry(tmp_path)["args"], "--transport=http", "--port=0"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as host:
        try:
            url = re.search(r"http://\S+/mcp", host.stderr.readline())[0]
            headers = {"Authorization": "Bearer ${MCP_HOST_TOKEN}"}
            async with client_of(team={"url": url, "headers": headers}, no={"url": url}) as client:
                page = await client.call_tool("read_text_file", {"path": "a.txt"})
        finally:
            host.terminate()
    assert page.structured_content["content"] == "over the wire"
    assert "HTTP 401" in client.errors["no"]


async def test_the_older_sse_transport(tmp_path, sample_entry, polling):
    with WebServer(sample_entry(tmp_path, "sse"), polling) as web:
        entry = {"type": "sse", "url": f"{web.url}/sse?key=hush"}
        async with client_of(one=entry | {"headers": TOKEN}, stranger=entry) as client:
            assert (await client.call_tool("whoami")).structured_content["label"] == "sse"
            assert client.errors["stranger"].endswith(
                '401. Check its "headers", or its "oauth" to log in.'
            )
