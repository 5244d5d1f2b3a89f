"""The middleware that wraps every call: which, in what order, and running it."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from mcp_host.contributions import Missing, Result
from mcp_host.errors import StartupError
from mcp_host.loading.plugin import Plugin
from mcp_host.middleware import Call, Middleware


class Chain:
    """Fixed at start-up, so that a plugin which breaks later does not lift its own policy."""

    def __init__(
        self, plugins: Sequence[Plugin], required: Sequence[str], errors: Mapping[str, str]
    ) -> None:
        by_name = {plugin.name: plugin for plugin in plugins}
        for name in required:
            if problem := errors.get(name) or _problem(by_name[name]):
                raise StartupError(f"The required middleware {name} cannot run. {problem}")
        self._links: list[tuple[str, Middleware]] = []
        for name in dict.fromkeys([*required, *by_name]):
            self._links += [(name, function) for function in by_name[name].middleware]

    def __bool__(self) -> bool:
        return bool(self._links)

    def run(self, call: Call, last: Callable[[dict[str, Any]], Result[Any]]) -> Result[Any]:
        """Pass the call through each middleware, and then its arguments to `last`."""

        def step(position: int, passed: Call) -> Result[Any]:
            if (passed.kind, passed.name, passed.context) != (call.kind, call.name, call.context):
                raise TypeError("a middleware may change only the arguments of a call")
            if position == len(self._links):
                return last(passed.arguments)
            owner, middleware = self._links[position]
            result = middleware(passed, partial(step, position + 1))
            if not isinstance(result, Result):
                raise TypeError(
                    f"the middleware of {owner} must return a Result, as proceed(call) does"
                )
            return result

        return step(0, call)


def _problem(plugin: Plugin) -> str:
    if isinstance(plugin.fault, Missing):
        return f"{plugin.fault.reason} {plugin.fault.fix}"
    if not plugin.middleware:
        return "It returns none from mcp_middleware."
    return ""
