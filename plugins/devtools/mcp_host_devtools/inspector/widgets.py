"""A server's MCP Apps pages, each served once, in a sandbox and under its own content policy."""

import base64
import re
import secrets

from starlette.responses import HTMLResponse, PlainTextResponse, Response

from mcp_host_devtools.connection import Json

EXTENSION = "io.modelcontextprotocol/ui"
MIME_TYPE = "text/html;profile=mcp-app"

_ORIGIN = re.compile(r"(https?|wss?)://(\*\.)?[A-Za-z0-9.-]+(:\d+)?/?")
_MOST_WAITING = 20


class Widgets:
    def __init__(self) -> None:
        self._waiting: dict[str, Json] = {}

    def add(self, content: Json) -> str:
        """Take a resource's content, and return the address from which a frame can load it."""
        key = secrets.token_urlsafe(24)
        self._waiting = dict(list(self._waiting.items())[-_MOST_WAITING:]) | {key: content}
        return f"/widget/{key}"

    def response(self, key: str) -> Response:
        content = self._waiting.pop(key, None)
        if content is None:
            return PlainTextResponse("Run the tool again to see its widget.", 404)
        page = content["text"] if "text" in content else base64.b64decode(content["blob"])
        declared = content.get("_meta", {}).get("ui", {}).get("csp") or {}
        return HTMLResponse(page, headers={"Content-Security-Policy": _policy(declared)})


def _policy(declared: Json) -> str:
    """The specification's: nothing from the network but what the resource declares, and no eval."""

    def origins(key: str) -> str:
        return " ".join(one for one in declared.get(key) or () if _ORIGIN.fullmatch(str(one)))

    resources, nothing = origins("resourceDomains"), "'none'"
    return "; ".join(
        [
            "sandbox allow-scripts",
            "frame-ancestors 'self'",
            "default-src 'none'",
            f"script-src 'unsafe-inline' {resources}",
            f"style-src 'unsafe-inline' {resources}",
            f"img-src data: {resources}",
            f"media-src data: {resources}",
            f"font-src {resources or nothing}",
            f"connect-src {origins('connectDomains') or nothing}",
            f"frame-src {origins('frameDomains') or nothing}",
            f"base-uri {origins('baseUriDomains') or nothing}",
            "form-action 'none'",
        ]
    )
