"""Keeping derived schemas from one launch to the next, for a plugin that has `cache_schemas`."""

import json
import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import pydantic

from mcp_host.context import Context
from mcp_host.contributions import Contribution, Result, Tool
from mcp_host.loading.discovery import Installed
from mcp_host.loading.entries import Schemas
from mcp_host.schema.signatures import Signature
from mcp_host.storage.cache import Cache
from mcp_host.storage.identity import FileIdentity

# No plugin is imported before this module is.
_LAUNCHED_NS = time.time_ns()


def cached_schemas(
    store: Cache,
    origin: Installed,
    settings: pydantic.BaseModel | None,
    items: Sequence[Contribution],
) -> list[Schemas | None]:
    """One for each item, or None where its entry must make its own."""
    # Whatever is wrong with a schema comes up again when its entry is made, and is reported there.
    with suppress(Exception):
        code = [*_files_of("mcp_host"), *_files_of(origin.module.partition(".")[0])]
        # A file that changed since the launch may not be the one that was imported.
        if all(max(file.mtime_ns, file.ctime_ns) < _LAUNCHED_NS for _, file in code):
            names = [(type(item).__name__, item.name, item.input_schema is None) for item in items]
            chosen = settings and settings.model_dump_json()
            key = json.dumps([sys.version, pydantic.VERSION, code, chosen, names])
            return store.value("schemas", None, lambda: list(map(_derive, items)), key=key)
    return [None] * len(items)


def _derive(item: Contribution) -> Schemas | None:
    if item.input_schema is not None:
        return None
    signature = Signature.of(item.function, Context, None)
    output = signature.output_schema(Result) if isinstance(item, Tool) else None
    return Schemas(input=signature.input_schema, output=output)


@cache
def _files_of(name: str) -> list[tuple[str, FileIdentity]]:
    """The source files of an imported package or module."""
    return [(path, FileIdentity.of(Path(path))) for path in sorted(_sources(name))]


def _sources(name: str) -> Iterator[str]:
    module = sys.modules[name]
    if not hasattr(module, "__path__"):
        yield str(module.__file__)
    for package in getattr(module, "__path__", ()):
        for folder, inner, names in os.walk(package):
            inner[:] = [one for one in inner if one != "__pycache__"]
            yield from (os.path.join(folder, one) for one in names if one.endswith(".py"))
