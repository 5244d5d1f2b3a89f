"""What the mount plugin declares. Until a file of servers is named, it loads nothing more."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from mcp_host import Found, Host, Missing, Prompt, Resource, Tool, hookimpl
from mcp_host_mount.settings import Settings

if TYPE_CHECKING:
    from mcp_host_mount.mounts import Mounts


class Mount:
    """Tools of other MCP servers, named after their server."""

    _mounts: "Mounts | None" = None

    @hookimpl
    def mcp_settings(self) -> type[Settings]:
        return Settings

    @hookimpl
    def mcp_detect(self, settings: Settings, host: Host) -> dict[str, Found | Missing]:
        if settings.servers is None:
            return {}
        if self._mounts is None:
            from mcp_host_mount.mounts import Mounts

            self._mounts = Mounts(settings.servers, settings, host)
        return self._mounts.findings()

    @hookimpl
    def mcp_tools(self) -> Iterator[Tool]:
        for proxy in self._mounts.proxies if self._mounts else ():
            yield from proxy.tools()

    @hookimpl
    def mcp_resources(self) -> Iterator[Resource]:
        for proxy in self._mounts.proxies if self._mounts else ():
            yield from proxy.resources()

    @hookimpl
    def mcp_prompts(self) -> Iterator[Prompt]:
        for proxy in self._mounts.proxies if self._mounts else ():
            yield from proxy.prompts()
