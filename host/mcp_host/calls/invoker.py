"""What happens on a call's thread: middleware, checking arguments, the function, the budget."""

import base64
import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal

from mcp_host.calls.budget import Budget
from mcp_host.calls.engine import Engine
from mcp_host.calls.notes import note_on, with_note
from mcp_host.calls.recovery import run_reader, run_writer
from mcp_host.calls.results import Reply, as_result, is_media, is_media_resource, to_block
from mcp_host.context import Context, why_read_only
from mcp_host.contributions import WIDGET_SCHEME, Message, Result
from mcp_host.errors import ToolError
from mcp_host.loading.entries import Entry, PromptEntry, ResourceEntry, ToolEntry
from mcp_host.middleware import Call
from mcp_host.schema.json_values import encode
from mcp_host.storage import activity

Json = dict[str, Any]

_PAGE_BYTES = 5_000_000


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
            return self._run_tool(entry, values, context)

        try:
            reply = Reply.of(self._through_middleware("tool", entry, given, context, run))
            if not (note := self._note()):
                return self._budget.fit(reply, entry.item.paging, values)
            room = self._budget.max_bytes - len(encode(with_note(Reply([], {}), note)))
            budget = replace(self._budget, max_bytes=room)
            return with_note(budget.fit(reply, entry.item.paging, values), note)
        except ToolError as error:
            if activity.running().writes and (note := self._note()):
                raise ToolError(f"{error}\nThe call had replaced a file by then. {note}") from error
            raise

    def read_resource(self, entry: ResourceEntry, uri: str, context: Context) -> Json:
        declared = {"uri": uri, **entry.shared}
        variables = entry.match(uri) or {}
        context._uri = uri

        def run(arguments: Json) -> Any:
            if {name: str(value) for name, value in arguments.items()} != variables:
                context._uri = entry.expand(arguments)
            value = self._invoke(entry, arguments, context)
            if not isinstance(value, bytes):
                return value
            blob = base64.b64encode(value).decode()
            content = {"mimeType": "application/octet-stream", **declared, "blob": blob}
            return Result(None, content=[{"type": "resource", "resource": content}])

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
        activity.running().tool = entry.key
        if not self._engine.chain:
            return run(given)
        # Decoded first, so that a list sent as JSON text cannot slip past a policy.
        arguments = entry.signature.decode(given)
        tool = entry.item if kind == "tool" else None
        call = Call(kind, entry.key, arguments, plugin=entry.owner, context=context, _tool=tool)
        return self._engine.chain.run(call, lambda changed: as_result(run(changed)))

    def _invoke(self, entry: Entry[Any], arguments: Json, context: Context) -> Any:
        values = entry.signature.bind(arguments, context)
        return run_reader(self._bound(entry, values, context), self._engine.host.workspace)

    def _run_tool(self, entry: ToolEntry, values: Json, context: Context) -> Any:
        tool, workspace = entry.item, self._engine.host.workspace
        function = self._bound(entry, values, context)
        if tool.read_only and not any(values.get(name) for name in tool.writes_with):
            return run_reader(function, workspace)
        # Async tools share a loop, on which a waiting writer would stop the reader too.
        holds_files = not inspect.iscoroutinefunction(tool.function)
        is_local = tool.open_world is False
        return run_writer(function, workspace, holds_files=holds_files, is_local=is_local)

    def _bound(self, entry: Entry[Any], values: Json, context: Context) -> Callable[[], Any]:
        return lambda: self.awaited(entry.item.function(**values), context)

    def _note(self) -> str:
        return note_on(activity.running(), can_restore=self._engine.host.serves("restore_file"))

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
            budget = self._budget
            if label.startswith(WIDGET_SCHEME):  # clients load a page apart from any result
                budget = replace(budget, max_media_bytes=max(budget.max_media_bytes, _PAGE_BYTES))
            budget.require_media(label, encode([part for part in parts if media(part)]))
        readable = encode([part for part in parts if not media(part)])
        if not self._budget.holds(readable):
            raise ToolError(
                f"{label} takes {len(readable):,} bytes, more than a reply holds. "
                "Raise the setting host.max_result_bytes."
            )
