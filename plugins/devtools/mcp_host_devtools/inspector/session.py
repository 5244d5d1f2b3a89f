"""The inspector's connection to the server, and all that a page can ask of it."""

import asyncio
import secrets
import time
from collections.abc import Callable
from contextlib import AsyncExitStack
from functools import partial

from mcp import Client, types
from mcp.client import advertise
from mcp.shared.uri_template import InvalidUriTemplate, UriTemplate

from mcp_host.client import Connection, ListKind, UnavailableError, list_all
from mcp_host.mcp_servers import Server
from mcp_host_devtools.connection import Json, to_json, unreachable
from mcp_host_devtools.inspector import widgets
from mcp_host_devtools.inspector.event_log import EventLog, size
from mcp_host_devtools.inspector.traffic import log_message, stderr_pipe
from mcp_host_devtools.targets import HOST_NAME, shown

_ENDED = "The connection to the server has ended. Press Reconnect; the log may say why."
_SECONDS_TO_SETTLE = 0.5
"""For the cancellation to reach the server, and a write that it just missed to end."""


class SessionError(Exception):
    """A message for the page."""


class InspectedServer:
    def __init__(self, target: Server, event_log: EventLog) -> None:
        self._target = target
        self._event_log = event_log
        self._connection: Connection | None = None
        self._stack = AsyncExitStack()
        self._opening = asyncio.Lock()
        self._questions: dict[str, asyncio.Future[types.ElicitResult]] = {}

    async def open(self) -> None:
        """Connect afresh, which restarts a program."""
        async with self._opening:
            await self.close()
            connection = self._connection = Connection(
                self._target,
                on_change=self._on_change,
                observe=partial(log_message, self._event_log),
                errors=self._stack.enter_context(stderr_pipe(self._event_log)),
                extensions=[advertise(widgets.EXTENSION, {"mimeTypes": [widgets.MIME_TYPE]})],
                elicitation_callback=self._elicit,
                elicitation_capabilities=types.ElicitationCapability(),
            )
            try:
                await connection.ready()
            except UnavailableError as error:
                await self.close()
                problem = unreachable(self._target, error)
                self._event_log.add_stderr(problem)
                raise SessionError(problem) from None

    async def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.close()
            await connection.task
        await self._stack.aclose()

    async def catalog(self) -> Json:
        client = self._client
        capabilities, info = client.server_capabilities, client.server_info

        async def listing(kind: ListKind) -> list[Json]:
            return list(map(to_json, await list_all(client, kind)))

        tools, templates = await listing("tools"), await listing("resource_templates")
        resources, prompts = await listing("resources"), await listing("prompts")
        server = to_json(info) if info else {"name": "MCP server"}
        return {
            "server": {
                **server,
                "target": shown(self._target),
                "protocol": client.protocol_version,
                "instructions": client.instructions,
                "completes": capabilities.completions is not None,
            },
            "tools": [{"listing": tool, "bytes": size(tool)} for tool in tools],
            "bytes": size(tools),
            "resources": resources,
            "templates": [t | {"variables": _variables(t["uriTemplate"])} for t in templates],
            "prompts": prompts,
            "status": await self._status(),
        }

    async def request(
        self, kind: str, name: str, arguments: Json, report: Callable[[Json], object]
    ) -> Json:
        """Call a tool, read a resource or a template, or get a prompt. `report` gets progress."""

        async def progress(progress: float, total: float | None, message: str | None) -> None:
            report({"done": progress, "total": total, "message": message})

        if kind == "tool":
            return to_json(
                await self._client.call_tool(name, arguments, progress_callback=progress)
            )
        if kind == "prompt":
            return to_json(await self._client.get_prompt(name, arguments))
        uri = UriTemplate.parse(name).expand(arguments) if kind == "template" else name
        return to_json(await self._client.read_resource(uri))

    async def writes_within(self, tool: str, seconds: float) -> list[str] | None:
        """The files that a call which was just cancelled has written. None if we cannot tell."""
        began = time.monotonic() - seconds
        await asyncio.sleep(_SECONDS_TO_SETTLE)
        writes = (await self._status() or {}).get("recent_writes")
        if writes is None:
            return None
        age = time.monotonic() - began
        own = [write for write in writes if write["tool"] == tool and write["seconds_ago"] <= age]
        return list(dict.fromkeys(write["path"] for write in own))

    async def complete(self, kind: str, name: str, argument: str, typed: str) -> list[str]:
        reference = (
            types.PromptReference(name=name)
            if kind == "prompt"
            else types.ResourceTemplateReference(uri=name)
        )
        result = await self._client.complete(reference, {"name": argument, "value": typed})
        return result.completion.values

    async def answer(self, question: str, result: Json) -> None:
        if (waiting := self._questions.get(question)) and not waiting.done():
            waiting.set_result(types.ElicitResult.model_validate(result))

    @property
    def _client(self) -> Client:
        connection = self._connection
        if not (connection and connection.is_usable and connection.client):
            raise SessionError(_ENDED)
        return connection.client

    async def _status(self) -> Json | None:
        info = self._client.server_info
        if not info or info.name != HOST_NAME:
            return None
        result = await self._client.call_tool("host_status", {"detail": True})
        status: Json | None = result.structured_content
        return status

    def _on_change(self) -> None:
        connection = self._connection
        if connection and connection.client and not connection.is_usable:
            self._event_log.add_stderr("The server closed the connection, or its process ended.")
        self._event_log.catalog_changed()

    async def _elicit(
        self, context: object, params: types.ElicitRequestParams
    ) -> types.ElicitResult:
        question = secrets.token_hex(8)
        self._questions[question] = asyncio.get_running_loop().create_future()
        self._event_log.open_question(question, to_json(params))
        try:
            return await self._questions[question]
        finally:
            del self._questions[question]
            self._event_log.close_question(question)


def _variables(template: str) -> list[str]:
    try:
        return UriTemplate.parse(template).variable_names
    except InvalidUriTemplate:
        return []
