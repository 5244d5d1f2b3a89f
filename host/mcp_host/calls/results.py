"""Turning what a plugin returns into a reply."""

from dataclasses import dataclass
from typing import Any

from pydantic_core import from_json

from mcp_host.schema.json_values import encode, is_content_type, is_tool_result, materialise, scrub

Block = dict[str, Any]


@dataclass(frozen=True)
class Reply:
    """A tool's answer as MCP carries it."""

    content: list[Block]
    data: dict[str, Any] | None = None
    is_error: bool = False

    @classmethod
    def of(cls, value: Any) -> "Reply":
        if value is None or isinstance(value, str):
            return cls([text_block("Done." if value is None else value)])
        if is_tool_result(type(value)):
            return cls._from_sdk(value)
        items = value if isinstance(value, list | tuple) else [value]
        if any(is_content_type(type(item)) for item in items):
            return cls([to_block(item) for item in items])
        encoded = encode(materialise(value))
        if not encoded.startswith(b"{"):
            encoded = b'{"result":%s}' % encoded
        return cls([{"type": "text", "text": encoded.decode()}], from_json(encoded))

    @classmethod
    def _from_sdk(cls, result: Any) -> "Reply":
        data = result.structured_content
        if data is not None:
            data = from_json(encode(data))
        return cls([to_block(item) for item in result.content], data, bool(result.is_error))

    @classmethod
    def error(cls, message: str) -> "Reply":
        return cls([text_block(message)], is_error=True)

    @property
    def text(self) -> str:
        return "\n".join(block["text"] for block in self.content if block["type"] == "text")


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
