"""A legacy server without an SDK, whose tools break the rules. It starts once `go` exists."""

import json
import sys
import time
from pathlib import Path

OBJECT = {"type": "object"}
DRAFT_7 = {
    "$schema": "http://json-schema.org/draft-07/schema#",
    "type": "object",
    "properties": {
        "context": {"type": "array", "items": [{"type": "string"}]},
        "any": True,
        "deep": {"properties": {"any": True}, "items": True},
    },
}
TOOLS = [
    {"name": "add.two", "inputSchema": DRAFT_7, "annotations": {"readOnlyHint": True}},
    {"name": "add:two", "inputSchema": OBJECT},
    {"name": "x" * 100, "inputSchema": OBJECT, "outputSchema": {"type": "array"}},
    {"name": "status", "inputSchema": OBJECT},
    {"name": "no_schema"},
    {"name": "not_an_object", "inputSchema": {"type": "string"}},
    {"name": "bad_property", "inputSchema": OBJECT | {"properties": {"a": 1}}},
    {"name": "table", "inputSchema": OBJECT},
]


def answer(method, params):
    if method == "initialize":
        about = {"serverInfo": {"name": "odd", "version": "1"}, "capabilities": {"tools": {}}}
        return {"result": about | {"protocolVersion": "2025-06-18"}}
    if method == "tools/list":
        first = {"tools": TOOLS[:3], "nextCursor": "2"}
        return {"result": {"tools": TOOLS[3:]} if params.get("cursor") else first}
    if method == "tools/call" and params["name"] != "status":
        text = json.dumps([params["name"], params["arguments"]])
        if params["name"] == "table":
            text = "[{}]".format(",".join(['{"price": 0.12345678901234567890}'] * 5000))
        return {"result": {"content": [{"type": "text", "text": text}]}}
    return {"error": {"code": -32601, "message": "No such thing."}}


while not Path("go").exists():
    time.sleep(0.02)
for line in sys.stdin:
    message = json.loads(line)
    if "id" in message:
        reply = answer(message["method"], message.get("params", {}))
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
