"""Reaching a server of an `mcpServers` config: the SDK's transports, and its login."""

import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from http import HTTPStatus
from typing import Any, TextIO, cast

import anyio
import httpx2
import platformdirs
from anyio.abc import ObjectReceiveStream
from mcp.client import oauth
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError

from mcp_host.client.stdio import MAX_MESSAGE_BYTES, OversizeError, stdio_streams
from mcp_host.mcp_servers import HttpServer, Server, StdioServer

Streams = tuple[Any, Any]
Observer = Callable[[str, Any], None]
"""Gets "sent" or "received", and the SDK's message or the error of reading one."""

_LOGIN_SECONDS = 300
_COMMAND_ADVICE = 'Its "command" must be a program on PATH or a path. Arguments go in "args".'


class Transport:
    """One connection for the SDK's client, which tells of neither a hang-up nor an HTTP status.

    `on_end` is called as soon as the server hangs up, so that no later call is sent into the void.
    `on_login` gets the seconds that a person may now need in the browser. `errors` gets what a
    program writes to its standard error.
    """

    def __init__(
        self,
        server: Server,
        on_end: Callable[[], None],
        on_login: Callable[[float], None],
        observe: Observer | None,
        errors: TextIO | None,
    ) -> None:
        self.problem = ""
        """What the server did that made us hang up."""
        self._server = server
        self._on_end = on_end
        self._on_login = on_login
        self._observe = observe or (lambda _direction, _item: None)
        self._errors = errors or cast(TextIO, sys.__stderr__)
        self._status = 0

    @asynccontextmanager
    async def open(self) -> AsyncIterator[Streams]:
        async with self._streams() as streams:
            read, write = (_Watched(stream, self._on_item, self._on_end) for stream in streams)
            yield read, write

    def explain(self, error: BaseException) -> tuple[str, str]:
        """Why the server did not start, and advice. Never its URL, which may hold a secret."""
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if self.problem:
            return self.problem, ""
        if isinstance(self._server, StdioServer):
            if isinstance(error, OSError):
                path = error.filename or self._server.command
                advice = 'Check its "cwd".' if str(path) == self._server.cwd else _COMMAND_ADVICE
                return f'Cannot use "{path}": {error.strerror}.', advice
            if isinstance(error, ConnectionClosedError):
                return "It exited while starting; what it said is on standard error.", ""
        if isinstance(error, oauth.OAuthError):
            return f"The login failed: {_sentence(error)}", ""
        status = self._status
        if isinstance(error, httpx2.HTTPStatusError):
            status = error.response.status_code
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            return f"It answered HTTP {status}.", 'Check its "headers", or its "oauth" to log in.'
        if status >= HTTPStatus.MULTIPLE_CHOICES:
            return f"It answered HTTP {status}.", 'Check its "url".'
        return _sentence(error.__cause__ or error), ""

    def _on_item(self, direction: str, item: Any) -> None:
        if isinstance(item, OversizeError):
            self.problem = _sentence(item)
        self._observe(direction, item)

    @asynccontextmanager
    async def _streams(self) -> AsyncIterator[Streams]:
        server = self._server
        if isinstance(server, StdioServer):
            async with stdio_streams(server, self._errors) as streams:
                yield streams
        elif server.sse:
            async with sse_client(server.url, server.headers, auth=self._auth(server)) as streams:
                yield streams
        else:
            # No timeout: every request has its own, and a subscription may be silent for hours.
            http = httpx2.AsyncClient(
                headers=server.headers,
                auth=self._auth(server),
                timeout=None,
                event_hooks={"response": [self._on_response]},
            )
            transport = streamable_http_client(
                server.url,
                http_client=http,
                max_sse_event_size=MAX_MESSAGE_BYTES,
                keep_open_on_network_error=True,
            )
            async with http, transport as streams:
                yield streams

    async def _on_response(self, response: httpx2.Response) -> None:
        self._status = response.status_code
        if not response.headers.get("content-type", "").startswith("text/event-stream"):
            response.stream = _Bounded(response.stream)

    def _auth(self, server: HttpServer) -> httpx2.Auth | None:
        if server.oauth is None:
            return None
        login, client = server.oauth, None
        if login.client_id and login.issuer:
            client = oauth.RegisteredClient(
                issuer=login.issuer, client_id=login.client_id, client_secret=login.client_secret
            )
        settings = oauth.ServerSettings(
            client=client,
            issuer=login.issuer,
            scopes=login.scopes,
            redirect_uri=login.redirect_uri,
            allow_fixed_redirect_uri=client is not None,
        )
        folder = platformdirs.user_data_path("mcp-host", appauthor=False) / "logins"
        app = oauth.OAuthApp(
            "mcp-host",
            store=oauth.FileOAuthStore(folder, encryption_key=None),
            authorization_handler=self._log_in,
            server_settings={server.url: settings},
        )
        return app.auth(server.url, user_id="local")

    async def _log_in(self, auth: oauth.UserAuth, challenge: oauth.Challenge | None) -> None:
        self._on_login(_LOGIN_SECONDS)
        await oauth.authorize_in_browser(auth, challenge, timeout=_LOGIN_SECONDS)


class _Watched(ObjectReceiveStream[Any]):
    """A stream, in either direction, that tells of each item and of its end."""

    def __init__(self, stream: Any, on_item: Observer, on_end: Callable[[], None]) -> None:
        self._stream = stream
        self._on_item = on_item
        self._on_end = on_end

    async def receive(self) -> Any:
        try:
            item = await self._stream.receive()
        except (anyio.EndOfStream, anyio.ClosedResourceError):
            self._on_end()
            raise
        self._on_item("received", item)
        return item

    async def send(self, item: Any) -> None:
        self._on_item("sent", item)
        await self._stream.send(item)

    async def aclose(self) -> None:
        await self._stream.aclose()


class _Bounded(httpx2.AsyncByteStream):
    """The body of a reply that is one message."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            size += len(chunk)
            if size > MAX_MESSAGE_BYTES:
                raise httpx2.ReadError(str(OversizeError()))
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


def _sentence(error: BaseException) -> str:
    text = " ".join(str(error).split())[:500] or type(error).__name__
    return f"{text.rstrip('.')}."
