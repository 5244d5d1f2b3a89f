"""The inspector's connection to the server, and all that a page can ask of it."""

import asyncio
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import anyio
from mcp import Client, types
from mcp.client import advertise
from mcp.client.subscriptions import ListenNotSupportedError, SubscriptionLost
from mcp.shared.exceptions import MCPError
from mcp.shared.uri_template import InvalidUriTemplate, UriTemplate

from mcp_host_devtools.connection import TIMEOUT_SECONDS, Json, all_pages, to_json, unreachable
from mcp_host_devtools.inspector import widgets
from mcp_host_devtools.inspector.event_log import EventLog, size
from mcp_host_devtools.inspector.logged_transport import logged_transport
from mcp_host_devtools.targets import HOST_NAME, Target

_ENDED = "The connection to the server has ended. Press Reconnect; the log may say why."
_SECONDS_TO_SETTLE = 0.5
"""For the cancellation to reach the server, and a write that it just missed to end."""


class SessionError(Exception):
    """A message for the page."""


class Session:
    def __init__(self, target: Target, event_log: EventLog) -> None:
        self._target = target
        self._event_log = event_log
        self._connected: Client | None = None
        self._task: asyncio.Task[None] | None = None
        self._done = asyncio.Event()
        self._opening = asyncio.Lock()
        self._questions: dict[str, asyncio.Future[types.ElicitResult]] = {}

    async def open(self) -> None:
        """Connect afresh, which restarts a program."""
        async with self._opening:
            await self.close()
            self._done = asyncio.Event()
            ready: asyncio.Future[None] = asyncio.get_running_loop().create_future()
            # The client must be entered and left in one task, and it outlives any request's.
            self._task = asyncio.create_task(self._run(ready))
            await ready

    async def close(self) -> None:
        self._done.set()
        if self._task:
            await self._task

    async def catalog(self) -> Json:
        client = self._client
        capabilities, info = client.server_capabilities, client.server_info

        async def listing(capability: object, list_page: Any, key: str) -> list[Json]:
            try:
                return await all_pages(list_page, key) if capability else []
            except MCPError as error:
                if error.code != types.METHOD_NOT_FOUND:
                    raise
                return []

        tools = await listing(capabilities.tools, client.list_tools, "tools")
        templates = await listing(
            capabilities.resources, client.list_resource_templates, "resourceTemplates"
        )
        resources = await listing(capabilities.resources, client.list_resources, "resources")
        prompts = await listing(capabilities.prompts, client.list_prompts, "prompts")
        server = to_json(info) if info else {"name": "MCP server"}
        return {
            "server": {
                **server,
                "target": str(self._target),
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
        if self._connected is None:
            raise SessionError(_ENDED)
        return self._connected

    async def _status(self) -> Json | None:
        info = self._client.server_info
        if not info or info.name != HOST_NAME:
            return None
        result = await self._client.call_tool("host_status", {"detail": True})
        status: Json | None = result.structured_content
        return status

    async def _run(self, ready: asyncio.Future[None]) -> None:
        client = Client(
            logged_transport(self._target, self._event_log, self._on_end),
            cache=None,
            extensions=[advertise(widgets.EXTENSION, {"mimeTypes": [widgets.MIME_TYPE]})],
            message_handler=self._on_message,
            elicitation_callback=self._elicit,
            elicitation_capabilities=types.ElicitationCapability(),
        )
        try:
            with anyio.fail_after(TIMEOUT_SECONDS) as deadline:
                async with client, anyio.create_task_group() as listening:
                    deadline.deadline = float("inf")
                    listening.start_soon(_listen, client)
                    self._connected = client
                    ready.set_result(None)
                    await self._done.wait()
                    listening.cancel_scope.cancel()
        except Exception as error:
            problem = unreachable(self._target, error)
            self._event_log.add_stderr(problem)
            if not ready.done():
                ready.set_exception(SessionError(problem))
        finally:
            self._connected = None
            self._event_log.catalog_changed()

    def _on_end(self) -> None:
        if not self._done.is_set():
            self._event_log.add_stderr("The server closed the connection, or its process ended.")
        self._done.set()

    async def _on_message(self, message: object) -> None:
        if str(getattr(message, "method", "")).endswith("/list_changed"):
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


async def _listen(client: Client) -> None:
    """A modern server sends change notices only while it is asked to. They reach `_on_message`."""
    with suppress(ListenNotSupportedError, SubscriptionLost, MCPError):
        async with client.listen(
            tools_list_changed=True, prompts_list_changed=True, resources_list_changed=True
        ) as notices:
            async for _ in notices:
                pass


def _variables(template: str) -> list[str]:
    try:
        return UriTemplate.parse(template).variable_names
    except InvalidUriTemplate:
        return []
