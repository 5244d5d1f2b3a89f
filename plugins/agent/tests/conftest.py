"""Real servers, and a scripted stand-in for the one part that cannot run here: the model."""

import json
import os
import re
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path

import pytest

SAMPLE = Path(__file__).with_name("sample_server.py")


class ScriptedModel(ThreadingHTTPServer):
    """OpenAI's streaming chat API on loopback. Like the real one, it refuses a broken history."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Completions)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.replies, self.requests, self.keys = [], [], []
        self.released = threading.Event()
        self._ids = count()

    def says(self, text, finish="stop"):
        self.replies.append(([{"content": word} for word in re.findall(r"\s*\S+", text)], finish))
        return self

    def stalls(self, text):
        """Say the text, then wait until the test ends."""
        return self.says(text, finish="stall")

    def calls(self, *calls, finish="tool_calls", id=None):
        """Each call is a name and its arguments: a dict, or text to be sent as it is."""
        deltas = []
        for index, (name, arguments) in enumerate(calls):
            text = arguments if isinstance(arguments, str) else json.dumps(arguments)
            key = f"call_{next(self._ids)}" if id is None else id
            parts = [{"id": key, "type": "function", "function": {"name": name, "arguments": ""}}]
            parts += [{"function": {"arguments": piece}} for piece in (text[:9], text[9:])]
            deltas += [{"tool_calls": [{"index": index, **part}]} for part in parts]
        self.replies.append((deltas, finish))
        return self

    def heard(self, role):
        """The contents of the last request's messages in one role."""
        return [m["content"] for m in self.requests[-1]["messages"] if m["role"] == role]

    def offered(self):
        return {tool["function"]["name"]: tool["function"] for tool in self.requests[-1]["tools"]}


class Completions(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path != "/v1/chat/completions":
            self.send_error(404)
            return
        self.server.requests.append(body)
        self.server.keys.append(self.headers["Authorization"])
        problem = fault_in(body) or (None if self.server.replies else "The script has ended.")
        self.send_response(400 if problem else 200)
        self.send_header("Content-Type", "application/json" if problem else "text/event-stream")
        self.end_headers()
        if problem:
            self.wfile.write(json.dumps({"error": {"message": problem}}).encode())
            return
        deltas, finish = self.server.replies.pop(0)
        for delta in [{"role": "assistant", "content": ""}, *deltas]:
            self.send_chunk(delta, None)
        if finish == "stall":
            self.server.released.wait()
        elif finish:
            self.send_chunk({}, finish)
            self.wfile.write(b"data: [DONE]\n\n")

    def send_chunk(self, delta, finish):
        chunk = {
            "id": f"reply-{len(self.server.requests)}",
            "object": "chat.completion.chunk",
            "model": "scripted",
            "choices": [{"index": 0, "delta": delta, "finish_reason": finish}],
        }
        self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())

    def log_message(self, *_):
        pass


def fault_in(body):
    names = [tool["function"]["name"] for tool in body.get("tools", [])]
    if not all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) for name in names):
        return "Invalid tool name."
    unanswered = []
    for message in [*body["messages"], {"role": "end"}]:
        if message["role"] == "tool":
            if message["tool_call_id"] not in unanswered:
                return "A result answers no call."
            unanswered.remove(message["tool_call_id"])
        elif unanswered:
            return "A call has no result."
        else:
            unanswered = [call["id"] for call in message.get("tool_calls", [])]
    return None


@pytest.fixture(scope="module", autouse=True)
def private_environment(tmp_path_factory):
    """No provider, tracer, proxy or setting of the developer's is in reach."""
    private = tmp_path_factory.mktemp("private")
    (private / "mcp-host.toml").touch()
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if re.search(r"^(OPENAI|LANG(SMITH|CHAIN))_|MCP_|_AGENT_|_API_KEY|(?i:_proxy)", name):
                patch.delenv(name)
        patch.setenv("LANGSMITH_TRACING", "false")
        patch.setenv("MCP_HOST_CACHE_DIR", str(private / "cache"))
        patch.setenv("MCP_HOST_STATE_DIR", str(private / "state"))
        yield private


@pytest.fixture(scope="module")
def host_entry(private_environment):
    """The config entry of the real host."""

    def entry(root, plugins="files"):
        config = private_environment / "mcp-host.toml"
        args = ["-m", "mcp_host", "run", "--plugins", plugins, "--root", root, "--config", config]
        env = {name: f"${{{name}}}" for name in ("MCP_HOST_CACHE_DIR", "MCP_HOST_STATE_DIR")}
        return {"command": sys.executable, "args": args, "env": env}

    return entry


@pytest.fixture(scope="module")
def sample_entry():
    def entry(folder, label, **more):
        return {"command": sys.executable, "args": [SAMPLE, label], "cwd": folder, **more}

    return entry


@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"


@pytest.fixture
def model(monkeypatch):
    with ScriptedModel() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        yield server
        server.released.set()
        server.shutdown()


@pytest.fixture(scope="session")
def polling():
    """`for _ in polling(): ...` repeats its body until it breaks, and fails if it never does."""

    def attempts():
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            yield
        pytest.fail("It never happened.")

    return attempts
