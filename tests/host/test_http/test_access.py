"""Who gets in: tokens, Host, Origin, size, and where the server agrees to listen."""

import asyncio
import json
import socket
from contextlib import closing

import httpx2
import pytest

from mcp_host.calls.engine import Engine
from mcp_host.errors import StartupError
from mcp_host.server.endpoint import Endpoint
from mcp_host.server.http import Service

TOKEN = "a-token-that-is-long-enough"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
ERAS = ("modern", "legacy")
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}}
INITIALIZE = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": HELLO | {"clientInfo": {"name": "tests", "version": "1"}},
}


def test_only_the_right_token_gets_in(start):
    server = start(token=TOKEN)
    wrong = ["", "Bearer", TOKEN, f"Basic {TOKEN}", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}x"]
    for era in ERAS:
        client = server.client(era, headers=BEARER)
        assert client.status() == client.status({"Authorization": f"bearer  {TOKEN}"}) == 200
        for value in [*wrong, "Bearer é".encode()]:
            assert client.status({"Authorization": value}) == 401
    del client.headers["Authorization"]  # a session is no substitute
    for method in ("GET", "POST", "DELETE"):
        for url in (server.url, f"{server.url}/"):
            refusal = server.http.request(method, url, headers=client.headers)
            assert (refusal.status_code, refusal.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert server.http.get(server.url.replace("/mcp", "/health")).json() == {"status": "ok"}


def test_the_token_reaches_no_child_log_or_report(start):
    server = start(token=TOKEN, log_arguments=True)
    client = server.client(headers=BEARER)
    client.status({"Authorization": f"Bearer {TOKEN}-mistyped"})
    inherited = client.call("inherited")
    assert "MCP_HOST_CACHE_DIR" in inherited
    assert TOKEN not in inherited + json.dumps(client.call("host_status")) + server.stderr
    assert server.log()[0]["status"] == 401


@pytest.mark.parametrize("token", [None, TOKEN])
def test_host_and_origin_are_checked_with_or_without_a_token(start, token):
    server = start(token, allowed_hosts="MCP.example.com", allowed_origins="https://App.example/")
    cases = [
        ("Host", f"localhost:{server.port}", 200),
        ("Host", "[::1]:80", 200),
        ("Host", "mcp.example.com", 200),
        ("Host", "Mcp.Example.com:8443", 200),
        ("Host", "other.example", 421),
        ("Host", "localhost.other.example", 421),
        ("Host", "localhost:80@other.example", 421),
        ("Origin", f"http://127.0.0.1:{server.port}", 200),
        ("Origin", "https://app.example", 200),
        ("Origin", "http://app.example", 403),
        ("Origin", "https://app.example.other.example", 403),
        ("Origin", "http://127.0.0.1:1", 403),
        ("Origin", "null", 403),
    ]
    clients = [server.client(era, headers=BEARER) for era in ERAS]
    for name, value, status in cases:
        health = server.http.get(server.url.replace("/mcp", "/health"), headers={name: value})
        answers = [health.status_code, *(client.status({name: value}) for client in clients)]
        assert answers == [status] * 3, value


def test_an_allowed_page_passes_the_browsers_checks(start):
    server = start(TOKEN, allowed_origins="https://app.example")
    page = {"Origin": "https://app.example"}
    asking = {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization,mcp-method",
    }
    preflight = server.http.options(server.url, headers=page | asking)
    assert preflight.headers["Access-Control-Allow-Headers"] == "authorization,mcp-method"
    reply = server.http.post(server.url, json=INITIALIZE, headers=page | BEARER)
    assert reply.headers["Access-Control-Allow-Origin"] == "https://app.example"
    assert reply.headers["Access-Control-Expose-Headers"] == "Mcp-Session-Id, WWW-Authenticate"


def test_an_oversized_body_is_refused_before_it_is_sent(start):
    server = start(max_request_bytes=2000)
    for era in ERAS:
        client = server.client(era)
        assert [client.status(text="x" * size) for size in (1000, 2000)] == [200, 413]
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
        connection.sendall(b"POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2001\r\n\r\n")
        assert connection.recv(12) == b"HTTP/1.1 413"
    assert "host.max_request_bytes" in server.http.post(server.url, content="x" * 2001).text
    assert server.http.post(server.url, content=iter([b"x" * 700] * 3)).status_code == 413


def test_a_server_on_every_address_keeps_every_check(tmp_path):
    """The app is called in memory, so nothing listens and nothing is sent."""

    async def statuses(service, cases):
        transport = httpx2.ASGITransport(service.app)
        async with service.sessions.run(), httpx2.AsyncClient(transport=transport) as http:
            url = "http://192.0.2.1:8000/mcp"
            return [(await http.post(url, json=INITIALIZE, headers=h)).status_code for h in cases]

    cases = [
        (BEARER, 200),
        ({}, 401),
        (BEARER | {"Host": "other.example"}, 421),
        (BEARER | {"Host": "0.0.0.0:8000"}, 421),
        (BEARER | {"Origin": "https://other.example"}, 403),
    ]
    headers, expected = zip(*cases, strict=True)
    settings = {"host.roots": [tmp_path], "host.cache_dir": tmp_path / "cache"}
    with closing(Engine(settings, objects={}, single_user=False)) as engine:
        service = Service(engine, Endpoint.checked("0.0.0.0", 8000, TOKEN))
        assert asyncio.run(statuses(service, headers)) == list(expected)


@pytest.mark.parametrize("address", ["0.0.0.0", "::", "[::]", "192.0.2.1"])
def test_listening_beyond_loopback_needs_a_token(address):
    with pytest.raises(StartupError, match="Set MCP_HOST_TOKEN"):
        Endpoint.checked(address, 8000, None)
    assert TOKEN not in repr(Endpoint.checked(address, 8000, TOKEN))


@pytest.mark.parametrize(
    ("name", "url"),
    [("localhost", "http://127.0.0.1:80/mcp"), ("[::1]", "http://[::1]:80/mcp")],
)
def test_loopback_needs_no_token(name, url):
    assert Endpoint.checked(name, 80, None).url(80) == url


@pytest.mark.parametrize(
    ("token", "message"), [("", "empty"), (" \n", "empty"), ("pässword", "cannot carry")]
)
def test_a_token_that_cannot_work_stops_start_up(token, message):
    with pytest.raises(StartupError, match=message):
        Endpoint.checked("127.0.0.1", 8000, token)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "--port needs --transport http"),
        (["--transport=http"], "Choose another --port"),
        (["--transport=http", "--host=0.0.0.0"], "Set MCP_HOST_TOKEN"),
        (["--transport=http", "--set=host.allowed_hosts=https://a.example"], "a name alone"),
        (["--transport=http", "--set=host.allowed_origins=*"], "must be like https://"),
    ],
)
def test_a_wrong_command_line_says_what_to_do(cli, monkeypatch, arguments, message):
    monkeypatch.delenv("MCP_HOST_TOKEN", raising=False)
    # The port is taken, so that nothing listens even if a check is missing.
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = cli("run", *arguments, "--port", taken.getsockname()[1])
    assert done.returncode
    assert message in done.stderr
    assert "Traceback" not in done.stderr
