"""What an HTTP request must pass before the SDK sees it.

The SDK's own checks are off for any address but loopback, admit pages from every local port, and
its token support needs an OAuth issuer.
"""

import hashlib
import hmac
import re
from collections.abc import Callable
from typing import NamedTuple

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


Check = Callable[[Scope, Headers], Refusal | None]


class Checks:
    def __init__(self, endpoint: Endpoint, settings: HostSettings) -> None:
        names = {name.strip("[]").lower() for name in (endpoint.name, *settings.allowed_hosts)}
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
        if not self._token:
            return None
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and hmac.compare_digest(_digest(given.strip()), self._token):
            return None
        return Refusal(401, 'Send the server\'s token in the header "Authorization: Bearer TOKEN".')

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
        self._log.write("refused", scope["client"], **refusal._asdict())
        error = {"code": INVALID_REQUEST, "message": refusal.message}
        challenge = {"WWW-Authenticate": "Bearer"} if refusal.status == 401 else None
        body = {"jsonrpc": "2.0", "id": None, "error": error}
        await JSONResponse(body, refusal.status, challenge)(scope, receive, send)


def _digest(token: str) -> bytes:
    """Digests all have one length, so comparing them does not even give away the token's."""
    return hashlib.sha256(token.encode()).digest()
