"""Who may reach the inspector: its own page, opened by whoever saw the address."""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HEADERS = {
    # Trusted Types makes the browser refuse any string that is assigned as HTML.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src 'self' data:; media-src data:; base-uri 'none'; form-action 'none'; "
        "frame-src 'self'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Middleware. The page's files hold no data, so only the API asks for the token."""

    def __init__(self, app: ASGIApp, port: int, token: str) -> None:
        self._app = app
        self._hosts = {f"127.0.0.1:{port}", f"localhost:{port}"}
        self._authorization = f"Bearer {token}".encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)  # a widget has a policy of its own
            await send(message)

        app = self._refusal(Headers(scope=scope), scope["path"]) or self._app
        await app(scope, receive, send_with_headers)

    def _refusal(self, headers: Headers, path: str) -> ASGIApp | None:
        host = headers.get("host")
        if host not in self._hosts:
            return PlainTextResponse("The inspector answers only at its loopback address.", 421)
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("The inspector answers only its own page.", 403)
        given = headers.get("authorization", "").encode()
        if path.startswith("/api/") and not secrets.compare_digest(given, self._authorization):
            return PlainTextResponse("Open the whole address that `mcp-host inspect` printed.", 401)
        return None
