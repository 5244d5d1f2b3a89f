"""A small MCP server that serves whatever its installed plugins can do.

A plugin needs only the names in `__all__`. Start with `hookspecs.py`.
"""

from importlib import import_module
from pkgutil import extend_path
from typing import TYPE_CHECKING

__path__ = extend_path(__path__, __name__)  # mcp-host-tables adds `tabular`
__version__ = "0.1.0+src"

__all__ = [
    "Brief",
    "Cache",
    "Call",
    "Caller",
    "Cancelled",
    "Capabilities",
    "Context",
    "Env",
    "FileIdentity",
    "Found",
    "Hint",
    "Host",
    "Message",
    "Missing",
    "Paging",
    "Proceed",
    "Prompt",
    "Resource",
    "Result",
    "RunOptions",
    "Tool",
    "ToolError",
    "Version",
    "Workers",
    "Workspace",
    "__version__",
    "did_you_mean",
    "hookimpl",
    "launch",
    "reply_bytes",
    "run_options",
]

if TYPE_CHECKING:
    from mcp_host.cli import launch
    from mcp_host.cli.options import RunOptions, run_options
    from mcp_host.context import Caller, Context
    from mcp_host.contributions import (
        Capabilities,
        Found,
        Hint,
        Message,
        Missing,
        Paging,
        Prompt,
        Resource,
        Result,
        Tool,
    )
    from mcp_host.errors import Cancelled, ToolError, did_you_mean
    from mcp_host.hookspecs import hookimpl
    from mcp_host.loading.settings import Env
    from mcp_host.middleware import Call, Proceed
    from mcp_host.schema.json_schema import Brief
    from mcp_host.schema.json_values import reply_bytes
    from mcp_host.services import Host
    from mcp_host.storage.cache import Cache
    from mcp_host.storage.identity import FileIdentity
    from mcp_host.storage.versions import Version
    from mcp_host.storage.workspace import Workspace
    from mcp_host.workers.pool import Workers
else:
    # Names load on first use, so that `mcp-host --help` pays for none of them.
    _HOMES = {
        "storage.cache": "Cache",
        "cli": "launch",
        "cli.options": "RunOptions run_options",
        "context": "Caller Context",
        "middleware": "Call Proceed",
        "contributions": (
            "Capabilities Found Hint Message Missing Paging Prompt Resource Result Tool"
        ),
        "errors": "Cancelled ToolError did_you_mean",
        "hookspecs": "hookimpl",
        "storage.identity": "FileIdentity",
        "schema.json_values": "reply_bytes",
        "schema.json_schema": "Brief",
        "services": "Host",
        "loading.settings": "Env",
        "storage.versions": "Version",
        "storage.workspace": "Workspace",
        "workers.pool": "Workers",
    }

    def __getattr__(name):
        for module, names in _HOMES.items():
            if name in names.split():
                return getattr(import_module(f"mcp_host.{module}"), name)
        raise AttributeError(f"module 'mcp_host' has no attribute {name!r}")

    def __dir__():
        return __all__
