"""What is served at one moment, and why the rest is not."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from types import MappingProxyType
from typing import Any, Literal

from mcp_host.contributions import Capabilities, Contribution, Found, Missing, Resource, Tool
from mcp_host.loading.entries import Entry, PromptEntry, ResourceEntry, ToolEntry
from mcp_host.loading.guidance import with_guidance
from mcp_host.loading.plugin import BrokenError, Collected, Plugin
from mcp_host.loading.settings import HostSettings

Kind = Literal["tools", "resources", "prompts"]
KINDS: tuple[Kind, ...] = ("tools", "resources", "prompts")

CALL_READ = "call_read_tool"
CALL_WRITE = "call_write_tool"
COMPACT_TOOLS = ("find_tools", CALL_READ, CALL_WRITE)
"""The tools through which a model reaches those that a compact list leaves out."""

Findings = Mapping[str, Found | Missing]


@dataclass(frozen=True)
class Detection:
    """Each plugin's findings, or the error that its detection ended in."""

    findings: Mapping[str, Findings]
    errors: Mapping[str, str]

    @classmethod
    def run(cls, plugins: Sequence[Plugin]) -> "Detection":
        findings: dict[str, Findings] = {}
        errors, owners = {}, dict[str, str]()
        for plugin in plugins:
            try:
                found = {} if plugin.fault else plugin.detect()
                for name in found.keys() & owners.keys():
                    raise BrokenError(_clash("capability", name, owners[name], plugin.name))
            except BrokenError as error:
                errors[plugin.name] = str(error)
            else:
                findings[plugin.name] = found
                owners |= dict.fromkeys(found, plugin.name)
        return cls(findings, errors)


@dataclass(frozen=True)
class Hidden:
    owner: str
    kind: Kind
    key: str
    why: Missing


@dataclass(frozen=True)
class Catalog:
    """Never changed once built; a new detection that differs builds a new one."""

    detection: Detection
    errors: dict[str, str]
    """Why each broken plugin is broken."""
    tools: dict[str, ToolEntry] = field(default_factory=dict)
    resources: dict[str, ResourceEntry] = field(default_factory=dict)
    prompts: dict[str, PromptEntry] = field(default_factory=dict)
    hidden: list[Hidden] = field(default_factory=list)
    skipped: list[Hidden] = field(default_factory=list)
    """The hidden ones that deserve a warning: optional, and malformed or of a taken name."""
    tool_listings: dict[str, dict[str, Any]] = field(default_factory=dict)
    unlisted: set[str] = field(default_factory=set)
    """The tools that the standard list leaves out. They still run by name."""

    def entries(self, kind: Kind) -> dict[str, Entry[Any]]:
        entries: dict[str, Entry[Any]] = getattr(self, kind)
        return entries

    def listing(self, kind: Kind) -> list[dict[str, Any]]:
        if kind == "tools":
            return list(self.tool_listings.values())
        return [entry.listing for entry in getattr(self, kind).values()]

    def why_hidden(self, kind: Kind, key: str) -> Missing | None:
        return next((h.why for h in self.hidden if (h.kind, h.key) == (kind, key)), None)


def build_catalog(
    plugins: Sequence[Plugin], detection: Detection, settings: HostSettings
) -> Catalog:
    findings = {name: f for found in detection.findings.values() for name, f in found.items()}
    found = MappingProxyType({n: f.value for n, f in findings.items() if isinstance(f, Found)})
    faults = {plugin.name: plugin.fault for plugin in plugins if isinstance(plugin.fault, str)}
    catalog = Catalog(detection, faults | dict(detection.errors))
    hints, working = [], {}
    for plugin in plugins:
        if plugin.fault or plugin.name in catalog.errors:
            continue
        try:
            collected = plugin.collect(found)
            _add_plugin(catalog, collected, findings, settings)
        except BrokenError as error:
            catalog.errors[plugin.name] = str(error)
        else:
            working[plugin.name] = collected
            hints += [(plugin.name, h) for h in collected.hints if found.keys() >= set(h.requires)]
    for owner, collected in working.items():
        _add_optional(catalog, owner, collected, findings, settings)
    catalog.hidden.extend(catalog.skipped)
    # Whoever chose one plugin, or the tools themselves, wants to see them all.
    has_several = len(working.keys() - {"host"}) > 1
    is_shortened = settings.tool_list == "standard" and has_several and not settings.tools
    if is_shortened:
        catalog.unlisted.update(_unneeded(catalog, found, settings))
    listed = catalog.tools.keys() - catalog.unlisted
    for name, entry in catalog.tools.items():
        # The owner's hints come first, so that they are the last to run out of room.
        ordered = sorted(hints, key=lambda pair: pair[0] != entry.owner)
        own = [hint for _, hint in ordered if hint.on == name]
        description = with_guidance(entry.item.description, own, listed)
        if is_shortened:
            entry.shorten()
        catalog.tool_listings[name] = entry.listing(description, not settings.read_only)
    return catalog


