"""Serving many clients over Streamable HTTP."""

import asyncio
import hashlib
import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import uvicorn
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from mcp_host.calls.engine import Engine
from mcp_host.errors import ToolError
from mcp_host.server.call_log import CallLog
from mcp_host.server.endpoint import HOW_TO_MAKE_A_TOKEN, Endpoint
from mcp_host.server.guards import Checks, Guarded
from mcp_host.server.oauth import OAuthGate
from mcp_host.server.process import until_signalled
from mcp_host.server.protocol import HostServer

logger = logging.getLogger("mcp_host")

# Longer than proxies keep an idle connection, so that none sends on one that is being closed.
_KEEP_ALIVE_SECONDS = 130
_LAST_REPLIES_SECONDS = 1
_SHORTEST_GOOD_TOKEN = 16


async def serve_http(engine: Engine, endpoint: Endpoint, listener: socket.socket) -> None:
    """Serve until a signal arrives, then let running calls finish. A second signal ends them."""
    service = Service(engine, endpoint)
    web = _WebServer(
        uvicorn.Config(
            service.app,
            http="h11",
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="error",
            access_log=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        )
    )

    async def until_failure() -> None:
        _announce(engine, endpoint, listener.getsockname()[1])
        await asyncio.shield(serving)

    async with service.sessions.run():
        serving = asyncio.create_task(web.serve([listener]))
        await until_signalled(until_failure())
        web.should_exit = True
        await until_signalled(engine.runner.drain(engine.settings.shutdown_seconds))
        if not await service.finish_replies():
            web.hang_up()
            await service.finish_replies()
    await asyncio.wait([serving], timeout=_LAST_REPLIES_SECONDS)


class Service:
    """The routes with their guards. `app` works while `sessions.run()` lasts."""

    def __init__(self, engine: Engine, endpoint: Endpoint) -> None:
        settings = engine.settings
        log = CallLog(with_arguments=settings.log_arguments)
        self._engine = engine
        self._unanswered = 0
        self._server = HostServer(
            engine, log=log, state_key=_state_key(engine, endpoint), stateless=settings.stateless
        )
        self.sessions = StreamableHTTPSessionManager(
            self._server,
            stateless=settings.stateless,
            session_idle_timeout=settings.session_idle_seconds,
            max_request_body_size=settings.max_request_bytes,
        )
        checks = Checks(endpoint, settings)
        routes = [Route("/health", self._health)]
        mcp: ASGIApp
        if settings.oauth_issuer:
            sized = Guarded(self._mcp, log, checks.size)
            mcp = gate = OAuthGate(sized, settings, checks, log, self._would_write)
            routes += gate.routes()
        else:
            mcp = Guarded(self._mcp, log, checks.token, checks.size)
        routes = [Route("/mcp", mcp), Route("/mcp/", mcp), *routes]
        for_browsers = CORSMiddleware(
            Router(routes, redirect_slashes=False),  # behind a proxy, a redirect would drop TLS
            allow_origins=settings.allowed_origins,
            allow_methods=["GET", "POST", "DELETE"],
            allow_headers=["*"],
            expose_headers=["Mcp-Session-Id", "WWW-Authenticate"],
        )
        self.app = Guarded(for_browsers, log, checks.host, checks.origin)

    async def finish_replies(self) -> bool:
        """Wait until what has been answered is also sent. False means that a client stalls."""
        self._server.notifications.listen.close()
        with suppress(TimeoutError):
            async with asyncio.timeout(_LAST_REPLIES_SECONDS):
                while self._unanswered:
                    await asyncio.sleep(0.02)
        return not self._unanswered

    async def _mcp(self, scope: Scope, receive: Receive, send: Send) -> None:
        owes_reply = scope["method"] == "POST"
        self._unanswered += owes_reply
        try:
            await self.sessions.handle_request(scope, receive, send)
        finally:
            self._unanswered -= owes_reply

    def _would_write(self, params: Any) -> bool:
        return self._server.dispatcher.would_write(params["name"], params.get("arguments") or {})

    async def _health(self, _request: Request) -> JSONResponse:
        if self._engine.runner.stuck:
            return JSONResponse({"status": "stuck"}, 503)
        return JSONResponse({"status": "ok"})


class _WebServer(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """uvicorn's handlers would cut every event stream at once, with the reply it owes."""
        yield

    def hang_up(self) -> None:
        for connection in list(self.server_state.connections):
            connection.transport.abort()


def _state_key(engine: Engine, endpoint: Endpoint) -> bytes | None:
    """The key that seals a call's earlier answers. Every replica must arrive at the same one.

    Those who share a token are one caller, so that they can work it out does no harm.
    """
    if endpoint.token and not engine.settings.oauth_issuer:
        return hashlib.sha256(f"mcp-host request state {endpoint.token}".encode()).digest()
    try:
        return engine.host.cache._secret()
    except (ToolError, OSError) as error:
        logger.warning("Other replicas cannot go on with this one's questions. %s", error)
        return None


def _announce(engine: Engine, endpoint: Endpoint, port: int) -> None:
    if endpoint.token and len(endpoint.token) < _SHORTEST_GOOD_TOKEN:
        logger.warning("MCP_HOST_TOKEN is short enough to guess. %s", HOW_TO_MAKE_A_TOKEN)
    if engine.settings.oauth_issuer:
        who = f"those who log in at {engine.settings.oauth_issuer}"
        if endpoint.token:
            who += " or send the token"
    elif endpoint.token:
        who = "clients that send the token"
    elif engine.settings.allowed_hosts or engine.settings.public_url:
        who = "everyone who reaches this machine or its proxy: MCP_HOST_TOKEN is not set"
    else:
        who = "everyone on this machine: MCP_HOST_TOKEN is not set"
    roots = ", ".join(map(str, engine.host.workspace.roots)) or "no folder"
    logger.info("Serving %s at %s to %s.", roots, endpoint.url(port), who)
