"""The path of one request: look up, validate, run, fit to the budget."""

import base64
import inspect
import logging
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeVar

from mcp_host.calls.budget import Budget
from mcp_host.calls.engine import Engine
from mcp_host.calls.results import Reply, is_media, is_media_resource, to_block
from mcp_host.calls.runner import Channel
from mcp_host.context import Context
from mcp_host.contributions import Message
from mcp_host.errors import ToolError, did_you_mean
from mcp_host.loading.catalog import Catalog, Kind
from mcp_host.loading.entries import Entry, ResourceEntry, ToolEntry
from mcp_host.schema.json_values import encode, scrub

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

    async def call_tool(self, name: str, given: Mapping[str, Any], channel: Channel) -> Reply:
        try:
            return await self.run_tool(name, given, channel)
        except ToolError as error:
            return self.error_reply(error)

    async def run_tool(self, name: str, given: Mapping[str, Any], channel: Channel) -> Reply:
        entry = await self._find("tools", name, lambda catalog: catalog.tools.get(name))
        channel.require(name, entry.item.requires_client)
        return await self._engine.runner.run(name, partial(self._call, entry, given), channel)

    def error_reply(self, error: ToolError) -> Reply:
        return self._budget.fit_error(str(error))

    async def read_resource(self, uri: str, channel: Channel) -> dict[str, Any]:
        entry = await self._find("resources", uri, partial(resource_at, uri))
        return await self._engine.runner.run(uri, partial(self._read, entry, uri), channel)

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

    async def get_prompt(
        self, name: str, given: Mapping[str, Any], channel: Channel
    ) -> dict[str, Any]:
        entry = await self._find("prompts", name, lambda catalog: catalog.prompts.get(name))
        required = entry.signature.input_schema.get("required", ())
        # Clients send an empty string for a field that was left blank.
        filled = {key: value for key, value in given.items() if value != "" or key in required}

        def render(context: Context) -> dict[str, Any]:
            value = self._invoke(entry, entry.signature.bind(filled, context), context)
            items = value if isinstance(value, list | tuple) else [value]
            parts = [item if isinstance(item, Message) else Message(item) for item in items]
            messages: list[dict[str, Any]] = [
                {"role": part.role, "content": to_block(part.content)} for part in parts
            ]
            self._require_fit(name, encode([m for m in messages if not is_media(m["content"])]))
            if media := [m for m in messages if is_media(m["content"])]:
                self._budget.require_media(name, encode(media))
            return {"description": entry.listing["description"], "messages": messages}

        return await self._engine.runner.run(name, render, channel)

    async def complete(self, kind: Kind, key: str, argument: str, typed: str) -> dict[str, Any]:
        entry = await self._find(kind, key, lambda catalog: catalog.entries(kind).get(key))
        completer = entry.item.complete.get(argument, list)

        def candidates(_context: Context) -> list[str]:
            wants_text = completer is not list and inspect.signature(completer).parameters
            values = dict.fromkeys(map(str, completer(typed) if wants_text else completer()))
            matches = [value for value in values if typed.casefold() in value.casefold()]
            return sorted(matches, key=lambda v: not v.casefold().startswith(typed.casefold()))

        values = await self._engine.runner.run(key, candidates, Channel())
        shown = self._budget.leading(scrub(values[:_MOST_COMPLETIONS]))
        return {"values": shown, "total": len(values), "hasMore": len(values) > len(shown)}

    async def _find(self, kind: Kind, key: str, lookup: Callable[[Catalog], T | None]) -> T:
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

    def _call(self, entry: ToolEntry, given: Mapping[str, Any], context: Context) -> Reply:
        tool = entry.item
        values = entry.signature.bind(given, context)
        for name in tool.writes_with:
            if self._engine.settings.read_only and values.get(name):
                raise ToolError(f'"{name}" is refused: the server was started with --read-only.')
        reply = Reply.of(self._invoke(entry, values, context))
        return self._budget.fit(reply, tool.paging, values)

    def _read(self, entry: ResourceEntry, uri: str, context: Context) -> dict[str, Any]:
        value = self._invoke(entry, entry.signature.bind(entry.match(uri) or {}, context), context)
        declared = {"uri": uri, **_shared_by_instances(entry)}
        media = is_media_resource(declared)
        if isinstance(value, bytes):
            blob = base64.b64encode(value)
            require = self._budget.require_media if media else self._require_fit
            require(uri, blob)
            return {"mimeType": "application/octet-stream", **declared, "blob": blob.decode()}
        reply = Reply.of(value)
        if media:
            self._budget.require_media(uri, reply.text.encode())
        else:
            reply = self._budget.fit(reply)
        if reply.is_error:
            raise ToolError(reply.text)
        usual = "text/plain" if reply.data is None else "application/json"
        return {"mimeType": usual, **declared, "text": reply.text}

    def _invoke(self, entry: Entry[Any], values: dict[str, Any], context: Context) -> Any:
        result = entry.item.function(**values)
        if inspect.isawaitable(result):
            return self._engine.plugin_loop.wait_for(result, context)
        return result

    def _require_fit(self, label: str, encoded: bytes) -> None:
        if not self._budget.holds(encoded):
            raise ToolError(
                f"{label} takes {len(encoded):,} bytes, more than a reply holds. "
                "Raise the setting host.max_result_bytes."
            )


def resource_at(uri: str, catalog: Catalog) -> ResourceEntry | None:
    # The template with the most fixed text is the most specific.
    entries = sorted(catalog.resources.values(), key=lambda o: (len(o.variables), -len(o.key)))
    return next((entry for entry in entries if entry.match(uri) is not None), None)


def _shared_by_instances(entry: ResourceEntry) -> dict[str, Any]:
    return {key: entry.listing[key] for key in ("mimeType", "_meta") if key in entry.listing}


def _instances(entry: ResourceEntry) -> Callable[[Context], list[dict[str, Any]]]:
    def run(_context: Context) -> list[dict[str, Any]]:
        shared = _shared_by_instances(entry)
        uris = scrub(list(map(str, entry.item.instances() if entry.item.instances else ())))
        named = ((uri, " ".join((entry.match(uri) or {}).values())) for uri in uris)
        return [{"uri": uri, "name": name or uri, **shared} for uri, name in named]

    return run