def _unneeded(catalog: Catalog, found: Capabilities, settings: HostSettings) -> Iterator[str]:
    for name, entry in catalog.tools.items():
        is_covered = any(other in catalog.tools for other in entry.item.covered_by)
        is_asked_for = entry.owner in (settings.plugins or ())
        has_work = is_asked_for or found.keys() >= set(entry.item.listed_with)
        if is_covered or not has_work:
            yield name


def _add_plugin(
    catalog: Catalog, collected: Collected, findings: Findings, settings: HostSettings
) -> None:
    """Add all of one plugin's entries to the catalog, or none if one of them clashes."""
    served: dict[Kind, dict[str, Entry[Any]]] = {kind: {} for kind in KINDS}
    hidden = []
    for kind in KINDS:
        for entry in getattr(collected, kind):
            if entry.item.optional:
                continue
            if why := _why_hidden(entry, findings, settings):
                hidden.append(Hidden(entry.owner, kind, entry.key, why))
            elif other := catalog.entries(kind).get(entry.key) or served[kind].get(entry.key):
                raise BrokenError(_clash(kind[:-1], entry.key, other.owner, entry.owner))
            else:
                served[kind][entry.key] = entry
    for kind in KINDS:
        catalog.entries(kind).update(served[kind])
    catalog.hidden.extend(h for h in hidden if h.key not in served[h.kind])


def _add_optional(
    catalog: Catalog, owner: str, collected: Collected, findings: Findings, settings: HostSettings
) -> None:
    """These come after every plugin's others, so that they take no name from them."""
    for kind in KINDS:
        served = catalog.entries(kind)
        for entry in getattr(collected, kind):
            if not entry.item.optional:
                continue
            if why := _why_hidden(entry, findings, settings):
                catalog.hidden.append(Hidden(owner, kind, entry.key, why))
            elif entry.key in served:
                taken = Missing(f"{served[entry.key].owner} already has that name.", "Rename one.")
                catalog.skipped.append(Hidden(owner, kind, entry.key, taken))
            else:
                served[entry.key] = entry
    for item, cause in collected.malformed:
        why = Missing(f"It is malformed: {cause}.")
        catalog.skipped.append(Hidden(owner, _kind_of(item), item.name, why))


def _kind_of(item: Contribution) -> Kind:
    if isinstance(item, Tool):
        return "tools"
    return "resources" if isinstance(item, Resource) else "prompts"


def _why_hidden(entry: Entry[Any], findings: Findings, settings: HostSettings) -> Missing | None:
    requires = sorted(entry.item.requires)
    if isinstance(entry, ToolEntry):
        # A compact list's own tools reach only what is served, and it is of no use without them.
        chosen = not settings.tools or (entry.owner == "host" and entry.key in COMPACT_TOOLS)
        if not chosen and not any(fnmatchcase(entry.key, glob) for glob in settings.tools):
            return Missing("It does not match --tools.", "Add it to --tools.")
        if any(fnmatchcase(entry.key, glob) for glob in settings.exclude_tools):
            return Missing("It matches --exclude-tools.", "Take it out of --exclude-tools.")
        if not entry.item.read_only:
            requires.append("host.writable")
    for name in requires:
        finding = findings.get(name) or Missing(
            f'It needs "{name}", which no loaded plugin provides.',
            "Install and load the plugin that provides it.",
        )
        if isinstance(finding, Missing):
            return finding
    return None


def _clash(what: str, name: str, first: str, second: str) -> str:
    return (
        f'The {what} "{name}" is declared by both {first} and {second}. '
        "Rename one, or load only one of them with --plugins."
    )
