"""Real servers on loopback, and a client that shows what is on the wire."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from itertools import count

import httpx2
import pytest

TEAM = """
import gc, os, subprocess, sys, time
from pathlib import Path
from mcp_host import Context, Prompt, Resource, Tool, ToolError, hookimpl

NAME = {"type": "object", "properties": {"name": {"type": "string"}}}

def echo(text: str) -> str: return text
def refuse(text: str): raise ToolError(f"Not {text}.")
def crash(): raise ValueError("on purpose")
def hold(name: str, context: Context) -> str:
    context.progress(1)
    try:
        while not Path(f"{name}.go").exists():
            context.check_cancelled(); time.sleep(0.01)
    finally:
        Path(f"{name}.ended").touch()
    return name
def whoami(context: Context) -> str:
    return f"{context.caller.subject} {sorted(context.caller.scopes)}" if context.caller else "-"
def names(context: Context) -> str:
    return " ".join(context.ask(part, NAME)["name"] for part in ("First?", "Last?"))
def inherited() -> str:
    script = "import os; print(dict(os.environ))"
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
def sessions() -> int:
    gc.collect()
    return sum(type(thing).__name__ == "Connection" and thing.session_id is not None
               for thing in gc.get_objects() if type(thing).__module__ == "mcp.server.connection")

@hookimpl
def mcp_tools(host):
    def append(line: str):
        with host.workspace.write("lines.txt", overwrite=True) as draft:
            file = host.workspace.resolve("lines.txt")
            before = file.read_text() if file.exists() else ""
            time.sleep(0.002)
            draft.write_text(f"{before}{line}\\n")
    def change(uri: str): host.resource_changed(uri)
    def large() -> str: return "line\\n" * 20_000
    def size(path: str) -> int: return host.workspace.file(path).stat().st_size
    reads = [Tool(function, read_only=True) for function in (whoami, names, large, size)]
    functions = [echo, refuse, crash, hold, inherited, sessions, append, change]
    return [*reads, Tool(echo, name="export", read_only=True, writes_with="text"),
            *map(Tool, functions), Tool(echo, name="mine", requires="host.single_user"),
            Tool(echo, name="interview", requires_client="elicitation")]

@hookimpl
def mcp_resources():
    return [Resource(echo, uri="team://{text}")]

@hookimpl
def mcp_prompts():
    return [Prompt(echo)]
