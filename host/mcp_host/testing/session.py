"""A host in this process, driven through the official SDK client without any `await`."""

import inspect
import json
import tempfile
from collections.abc import Awaitable, Callable, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self

from mcp_host.errors import ToolError

Era = Literal["modern", "legacy"]


class Session:
    """Serves plugin objects (modules, classes or instances) until it is closed.

    A plugin's name, for its settings, comes from its package (`mcp_host_csv` is `csv`), or else is
    its own name in lower case. `answer(message, schema)` plays the user when a tool asks.
    The client checks every structured result against the tool's output schema. It shows
    widgets unless `apps` is false.
    """

    def __init__(
        self,
        *plugins: Any,
        settings: Mapping[str, Any] | None = None,
        env: Mapping[str, str] | None = None,
        era: Era = "modern",
        single_user: bool = True,
        apps: bool = True,
        answer: Callable[[str, dict[str, Any]], dict[str, Any] | None] | None = None,
    ) -> None:
        from anyio.from_thread import start_blocking_portal
        from mcp import Client, types
        from mcp.client.extension import advertise

        from mcp_host.calls.engine import Engine
        from mcp_host.contributions import APPS_EXTENSION, WIDGET_MIME_TYPE
        from mcp_host.server.protocol import HostServer

        async def elicit(context: Any, params: Any) -> types.ElicitResult:
            content = answer(params.message, params.requested_schema) if answer else None
            return types.ElicitResult(
                action="decline" if content is None else "accept", content=content
            )

        objects = {name_of(plugin): plugin for plugin in plugins}
        if len(objects) < len(plugins):
            raise ValueError(f"Two of these plugins have the same name: {', '.join(objects)}.")
        with ExitStack() as stack:
            state = stack.enter_context(tempfile.TemporaryDirectory())
            env = {"MCP_HOST_STATE_DIR": state, **(env or {})}
            engine = Engine(
                settings or {}, environment=env, objects=objects, single_user=single_user
            )
            stack.callback(engine.close)
            self._portal = stack.enter_context(start_blocking_portal())
            widgets = advertise(APPS_EXTENSION, {"mimeTypes": [WIDGET_MIME_TYPE]})
            client = Client(
                HostServer(engine),
                mode="legacy" if era == "legacy" else "auto",
                elicitation_callback=elicit if answer else None,
                extensions=[widgets] if apps else [],
                cache=None,
            )
            self._client = stack.enter_context(self._portal.wrap_async_context_manager(client))
            self._stack = stack.pop_all()
        self._engine = engine
        self.host = engine.host
        """The services that the plugins got. `host.refresh()` detects again at once."""
        self.progress: list[tuple[float, float | None, str | None]] = []
        """Every progress report so far."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self._stack.close()

    @property
    def root(self) -> Path:
        return self.host.workspace.roots[0]

    def call(self, tool: str, /, **arguments: Any) -> Any:
        """The structured result, else the text, else the content blocks. Errors are raised."""
        return unpack(self.result(tool, **arguments))

    def result(self, tool: str, /, **arguments: Any) -> dict[str, Any]:
        """The whole result as a client gets it: `content`, `structuredContent`, `_meta`."""

        async def note(done: float, total: float | None, message: str | None) -> None:
            self.progress.append((done, total, message))

        return dict(self._ask(self._client.call_tool, tool, arguments, progress_callback=note))

    def tools(self) -> dict[str, dict[str, Any]]:
        """The tool list as a client gets it, by name."""
        return {tool["name"]: tool for tool in self._ask(self._client.list_tools)["tools"]}

    def resources(self) -> list[str]:
        """The URIs of the resources, then of the templates."""
        fixed = self._ask(self._client.list_resources)["resources"]
        templates = self._ask(self._client.list_resource_templates)["resourceTemplates"]
        return [entry["uri"] for entry in fixed] + [entry["uriTemplate"] for entry in templates]

    def read(self, uri: str) -> Any:
        """A resource's JSON data, text or base64 blob."""
        content = self._ask(self._client.read_resource, uri)["contents"][0]
        is_json = content["mimeType"] == "application/json"
        return json.loads(content["text"]) if is_json else content.get("text", content.get("blob"))

    def prompts(self) -> dict[str, dict[str, Any]]:
        return {entry["name"]: entry for entry in self._ask(self._client.list_prompts)["prompts"]}

    def prompt(self, name: str, /, **arguments: str) -> str:
        """The text of a prompt's messages."""
        messages = self._ask(self._client.get_prompt, name, arguments)["messages"]
        return "\n".join(message["content"].get("text", "") for message in messages)

    def complete(self, target: str, argument: str, typed: str = "") -> list[str]:
        """Completions for an argument of a prompt (by name) or of a template (by URI)."""
        from mcp.types import PromptReference, ResourceTemplateReference

        ref = (
            ResourceTemplateReference(uri=target) if ":" in target else PromptReference(name=target)
        )
        result = self._ask(self._client.complete, ref, {"name": argument, "value": typed})
        return list(result["completion"]["values"])

    def status(self, plugin: str) -> dict[str, Any]:
        """One plugin's entry in `host_status`."""
        return next(dict(p) for p in self._engine.status()["plugins"] if p["name"] == plugin)

    def _ask(self, method: Callable[..., Awaitable[Any]], *args: Any, **kwargs: Any) -> Any:
        from mcp.shared.exceptions import MCPError

        try:
            result = self._portal.call(partial(method, *args, **kwargs))
        except MCPError as error:
            raise ToolError(error.message) from None
        return result.model_dump(mode="json", by_alias=True, exclude_none=True)


def unpack(result: Mapping[str, Any]) -> Any:
    """What the tool itself returned, without the host's note on undoing it."""
    from mcp_host.calls.notes import without_note
    from mcp_host.calls.results import Reply

    reply, _note = without_note(Reply(result["content"], result.get("structuredContent")))
    if result.get("isError"):
        raise ToolError(reply.text)
    if reply.data is not None:
        return reply.data
    is_text = all(block["type"] == "text" for block in reply.content)
    return reply.text if is_text else reply.content


def name_of(plugin: Any) -> str:
    named = plugin if inspect.ismodule(plugin) or inspect.isclass(plugin) else type(plugin)
    module = named.__name__ if inspect.ismodule(named) else named.__module__
    package = module.partition(".")[0]
    if package.startswith("mcp_host_"):
        return package.removeprefix("mcp_host_")
    return named.__name__.rpartition(".")[2].lower()
