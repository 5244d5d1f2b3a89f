"""What an HTTP request must pass before the SDK sees it.

The SDK's own checks are off for any address but loopback, admit pages from every local port, and
its token support needs an OAuth issuer.
"""

import hashlib
import hmac
import re
from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import urlsplit

from mcp.types import INVALID_REQUEST
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from mcp_host.loading.settings import HostSettings
from mcp_host.server.call_log import CallLog
from mcp_host.server.endpoint import Endpoint

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d+)?", re.ASCII)
_LOOPBACK_NAMES = {"localhost", "127.0.0.1", "::1"}


class Refusal(NamedTuple):
    status: int
    message: str
    challenge: str = ""


Check = Callable[[Scope, Headers], Refusal | None]


class Checks:
    def __init__(self, endpoint: Endpoint, settings: HostSettings) -> None:
        names = {name.strip("[]").lower() for name in (endpoint.name, *settings.allowed_hosts)}
        if settings.public_url:
            names.add(urlsplit(settings.public_url).hostname or "")
        # Browsers let any page reach 0.0.0.0.
        self._hosts = (_LOOPBACK_NAMES | names) - {"0.0.0.0", "::"}
        self._origins = settings.allowed_origins
        self._token = endpoint.token and _digest(endpoint.token)
        self._max_bytes = settings.max_request_bytes

    def host(self, scope: Scope, headers: Headers) -> Refusal | None:
        """A page that has pointed its own name at this machine still sends that name."""
        match = _HOST.fullmatch(",".join(headers.getlist("host")).lower())
        reached, _port = scope["server"]
        if match and (match[1] or match[2]) in {*self._hosts, reached}:
            return None
        return Refusal(421, "This Host is not allowed. Add it to the setting host.allowed_hosts.")

    def origin(self, _scope: Scope, headers: Headers) -> Refusal | None:
        """Only browsers send one."""
        own = [f"{scheme}://{headers['host'].lower()}" for scheme in ("http", "https")]
        if {origin.lower() for origin in headers.getlist("origin")} <= {*own, *self._origins}:
            return None
        return Refusal(
            403, "This Origin is not allowed. Add it to the setting host.allowed_origins."
        )

    def token(self, _scope: Scope, headers: Headers) -> Refusal | None:
        if not self._token or self.is_shared_token(bearer_token(headers)):
            return None
        message = 'Send the server\'s token in the header "Authorization: Bearer TOKEN".'
        return Refusal(401, message, "Bearer")

    def is_shared_token(self, given: str) -> bool:
        return isinstance(self._token, bytes) and hmac.compare_digest(_digest(given), self._token)

    def size(self, _scope: Scope, headers: Headers) -> Refusal | None:
        """A body that does not declare its length is counted by the SDK as it arrives."""
        if int(headers.get("content-length", 0)) <= self._max_bytes:
            return None
        return Refusal(
            413,
            f"The request is larger than {self._max_bytes:,} bytes. "
            "Send less, or raise the setting host.max_request_bytes.",
        )


class Guarded:
    """An ASGI app that only gets the requests that pass every check."""

    def __init__(self, app: ASGIApp, log: CallLog, *checks: Check) -> None:
        self._app = app
        self._log = log
        self._checks = checks

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        refusal = next(filter(None, (check(scope, headers) for check in self._checks)), None)
        if refusal is None:
            return await self._app(scope, receive, send)
        await refuse(refusal, self._log, scope, receive, send)


async def refuse(
    refusal: Refusal, log: CallLog, scope: Scope, receive: Receive, send: Send
) -> None:
    log.write("refused", scope["client"], status=refusal.status, message=refusal.message)
    error = {"code": INVALID_REQUEST, "message": refusal.message}
    headers = {"WWW-Authenticate": refusal.challenge} if refusal.challenge else None
    body = {"jsonrpc": "2.0", "id": None, "error": error}
    await JSONResponse(body, refusal.status, headers)(scope, receive, send)


def bearer_token(headers: Headers) -> str:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def _digest(token: str) -> bytes:
    """Digests all have one length, so comparing them does not even give away the token's."""
    return hashlib.sha256(token.encode()).digest()
