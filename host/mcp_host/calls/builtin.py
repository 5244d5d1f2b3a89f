"""The host's own capabilities and tools, declared as any plugin's are."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from mcp_host.calls.compact_tools import CALL_WRITE_TOOL, CompactTools
from mcp_host.contributions import Found, Missing, Tool
from mcp_host.hookspecs import hookimpl
from mcp_host.loading.catalog import Catalog
from mcp_host.loading.settings import HostSettings
from mcp_host.loading.status import Status, shorten
from mcp_host.services import Host


@dataclass(frozen=True)
class Builtin:
    """The host's own capabilities, and its status report."""

    host: Host
    catalog: Callable[[], Catalog]
    status: Callable[[], Status]

    @hookimpl
    def mcp_settings(self) -> type[HostSettings]:
        return HostSettings

    @hookimpl
    def mcp_detect(self, settings: HostSettings) -> dict[str, Found | Missing]:
        read_only = Missing("The server is read-only.", "Start it without --read-only.")
        shared = Missing("Several clients share this server.", "Run your own over stdio.")
        return {
            "host.writable": read_only if settings.read_only else Found(),
            "host.single_user": Found() if self.host.single_user else shared,
        }

    @hookimpl
    def mcp_tools(self, settings: HostSettings) -> Iterator[Tool]:
        yield Tool(self.host_status, read_only=True, open_world=False)
        if settings.tool_list == "compact":
            yield from CompactTools(self.catalog).tools()
        if settings.tool_list == "compact" or settings.separate_writes:
            yield CALL_WRITE_TOOL

    def host_status(self, detail: bool = False) -> Status:
        """Report the folders, the plugins, and why any tool is hidden, with the fix.

        Args:
            detail: Spell out repeated reasons and long values, and add your latest writes.
        """
        status = self.status()
        if detail:
            status["recent_writes"] = self.host.workspace._recent_writes()
        else:
            shorten(status)
        return status
