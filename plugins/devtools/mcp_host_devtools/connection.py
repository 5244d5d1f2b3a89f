"""Reaching a target through the shared client."""

import asyncio
from functools import partial
from typing import Any

import click
from pydantic import BaseModel

from mcp_host.client import ReconnectingClient, UnavailableError, list_all
from mcp_host.mcp_servers import HttpServer, Server, StdioServer
from mcp_host_devtools.targets import HttpTarget, Target

Json = dict[str, Any]

TIMEOUT_SECONDS = 60


def server_of(target: Target) -> Server:
    if isinstance(target, HttpTarget):
        headers = {"Authorization": f"Bearer {target.token}"} if target.token else {}
        return HttpServer(url=target.url, headers=headers)
    command, *arguments = target.words
    folder = str(target.folder) if target.folder else None
    return StdioServer(command=command, args=arguments, env=dict(target.environment), cwd=folder)


def fetch_tools(target: Target) -> tuple[str, list[Json]]:
    """Start or reach a server once, for its name and its tools."""

    async def fetch() -> tuple[str, list[Json]]:
        client = ReconnectingClient(server_of(target))
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                connection = await client.connect()
                info = (await connection.ready()).server_info
                tools = await client.request(partial(list_all, kind="tools"))
        finally:
            await client.close()
        return info.name if info else "", list(map(to_json, tools))

    try:
        return asyncio.run(fetch())
    except Exception as error:
        raise click.ClickException(unreachable(target, error)) from None


def to_json(model: BaseModel) -> Json:
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)


def unreachable(target: Target, error: BaseException) -> str:
    advice = "Anything that it printed is above."
    if isinstance(target, HttpTarget):
        advice = "Check the address and its path, and pass --token-env if it needs a token."
    return f"No MCP server answered at {target}: {cause(error).rstrip('.')}. {advice}"


def cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, UnavailableError):
        return error.reason
    if isinstance(error, TimeoutError):
        return f"It was silent for {TIMEOUT_SECONDS} seconds"
    return str(error) or type(error).__name__
