"""The path of one request: look up, then run it on a thread of its own."""

import asyncio
import inspect
import logging
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeVar

from mcp_host.calls.budget import Budget
from mcp_host.calls.compact_tools import inner_call
from mcp_host.calls.engine import Engine
from mcp_host.calls.invoker import Invoker
from mcp_host.calls.results import Reply
from mcp_host.calls.runner import Channel
from mcp_host.context import Context
from mcp_host.errors import ToolError, did_you_mean
from mcp_host.loading.catalog import CALL_READ, CALL_WRITE, Catalog, Kind
from mcp_host.loading.entries import ResourceEntry
from mcp_host.middleware import Call, writes
from mcp_host.schema.json_values import scrub
from mcp_host.schema.single_types import with_lists_restored

logger = logging.getLogger("mcp_host")
T = TypeVar("T")

_MOST_COMPLETIONS = 100


class UnknownError(ToolError):
    """Nothing by that name is served."""


class Dispatcher:
    """Answers in MCP's own shapes. Only `call_tool` turns a `ToolError` into a reply."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        host = engine.host
        self._budget = Budget(host.max_result_bytes, host.max_media_bytes, host.cache)
        self._invoker = Invoker(engine, self._budget)

    async def call_tool(self, name: str, given: Mapping[str, Any], channel: Channel) -> Reply:
        async def proceed(call: Call) -> Reply:
            entry = await self._find("tools", call.name, lambda c: c.tools.get(call.name))
            channel.require(call.name, entry.item.requires_client)
            work = partial(self._invoker.call_tool, entry, call.arguments)
            return await self._engine.runner.run(call.name, work, channel)

        call = self._meant(name, given)
        channel.why_read_only = channel.why_read_only or self._why_only_reads(name, call)
        try:
            return await channel.middleware(call, proceed)
        except ToolError as error:
            return self._budget.fit_error(str(error))

    def would_write(self, name: str, given: Mapping[str, Any]) -> bool:
        """False also for a call that is wrong in some other way, and will be told so."""
        try:
            call = self._meant(name, given)
            entry = self._engine.catalog.tools[call.name]
            arguments = entry.signature.decode(call.arguments)
            return not self._why_only_reads(name, call) and writes(entry.item, arguments)
        except (ToolError, KeyError):
            return False

    def _why_only_reads(self, name: str, call: Call) -> str:
        """A tool that is listed as read-only must be so."""
        if name == CALL_READ and call.name != name:
            return f"{CALL_READ} only reads. Use {CALL_WRITE}."
        entry = self._engine.catalog.tools.get(name)
        if self._engine.settings.separate_writes and entry and entry.item.read_only:
            return f'called by its own name, it only reads. Use {CALL_WRITE} with name="{name}".'
        return ""

    def _meant(self, name: str, given: Mapping[str, Any]) -> Call:
        """The call that a client means, which may be inside another."""
        entry, arguments = self._engine.catalog.tools.get(name), dict(given)
        if entry and entry.owner == "host" and name in (CALL_READ, CALL_WRITE):
            return inner_call(given) or Call("tool", name, arguments)
        if entry and self._engine.settings.tool_list == "compact":
            arguments = with_lists_restored(arguments, entry.signature.input_schema)
        return Call("tool", name, arguments)

    async def read_resource(self, uri: str, channel: Channel) -> dict[str, Any]:
        async def proceed(_call: Call) -> dict[str, Any]:
            entry = await self._find("resources", uri, partial(_resource_at, uri))
            work = partial(self._invoker.read_resource, entry, uri)
            return await self._engine.runner.run(uri, work, channel)

        # The URI itself holds the values of the arguments, so a call is named by its template.
        known = _resource_at(uri, self._engine.catalog)
        call = Call("resource", known.key if known else "", {"uri": uri[:1000]})
        return await channel.middleware(call, proceed)

    async def get_prompt(
        self, name: str, given: Mapping[str, Any], channel: Channel
    ) -> dict[str, Any]:
        async def proceed(call: Call) -> dict[str, Any]:
            entry = await self._find("prompts", name, lambda catalog: catalog.prompts.get(name))
            work = partial(self._invoker.get_prompt, entry, call.arguments)
            return await self._engine.runner.run(name, work, channel)

        return await channel.middleware(Call("prompt", name, dict(given)), proceed)

    async def list_resources(self, cursor: str | None) -> dict[str, Any]:
        """A page of resources. There is a second only if the first fills a reply."""
        if cursor and not (cursor.isascii() and cursor.isdigit() and len(cursor) < 10):
            raise UnknownError("That cursor was not given by this server. List without one.")
        listed = []
        for entry in (await self._engine.fresh_catalog()).resources.values():
            if not entry.variables:
                listed.append(entry.listing)
            elif entry.item.instances:
                try:
                    listed += await self._engine.runner.run(entry.key, _instances(entry), Channel())
                except ToolError as error:
                    logger.warning("Cannot list %s. %s", entry.key, error)
        start = int(cursor or 0)
        page = self._budget.leading(listed[start:]) or listed[start : start + 1]
        end = start + len(page)
        if end < len(listed):
            return {"resources": page, "nextCursor": str(end)}
        return {"resources": page}

    async def complete(self, kind: Kind, key: str, argument: str, typed: str) -> dict[str, Any]:
        entry = await self._find(kind, key, lambda catalog: catalog.entries(kind).get(key))
        completer = entry.item.complete.get(argument, list)

        def candidates(context: Context) -> list[str]:
            wants_text = completer is not list and inspect.signature(completer).parameters
            found = self._invoker.awaited(completer(typed) if wants_text else completer(), context)
            values = dict.fromkeys(map(str, found))
            matches = [value for value in values if typed.casefold() in value.casefold()]
            return sorted(matches, key=lambda v: not v.casefold().startswith(typed.casefold()))

        values = await self._engine.runner.run(key, candidates, Channel())
        shown = self._budget.leading(scrub(values[:_MOST_COMPLETIONS]))
        return {"values": shown, "total": len(values), "hasMore": len(values) > len(shown)}

    async def _find(self, kind: Kind, key: str, lookup: Callable[[Catalog], T | None]) -> T:
        if entry := lookup(self._engine.catalog):
            return entry
        # A plugin that is still starting may be about to serve it.
        while self._engine.background.starting:
            await asyncio.sleep(0.02)
            if entry := lookup(self._engine.catalog):
                return entry
        catalog = await self._engine.fresh_catalog()
        if entry := lookup(catalog):
            return entry
        if why := catalog.why_hidden(kind, key):
            raise UnknownError(f"{key} is not available. {why.reason} {why.fix}".strip())
        stopped = [p.name for p in self._engine.plugins if p.fault or p.name in catalog.errors]
        blame = f" These plugins did not start: {', '.join(stopped)}." if stopped else ""
        raise UnknownError(
            f'No {kind[:-1]} "{key[:200]}".{did_you_mean(key[:200], catalog.entries(kind))}{blame} '
            "host_status lists what is served and what is hidden."
        )


def _resource_at(uri: str, catalog: Catalog) -> ResourceEntry | None:
    # The template with the most fixed text is the most specific.
    entries = sorted(catalog.resources.values(), key=lambda o: (bool(o.variables), -o.fixed_length))
    return next((entry for entry in entries if entry.match(uri) is not None), None)


def _instances(entry: ResourceEntry) -> Callable[[Context], list[dict[str, Any]]]:
    def run(_context: Context) -> list[dict[str, Any]]:
        uris = scrub(list(map(str, entry.item.instances() if entry.item.instances else ())))
        named = ((uri, " ".join((entry.match(uri) or {}).values())) for uri in uris)
        return [{"uri": uri, "name": name or uri, **entry.shared} for uri, name in named]

    return run
