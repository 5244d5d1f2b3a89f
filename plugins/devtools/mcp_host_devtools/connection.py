"""Reaching a server through the SDK's client."""

import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any, TextIO, cast

import anyio
import click
import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from pydantic import BaseModel

from mcp_host_devtools.targets import HttpTarget, Target

Json = dict[str, Any]

TIMEOUT_SECONDS = 60


@asynccontextmanager
async def transport(target: Target, errors: TextIO | None = None) -> AsyncIterator[Any]:
    """The SDK's pair of streams. A program's stderr goes to `errors`, or else to ours."""
    async with AsyncExitStack() as stack:
        if isinstance(target, HttpTarget):
            headers = {"Authorization": f"Bearer {target.token}"} if target.token else {}
            # No read timeout: a call may be silent for long, and its caller can cancel it.
            http = httpx2.AsyncClient(headers=headers, timeout=httpx2.Timeout(30, read=None))
            await stack.enter_async_context(http)
            opening = streamable_http_client(target.url, http_client=http)
        else:
            command, *arguments = target.words
            parameters = StdioServerParameters(
                command=command, args=arguments, env=dict(target.environment), cwd=target.folder
            )
            opening = stdio_client(parameters, errors or cast(TextIO, sys.__stderr__))
        yield await stack.enter_async_context(opening)


def fetch_tools(target: Target) -> tuple[str, list[Json]]:
    """Start or reach a server once, for its name and its tools."""

    async def fetch() -> tuple[str, list[Json]]:
        with anyio.fail_after(TIMEOUT_SECONDS):
            async with Client(transport(target), cache=None) as client:
                has_tools = client.server_capabilities.tools is not None
                tools = await all_pages(client.list_tools, "tools") if has_tools else []
                return client.server_info.name if client.server_info else "", tools

    try:
        return anyio.run(fetch)
    except Exception as error:
        raise click.ClickException(unreachable(target, error)) from None


async def all_pages(list_page: Callable[..., Awaitable[BaseModel]], key: str) -> list[Json]:
    items: list[Json] = []
    cursors: list[str | None] = [None]
    while True:
        page = to_json(await list_page(cursor=cursors[-1]))
        items += page[key]
        if page.get("nextCursor") in cursors:  # the end, or a server that goes in circles
            return items
        cursors.append(page["nextCursor"])


def to_json(model: BaseModel) -> Json:
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)


def unreachable(target: Target, error: BaseException) -> str:
    advice = (
        "Check the address and its path, and pass --token-env if it needs a token."
        if isinstance(target, HttpTarget)
        else "Anything that it printed is above."
    )
    return f"No MCP server answered at {target}: {cause(error).rstrip('.')}. {advice}"


def cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, TimeoutError):
        return f"It was silent for {TIMEOUT_SECONDS} seconds"
    return str(error) or type(error).__name__
