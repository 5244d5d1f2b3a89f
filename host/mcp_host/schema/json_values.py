"""Python values as JSON that is safe to put on the wire."""

import dataclasses
import json
import re
import typing
from collections.abc import Iterator
from functools import partial
from pathlib import PurePath
from typing import Any

from pydantic import BaseModel
from pydantic_core import PydanticSerializationError, to_json, to_jsonable_python

_SURROGATE = re.compile("[\ud800-\udfff]")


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


def is_content_type(annotation: Any) -> bool:
    """Whether a type is or holds an MCP content block, told without importing the SDK."""
    fields = getattr(annotation, "model_fields", ())
    is_block = "type" in fields and any(
        base.__module__.startswith("mcp_types") for base in annotation.__mro__
    )
    return is_block or any(map(is_content_type, typing.get_args(annotation)))


def is_tool_result(annotation: Any) -> bool:
    """Whether a type is the SDK's `CallToolResult`, told without importing the SDK."""
    return any(
        base.__name__ == "CallToolResult" and base.__module__.startswith("mcp_types")
        for base in getattr(annotation, "__mro__", ())
    )


def materialise(value: Any) -> Any:
    """Plain data. An iterator is run here, once, so that what it raises reaches the caller."""
    plain = partial(to_jsonable_python, inf_nan_mode="constants", bytes_mode="base64")
    try:
        return plain(value)
    except UnicodeError:  # in a key
        return plain(scrub(value))


def _to_json(value: Any) -> bytes:
    return to_json(value, inf_nan_mode="strings", bytes_mode="base64")
