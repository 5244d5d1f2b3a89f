"""The tool list that one caller gets: standard, full or compact."""

from collections.abc import Mapping
from typing import Any

from mcp_host.loading.catalog import CALL_WRITE, COMPACT_TOOLS, Catalog
from mcp_host.loading.entries import ToolEntry
from mcp_host.loading.settings import HostSettings
from mcp_host.schema.json_values import encode
from mcp_host.schema.single_types import with_single_types

Listing = dict[str, Any]

MOST_TOOLS = 12
MOST_BYTES = 12_000


def tool_list(
    catalog: Catalog, settings: HostSettings, *, writable: bool = True, has_apps: bool = True
) -> list[Listing]:
    listings = {}
    for name, listing in full_list(catalog, writable=writable).items():
        if name in catalog.unlisted or (is_for_widgets_only(listing) and not has_apps):
            continue
        if settings.separate_writes:
            listing = _without_writing(catalog.tools[name], listing)
        listings[name] = listing
    if settings.tool_list == "compact":
        listings = compact_list(catalog, listings)
    return list(listings.values())


def full_list(catalog: Catalog, *, writable: bool) -> dict[str, Listing]:
    """What the caller may call. One who may only read is shown what a read-only server shows."""
    if writable:
        return catalog.tool_listings
    listings = {}
    for name, entry in catalog.tools.items():
        if entry.item.read_only:
            description = catalog.tool_listings[name]["description"]
            listings[name] = entry.listing(description, writable=False)
    return listings


def compact_list(catalog: Catalog, listings: Mapping[str, Listing]) -> dict[str, Listing]:
    """Its own tools, the widgets' tools, and then the tools of highest priority that still fit."""
    wanted = [catalog.tools[name] for name in listings if _rank(catalog.tools[name]) > (0, 0, 0)]
    chosen: dict[str, Listing] = {}
    for entry in sorted(wanted, key=_rank, reverse=True):
        listing = dict(listings[entry.key])
        listing["inputSchema"] = with_single_types(listing["inputSchema"])
        listing.pop("outputSchema", None)
        if len(chosen) < MOST_TOOLS and len(encode([*chosen.values(), listing])) <= MOST_BYTES:
            chosen[entry.key] = listing
    return chosen


def is_for_widgets_only(listing: Listing) -> bool:
    visibility = _ui(listing.get("_meta")).get("visibility")
    return isinstance(visibility, list) and "model" not in visibility


def _without_writing(entry: ToolEntry, listing: Listing) -> Listing:
    """A reading tool as one that cannot write, for clients that ask before any tool that can."""
    tool = entry.item
    if not (tool.read_only and tool.writes_with) or listing["annotations"]["readOnlyHint"]:
        return listing
    arguments = dict(listing["inputSchema"].get("properties", {}))
    moved = []
    for name in [*sorted(tool.writes_with), "overwrite"]:
        if name in arguments:
            about = arguments.pop(name).get("description", "").rstrip(".")
            moved.append(f"{name} ({about})" if about else name)
    advice = f"To save, call it through {CALL_WRITE}, where it also takes {', '.join(moved)}."
    reading = entry.listing(f"{listing['description']}\n{advice}", writable=False)
    return reading | {"inputSchema": listing["inputSchema"] | {"properties": arguments}}


def _rank(entry: ToolEntry) -> tuple[bool, bool, int]:
    # A widget does not show through another tool, and some clients let it call only listed ones.
    has_widget = bool(entry.item.widget or _ui(entry.item.meta))
    return entry.owner == "host" and entry.key in COMPACT_TOOLS, has_widget, entry.item.priority


def _ui(meta: Mapping[str, Any] | None) -> Mapping[str, Any]:
    ui = (meta or {}).get("ui")
    return ui if isinstance(ui, Mapping) else {}
