"""One plugin, from import to contributions, with every step guarded."""

import inspect
import logging
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from typing import Any, TypeVar

import pluggy
from pydantic import BaseModel

from mcp_host import hookspecs
from mcp_host.contributions import (
    Capabilities,
    Contribution,
    Found,
    Hint,
    Missing,
    Prompt,
    Resource,
    Tool,
)
from mcp_host.errors import StartupError, describe, did_you_mean
from mcp_host.loading.discovery import Installed
from mcp_host.loading.entries import PromptEntry, ResourceEntry, Schemas, ToolEntry
from mcp_host.loading.schema_cache import cached_schemas
from mcp_host.loading.settings import SettingsReader, UnsetError
from mcp_host.loading.threads import in_thread
from mcp_host.middleware import Middleware
from mcp_host.services import Host

logger = logging.getLogger("mcp_host")
T = TypeVar("T")

HOOKS = tuple(name for name in vars(hookspecs) if name.startswith("mcp_"))


class BrokenError(Exception):
    """What a plugin did wrong, in one line."""


@dataclass
class Collected:
    tools: list[ToolEntry] = field(default_factory=list)
    resources: list[ResourceEntry] = field(default_factory=list)
    prompts: list[PromptEntry] = field(default_factory=list)
    hints: list[Hint] = field(default_factory=list)
    malformed: list[tuple[Contribution, str]] = field(default_factory=list)
    """The optional ones that cannot be served, each with the cause."""


