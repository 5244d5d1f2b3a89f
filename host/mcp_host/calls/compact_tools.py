"""The three tools of a compact list, through which a model finds and calls all the others."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from mcp_host.context import why_read_only
from mcp_host.contributions import Paging, Tool
from mcp_host.errors import ToolError, did_you_mean
from mcp_host.loading.catalog import CALL_READ, CALL_WRITE, COMPACT_TOOLS, Catalog
from mcp_host.loading.tool_list import Listing, full_list, is_for_widgets_only
from mcp_host.middleware import Call
from mcp_host.schema.arguments import decode

_MOST_FOUND = 5
_CALL_SCHEMA = {
    "type": "object",
    "properties": {
        "name": {"type": "string"},
        "arguments": {"type": "object", "description": "As in that tool's inputSchema."},
    },
    "required": ["name"],
}


def _refuse_nesting(name: str, arguments: object = None) -> None:
    raise ToolError(f"Call {name} itself, with the name of another tool.")


# ChatGPT drops these tools without a title. The dispatcher runs the calls that they carry.
CALL_WRITE_TOOL = Tool(
    _refuse_nesting,
    name=CALL_WRITE,
    title="Call a tool that writes",
    description="Call another tool so that it creates, changes or deletes data.",
    input_schema=_CALL_SCHEMA,
)


class CompactTools:
    def __init__(self, catalog: Callable[[], Catalog]) -> None:
        self._catalog = catalog

    def tools(self) -> Sequence[Tool]:
        return [
            Tool(
                self.find_tools,
                title="Find tools",
                read_only=True,
                open_world=False,
                paging=Paging("tools"),
            ),
            Tool(
                _refuse_nesting,
                name=CALL_READ,
                title="Call a tool that reads",
                description="Call a tool from find_tools. Refuses any call that would write.",
                read_only=True,
                input_schema=_CALL_SCHEMA,
            ),
        ]

    def find_tools(self, query: str = "", plugin: str = "") -> dict[str, Any]:
        """Only some tools are listed. Find the others, with their arguments, for any other job.

        Args:
            query: A few words for the job, such as "delete rows", or a tool's name.
            plugin: Look only in this plugin. With no query, list its tools; with neither, all.
        """
        catalog = self._catalog()
        listings: dict[str, Listing] = {}
        plugins: dict[str, list[str]] = {}
        for name, listing in full_list(catalog, writable=not why_read_only()).items():
            if name not in COMPACT_TOOLS and not is_for_widgets_only(listing):
                owner = catalog.tools[name].owner
                plugins.setdefault(owner, []).append(name)
                if plugin in ("", owner):
                    listings[name] = listing
        if plugin and plugin not in plugins:
            raise ToolError(
                f'No plugin "{plugin[:100]}" serves tools.{did_you_mean(plugin[:100], plugins)} '
                f"Plugins: {', '.join(plugins)}."
            )
        if query.strip():
            return _found(query.strip(), listings, catalog)
        advice = "Pass a tool's name as the query to get its arguments."
        if plugin:
            return {"tools": [_brief(listing) for listing in listings.values()], "message": advice}
        return {"plugins": plugins, "message": advice}


def inner_call(given: Mapping[str, Any]) -> Call | None:
    """What `call_read_tool` or `call_write_tool` carries. None if it is called wrongly."""
    try:
        inner = decode(given, _CALL_SCHEMA)
    except ToolError:
        return None
    if inner["name"] in (CALL_READ, CALL_WRITE):
        return None
    return Call("tool", inner["name"], inner.get("arguments", {}))


def _found(query: str, listings: dict[str, Listing], catalog: Catalog) -> dict[str, Any]:
    from mcp_host.calls.search import search

    if query in listings:
        return {"tools": [_whole(listings[query], catalog)]}
    matches = search(query, listings)[:_MOST_FOUND]
    if any(match.fits for match in matches):
        return {"tools": [_whole(listings[match.name], catalog) for match in matches]}
    return {
        "tools": [],
        "message": "No tool fits these words. Name the operation rather than the data, or leave "
        "out the query to see every tool. host_status says why a tool is hidden.",
        "nearest": [_brief(listings[match.name]) for match in matches],
    }


def _brief(listing: Listing) -> dict[str, str]:
    return {"name": listing["name"], "description": listing["description"].split("\n")[0][:200]}


def _whole(listing: Listing, catalog: Catalog) -> Listing:
    tool = catalog.tools[listing["name"]].item
    if listing["annotations"]["readOnlyHint"]:
        caller = CALL_READ
    elif tool.read_only:
        caller = f"{CALL_READ}, or {CALL_WRITE} with {' or '.join(sorted(tool.writes_with))}"
    else:
        caller = CALL_WRITE
    shown = {key: listing[key] for key in ("name", "description", "inputSchema", "annotations")}
    return shown | {"call_with": caller}
