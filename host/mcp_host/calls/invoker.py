"""What happens on a call's thread: middleware, checking arguments, the function, the budget."""

import base64
import inspect
from collections.abc import Callable
from typing import Any, Literal

from mcp_host.calls.budget import Budget
from mcp_host.calls.engine import Engine
from mcp_host.calls.results import Reply, as_result, is_media, is_media_resource, to_block
from mcp_host.context import Context, why_read_only
from mcp_host.contributions import Message, Result
from mcp_host.errors import ToolError
from mcp_host.loading.entries import Entry, PromptEntry, ResourceEntry, ToolEntry
from mcp_host.middleware import Call
from mcp_host.schema.json_values import encode

Json = dict[str, Any]


class Invoker:
    def __init__(self, engine: Engine, budget: Budget) -> None:
        self._engine = engine
        self._budget = budget

    def call_tool(self, entry: ToolEntry, given: Json, context: Context) -> Reply:
        values: Json = {}

        def run(arguments: Json) -> Any:
            nonlocal values
            values = entry.signature.bind(arguments, context)
            self._refuse_writing(entry, values)
            return self.awaited(entry.item.function(**values), context)

        reply = Reply.of(self._through_middleware("tool", entry, given, context, run))
        return self._budget.fit(reply, entry.item.paging, values)

    def read_resource(self, entry: ResourceEntry, uri: str, context: Context) -> Json:
        declared = {"uri": uri, **entry.shared}

        def run(arguments: Json) -> Any:
            value = self._invoke(entry, arguments, context)
            if not isinstance(value, bytes):
                return value
            blob = base64.b64encode(value).decode()
            content = {"mimeType": "application/octet-stream", **declared, "blob": blob}
            return Result(None, content=[{"type": "resource", "resource": content}])

        variables = entry.match(uri) or {}
        reply = Reply.of(self._through_middleware("resource", entry, variables, context, run))
        if reply.is_error:
            raise ToolError(reply.text)
        contents = [block["resource"] for block in reply.content if block["type"] == "resource"]
        if not contents:
            usual = "text/plain" if reply.data is None else "application/json"
            contents = [{"mimeType": usual, **declared, "text": reply.text}]
        if len(contents) == 1 and "text" in contents[0] and not is_media_resource(contents[0]):
            readable = reply if reply.data is not None else Reply.of(contents[0]["text"])
            cut = self._budget.fit(readable)
            if cut.is_error:
                raise ToolError(cut.text)
            return {"contents": [contents[0] | {"text": cut.text}]}
        self._require_whole(uri, contents, is_media_resource)
        return {"contents": contents}

    def get_prompt(self, entry: PromptEntry, given: Json, context: Context) -> Json:
        def run(arguments: Json) -> Result[Json]:
            value = self._invoke(entry, arguments, context)
            items = value if isinstance(value, list | tuple) else [value]
            parts = [item if isinstance(item, Message) else Message(item) for item in items]
            messages = [{"role": part.role, "content": to_block(part.content)} for part in parts]
            return Result({"messages": messages})

        required = entry.signature.input_schema.get("required", ())
        # Clients send an empty string for a field that was left blank.
        filled = {key: value for key, value in given.items() if value != "" or key in required}
        reply = Reply.of(self._through_middleware("prompt", entry, filled, context, run))
        if reply.is_error or reply.data is None:
            raise ToolError(reply.text)
        messages = reply.data["messages"]
        self._require_whole(entry.key, messages, lambda message: is_media(message["content"]))
        return {"description": entry.listing["description"], "messages": messages}

    def awaited(self, returned: Any, context: Context) -> Any:
        if inspect.isawaitable(returned):
            return self._engine.plugin_loop.wait_for(returned, context)
        return returned

    def _through_middleware(
        self,
        kind: Literal["tool", "resource", "prompt"],
        entry: Entry[Any],
        given: Json,
        context: Context,
        run: Callable[[Json], Any],
    ) -> Any:
        if not self._engine.chain:
            return run(given)
        # Decoded first, so that a list sent as JSON text cannot slip past a policy.
        arguments = entry.signature.decode(given)
        tool = entry.item if kind == "tool" else None
        call = Call(kind, entry.key, arguments, plugin=entry.owner, context=context, _tool=tool)
        return self._engine.chain.run(call, lambda changed: as_result(run(changed)))

    def _invoke(self, entry: Entry[Any], arguments: Json, context: Context) -> Any:
        values = entry.signature.bind(arguments, context)
        return self.awaited(entry.item.function(**values), context)

    def _refuse_writing(self, entry: ToolEntry, values: Json) -> None:
        reason = why_read_only()
        if self._engine.settings.read_only:
            reason = "the server was started with --read-only."
        if not reason:
            return
        if not entry.item.read_only:
            raise ToolError(f"{entry.key} may change data, and is refused: {reason}")
        for name in entry.item.writes_with:
            if values.get(name):
                raise ToolError(f'"{name}" is refused: {reason}')

    def _require_whole(self, label: str, parts: list[Json], media: Callable[[Json], bool]) -> None:
        """For what cannot be cut: each part counts against the limit of its kind."""
        if any(map(media, parts)):
            self._budget.require_media(label, encode([part for part in parts if media(part)]))
        readable = encode([part for part in parts if not media(part)])
        if not self._budget.holds(readable):
            raise ToolError(
                f"{label} takes {len(readable):,} bytes, more than a reply holds. "
                "Raise the setting host.max_result_bytes."
            )
