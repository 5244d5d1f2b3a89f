"""Marks in the environment of a server's processes: who started them, and from which file."""

import json
import os
import secrets
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import psutil

from mcp_host.mcp_servers import Server, StdioServer

# Not MCP_HOST_..., which a mounted mcp-host would read as settings.
_FILES = "MCP_MOUNT_FILES"
_MARKS = "MCP_MOUNT_MARKS"


def is_mounted_from(file: Path) -> bool:
    """A client's file often lists mcp-host itself, with the very setting that names the file."""
    return str(file) in _files()


def marked(server: Server, file: Path) -> Server:
    if not isinstance(server, StdioServer):
        return server
    marks = f"{os.environ.get(_MARKS, '')} {secrets.token_hex(16)}".strip()
    variables = {_FILES: json.dumps([*_files(), str(file)]), _MARKS: marks}
    return replace(server, env=server.env | variables)


def kill_descendants(server: Server) -> None:
    """End all that a marked server started. Once it has died, nothing else shows whose they are."""
    if not isinstance(server, StdioServer):
        return
    mark = server.env[_MARKS].split()[-1]
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if mark in process.environ().get(_MARKS, ""):
                process.kill()


def _files() -> list[str]:
    files: list[str] = json.loads(os.environ.get(_FILES) or "[]")
    return files
