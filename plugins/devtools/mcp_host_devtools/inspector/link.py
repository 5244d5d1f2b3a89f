"""The inspector's connection to the server, and all that a page can ask of it."""

import asyncio
import secrets
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import anyio
from mcp import Client, types
from mcp.client.subscriptions import ListenNotSupportedError, SubscriptionLost
from mcp.shared.exceptions import MCPError
from mcp.shared.uri_template import InvalidUriTemplate, UriTemplate

from mcp_host_devtools.connection import PATIENCE_SECONDS, Json, every_page, plain, unreachable
from mcp_host_devtools.inspector.journal import Journal, size
from mcp_host_devtools.inspector.tap import tapped
from mcp_host_devtools.targets import HOST_NAME, Target


class LinkError(Exception):
    """A message for the page."""


class Link:
    def __init__(self, target: Target, journal: Journal) -> None:
        self._target = target
        self._journal = journal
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
            self._task = asyncio.create_task(self._hold(ready))
            await ready

    async def close(self) -> None:
        self._done.set()
        if self._task:
            await self._task

    async def catalog(self) -> Json:
        client = self._client
        offered, info = client.server_capabilities, client.server_info

        async def listing(capability: object, list_page: Any, key: str) -> list[Json]:
            try:
                return await every_page(list_page, key) if capability else []
            except MCPError as error:
                if error.code != types.METHOD_NOT_FOUND:
                    raise
                return []

        tools = await listing(offered.tools, client.list_tools, "tools")
        templates = await listing(
            offered.resources, client.list_resource_templates, "resourceTemplates"
        )
        is_host = info and info.name == HOST_NAME
        return {
            "server": {
                **(plain(info) if info else {"name": "MCP server"}),
                "target": str(self._target),
                "protocol": client.protocol_version,
                "instructions": client.instructions,
                "completes": offered.completions is not None,
            },
            "tools": [{"listing": tool, "bytes": size(tool)} for tool in tools],
            "bytes": size(tools),
            "resources": await listing(offered.resources, client.list_resources, "resources"),
            "templates": [t | {"variables": _variables(t["uriTemplate"])} for t in templates],
            "prompts": await listing(offered.prompts, client.list_prompts, "prompts"),
            "status": (await client.call_tool("host_status")).structured_content
            if is_host
            else None,
        }

    async def request(
        self, kind: str, name: str, arguments: Json, report: Callable[[Json], object]
    ) -> Json:
        """Call a tool, read a resource or a template, or get a prompt. `report` gets progress."""

        async def progress(progress: float, total: float | None, message: str | None) -> None:
            report({"done": progress, "total": total, "message": message})

        if kind == "tool":
            return plain(await self._client.call_tool(name, arguments, progress_callback=progress))
        if kind == "prompt":
            return plain(await self._client.get_prompt(name, arguments))
        uri = UriTemplate.parse(name).expand(arguments) if kind == "template" else name
        return plain(await self._client.read_resource(uri))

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
            raise LinkError("The connection to the server has ended. The log may say why.")
        return self._connected

    async def _hold(self, ready: asyncio.Future[None]) -> None:
        client = Client(
            tapped(self._target, self._journal, self._done.set),
            cache=None,
            message_handler=self._notice,
            elicitation_callback=self._ask,
            elicitation_capabilities=types.ElicitationCapability(),
        )
        try:
            with anyio.fail_after(PATIENCE_SECONDS) as deadline:
                async with client, anyio.create_task_group() as listening:
                    deadline.deadline = float("inf")
                    listening.start_soon(_listen, client)
                    self._connected = client
                    ready.set_result(None)
                    await self._done.wait()
                    listening.cancel_scope.cancel()
        except Exception as error:
            problem = unreachable(self._target, error)
            self._journal.printed(problem)
            if not ready.done():
                ready.set_exception(LinkError(problem))
        finally:
            self._connected = None
            self._journal.publish("changed")

    async def _notice(self, message: object) -> None:
        if str(getattr(message, "method", "")).endswith("/list_changed"):
            self._journal.publish("changed")

    async def _ask(self, context: object, params: types.ElicitRequestParams) -> types.ElicitResult:
        question = secrets.token_hex(8)
        self._questions[question] = asyncio.get_running_loop().create_future()
        self._journal.publish("question", question=question, params=plain(params))
        try:
            return await self._questions[question]
        finally:
            del self._questions[question]
            self._journal.publish("settled", question=question)


async def _listen(client: Client) -> None:
    """A modern server sends change notices only while it is asked to. They reach `_notice`."""
    with suppress(ListenNotSupportedError, SubscriptionLost, MCPError):
        async with client.listen(
            tools_list_changed=True, prompts_list_changed=True, resources_list_changed=True
        ) as notices:
            async for _notice in notices:
                pass


def _variables(template: str) -> list[str]:
    try:
        return UriTemplate.parse(template).variable_names
    except InvalidUriTemplate:
        return []
