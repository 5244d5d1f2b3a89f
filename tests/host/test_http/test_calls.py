"""Calls from several clients: what they share, what is logged, and how they end."""

import asyncio
import os
import re
import signal
import socket
import time

import httpx2
import pytest
from mcp import Client, types
from mcp.client.streamable_http import streamable_http_client

ERAS = ("modern", "legacy")
FORMS = {"elicitation": {}}
posix_only = pytest.mark.skipif(os.name == "nt", reason="Windows has no such signal.")


def test_the_sdk_client_works_in_both_eras(start):
    server = start()

    async def answer(context, params):
        return types.ElicitResult(action="accept", content={"name": params.message})

    async def use(mode):
        async with (
            httpx2.AsyncClient(trust_env=False) as http,
            Client(
                streamable_http_client(server.url, http_client=http),
                mode=mode,
                elicitation_callback=answer,
            ) as client,
        ):
            return (await client.call_tool("names", {})).content[0].text

    assert asyncio.run(use("auto")) == asyncio.run(use("legacy")) == "First? Last?"
    assert [(line["protocol"], line["outcome"]) for line in server.log()] == [
        ("2026-07-28", "input_required"),
        ("2026-07-28", "input_required"),
        ("2026-07-28", "ok"),
        ("2025-11-25", "ok"),
    ]


def test_tools_for_a_single_user_are_hidden(start):
    client = start().client()
    assert "mine" not in {tool["name"] for tool in client.request("tools/list")["result"]["tools"]}
    assert "Several clients share this server" in client.call("mine", text="")


def test_a_client_that_lacks_a_capability_is_told_in_its_eras_way(start):
    server = start()
    for tool, arguments in (("names", {}), ("interview", {"text": ""})):
        error = server.client().request("tools/call", name=tool, arguments=arguments)["error"]
        assert error["code"] == types.MISSING_REQUIRED_CLIENT_CAPABILITY
        assert list(error["data"]["requiredCapabilities"]) == ["elicitation"]
    assert "cannot ask it" in server.client("legacy").call("names")
    assert "supports elicitation" in server.client("legacy").call("interview", text="")
    assert server.client(capabilities=FORMS).call("interview", text="ran") == "ran"


def test_each_call_is_one_line_without_its_values(start):
    server = start(timeout_seconds=1)
    client = server.client()
    client.call("echo", text="private")
    client.call("refuse", text="private")
    client.call("crash")
    client.call("hold", name="private")
    client.request("resources/read", uri="team://private")
    client.request("prompts/get", name="echo", arguments={"text": "private"})
    server.client("legacy").call('two\n{"lines": 1}')
    assert "private" not in server.stderr
    lines = server.log()
    assert lines[0].keys() == {"time", "event", "tool", "outcome", "ms", "protocol", "client"}
    assert [(list(line.items())[2], line["outcome"]) for line in lines] == [
        (("tool", "echo"), "ok"),
        (("tool", "refuse"), "error"),
        (("tool", "crash"), "crashed"),
        (("tool", "hold"), "timeout"),
        (("resource", "team://{text}"), "ok"),
        (("prompt", "echo"), "ok"),
        (("tool", 'two\n{"lines": 1}'), "error"),
    ]


def test_arguments_are_logged_on_request(start):
    server = start(log_arguments=True)
    for text in ("shown", "x" * 10_000):
        server.client().call("echo", text=text)
    short, long = (line["arguments"] for line in server.log())
    assert short == {"text": "shown"}
    assert len(long) < 2100


def test_a_call_beyond_the_queue_is_refused_while_the_rest_go_on(start, tmp_path):
    server = start(max_concurrent_calls=1, max_queued_calls=0)
    with server.client().holding("first") as result:
        for era in ERAS:
            assert "busy" in server.client(era).call("echo", text="too many")
        assert server.http.get(server.url.replace("/mcp", "/health")).status_code == 200
        (tmp_path / "first.go").touch()
        assert result() == "first"
    assert [line["outcome"] for line in server.log()] == ["busy", "busy", "ok"]


@pytest.mark.parametrize(("era", "stateless"), [("modern", False), ("legacy", True)])
def test_a_dropped_connection_stops_the_work_and_frees_its_slot(
    start, tmp_path, wait, era, stateless
):
    server = start(max_concurrent_calls=1, stateless=stateless)
    with server.client(era).holding("dropped"):
        pass
    wait((tmp_path / "dropped.ended").exists)
    assert server.client().call("echo", text="next") == "next"
    assert [line["outcome"] for line in server.log()] == ["cancelled", "ok"]


def test_a_session_cancels_only_its_own_call(start, tmp_path, wait):
    server = start()
    one, other = server.client("legacy"), server.client("legacy")
    with one.holding("one"), other.holding("other") as result:
        assert one.last_id == other.last_id
        one.post({"method": "notifications/cancelled", "params": {"requestId": one.last_id}})
        wait((tmp_path / "one.ended").exists)
        (tmp_path / "other.go").touch()
        assert result() == "other"


