"""What a middleware is given: the call, and the way to go on with it."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

from mcp_host.context import Caller, Context
from mcp_host.contributions import Result, Tool


@dataclass(frozen=True)
class Call:
    """One use of a tool, a resource or a prompt."""

    kind: Literal["tool", "resource", "prompt"]
    name: str
    """For a resource, its URI as declared, with any `{variable}` left in."""
    arguments: dict[str, Any]
    """JSON values. A middleware may change them, and they are checked again."""
    _: KW_ONLY
    plugin: str = ""
    """The plugin that serves it."""
    context: Context = field(default_factory=Context)
    _tool: Tool | None = field(default=None, repr=False)

    @property
    def caller(self) -> Caller | None:
        return self.context.caller

    @property
    def writes(self) -> bool:
        """Whether it may change data, with the arguments as they are now."""
        return self._tool is not None and writes(self._tool, self.arguments)


Proceed = Callable[[Call], Result[Any]]
"""Runs the remaining middleware and then the function. What they raise passes through."""

Middleware = Callable[[Call, Proceed], Result[Any]]


def writes(tool: Tool, arguments: dict[str, Any]) -> bool:
    return not tool.read_only or any(arguments.get(name) for name in tool.writes_with)
