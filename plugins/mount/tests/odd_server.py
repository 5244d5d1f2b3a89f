"""A legacy server without an SDK, whose tools break the rules. It starts once `go` exists."""

import json
import subprocess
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
STRICT = {
    "type": "object",
    "properties": {
        "word": {"type": "string", "pattern": r"^(?<y>\p{L}+)$"},
        "note": {"type": "string", "nullable": True},
        "price": {"type": "number", "multipleOf": 0.01},
        "pair": {"type": "array", "items": [{"type": "string"}, {"type": "integer"}]},
    },
}
UNION = {
    "$defs": {"ById": {"properties": {"by": {"const": "id"}, "id": OBJECT}, "required": ["by"]}},
    "oneOf": [
        {"$ref": "#/$defs/ById"},
        {"properties": {"by": {"const": "name"}, "name": OBJECT}, "required": ["by", "name"]},
    ],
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
if "more" in sys.argv:
    TOOLS += [{"name": "strict", "inputSchema": STRICT}, {"name": "union", "inputSchema": UNION}]
    TOOLS += [{"name": name, "inputSchema": OBJECT} for name in ("orphan", "flood", "garble")]
    TOOLS += [{"name": "page", "inputSchema": OBJECT, "_meta": {"ui": {"visibility": ["app"]}}}]


def answer(method, params):
    if method == "initialize":
        about = {"serverInfo": {"name": "odd", "version": "1"}, "capabilities": {"tools": {}}}
        return {"result": about | {"protocolVersion": "2025-06-18"}}
    if method == "tools/list":
        first = {"tools": TOOLS[:3], "nextCursor": ""}
        return {"result": {"tools": TOOLS[3:]} if "cursor" in params else first}
    if params.get("name") == "orphan":
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
        Path("orphan").write_text(str(child.pid))
        sys.exit()
    while params.get("name") == "flood":
        sys.stdout.write("x" * 1_000_000)
    if params.get("name") == "garble":
        return {"result": {"content": [{"type": "text", "text": "\ud800"}]}}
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
