"""`qsv-mcp`: this plugin alone, with the folders and limits of qsv's own server."""

import json
import os
import sys
from contextlib import suppress

from mcp_host import launch

# Variables that set something of the host's, and the factor from their unit to ours.
_HOST_SETTINGS = {
    "QSV_MCP_OPERATION_TIMEOUT_MS": ("host.timeout_seconds", 1 / 1000),
    "QSV_MCP_CONVERTED_LIFO_SIZE_GB": ("host.cache_max_bytes", 1 << 30),
}


def main() -> None:
    allowed = os.environ.get("QSV_MCP_ALLOWED_DIRS", "")
    others = allowed.split(os.pathsep)
    if allowed.lstrip().startswith("["):
        with suppress(ValueError):
            others = json.loads(allowed)
    has_root = any(word.startswith(("--root", "--config")) for word in sys.argv[1:])
    working = os.environ.get("QSV_MCP_WORKING_DIR") or None
    if not (working or has_root or allowed):
        working = "${DOWNLOADS}"
    settings = {}
    for variable, (setting, factor) in _HOST_SETTINGS.items():
        if text := os.environ.get(variable):
            try:
                settings[setting] = max(1, round(float(text) * factor))
            except (ValueError, OverflowError):
                sys.exit(f'{variable} must be a number, not "{text}".')
    launch("qsv", roots=[working, *others], settings=settings)