"""


def eventually(happened):
    deadline = time.monotonic() + 30
    while not (result := happened()) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert result
    return result


class Server:
    def __init__(self, process, log, http):
        self.process, self._log, self.http = process, log, http
        eventually(lambda: "/mcp" in self.stderr or process.poll() is not None)
        assert process.poll() is None, self.stderr
        self.url = re.search(r"http://\S+/mcp", self.stderr)[0]
        self.port = httpx2.URL(self.url).port

    @property
    def stderr(self):
        return self._log.read_text()

    def log(self):
        return [json.loads(line) for line in self.stderr.splitlines() if line.startswith("{")]

    def client(self, era="modern", **options):
        return Client(self, era, **options)


class Client:
    def __init__(self, server, era, headers=(), capabilities=()):
        self.server, self.era, self._ids = server, era, count(1)
        self.headers = {"Accept": "application/json, text/event-stream", **dict(headers)}
        self._capabilities = dict(capabilities)
        if era == "legacy":
            hello = {"protocolVersion": "2025-11-25", "capabilities": self._capabilities}
            hello["clientInfo"] = {"name": "tests", "version": "1"}
            with self.send("initialize", hello) as response:
                self.greeting = next(self.messages(response))["result"]
            self.headers["MCP-Protocol-Version"] = "2025-11-25"
            if session := response.headers.get("Mcp-Session-Id"):
                self.headers["Mcp-Session-Id"] = session
            self.post({"method": "notifications/initialized"})

    def post(self, message):
        body = {"jsonrpc": "2.0", **message}
        return self.server.http.post(self.server.url, json=body, headers=self.headers)

    def send(self, method, params, headers=()):
        """A context manager for the open response."""
        self.last_id = next(self._ids)
        meta, routing = {"progressToken": self.last_id}, {}
        if self.era == "modern":
            meta["io.modelcontextprotocol/protocolVersion"] = "2026-07-28"
            meta["io.modelcontextprotocol/clientCapabilities"] = self._capabilities
            routing = {"MCP-Protocol-Version": "2026-07-28", "Mcp-Method": method}
            if name := params.get("name", params.get("uri")):
                routing["Mcp-Name"] = name
        body = {"jsonrpc": "2.0", "id": self.last_id, "method": method}
        body["params"] = {**params, "_meta": meta}
        headers = self.headers | routing | dict(headers)
        return self.server.http.stream("POST", self.server.url, json=body, headers=headers)

    def status(self, headers=(), text="hello"):
        call = {"name": "echo", "arguments": {"text": text}}
        with self.send("tools/call", call, headers) as response:
            response.read()
            return response.status_code

    def request(self, method, **params):
        with self.send(method, params) as response:
            return list(self.messages(response))[-1]

    def call(self, tool, **arguments):
        result = self.request("tools/call", name=tool, arguments=arguments)["result"]
        return result.get("structuredContent") or result["content"][0]["text"]

    @contextmanager
    def running(self, tool, **arguments):
        """Start a call, and yield its messages. Leaving early drops the connection."""
        with self.send("tools/call", {"name": tool, "arguments": arguments}) as response:
            yield self.messages(response)

    @contextmanager
    def holding(self, name):
        with self.running("hold", name=name) as messages:
            assert next(messages)["method"] == "notifications/progress"
            yield lambda: next(messages)["result"]["content"][0]["text"]

    @contextmanager
    def listening(self, uri):
        """Subscribe to a resource in the era's own way, and yield the notifications."""
        if self.era == "modern":
            wanted = {"notifications": {"resourceSubscriptions": [uri]}}
            with self.send("subscriptions/listen", wanted) as response:
                messages = self.messages(response)
                assert next(messages)["method"] == "notifications/subscriptions/acknowledged"
                yield messages
        else:
            with self.server.http.stream("GET", self.server.url, headers=self.headers) as response:
                assert self.request("resources/subscribe", uri=uri)["result"] == {}
                yield self.messages(response)

    @staticmethod
    def messages(response):
        for line in response.iter_lines():
            if line.startswith(("data: ", "{")):
                yield json.loads(line.removeprefix("data: "))


@pytest.fixture
def wait():
    return eventually


@pytest.fixture
def start(install, tmp_path, tmp_path_factory):
    """`start(token="...", stateless=True)` runs a server with these host settings."""
    private = tmp_path_factory.mktemp("private")
    (private / "mcp-host.toml").touch()
    env = {name: value for name, value in os.environ.items() if not name.startswith("MCP_HOST_")}
    env |= install("team", TEAM) | {"MCP_HOST_CACHE_DIR": str(private / "cache")}
    env["MCP_HOST_STATE_DIR"] = str(private / "state")
    command = [sys.executable, "-m", "mcp_host", "run", "--transport=http", "--port=0"]
    command += ["--plugins=team", f"--config={private / 'mcp-host.toml'}"]
    numbers = count()
    with ExitStack() as stack:

        def run(token=None, prefix=(), **settings):
            log = private / f"{next(numbers)}.log"
            words = [f"--set=host.{key}={value}" for key, value in settings.items()]
            stream = stack.enter_context(log.open("w"))
            process = subprocess.Popen(
                [*prefix, *command, *words],
                cwd=tmp_path,
                env=env | ({"MCP_HOST_TOKEN": token} if token else {}),
                stdout=stream,
                stderr=stream,
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            http = stack.enter_context(httpx2.Client(trust_env=False, timeout=30))
            return Server(process, log, http)

        yield run
