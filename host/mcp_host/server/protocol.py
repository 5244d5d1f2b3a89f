"""The engine behind the SDK's low-level server, for both protocol eras."""

import os
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any

import mcp.types as types
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.models import InitializationOptions
from mcp.server.request_state import RequestStateBoundary, RequestStateSecurity
from mcp.shared.exceptions import MCPError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from mcp_host import __version__
from mcp_host.calls.dispatcher import Dispatcher, UnknownError
from mcp_host.calls.engine import Engine
from mcp_host.calls.runner import BusyError, CrashError
from mcp_host.contributions import APPS_EXTENSION
from mcp_host.errors import ToolError
from mcp_host.loading.tool_list import tool_list
from mcp_host.schema.json_values import scrub
from mcp_host.server.call_log import CallLog
from mcp_host.server.channels import ClientChannel, InputRequiredError, RequestContext, rights_of
from mcp_host.server.notifications import Notifications

NAME = "mcp-host"
_LEGACY_RESOURCE_NOT_FOUND = -32002


class HostServer(Server[Any]):
    """`state_key` lets other processes go on with a call that asked a question.

    `stateless` says that legacy clients have no session, and so can be told of no change.
    """

    def __init__(
        self,
        engine: Engine,
        *,
        log: CallLog | None = None,
        state_key: bytes | None = None,
        stateless: bool = False,
    ) -> None:
        self._engine = engine
        self._log = log
        self._stateless = stateless
        self.dispatcher = Dispatcher(engine)
        self.notifications = Notifications(engine)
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
            on_subscriptions_listen=self.notifications.listen,
            on_subscribe_resource=None if stateless else self.notifications.subscribe,
            on_unsubscribe_resource=None if stateless else self.notifications.unsubscribe,
        )
        # Always: a plugin with widgets may become available after the handshake.
        self.extensions[APPS_EXTENSION] = {}
        self.add_notification_handler(
            "notifications/initialized", types.NotificationParams, self.notifications.follow
        )
        sealing = RequestStateSecurity(keys=[state_key or os.urandom(32)], bind_principal=_subject)
        self.middleware.append(RequestStateBoundary(sealing, default_audience=NAME))

    def create_initialization_options(
        self, notification_options: NotificationOptions | None = None, *args: Any, **kwargs: Any
    ) -> InitializationOptions:
        # Legacy clients drop change notifications that were not advertised.
        told = not self._stateless
        options = NotificationOptions(
            prompts_changed=told, resources_changed=told, tools_changed=told
        )
        return super().create_initialization_options(options, *args, **kwargs)

    @asynccontextmanager
    async def _lifespan(self, _server: Server[Any]) -> AsyncIterator[None]:
        with self.notifications.relayed():
            yield

    def _input_schema(self, name: str) -> dict[str, Any] | None:
        return self._engine.catalog.tool_listings.get(name, {}).get("inputSchema")

    async def _list_tools(self, request: RequestContext, _params: Any) -> types.ListToolsResult:
        # Never paged: some clients ignore the cursor.
        catalog = await self._engine.fresh_catalog()
        rights, declared = rights_of(request), request.session.client_capabilities
        tools = tool_list(
            catalog,
            self._engine.settings,
            writable=not (rights and rights.why_read_only),
            has_apps=declared is None or APPS_EXTENSION in (declared.extensions or {}),
        )
        return types.ListToolsResult.model_validate({"tools": tools})

    async def _list_resources(
        self, _request: RequestContext, params: types.PaginatedRequestParams | None
    ) -> types.ListResourcesResult:
        with _protocol_errors():
            page = await self.dispatcher.list_resources(params.cursor if params else None)
        return types.ListResourcesResult.model_validate(page)

    async def _list_templates(
        self, _request: RequestContext, _params: Any
    ) -> types.ListResourceTemplatesResult:
        listing = (await self._engine.fresh_catalog()).listing("resources")
        templates = [entry for entry in listing if "uriTemplate" in entry]
        return types.ListResourceTemplatesResult.model_validate({"resourceTemplates": templates})

    async def _list_prompts(
        self, _request: RequestContext, _params: Any
    ) -> types.ListPromptsResult:
        catalog = await self._engine.fresh_catalog()
        return types.ListPromptsResult.model_validate({"prompts": catalog.listing("prompts")})

    async def _call_tool(self, request: RequestContext, params: types.CallToolRequestParams) -> Any:
        channel, given = ClientChannel(request, params, self._log), params.arguments or {}
        try:
            reply = await self.dispatcher.call_tool(params.name, given, channel)
        except InputRequiredError as needed:
            return needed.result
        parts = {"content": reply.content, "isError": reply.is_error, "_meta": reply.meta or None}
        model = types.CallToolResult.model_validate(parts)
        result = model.model_dump(by_alias=True, mode="json", exclude_none=True)
        if reply.data is not None:  # it is JSON already, and the model would copy every row
            result["structuredContent"] = reply.data
        return result

    async def _read_resource(
        self, request: RequestContext, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult | types.InputRequiredResult:
        channel, given = ClientChannel(request, params, self._log), {"uri": params.uri[:1000]}
        try:
            with _protocol_errors(given, request):
                contents = await self.dispatcher.read_resource(params.uri, channel)
        except InputRequiredError as needed:
            return needed.result
        return types.ReadResourceResult.model_validate(contents)

    async def _get_prompt(
        self, request: RequestContext, params: types.GetPromptRequestParams
    ) -> types.GetPromptResult | types.InputRequiredResult:
        channel, given = ClientChannel(request, params, self._log), params.arguments or {}
        try:
            with _protocol_errors():
                prompt = await self.dispatcher.get_prompt(params.name, given, channel)
        except InputRequiredError as needed:
            return needed.result
        return types.GetPromptResult.model_validate(prompt)

    async def _complete(
        self, _request: RequestContext, params: types.CompleteRequestParams
    ) -> types.CompleteResult:
        ref, argument = params.ref, params.argument
        if isinstance(ref, types.PromptReference):
            completing = self.dispatcher.complete(
                "prompts", ref.name, argument.name, argument.value
            )
        else:
            completing = self.dispatcher.complete(
                "resources", ref.uri, argument.name, argument.value
            )
        with _protocol_errors():
            return types.CompleteResult.model_validate({"completion": await completing})


def _subject(request: RequestContext) -> str | None:
    """Whom a call's earlier answers are sealed for."""
    rights = rights_of(request)
    return rights.caller.subject if rights else None


@contextmanager
def _protocol_errors(data: Any = None, reading: RequestContext | None = None) -> Iterator[None]:
    """`reading` is the request, if it is for a resource."""
    try:
        yield
    except ToolError as error:
        ours = isinstance(error, CrashError | BusyError)
        code = types.INTERNAL_ERROR if ours else types.INVALID_PARAMS
        is_legacy = reading and reading.protocol_version not in MODERN_PROTOCOL_VERSIONS
        if is_legacy and isinstance(error, UnknownError):
            code = _LEGACY_RESOURCE_NOT_FOUND
        raise MCPError(code, scrub(str(error)[:2000]), data) from None
