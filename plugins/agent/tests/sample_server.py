"""A server built on the SDK's own MCPServer: `sample_server.py LABEL [PORT]`.

It gives its lists in pages of two, and appends what it is asked to do to LABEL.log.
"""

# ruff: noqa: E402

import gc
import os
import sys
from contextlib import suppress
from pathlib import Path

gc.disable()  # a third of the time that the imports below take

import anyio
import uvicorn
from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.shared.exceptions import MCPError
from mcp.types import CallToolResult, ToolAnnotations
from starlette.responses import Response

LABEL = sys.argv[1]
READ = ToolAnnotations(read_only_hint=True)


class PagedServer(MCPServer):
    async def _handle_list_tools(self, ctx, params):
        result = await super()._handle_list_tools(ctx, params)
        start = int(params.cursor or 0) if params else 0
        more = start + 2 < len(result.tools)
        page = result.tools[start : start + 2]
        return result.model_copy(
            update={"tools": page, "next_cursor": str(start + 2) if more else None}
        )

    async def _handle_call_tool(self, ctx, params):
        result = await super()._handle_call_tool(ctx, params)
        match params.arguments:
            case {"line": "then answer amiss"}:
                return CallToolResult(content=[], structured_content={"unexpected": 1})
            case {"line": "then fail", "code": code}:
                raise MCPError(code, "Out of order")
        return result


server = PagedServer(LABEL, instructions=f"I am {LABEL}.", log_level="CRITICAL")


def log(line):
    with open(f"{LABEL}.log", "a") as file:
        print(line, file=file)


@server.tool(annotations=READ)
def whoami(ctx: Context) -> dict[str, str | int]:
    era = ctx.request_context.protocol_version
    return {"label": LABEL, "pid": os.getpid(), "era": era, "greeting": os.getenv("GREETING", "")}


@server.tool(annotations=READ)
def list_directory() -> str:
    return f"{LABEL} has no folders"


@server.tool(name="odd.name", annotations=READ)
def odd(config: str, run_manager: str) -> str:
    return f"{config} and {run_manager}"


@server.tool(annotations=READ)
def bulky(size: int) -> list:
    return [Image(data=b"pixels", format="png"), "x" * size]


@server.tool()
def record(line: str) -> str:
    log(line)
    return "recorded"


@server.tool()
async def wait_for(file: str, ctx: Context) -> str:
    log("waiting")
    await ctx.report_progress(1, 2)
    try:
        while not Path(file).exists():
            await anyio.sleep(0.02)
    except anyio.get_cancelled_exc_class():
        log("cancelled")
        raise
    return "there"


@server.tool()
def write_and_die() -> str:
    log("written")
    os._exit(1)


@server.tool(annotations=READ)
def die_once() -> str:
    if not Path(f"{LABEL}.log").exists():
        log("died")
        os._exit(1)
    return "survived"


@server.tool(annotations=READ)
async def add_tool(name: str, ctx: Context) -> str:
    server.add_tool(lambda: f"new in {LABEL}", name=name, annotations=READ)
    await ctx.notify_tools_changed()
    with suppress(Exception):  # only the legacy era has this notice
        await ctx.session.send_tool_list_changed()
    return "added"


@server.resource(f"{LABEL}://motto")
def motto() -> str:
    return f"motto of {LABEL}"


@server.resource("shared://about")
def about() -> str:
    return f"about {LABEL}"


@server.resource(f"{LABEL}://notes/{{key}}")
def note(key: str) -> str:
    return f"note {key} of {LABEL}"


@server.prompt()
def greet(name: str) -> str:
    return f"Hello {name}, says {LABEL}"


def serve_http(port):
    app = server.sse_app() if LABEL == "sse" else server.streamable_http_app()

    async def guarded(scope, receive, send):
        allowed = scope["type"] != "http" or (b"authorization", b"Bearer s3") in scope["headers"]
        await (app if allowed else Response(status_code=401))(scope, receive, send)

    uvicorn.run(guarded, host="127.0.0.1", port=port, log_level="critical")


if Path(f"{LABEL}.broken").exists():
    sys.exit("sample_server: told not to start")
if len(sys.argv) > 2:
    serve_http(int(sys.argv[2]))
else:
    server.run()
