"""Turning what a plugin returns into data that is safe to put on the wire."""

import dataclasses
import json
import re
import typing
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import PurePath
from typing import Any

from pydantic import BaseModel
from pydantic_core import PydanticSerializationError, from_json, to_json, to_jsonable_python

Block = dict[str, Any]

_SURROGATE = re.compile("[\ud800-\udfff]")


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
        items = value if isinstance(value, list | tuple) else [value]
        if any(is_content_type(type(item)) for item in items):
            return cls([to_block(item) for item in items])
        encoded = encode(_materialised(value))
        if not encoded.startswith(b"{"):
            encoded = b'{"result":%s}' % encoded
        return cls([{"type": "text", "text": encoded.decode()}], from_json(encoded))

    @classmethod
    def error(cls, message: str) -> "Reply":
        return cls([text_block(message)], is_error=True)

    @property
    def text(self) -> str:
        return "\n".join(block["text"] for block in self.content if block["type"] == "text")


def encode(value: Any) -> bytes:
    """Compact, valid JSON: decimals, NaN and infinity become strings."""
    try:
        return _to_json(value)
    except (PydanticSerializationError, UnicodeError):
        return _to_json(scrub(value))


def reply_bytes(value: object) -> int:
    """The room that JSON data takes in a reply, where it travels as data and again as text."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return len((text + json.dumps(text, ensure_ascii=False)).encode())


def scrub(value: Any) -> Any:
    """Replace lone surrogates, which file names can hold and which would end a stdio server."""
    if isinstance(value, str | PurePath):
        return _SURROGATE.sub("\ufffd", str(value))
    if isinstance(value, BaseModel):
        return scrub(value.model_dump(by_alias=True))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return scrub(dataclasses.asdict(value))
    if isinstance(value, Iterator):
        raise TypeError("a result with an iterator in it could not be encoded; return a list")
    if isinstance(value, dict):
        return {scrub(key): scrub(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [scrub(item) for item in value]
    return value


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


def is_content_type(annotation: Any) -> bool:
    """Whether a type is or holds an MCP content block, told without importing the SDK."""
    fields = getattr(annotation, "model_fields", ())
    is_block = "type" in fields and any(
        base.__module__.startswith("mcp_types") for base in annotation.__mro__
    )
    return is_block or any(map(is_content_type, typing.get_args(annotation)))


def _materialised(value: Any) -> Any:
    """Plain data. An iterator is run here, once, so that what it raises reaches the caller."""
    plain = partial(to_jsonable_python, inf_nan_mode="constants", bytes_mode="base64")
    try:
        return plain(value)
    except UnicodeError:  # in a key
        return plain(scrub(value))


def _to_json(value: Any) -> bytes:
    return to_json(value, inf_nan_mode="strings", bytes_mode="base64")
