"""The page's files, and the API that it calls. Every answer of the API is lines of JSON."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response, StreamingResponse
from starlette.routing import Route

from mcp_host_devtools.connection import Json, cause
from mcp_host_devtools.inspector.event_log import EventLog
from mcp_host_devtools.inspector.session import InspectedServer
from mcp_host_devtools.inspector.widgets import Widgets

Report = Callable[[Json], object]

# Not `mimetypes`: the registry of some Windows machines calls JavaScript plain text.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


def application(session: InspectedServer, event_log: EventLog) -> Starlette:
    files = {file.name: file for file in Path(__file__).with_name("static").iterdir()}
    widgets = Widgets()

    async def page(request: Request) -> Response:
        file = files.get(request.path_params["name"] or "index.html")
        if file is None or file.suffix not in _MEDIA_TYPES:
            return PlainTextResponse("Not found.", 404)
        return Response(file.read_bytes(), media_type=_MEDIA_TYPES[file.suffix])

    async def news(given: Json, _report: Report) -> Json | None:
        return event_log.news(**given)

    async def load_widget(given: Json, report: Report) -> str:
        resource = await session.request("resource", given["uri"], {}, report)
        return widgets.add(resource["contents"][0])

    async def widget(request: Request) -> Response:
        return widgets.response(request.path_params["key"])

    async def clear_log(_given: Json, _report: Report) -> None:
        event_log.clear()

    def action(name: str, work: Callable[[Json, Report], Awaitable[Any]]) -> Route:
        async def endpoint(request: Request) -> Response:
            body = await request.body()
            return _lines(_outcome(lambda report: work(json.loads(body), report)))

        return Route(f"/api/{name}", endpoint, methods=["POST"])

    return Starlette(
        routes=[
            action("news", news),
            action("catalog", lambda _given, _report: session.catalog()),
            action("reconnect", lambda _given, _report: asyncio.shield(session.open())),
            action("request", lambda given, report: session.request(**given, report=report)),
            action("writes", lambda given, _report: session.writes_within(**given)),
            action("complete", lambda given, _report: session.complete(**given)),
            action("answer", lambda given, _report: session.answer(**given)),
            action("clear", clear_log),
            action("widget", load_widget),
            Route("/widget/{key}", widget),
            Route("/{name:path}", page),
        ]
    )


async def _outcome(work: Callable[[Report], Awaitable[Any]]) -> AsyncIterator[Json]:
    """Progress, then a result or an error. A page cancels the work by hanging up."""
    lines: asyncio.Queue[Json] = asyncio.Queue()

    async def run() -> None:
        try:
            lines.put_nowait({"result": await work(lambda p: lines.put_nowait({"progress": p}))})
        except Exception as error:
            lines.put_nowait({"error": cause(error)})

    task = asyncio.create_task(run())
    try:
        while "progress" in (line := await lines.get()):
            yield line
        yield line
    finally:
        task.cancel()


def _lines(items: AsyncIterator[Json]) -> Response:
    lines = (json.dumps(item) + "\n" async for item in items)
    return StreamingResponse(lines, media_type="application/x-ndjson")
