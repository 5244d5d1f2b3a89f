"""A server's replies, in the forms that the host takes."""

import json
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Any

from mcp import types

from mcp_host import Result
from mcp_host_mount.names import Names

Json = dict[str, Any]

_OF_ONE_CONNECTION = "io.modelcontextprotocol/"


def tool_result(result: types.CallToolResult, names: Names, max_bytes: int) -> Result[Any]:
    blocks = [renamed(block, names) for block in result.content]
    data = result.structured_content
    if data is None and not result.is_error and (table := _large_json(blocks, max_bytes)):
        data, blocks = table, []
    return Result(data, content=blocks, meta=passed_on(result.meta), is_error=result.is_error)


def resource_result(result: types.ReadResourceResult, names: Names) -> Result[None]:
    blocks = [types.EmbeddedResource(resource=content) for content in result.contents]
    return Result(None, content=[renamed(block, names) for block in blocks])


def renamed(block: types.ContentBlock, names: Names) -> types.ContentBlock:
    """The block with the URI under which the host reads it. A web address stays as it is."""
    if isinstance(block, types.ResourceLink) and not block.uri.startswith("https://"):
        return block.model_copy(update={"uri": names.uri(block.uri)})
    if isinstance(block, types.EmbeddedResource):
        resource = block.resource.model_copy(update={"uri": names.uri(block.resource.uri)})
        return block.model_copy(update={"resource": resource})
    return block


def passed_on(meta: Mapping[str, Any] | None) -> Json:
    return {k: v for k, v in (meta or {}).items() if not k.startswith(_OF_ONE_CONNECTION)}


def _large_json(blocks: list[types.ContentBlock], max_bytes: int) -> Any:
    """Many servers send a table only as JSON text. As data, it is cut at a row and saved as CSV."""
    match blocks:
        case [types.TextContent(text=text)] if (
            len(json.dumps(text, ensure_ascii=False)) > max_bytes
        ):
            with suppress(ValueError, RecursionError):
                data = json.loads(text, parse_float=Decimal)
                return data if isinstance(data, list | dict) else None
    return None
