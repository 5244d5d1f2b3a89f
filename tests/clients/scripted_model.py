"""Runs a client against a model on loopback that makes given calls, and prints what it was sent.

    python scripted_model.py CALLS COMMAND...

It runs only in a network namespace of its own, where the client can reach nothing else.
"""

import json
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PORT = 8123


def openai_events(request, calls):
    """The Responses API, as Codex uses it."""
    made = sum(item.get("type") == "function_call_output" for item in request["input"])
    item = {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "output_text", "text": "Done."}],
    }
    if made < len(calls):
        name, arguments = calls[made]
        call = {"call_id": f"call{made}", "name": name, "arguments": json.dumps(arguments)}
        item = {"type": "function_call", "namespace": "mcp__mcp_host", **call}
    yield {"type": "response.created", "response": {"id": "response"}}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": "response"}}


def gemini_events(request, calls):
    parts = [part for content in request["contents"] for part in content["parts"]]
    made = sum("functionResponse" in part for part in parts)
    part = {"text": "Done."}
    if made < len(calls):
        name, arguments = calls[made]
        part = {"functionCall": {"name": f"mcp_mcp-host_{name}", "args": arguments}}
    yield {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}


def main(calls, command):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "Run it with `unshare -rn`."
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    requests = []

    class Model(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append(request)
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            events = gemini_events if "contents" in request else openai_events
            for event in events(request, calls):
                self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())

    server = ThreadingHTTPServer(("127.0.0.1", PORT), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    subprocess.run(command, stdin=subprocess.DEVNULL, stdout=sys.stderr, timeout=120, check=True)
    print(json.dumps(requests[-1]))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]), sys.argv[2:])
