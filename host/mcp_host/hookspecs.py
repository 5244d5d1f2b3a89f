"""The seven hooks. A plugin implements the ones it needs and names only the arguments it wants.

Hooks are synchronous and return data. `settings` is an instance of the plugin's own model, or None.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import pluggy
from pydantic import BaseModel

from mcp_host.contributions import Capabilities, Found, Hint, Missing, Prompt, Resource, Tool
from mcp_host.middleware import Middleware
from mcp_host.services import Host

hookspec = pluggy.HookspecMarker("mcp_host")
hookimpl = pluggy.HookimplMarker("mcp_host")


@hookspec(firstresult=True)
def mcp_settings(host: Host) -> type[BaseModel] | None:
    """Return the pydantic model of this plugin's settings."""


@hookspec(firstresult=True)
def mcp_detect(settings: Any, host: Host) -> Mapping[str, Found | Missing] | None:
    """Say what this machine can do right now, by dotted capability name.

    It runs again every few seconds while clients list, so cache what is costly.
    The hooks below run again only when some plugin's answer changes.
    """


@hookspec(firstresult=True)
def mcp_tools(settings: Any, host: Host, capabilities: Capabilities) -> Iterable[Tool] | None:
    """Return tools. Each is served while all that it `requires` is found."""


@hookspec(firstresult=True)
def mcp_resources(
    settings: Any, host: Host, capabilities: Capabilities
) -> Iterable[Resource] | None:
    """Return resources and resource templates."""


@hookspec(firstresult=True)
def mcp_prompts(settings: Any, host: Host, capabilities: Capabilities) -> Iterable[Prompt] | None:
    """Return prompts."""


@hookspec(firstresult=True)
def mcp_guidance(settings: Any, host: Host, capabilities: Capabilities) -> Iterable[Hint] | None:
    """Return hints for any plugin's tools."""


@hookspec(firstresult=True)
def mcp_middleware(settings: Any, host: Host) -> Iterable[Middleware] | None:
    """Return functions `(call, proceed)` that wrap every tool call, resource read and prompt.

    It runs once, at start-up. The first function is the outermost.
    """
