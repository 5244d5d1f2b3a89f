"""Appending hints to tool descriptions."""

import re
from collections.abc import Collection, Iterable

from mcp_host.contributions import Hint
from mcp_host.schema.json_values import scrub

MAX_TEXT_BYTES = 2000
"""Some clients cut descriptions and server instructions at 2 kB."""

_HEADINGS = {
    "use_when": "USE WHEN",
    "pattern": "COMMON PATTERN",
    "caution": "CAUTION",
    "performance": "PERFORMANCE",
}
_REFERENCE = re.compile(r"\[\[([A-Za-z_][\w-]*)\]\]")


def with_guidance(description: str, hints: Iterable[Hint], served: Collection[str]) -> str:
    """Add each hint that names only served tools, for as long as there is room."""
    kept: list[Hint] = []
    for hint in hints:
        if hint not in kept and all(name in served for name in _REFERENCE.findall(hint.text)):
            longer = _render(description, [*kept, hint])
            if len(longer.encode()) <= MAX_TEXT_BYTES:
                kept.append(hint)
    return _render(description, kept)


def _render(description: str, hints: list[Hint]) -> str:
    lines = [description]
    for kind, heading in _HEADINGS.items():
        if texts := [_REFERENCE.sub(r"\1", hint.text) for hint in hints if hint.kind == kind]:
            lines.append(f"{heading}: {' '.join(texts)}")
    return str(scrub("\n".join(lines).strip()))
