"""Reaching a target through the shared client."""

import asyncio
from functools import partial
from typing import Any

import click
from pydantic import BaseModel

from mcp_host.client import ReconnectingClient, UnavailableError, list_all
from mcp_host.mcp_servers import HttpServer, Server
from mcp_host_devtools.targets import shown

Json = dict[str, Any]

TIMEOUT_SECONDS = 60


def fetch_tools(target: Server) -> tuple[str, list[Json]]:
    """Start or reach a server once, for its name and its tools."""

    async def fetch() -> tuple[str, list[Json]]:
        client = ReconnectingClient(target)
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


def unreachable(target: Server, error: BaseException) -> str:
    advice = "Anything that it printed is above."
    if isinstance(target, HttpServer):
        advice = "Check the address and its path, and pass --token-env if it needs a token."
    return f"No MCP server answered at {shown(target)}: {cause(error).rstrip('.')}. {advice}"


def cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, UnavailableError):
        return error.reason
    if isinstance(error, TimeoutError):
        return f"It was silent for {TIMEOUT_SECONDS} seconds"
    return str(error) or type(error).__name__
