"""Telling clients that a list has changed: modern ones by subscription, legacy ones directly."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from mcp.server.context import ServerRequestContext
from mcp.server.session import ServerSession
from mcp.server.subscriptions import (
    InMemorySubscriptionBus,
    ListenHandler,
    PromptsListChanged,
    ResourcesListChanged,
    ServerEvent,
    ToolsListChanged,
)

from mcp_host.catalog import Kind
from mcp_host.engine import Engine

_EVENTS: dict[Kind, ServerEvent] = {
    "tools": ToolsListChanged(),
    "resources": ResourcesListChanged(),
    "prompts": PromptsListChanged(),
}
_LEGACY_SENDERS = {
    "tools": ServerSession.send_tool_list_changed,
    "resources": ServerSession.send_resource_list_changed,
    "prompts": ServerSession.send_prompt_list_changed,
}


class Notices:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._bus = InMemorySubscriptionBus()
        self._legacy: list[ServerSession] = []
        self.listen = ListenHandler(self._bus)

    async def remember(self, request: ServerRequestContext[Any, Any], _params: Any) -> None:
        self._legacy.append(request.session)

    @contextmanager
    def relayed(self) -> Iterator[None]:
        """Pass the engine's changes on to clients for as long as the block lasts."""
        loop = asyncio.get_running_loop()

        def listener(changed: list[Kind]) -> None:
            with suppress(RuntimeError):  # the loop has closed
                asyncio.run_coroutine_threadsafe(self._announce(changed), loop)

        self._engine.listeners.append(listener)
        try:
            yield
        finally:
            self._engine.listeners.remove(listener)

    async def _announce(self, changed: list[Kind]) -> None:
        for kind in changed:
            await self._bus.publish(_EVENTS[kind])
            for session in list(self._legacy):
                try:
                    await _LEGACY_SENDERS[kind](session)
                except Exception:  # the client has gone
                    self._legacy.remove(session)
