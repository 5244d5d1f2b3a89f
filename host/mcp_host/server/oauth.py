"""The HTTP server as an OAuth resource server: its metadata, its challenges and its two scopes."""

import json
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mcp_host.context import Caller
from mcp_host.loading.settings import HostSettings
from mcp_host.server.call_log import CallLog
from mcp_host.server.channels import RIGHTS, Rights
from mcp_host.server.guards import Checks, Refusal, bearer_token, refuse
from mcp_host.server.tokens import BadTokenError, IssuerDownError, Verifier

_WELL_KNOWN = "/.well-known/oauth-protected-resource"


class OAuthGate:
    """An ASGI app that lets in the shared token, and the issuer's tokens with their rights.

    `writes(params)` says whether a `tools/call` would write.
    """

    def __init__(
        self,
        app: ASGIApp,
        settings: HostSettings,
        checks: Checks,
        log: CallLog,
        writes: Callable[[Any], bool],
    ) -> None:
        assert settings.oauth_issuer and settings.public_url
        self._app = app
        self._settings = settings
        self._checks = checks
        self._log = log
        self._writes = writes
        audience = settings.oauth_audience or settings.public_url
        scopes = {settings.oauth_read_scope, settings.oauth_write_scope}
        self._verifier = Verifier(settings.oauth_issuer, audience, scopes)
        self._url = urlsplit(settings.public_url)
        required = [settings.oauth_read_scope]
        if not settings.read_only:
            required.append(settings.oauth_write_scope)
        self._advertised = settings.oauth_advertised_scopes or list(dict.fromkeys(required))

    def routes(self) -> list[Route]:
        # Plain strings: a URL type would add a slash to a bare issuer, and clients compare exactly.
        metadata = {
            "resource": self._settings.public_url,
            "authorization_servers": [self._settings.oauth_issuer],
            "scopes_supported": self._advertised,
            "bearer_methods_supported": ["header"],
        }

        async def describe(_request: object) -> JSONResponse:
            return JSONResponse(metadata)

        return [Route(_WELL_KNOWN + path, describe) for path in (self._url.path, "")]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        token = bearer_token(Headers(scope=scope))
        if self._checks.is_shared_token(token):
            return await self._app(scope, receive, send)
        rights = await self._rights(token)
        if isinstance(rights, Refusal):
            return await refuse(rights, self._log, scope, receive, send)
        if rights.why_read_only and scope["method"] == "POST":
            # The call path would refuse it too, but only a 403 makes a client ask for more.
            body, receive = await _peek(receive, self._settings.max_request_bytes)
            if self._is_write(body):
                lacking = self._lacking(self._settings.oauth_write_scope)
                return await refuse(lacking, self._log, scope, receive, send)
        # The SDK binds a legacy session to its `user`.
        await self._app({**scope, RIGHTS: rights, "user": _sdk_user(rights.caller)}, receive, send)

    async def _rights(self, token: str) -> Rights | Refusal:
        if not token:
            return Refusal(401, "Log in, and send the access token.", self._challenge())
        try:
            caller = await self._verifier.verify(token)
        except BadTokenError as error:
            return Refusal(401, str(error), self._challenge("invalid_token", str(error)))
        except IssuerDownError:
            # A 401 would send the user to log in again, which cannot help.
            return Refusal(503, "The token cannot be checked: its issuer is down. Try again later.")
        read, write = self._settings.oauth_read_scope, self._settings.oauth_write_scope
        if write in caller.scopes:
            return Rights(caller, "")
        if read in caller.scopes:
            return Rights(caller, f"your login lacks the scope {write}.")
        return self._lacking(read)

    def _is_write(self, body: bytes) -> bool:
        try:
            message = json.loads(body)
            return message["method"] == "tools/call" and self._writes(message["params"])
        except (ValueError, TypeError, KeyError, RecursionError):
            return False

    def _lacking(self, scope: str) -> Refusal:
        message = f"The token lacks the scope {scope}."
        return Refusal(403, message, self._challenge("insufficient_scope", message))

    def _challenge(self, error: str = "", description: str = "") -> str:
        parameters = {
            "error": error,
            "error_description": description,
            "resource_metadata": self._url._replace(path=_WELL_KNOWN + self._url.path).geturl(),
            "scope": " ".join(self._advertised),
        }
        given = [f'{name}="{value}"' for name, value in parameters.items() if value]
        return f"Bearer {', '.join(given)}"


def _sdk_user(caller: Caller) -> AuthenticatedUser:
    client = str(caller.claims.get("client_id") or caller.claims.get("azp") or "")
    scopes, claims = sorted(caller.scopes), {"iss": caller.claims["iss"]}
    return AuthenticatedUser(
        AccessToken(
            token="", client_id=client, scopes=scopes, subject=caller.subject, claims=claims
        )
    )


async def _peek(receive: Receive, most_bytes: int) -> tuple[bytes, Receive]:
    """A request's body, and a `receive` that gives it again."""
    body, message = bytearray(), await receive()
    while message.get("more_body") and len(body) <= most_bytes:
        body += message["body"]
        message = await receive()
    body += message.get("body", b"")
    unread = [{**message, "body": bytes(body)}]

    async def again() -> Message:
        return unread.pop() if unread else await receive()

    return bytes(body), again
