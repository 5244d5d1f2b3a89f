"""Turning what a plugin returns into a reply."""

import base64
from dataclasses import dataclass
from typing import Any

from pydantic_core import from_json

from mcp_host.contributions import WIDGET_SCHEME, Result
from mcp_host.schema.json_values import encode, is_content_type, is_tool_result, materialise, scrub

Block = dict[str, Any]

_BLOCK_KEYS = {
    "text": {"text"},
    "image": {"data", "mimeType"},
    "audio": {"data", "mimeType"},
    "resource": {"resource"},
    "resource_link": {"uri", "name"},
}


@dataclass(frozen=True)
class Reply:
    """A tool's answer as MCP carries it."""

    content: list[Block]
    data: dict[str, Any] | None = None
    is_error: bool = False
    meta: dict[str, Any] | None = None

    @classmethod
    def of(cls, value: Any) -> "Reply":
        if value is None or isinstance(value, str):
            return cls([text_block("Done." if value is None else value)])
        if isinstance(value, Result):
            return cls._from_result(value)
        if is_tool_result(type(value)):
            return cls._from_sdk(value)
        items = value if isinstance(value, list | tuple) else [value]
        if any(is_content_type(type(item)) for item in items):
            return cls([to_block(item) for item in items])
        return cls._from_data(value)

    @classmethod
    def _from_data(cls, value: Any) -> "Reply":
        encoded = encode(materialise(value))
        if not encoded.startswith(b"{"):
            encoded = b'{"result":%s}' % encoded
        return cls([{"type": "text", "text": encoded.decode()}], from_json(encoded))

    @classmethod
    def _from_result(cls, result: Result[Any]) -> "Reply":
        items = result.content if isinstance(result.content, list | tuple) else [result.content]
        blocks = [_given_block(item) for item in items]
        data = None
        if result.data is not None:
            structured = cls._from_data(result.data)
            data = structured.data
            # Some clients show a model only the blocks.
            if not any(block["type"] == "text" for block in blocks):
                blocks = [*structured.content, *blocks]
        meta = _plain(dict(result.meta)) if result.meta else None
        return cls(blocks, data, bool(result.is_error), meta)

    @classmethod
    def _from_sdk(cls, result: Any) -> "Reply":
        blocks = [to_block(item) for item in result.content]
        data, meta = _plain(result.structured_content), _plain(result.meta)
        return cls(blocks, data, bool(result.is_error), meta)

    @classmethod
    def error(cls, message: str) -> "Reply":
        return cls([text_block(message)], is_error=True)

    @property
    def text(self) -> str:
        return "\n".join(block["text"] for block in self.content if block["type"] == "text")


def as_result(value: Any) -> Result[Any]:
    """What a function returned, in one form and with its data held once, for a middleware.

    A text that repeats the data is left out, so that changing the data leaves no stale copy.
    """
    reply = Reply.of(value)
    if reply.data is None:
        content = reply.content
    elif isinstance(value, Result) or is_tool_result(type(value)):
        content = [block for block in reply.content if not repeats(block, reply.data)]
    else:
        content = []
    return Result(reply.data, content=content, meta=reply.meta, is_error=reply.is_error)


def repeats(block: Block, data: dict[str, Any]) -> bool:
    """Whether a block is the data as JSON text, or as the one value that the data wraps."""
    if block["type"] != "text":
        return False
    forms = [data, *data.values()] if len(data) == 1 else [data]
    try:
        return block["text"] in forms or from_json(block["text"]) in forms
    except ValueError:
        return False


def is_media(block: Block) -> bool:
    """Whether a block is for looking at or listening to, and so costs a model no text."""
    if block["type"] == "resource":
        return is_media_resource(block["resource"])
    return block["type"] in ("image", "audio")


def is_media_resource(content: dict[str, Any]) -> bool:
    if content.get("uri", "").startswith(WIDGET_SCHEME):
        return True
    return str(content.get("mimeType")).startswith(("image/", "audio/"))


def as_table(items: list[Any], columns: Any) -> list[list[Any]] | None:
    """A header and rows, if the items are objects, or arrays as wide as `columns`."""
    if all(isinstance(item, dict) for item in items):
        names = list(dict.fromkeys(name for item in items for name in item))
        return [names, *([item.get(name) for name in names] for item in items)]
    if isinstance(columns, list) and all(
        isinstance(item, list) and len(item) == len(columns) for item in items
    ):
        return [[c.get("name") if isinstance(c, dict) else c for c in columns], *items]
    return None


def text_block(text: str) -> Block:
    return {"type": "text", "text": scrub(text)}


def to_block(item: Any) -> Block:
    if not is_content_type(type(item)):
        return text_block(item if isinstance(item, str) else encode(item).decode())
    block: Block = from_json(encode(item.model_dump(by_alias=True, exclude_none=True)))
    return block


def _given_block(item: Any) -> Block:
    """A block may be a plain dict, so that a plugin need not import the SDK."""
    if isinstance(item, str) or is_content_type(type(item)):
        return to_block(item)
    if not isinstance(item, dict) or item.get("type") not in _BLOCK_KEYS:
        raise TypeError(f"a Result's content holds texts and content blocks, not {item!r:.60}")
    if missing := _BLOCK_KEYS[item["type"]] - item.keys():
        raise TypeError(f"a block of type {item['type']} needs {' and '.join(sorted(missing))}")
    if item.keys() == {"type", "text"}:
        return text_block(item["text"])
    if isinstance(item.get("data"), bytes):
        item = item | {"data": base64.b64encode(item["data"]).decode()}
    block: Block = _plain(item)
    return block


def _plain(value: Any) -> Any:
    return from_json(encode(value))
