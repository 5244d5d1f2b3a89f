"""The engine behind the SDK's low-level server, for both protocol eras."""

from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from typing import Any, TypeVar

import mcp.types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.models import InitializationOptions
from mcp.server.request_state import RequestStateBoundary, RequestStateSecurity
from mcp.shared.exceptions import MCPError

from mcp_host import __version__
from mcp_host.engine import Engine
from mcp_host.errors import ToolError
from mcp_host.requests import Requests
from mcp_host.results import scrub
from mcp_host.runner import BusyError, CrashError
from mcp_host.server.callers import ClientCaller, InputRequiredError
from mcp_host.server.notices import Notices

T = TypeVar("T")
Request = ServerRequestContext[Any, Any]

NAME = "mcp-host"


class HostServer(Server[Any]):
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._requests = Requests(engine)
        self._notices = Notices(engine)
        super().__init__(
            NAME,
            version=__version__,
            instructions=engine.instructions(),
            lifespan=self._lifespan,
            get_tool_input_schema=self._input_schema,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_list_resources=self._list_resources,
            on_list_resource_templates=self._list_templates,
            on_read_resource=self._read_resource,
            on_list_prompts=self._list_prompts,
            on_get_prompt=self._get_prompt,
            on_completion=self._complete,
            on_subscriptions_listen=self._notices.listen,
        )
        self.add_notification_handler(
            "notifications/initialized", types.NotificationParams, self._notices.remember
        )
        sealing = RequestStateSecurity.ephemeral()
        self.middleware.append(RequestStateBoundary(sealing, default_audience=NAME))

    def create_initialization_options(
        self, notification_options: NotificationOptions | None = None, *args: Any, **kwargs: Any
    ) -> InitializationOptions:
        # Legacy clients drop change notices that were not advertised.
        options = NotificationOptions(
            prompts_changed=True, resources_changed=True, tools_changed=True
        )
        return super().create_initialization_options(options, *args, **kwargs)

    @asynccontextmanager
    async def _lifespan(self, _server: Server[Any]) -> AsyncIterator[None]:
        with self._notices.relayed():
            yield

    def _input_schema(self, name: str) -> dict[str, Any] | None:
        return self._engine.catalog.tool_listings.get(name, {}).get("inputSchema")

    async def _list_tools(self, _request: Request, _params: Any) -> types.ListToolsResult:
        # Never paged: some clients ignore the cursor.
        catalog = await self._engine.fresh_catalog()
        return types.ListToolsResult.model_validate({"tools": catalog.listing("tools")})

    async def _list_resources(self, _request: Request, _params: Any) -> types.ListResourcesResult:
        resources = await self._requests.list_resources()
        return types.ListResourcesResult.model_validate({"resources": resources})

    async def _list_templates(
        self, _request: Request, _params: Any
    ) -> types.ListResourceTemplatesResult:
        listing = (await self._engine.fresh_catalog()).listing("resources")
        templates = [entry for entry in listing if "uriTemplate" in entry]
        return types.ListResourceTemplatesResult.model_validate({"resourceTemplates": templates})

    async def _list_prompts(self, _request: Request, _params: Any) -> types.ListPromptsResult:
        catalog = await self._engine.fresh_catalog()
        return types.ListPromptsResult.model_validate({"prompts": catalog.listing("prompts")})

    async def _call_tool(
        self, request: Request, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        caller = ClientCaller(request, params)
        try:
            reply = await self._requests.call_tool(params.name, params.arguments or {}, caller)
        except InputRequiredError as needed:
            return needed.result
        result = {"content": reply.content, "isError": reply.is_error}
        structured = {} if reply.data is None else {"structuredContent": reply.data}
        return types.CallToolResult.model_validate(result | structured)

    async def _read_resource(
        self, request: Request, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult | types.InputRequiredResult:
        reading = self._requests.read_resource(params.uri, ClientCaller(request, params))
        try:
            content = await _or_protocol_error(reading, {"uri": params.uri})
        except InputRequiredError as needed:
            return needed.result
        return types.ReadResourceResult.model_validate({"contents": [content]})

    async def _get_prompt(
        self, request: Request, params: types.GetPromptRequestParams
    ) -> types.GetPromptResult | types.InputRequiredResult:
        caller = ClientCaller(request, params)
        rendering = self._requests.get_prompt(params.name, params.arguments or {}, caller)
        try:
            return types.GetPromptResult.model_validate(await _or_protocol_error(rendering))
        except InputRequiredError as needed:
            return needed.result

    async def _complete(
        self, _request: Request, params: types.CompleteRequestParams
    ) -> types.CompleteResult:
        ref, argument = params.ref, params.argument
        if isinstance(ref, types.PromptReference):
            completing = self._requests.complete("prompts", ref.name, argument.name, argument.value)
        else:
            completing = self._requests.complete(
                "resources", ref.uri, argument.name, argument.value
            )
        completion = await _or_protocol_error(completing)
        return types.CompleteResult.model_validate({"completion": completion})


async def _or_protocol_error(answer: Awaitable[T], data: Any = None) -> T:
    try:
        return await answer
    except ToolError as error:
        ours = isinstance(error, CrashError | BusyError)
        code = types.INTERNAL_ERROR if ours else types.INVALID_PARAMS
        raise MCPError(code, scrub(str(error)[:2000]), data) from None