def test_an_open_question_keeps_nobody_waiting(start):
    server = start(max_concurrent_calls=1)
    asked = server.client("legacy", capabilities=FORMS)
    with asked.running("names") as messages:
        for name in ("Ada", "Lovelace"):
            question = next(messages)
            assert server.client().call("echo", text="meanwhile") == "meanwhile"
            answer = {"action": "accept", "content": {"name": name}}
            asked.post({"id": question["id"], "result": answer})
        assert next(messages)["result"]["content"][0]["text"] == "Ada Lovelace"


def test_each_client_hears_only_of_what_it_subscribed_to(start):
    server = start()
    for era in ERAS:
        client = server.client(era)
        with client.listening("team://a") as a, server.client(era).listening("team://b") as b:
            if era == "legacy":
                client.request("resources/subscribe", uri="team://b")
                client.request("resources/unsubscribe", uri="team://b")
            for uri in ("team://b", "team://a", "team://b"):
                client.call("change", uri=uri)
            heard = [next(notices)["params"]["uri"] for notices in (a, b, b)]
            assert heard == ["team://a", "team://b", "team://b"]


def test_sessions_that_end_or_go_quiet_are_forgotten(start, wait):
    server = start(session_idle_seconds=2)
    probe = server.client()
    ended, vanished, listening = (server.client("legacy") for _ in range(3))
    with listening.listening("team://a"):
        server.http.delete(server.url, headers=ended.headers)
        wait(lambda: probe.call("sessions") == {"result": 1})
        assert [client.status() for client in (ended, vanished, listening)] == [404, 404, 200]


@posix_only
def test_sigterm_lets_running_calls_finish(start, tmp_path, wait):
    server = start(shutdown_seconds=600)
    modern, legacy = map(server.client, ERAS)

    def closed():
        try:
            server.http.get(server.url.replace("/mcp", "/health"))
        except httpx2.TransportError:
            return True

    with (
        modern.listening("team://a") as notices,
        legacy.listening("team://a"),
        modern.holding("modern") as first,
        legacy.holding("legacy") as second,
    ):
        server.process.terminate()
        wait(closed)
        time.sleep(1)  # long enough for the libraries' own shutdown to cut the streams
        for era in ERAS:
            (tmp_path / f"{era}.go").touch()
        assert (first(), second()) == ERAS
        assert "result" in next(notices)
        assert server.process.wait(30) == 0
    assert "Traceback" not in server.stderr


@posix_only
@pytest.mark.parametrize(("seconds", "signals"), [(0.2, 1), (600, 2)])
def test_calls_that_outlast_the_wait_are_told_why_they_end(start, tmp_path, seconds, signals):
    server = start(shutdown_seconds=seconds)
    modern, legacy = map(server.client, ERAS)
    with modern.holding("modern") as first, legacy.holding("legacy") as second:
        for _ in range(signals):
            server.process.terminate()
            time.sleep(0.5)
        assert first() == second() == "hold was interrupted: the server is stopping."
    assert server.process.wait(30) == 0
    assert {file.name for file in tmp_path.iterdir()} == {"modern.ended", "legacy.ended"}
    assert "Traceback" not in server.stderr


@posix_only
def test_broken_requests_harm_neither_the_server_nor_its_exit(start):
    server = start()
    for era in ERAS:
        headers = server.client(era).headers | {"Content-Type": "application/json"}
        headers.setdefault("MCP-Protocol-Version", "2026-07-28")
        for body in (b"", b"\xff{", b"[]", b"[" * 100_000, b'{"jsonrpc": "2.0", "id": 1}'):
            assert server.http.post(server.url, content=body, headers=headers).status_code == 400
    half = b"POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{"
    for sent in (b"not http\r\n\r\n", b"GET /health HTTP/1.0\r\n\r\n", half):
        with socket.create_connection(("127.0.0.1", server.port)) as gone:
            gone.sendall(sent)
    with socket.create_connection(("127.0.0.1", server.port)) as stalled:
        stalled.sendall(half)
        assert server.client().call("echo", text="fine") == "fine"
        server.process.terminate()
        assert server.process.wait(30) == 0
    assert "Traceback" not in server.stderr


def test_stdio_loads_nothing_of_the_http_server(cli):
    imports = cli("run", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    loaded = set(re.findall(r"mcp_host\.server\.(\w+)", imports))
    assert loaded == {"stdio", "protocol", "channels", "call_log", "notifications", "process"}


@posix_only
def test_a_server_under_nohup_outlives_its_terminal(start):
    server = start(prefix=["nohup"])
    server.process.send_signal(signal.SIGHUP)
    time.sleep(0.3)
    assert server.client().call("echo", text="still here") == "still here"
