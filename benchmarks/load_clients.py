"""A bare HTTP client of either era for bench_load.py, which can also hang up at any moment."""

import json
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from itertools import count
from typing import Any

import httpx2

Json = dict[str, Any]

MODERN, LEGACY = "2026-07-28", "2025-11-25"


class Client:
    def __init__(self, http: httpx2.AsyncClient, url: str, version: str) -> None:
        self.version = version
        self.last_id = 0
        self._http = http
        self._url = url
        self._session: dict[str, str] = {}
        self._ids = count(1)

    async def connect(self) -> None:
        """Start a new session, if the era has them. An earlier one is left without a word."""
        if self.version == MODERN:
            return
        self._session = {}
        hello = {"protocolVersion": LEGACY, "capabilities": {}}
        params = hello | {"clientInfo": {"name": "bench_load", "version": "1"}}
        response = await self._post({"id": 0, "method": "initialize", "params": params})
        self._session = {"Mcp-Session-Id": response.headers["Mcp-Session-Id"]}
        await self.notify("notifications/initialized")

    async def disconnect(self) -> None:
        if self._session:
            await self._http.delete(self._url, headers=self._headers())

    async def notify(self, method: str, **params: Any) -> None:
        await self._post({"method": method, "params": params})

    async def call(self, tool: str, **arguments: Any) -> Json:
        """The result. Anything but one reply, to this very request, is an error."""
        async with self.calling(tool, **arguments) as messages:
            [reply] = [message async for message in messages if "method" not in message]
        if reply["id"] != self.last_id:
            raise ValueError(f"Request {self.last_id} got the reply to {reply['id']}.")
        return dict(reply["result"])

    @asynccontextmanager
    async def calling(self, tool: str, **arguments: Any) -> AsyncIterator[AsyncIterator[Json]]:
        """Yield the call's messages. Leaving before the last drops the connection."""
        self.last_id = next(self._ids)
        meta: Json = {"progressToken": self.last_id}
        headers = self._headers()
        if self.version == MODERN:
            meta["io.modelcontextprotocol/protocolVersion"] = MODERN
            meta["io.modelcontextprotocol/clientCapabilities"] = {}
            headers |= {"Mcp-Method": "tools/call", "Mcp-Name": tool}
        params = {"name": tool, "arguments": arguments, "_meta": meta}
        body = {"jsonrpc": "2.0", "id": self.last_id, "method": "tools/call", "params": params}
        async with self._http.stream("POST", self._url, json=body, headers=headers) as response:
            yield (
                json.loads(line.removeprefix("data: "))
                async for line in response.raise_for_status().aiter_lines()
                if line.startswith(("data: ", "{"))
            )

    def _headers(self) -> dict[str, str]:
        accept = "application/json, text/event-stream"
        return {"Accept": accept, "MCP-Protocol-Version": self.version, **self._session}

    async def _post(self, message: Mapping[str, Any]) -> httpx2.Response:
        body = {"jsonrpc": "2.0", **message}
        response = await self._http.post(self._url, json=body, headers=self._headers())
        return response.raise_for_status()
