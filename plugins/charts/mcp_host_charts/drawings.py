"""Drawings kept for the widget, which fetches one in parts because a reply must be small."""

import base64
import gzip
import json
import secrets
from typing import Annotated, Any, NoReturn

from pydantic import Field

from mcp_host import Cache, Host, Result, ToolError

META_KEY = "mcp-host/charts"

_KIND = "charts.drawing"
_ENVELOPE_BYTES = 200


def keep(cache: Cache, drawing: dict[str, Any]) -> str:
    """Return its key, which cannot be guessed."""
    key = secrets.token_hex(12)
    packed = base64.b64encode(gzip.compress(json.dumps(drawing).encode(), 5)).decode()
    cache.value(_KIND, None, lambda: packed, key=key)
    return key


def fetch_chart(host: Host, key: str, offset: Annotated[int, Field(ge=0)] = 0) -> Result[None]:
    """For the widget of create_chart."""
    packed: str = host.cache.value(_KIND, None, _gone, key=key)
    size = max(1, host.max_media_bytes - _ENVELOPE_BYTES)
    part = {"part": packed[offset : offset + size], "length": len(packed)}
    return Result(None, content=["A part of a chart."], meta={META_KEY: part})


def _gone() -> NoReturn:
    raise ToolError("This chart is no longer kept. Call create_chart again.")
