"""Deciding whether a new version may serve, and what follows when it does."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from mcp_host import RunOptions
from mcp_host_devtools.dev.backend import Backend, BackendError
from mcp_host_devtools.dev.relay import Relay
from mcp_host_devtools.dev.sources import forget_bytecode, syntax_error
from mcp_host_devtools.reports import host_report
from mcp_host_devtools.stubs import module
from mcp_host_devtools.targets import with_every_tool


@dataclass(frozen=True)
class Version:
    tools: list[dict[str, Any]]
    errors: dict[str, str]
    """By the name of the broken plugin."""
    is_listed_whole: bool

    @property
    def tool_names(self) -> set[str]:
        return {tool["name"] for tool in self.tools}


class Reloader:
    """Raises `BackendError` if the first version does not start."""

    def __init__(self, relay: Relay, options: RunOptions, types: Path | None) -> None:
        self._relay = relay
        self._options = options
        self._types = types
        self._unparsed: set[Path] = set()
        self._may_restart = True
        self._version = relay.probe(self._examine)
        self._write_types()

    def step(self, changed: set[Path]) -> None:
        if changed:
            self._reload(changed)
        elif self._relay.is_down and self._may_restart:
            log("The server has ended. Starting it again.")
            self._reload(set())

    def _reload(self, changed: set[Path]) -> None:
        try:
            self._check_syntax({file for file in changed if file.suffix == ".py"})
            old, self._version = self._version, self._relay.reload(self._accept)
        except (BackendError, click.ClickException) as error:
            self._may_restart = False
            still = "" if self._relay.is_down else " The last good version is still serving."
            log(f"Not reloaded. {str(error).rstrip('.')}.{still}")
            return
        self._may_restart = True
        self._write_types()
        before, after = old.tool_names, self._version.tool_names
        message = f"Reloaded. Tools: {len(after)}"
        for name in sorted(before ^ after):
            message += f" +{name}" if name in after else f" -{name}"
        log(message)

    def _check_syntax(self, edited: set[Path]) -> None:
        for file in edited:
            forget_bytecode(file)
        errors = {}
        for file in sorted(edited | self._unparsed):
            if error := syntax_error(file):
                errors[file] = error
        self._unparsed = set(errors)
        if errors:
            raise BackendError(" ".join(errors.values()))

    def _examine(self, backend: Backend) -> Version:
        tools = backend.request("tools/list", {})["tools"]
        status = backend.request("tools/call", {"name": "host_status"}).get("structuredContent")
        if status is None or "truncation" in status:  # --tools hides it, or the budget cut it
            status = host_report(self._options)
        plugins = [plugin for plugin in status["plugins"] if plugin["state"] != "not_loaded"]
        errors = {plugin["name"]: plugin["error"] for plugin in plugins if "error" in plugin}
        return Version(tools, errors, is_listed_whole=len(plugins) <= 1)

    def _accept(self, backend: Backend) -> Version:
        """A plugin that was broken all along does not hold back work on another."""
        version = self._examine(backend)
        if broken := sorted(version.errors.keys() - self._version.errors.keys()):
            raise BackendError(f"The plugin {broken[0]} is broken. {version.errors[broken[0]]}")
        return version

    def _write_types(self) -> None:
        if self._types is None:
            return
        try:
            tools = self._version.tools
            if not self._version.is_listed_whole:
                from mcp_host_devtools.connection import fetch_tools  # which loads the SDK

                _name, tools = fetch_tools(with_every_tool(self._options))
            if module.write(self._types, module.render(tools, budgeted=True)):
                log(f"Wrote {self._types}")
        except Exception as error:  # nothing here is worth ending the server for
            log(f"The types were not written. {error}")


def log(text: str) -> None:
    click.echo(f"mcp-host dev: {text}", err=True)
