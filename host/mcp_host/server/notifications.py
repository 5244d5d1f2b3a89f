"""Telling clients what has changed: modern ones by subscription, legacy ones on their session."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import mcp.types as types
from mcp.server.session import ServerSession
from mcp.server.subscriptions import (
    InMemorySubscriptionBus,
    ListenHandler,
    PromptsListChanged,
    ResourcesListChanged,
    ResourceUpdated,
    ServerEvent,
    ToolsListChanged,
)
from mcp.shared.exceptions import MCPError

from mcp_host.calls.engine import Change, Engine
from mcp_host.server.channels import RequestContext

_EVENTS: dict[str, ServerEvent] = {
    "tools": ToolsListChanged(),
    "resources": ResourcesListChanged(),
    "prompts": PromptsListChanged(),
}
_LEGACY_SENDERS = {
    ToolsListChanged: ServerSession.send_tool_list_changed,
    ResourcesListChanged: ServerSession.send_resource_list_changed,
    PromptsListChanged: ServerSession.send_prompt_list_changed,
}
_MOST_SUBSCRIPTIONS = 256
_LONGEST_URI = 4096


class Notifications:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._bus = InMemorySubscriptionBus()
        self._sessions: dict[int, _LegacySession] = {}
        self.listen = ListenHandler(self._bus)

    async def follow(self, request: RequestContext, _params: Any) -> None:
        """Serve a legacy session's notifications, until the SDK cancels this at its end."""
        key = _session_key(request)
        if request.session.client_params is None or key in self._sessions:
            return
        session = self._sessions[key] = _LegacySession()
        unsubscribe = self._bus.subscribe(session.entry)
        try:
            await session.send_forever(request.session)
        finally:
            unsubscribe()
            del self._sessions[key]

    async def subscribe(
        self, request: RequestContext, params: types.SubscribeRequestParams
    ) -> types.EmptyResult:
        uris = self._subscriptions(request)
        if len(params.uri) > _LONGEST_URI or len(uris | {params.uri}) > _MOST_SUBSCRIPTIONS:
            raise MCPError(
                types.INVALID_PARAMS,
                f"A session may subscribe to {_MOST_SUBSCRIPTIONS} URIs "
                f"of up to {_LONGEST_URI} characters.",
            )
        uris.add(params.uri)
        return types.EmptyResult()

    async def unsubscribe(
        self, request: RequestContext, params: types.UnsubscribeRequestParams
    ) -> types.EmptyResult:
        self._subscriptions(request).discard(params.uri)
        return types.EmptyResult()

    @contextmanager
    def relayed(self) -> Iterator[None]:
        """Pass the engine's changes on to clients for as long as the block lasts."""
        loop = asyncio.get_running_loop()

        def listener(change: Change) -> None:
            event = ResourceUpdated(uri=change.uri) if change.uri else _EVENTS[change.kind]
            with suppress(RuntimeError):  # the loop has closed
                asyncio.run_coroutine_threadsafe(self._bus.publish(event), loop)

        self._engine.listeners.append(listener)
        try:
            yield
        finally:
            self._engine.listeners.remove(listener)

    def _subscriptions(self, request: RequestContext) -> set[str]:
        if session := self._sessions.get(_session_key(request)):
            return session.uris
        raise MCPError(types.INVALID_REQUEST, "Send notifications/initialized first.")


class _LegacySession:
    """Each notice waits at most once, so a client that stops reading costs no more memory."""

    def __init__(self) -> None:
        self.uris: set[str] = set()
        self._queue: asyncio.Queue[ServerEvent] = asyncio.Queue()
        self._waiting: set[ServerEvent] = set()

    def entry(self, event: ServerEvent) -> None:
        wanted = not isinstance(event, ResourceUpdated) or event.uri in self.uris
        if wanted and event not in self._waiting:
            self._waiting.add(event)
            self._queue.put_nowait(event)

    async def send_forever(self, session: ServerSession) -> None:
        while True:
            event = await self._queue.get()
            self._waiting.remove(event)
            if isinstance(event, ResourceUpdated):
                await session.send_resource_updated(event.uri)
            else:
                await _LEGACY_SENDERS[type(event)](session)


def _session_key(request: RequestContext) -> int:
    # `request.session` is new for each request. What the handshake gave lasts the whole session.
    return id(request.session.client_params)
