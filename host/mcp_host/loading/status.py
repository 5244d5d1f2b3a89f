"""The report behind `host_status` and `mcp-host plugins`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NotRequired

from pydantic_core import from_json, to_json
from typing_extensions import TypedDict

from mcp_host.contributions import Found, Missing
from mcp_host.loading.catalog import KINDS, Catalog
from mcp_host.loading.discovery import Installed
from mcp_host.loading.plugin import Plugin
from mcp_host.schema.json_values import scrub

_VALUE_CHARS = 300
_BRIEF_VALUE_CHARS = 40


class PluginStatus(TypedDict):
    name: str
    state: Literal["ready", "unavailable", "broken", "not_loaded"]
    distribution: NotRequired[str]
    version: NotRequired[str]
    summary: NotRequired[str]
    error: NotRequired[str]
    reason: NotRequired[str]
    fix: NotRequired[str]
    capabilities: NotRequired[dict[str, Any]]
    tools: NotRequired[list[str]]
    resources: NotRequired[list[str]]
    prompts: NotRequired[list[str]]
    middleware: NotRequired[list[str]]
    hidden: NotRequired[list[dict[str, str]]]
    settings: NotRequired[dict[str, Any]]


class Status(TypedDict):
    version: str
    roots: list[str]
    read_only: bool
    plugins: list[PluginStatus]
    host: dict[str, Any]
    """The host's own entry, in the form of a plugin's."""
    cache: dict[str, Any]
    recent_writes: NotRequired[list[dict[str, Any]]]


def plugin_statuses(
    plugins: Sequence[Plugin], catalog: Catalog, installed: Mapping[str, list[Installed]]
) -> list[PluginStatus]:
    statuses = [plugin_status(plugin, catalog) for plugin in plugins]
    for name in sorted(installed.keys() - {plugin.name for plugin in plugins}):
        origin = installed[name][0]
        statuses.append(
            PluginStatus(
                name=name,
                state="not_loaded",
                distribution=origin.distribution,
                version=origin.version,
                reason="It is not among the chosen plugins.",
                fix=f"Add {name} to --plugins.",
            )
        )
    return statuses


def plugin_status(plugin: Plugin, catalog: Catalog) -> PluginStatus:
    status = PluginStatus(name=plugin.name, state="ready")
    if plugin.origin:
        status["distribution"], status["version"] = (
            plugin.origin.distribution,
            plugin.origin.version,
        )
    if plugin.name in catalog.errors:
        status["state"], status["error"] = "broken", catalog.errors[plugin.name]
        return status
    findings = catalog.detection.findings[plugin.name]
    hidden = [item for item in catalog.hidden if item.owner == plugin.name]
    status["summary"] = plugin.summary
    status["capabilities"] = {name: _finding(finding) for name, finding in findings.items()}
    for kind in KINDS:
        status[kind] = [key for key, o in catalog.entries(kind).items() if o.owner == plugin.name]
    if plugin.middleware:
        status["middleware"] = [getattr(f, "__name__", type(f).__name__) for f in plugin.middleware]
    status["hidden"] = [
        {"kind": item.kind[:-1], "name": item.key, "reason": item.why.reason, "fix": item.why.fix}
        for item in hidden
    ]
    status["settings"] = _plain(plugin.settings) or {}
    obstacles = [plugin.fault, *(item.why for item in hidden), *findings.values()]
    why = next((obstacle for obstacle in obstacles if isinstance(obstacle, Missing)), None)
    if why and not plugin.middleware and not any(status[kind] for kind in KINDS):
        status["state"], status["reason"], status["fix"] = "unavailable", why.reason, why.fix
    return status


def shorten(status: Status) -> None:
    """Every key stays. A plugin gives each reason once, and less of a value that is cut anyway."""
    for plugin in status["plugins"]:
        findings = plugin.get("capabilities", {}).values()
        _drop_repeated_reasons(plugin.get("hidden", []))
        _drop_repeated_reasons(finding for finding in findings if not finding["found"])
        for finding in findings:
            value = finding.get("value")
            if isinstance(value, str) and len(value) > _VALUE_CHARS:
                finding["value"] = f"{value[:_BRIEF_VALUE_CHARS]}..."


def _drop_repeated_reasons(entries: Iterable[dict[str, Any]]) -> None:
    previous = None
    for entry in entries:
        why = (entry["reason"], entry["fix"])
        if why == previous:
            entry["reason"], entry["fix"] = "As above.", ""
        previous = why


def _finding(finding: Found | Missing) -> dict[str, Any]:
    if isinstance(finding, Missing):
        return {"found": False, "reason": finding.reason, "fix": finding.fix}
    value = _plain(finding.value)
    text = value if isinstance(value, str) else to_json(value).decode()
    if len(text) > _VALUE_CHARS:
        value = f"{text[:_VALUE_CHARS]}..."
    return {"found": True, "value": value}


def _plain(value: Any) -> Any:
    """JSON data for any value. pydantic masks secrets on the way."""
    return from_json(to_json(scrub(value), serialize_unknown=True, inf_nan_mode="strings"))