class Plugin:
    """A plugin is a module, an object, or a class that each host instantiates once.

    Each has its own pluggy manager, so that one plugin's failure loses no other's results.
    """

    def __init__(
        self, name: str, host: Host, timeout_seconds: float, origin: Installed | None
    ) -> None:
        self.name = name
        self.origin = origin
        self.summary = ""
        self.settings: BaseModel | None = None
        self.fault: str | Missing | None = None
        """Why it did not start: an error, or a setting that it needs."""
        self.middleware: list[Middleware] = []
        self._host = host
        self._timeout_seconds = timeout_seconds
        self._caches_schemas = False
        self._stuck: Future[Any] | None = None
        self._manager = pluggy.PluginManager("mcp_host")
        self._manager.add_hookspecs(hookspecs)

    def start(self, load: Callable[[], Any], reader: SettingsReader) -> None:
        """Import the plugin and read its settings. A wrong setting raises `StartupError`."""
        try:
            self._guard("Loading it", lambda: self._register(load()))
            model = self._guard("mcp_settings", self._settings_model)
        except BrokenError as error:
            self.fault = str(error)
            return
        try:
            settings = reader.read(self.name, model or _NoSettings)
        except UnsetError as error:
            self.fault = Missing(error.reason, error.fix)
        except StartupError:
            raise
        except (Exception, SystemExit) as error:  # from one of the model's validators
            self.fault = f"Its settings model failed: {describe(error)}"
        else:
            self.settings = settings if model else None
            self._collect_middleware()

    def detect(self) -> dict[str, Found | Missing]:
        def run() -> dict[str, Found | Missing]:
            findings = dict(self._call("mcp_detect") or {})
            for name, finding in findings.items():
                if not isinstance(name, str) or not isinstance(finding, Found | Missing):
                    raise TypeError(f"{name!r} must map to Found(...) or Missing(...)")
            return findings

        return self._guard("mcp_detect", run)

    def collect(self, capabilities: Capabilities) -> Collected:
        malformed = []

        def gather(hook: str, kind: type[Any], make_entry: Callable[..., T]) -> list[T]:
            def run() -> list[T]:
                entries = []
                items = list(_expect(kind, self._call(hook, capabilities=capabilities)))
                for item, known in zip(items, self._known_schemas(items), strict=True):
                    try:
                        entries.append(make_entry(self.name, item, known))
                    except Exception as error:
                        if not getattr(item, "optional", False):
                            raise
                        malformed.append((item, str(error)))
                return entries

            if not getattr(self._manager.hook, hook).get_hookimpls():
                return []
            return self._guard(hook, run)

        return Collected(
            gather("mcp_tools", Tool, ToolEntry),
            gather("mcp_resources", Resource, ResourceEntry),
            gather("mcp_prompts", Prompt, PromptEntry),
            gather("mcp_guidance", Hint, lambda _owner, hint, _known: hint),
            malformed,
        )

    def _known_schemas(self, items: list[Any]) -> list[Schemas | None]:
        if self._caches_schemas and self.origin and items and isinstance(items[0], Contribution):
            return cached_schemas(self._host.cache, self.origin, self.settings, items)
        return [None] * len(items)

    def _collect_middleware(self) -> None:
        def run() -> list[Middleware]:
            returned = self._call("mcp_middleware")
            if callable(returned):
                raise TypeError("it must return a list of functions")
            return [_checked_middleware(function) for function in returned or ()]

        try:
            if self._manager.hook.mcp_middleware.get_hookimpls():
                self.middleware = self._guard("mcp_middleware", run)
        except BrokenError as error:
            self.fault = str(error)

    def _register(self, loaded: Any) -> None:
        plugin = loaded() if inspect.isclass(loaded) else loaded
        self._manager.register(plugin)
        hooks = [caller.name for caller in self._manager.get_hookcallers(plugin) or ()]
        try:
            self._manager.check_pending()
        except pluggy.PluginValidationError:
            unknown = next(name for name in hooks if name not in HOOKS)
            raise BrokenError(
                f'There is no hook "{unknown}".{did_you_mean(unknown, HOOKS)}'
            ) from None
        for name in HOOKS:
            if name not in hooks and inspect.isroutine(getattr(plugin, name, None)):
                raise BrokenError(f"{name} needs the @hookimpl decorator.")
        if not hooks:
            raise BrokenError(f"It implements no hook. Hooks: {', '.join(HOOKS)}.")
        self._caches_schemas = getattr(plugin, "cache_schemas", False) is True
        self.summary = (inspect.getdoc(plugin) or "").partition("\n")[0]

    def _settings_model(self) -> type[BaseModel] | None:
        model: type[BaseModel] | None = self._call("mcp_settings")
        if model is not None and not (inspect.isclass(model) and issubclass(model, BaseModel)):
            raise TypeError(f"it must return a pydantic model class, not {model!r}")
        return model

    def _call(self, hook: str, **more: Any) -> Any:
        result = getattr(self._manager.hook, hook)(settings=self.settings, host=self._host, **more)
        if inspect.iscoroutine(result):
            result.close()
            raise TypeError(
                "hooks are synchronous; only the functions that they return may be async"
            )
        return result

    def _guard(self, step: str, work: Callable[[], T]) -> T:
        """Run a plugin's code with a deadline. Whatever goes wrong becomes `BrokenError`."""
        if self._stuck is None or self._stuck.done():
            future = in_thread(work)
            self._stuck = None if wait([future], self._timeout_seconds).done else future
        if self._stuck:
            raise BrokenError(
                f"{step} did not finish in {self._timeout_seconds:g} seconds "
                "(host.hook_timeout_seconds)."
            )
        error = future.exception()
        if error is None or isinstance(error, BrokenError):
            return future.result()
        logger.debug("Plugin %s: %s failed", self.name, step, exc_info=error)
        raise BrokenError(f"{step} failed: {describe(error)}")


class _NoSettings(BaseModel):
    pass


def _checked_middleware(function: Middleware) -> Middleware:
    if inspect.iscoroutinefunction(function):
        raise TypeError("a middleware is a plain function; it runs on the call's own thread")
    try:
        inspect.signature(function).bind("call", "proceed")
    except TypeError:
        raise TypeError(f"{function!r} must be a function of (call, proceed)") from None
    return function


def _expect(kind: type[T], returned: Any) -> Iterable[T]:
    if isinstance(returned, kind | str | Mapping):
        raise TypeError(f"it must return a list of {kind.__name__}")
    for item in returned or ():
        if not isinstance(item, kind):
            raise TypeError(f"it returned {item!r}; wrap that in {kind.__name__}(...)")
        yield item
