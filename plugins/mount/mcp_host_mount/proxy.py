"""What one server lists, as tools, resources and prompts of the host."""

import re
from collections.abc import Awaitable, Callable, Iterator
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

from mcp import Client, types

from mcp_host import Context, Message, Prompt, Resource, Result, Tool, ToolError
from mcp_host_mount import results
from mcp_host_mount.backend import Backend
from mcp_host_mount.exchanges import Exchange
from mcp_host_mount.listings import Json
from mcp_host_mount.names import WIDGET, Names, their_uri
from mcp_host_mount.settings import Settings

_WRITES_WITH = "mcp-host/writes_with"
_VARIABLE = re.compile(r"\{\+?(\w+)\}")
_STARRED = re.compile(r"\{(\w+)\*\}")
_QUERY = re.compile(r"\{[?&#][^}]*\}")

_Send = Callable[[Json, Context], Awaitable[Any]]


def capability(key: str) -> str:
    return f"mount.servers.{key}"


class Proxy:
    def __init__(self, backend: Backend, names: Names, settings: Settings, max_bytes: int) -> None:
        self._backend = backend
        self._names = names
        self._settings = settings
        self._max_bytes = max_bytes

    def tools(self) -> Iterator[Tool]:
        for tool in self._backend.listings.get("tools", ()):
            name = self._names.name(tool["name"])
            if not name or not self._allows(name):
                continue
            meta = results.passed_on(tool.get("_meta"))
            hints = tool.get("annotations", {})
            read_only, writes_with = self._effects(name, hints, meta.pop(_WRITES_WITH, None))
            yield Tool(
                _taking_keywords(partial(self._call, tool["name"])),
                name=name,
                title=tool.get("title") or hints.get("title"),
                input_schema=tool["inputSchema"],
                checks_own_arguments=True,
                read_only=read_only,
                writes_with=writes_with,
                destructive=not self._is_trusted or hints.get("destructiveHint", True),
                idempotent=self._is_trusted and hints.get("idempotentHint", False),
                open_world=hints.get("openWorldHint") if self._is_trusted else None,
                widget=self._widget(meta),
                meta=meta,
                **self._common(tool),
            )

    def resources(self) -> Iterator[Resource]:
        listings = self._backend.listings
        for item in listings.get("resources", ()):
            if self._allows(self._names.uri(item["uri"])):
                yield self._resource(item, item["uri"], self._read)
        for item in listings.get("resource_templates", ()):
            # The host knows only plain variables. A query that a client adds still passes.
            template = _QUERY.sub("", _STARRED.sub(r"{+\1}", item["uriTemplate"]))
            if self._allows(self._names.uri(template)):
                yield self._resource(item, template, self._read)
        if "resources" in listings:
            # A result may link to a resource, and a tool to a page, that is not listed.
            yield self._resource({"name": "resource"}, "{+uri}", self._read_unlisted)
            yield self._resource({"name": "page"}, WIDGET + "{+uri}", self._read_unlisted)

    def prompts(self) -> Iterator[Prompt]:
        for prompt in self._backend.listings.get("prompts", ()):
            name = self._names.name(prompt["name"])
            if not name or not self._allows(name):
                continue
            schema = _texts(prompt.get("arguments", []))
            reference = types.PromptReference(name=prompt["name"])
            yield Prompt(
                _taking_keywords(partial(self._get_prompt, prompt["name"])),
                input_schema=schema,
                name=name,
                complete={
                    key: partial(self._complete, reference, key) for key in schema["properties"]
                },
                **self._common(prompt),
            )

    @property
    def _is_trusted(self) -> bool:
        return self._backend.key in self._settings.trust_annotations

    def _allows(self, name: str) -> bool:
        # An allowed tool is of no use without its widget.
        return name.startswith(WIDGET) or _matches(name, self._settings.allow)

    def _common(self, item: Json) -> Json:
        key = self._backend.key
        return {
            "description": item.get("description") or f"From the server {key}.",
            "requires": () if self._backend.is_served else capability(key),
            "optional": True,
        }

    def _effects(self, name: str, hints: Json, writes_with: Any) -> tuple[bool, list[str]]:
        """Whether a tool only reads, and the arguments that make it write all the same."""
        arguments = writes_with if isinstance(writes_with, list) else []
        if _matches(name, self._settings.read_only_tools):
            return True, arguments
        if self._is_trusted and (hints.get("readOnlyHint") or arguments):
            return True, arguments
        return False, []

    def _widget(self, meta: Json) -> str | None:
        ui, flat = meta.get("ui"), meta.pop("ui/resourceUri", None)
        uri = ui.get("resourceUri", flat) if isinstance(ui, dict) else flat
        if isinstance(uri, str) and uri.startswith(WIDGET):
            return self._names.uri(uri)
        return None

    def _resource(self, item: Json, uri: str, read: _Send) -> Resource:
        variables = _VARIABLE.findall(uri)
        complete = {}
        if "uriTemplate" in item:
            reference = types.ResourceTemplateReference(uri=item["uriTemplate"])
            complete = {name: partial(self._complete, reference, name) for name in variables}
        return Resource(
            _taking_keywords(read),
            uri=self._names.uri(uri),
            name=self._names.name(item["name"]),
            input_schema=_texts([{"name": name} for name in variables]),
            mime_type=item.get("mimeType"),
            meta=results.passed_on(item.get("_meta")),
            complete=complete,
            **self._common(item),
        )

    async def _call(self, name: str, arguments: Json, context: Context) -> Result[Any]:
        def send(client: Client, exchange: Exchange) -> Awaitable[types.CallToolResult]:
            return client.call_tool(name, arguments, progress_callback=exchange.on_progress)

        result = await self._backend.request(["tool", name, arguments], send, context)
        return results.tool_result(result, self._names, self._max_bytes)

    async def _read(self, _variables: Json, context: Context) -> Result[None]:
        uri = their_uri(context.uri)
        result = await self._backend.request(uri, lambda c, _: c.read_resource(uri), context)
        return results.resource_result(result, self._names)

    async def _read_unlisted(self, variables: Json, context: Context) -> Result[None]:
        if not self._allows(context.uri):
            raise ToolError(f"{context.uri[:200]} does not match mount.allow.")
        return await self._read(variables, context)

    async def _get_prompt(self, name: str, values: Json, context: Context) -> list[Message]:
        result = await self._backend.request(
            ["prompt", name, values], lambda client, _: client.get_prompt(name, values), context
        )
        return [Message(results.renamed(m.content, self._names), m.role) for m in result.messages]

    async def _complete(self, reference: Any, argument: str, typed: str) -> list[str]:
        async def send(client: Client, _exchange: Exchange) -> list[str]:
            if client.server_capabilities.completions is None:
                return []
            result = await client.complete(reference, {"name": argument, "value": typed})
            return result.completion.values

        return await self._backend.request("completion", send, Context())


def _taking_keywords(send: _Send) -> Callable[..., Any]:
    # The first parameter's name must be one that no server gives to an argument.
    def function(_mount_context: Context, **arguments: Any) -> Any:
        return send(arguments, _mount_context)

    return function


def _texts(arguments: list[Json]) -> Json:
    """The schema of arguments that are described as a prompt's are."""
    properties, required = {}, []
    for argument in arguments:
        part = properties[argument["name"]] = {"type": "string"}
        if "description" in argument:
            part["description"] = argument["description"]
        if argument.get("required"):
            required.append(argument["name"])
    return {"type": "object", "properties": properties, "required": required}


def _matches(name: str, globs: list[str]) -> bool:
    return any(fnmatchcase(name, glob) for glob in globs)
