"""The checks that every plugin should pass."""

import io
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mcp_host.testing.session import name_of

if TYPE_CHECKING:
    from mcp_host.calls.engine import Engine
    from mcp_host.loading.entries import Entry, ToolEntry

# Cursor allows 60 characters for the server's name and the tool's together.
_LONGEST_NAME = 40


def check_plugin(plugin: Any, *, settings: Mapping[str, Any] | None = None) -> None:
    """Start the plugin on an empty folder, and raise `AssertionError` with all that is wrong.

    Hidden tools are checked too, as long as the hooks return them.
    """
    from mcp_host.calls.engine import Engine

    with tempfile.TemporaryDirectory() as root, tempfile.TemporaryDirectory() as cache:
        given = {"host.roots": [root], "host.cache_dir": cache, "host.state_dir": cache}
        given |= settings or {}
        with (
            redirect_stdout(io.StringIO()) as printed,
            closing(Engine(given, objects={name_of(plugin): plugin})) as engine,
        ):
            problems = list(engine.catalog.errors.values()) or list(_problems(engine))
        if printed.getvalue():
            problems.append("It prints while starting; use logging.")
        problems += [f"Starting it left {left.name} in the root." for left in Path(root).iterdir()]
    if problems:
        raise AssertionError("\n- ".join([f"{name_of(plugin)} breaks the contract:", *problems]))


def _problems(engine: "Engine") -> Iterator[str]:
    from mcp_host.contributions import Found, Missing

    [plugin] = engine.plugins
    if isinstance(plugin.fault, Missing):
        yield f"{plugin.fault.reason} Pass settings= to check_plugin."
        return
    findings = engine.catalog.detection.findings
    for name, finding in findings[plugin.name].items():
        if "." not in name:
            yield f'The capability "{name}" needs a dotted name, such as "{plugin.name}.{name}".'
        if isinstance(finding, Missing) and not (finding.reason and finding.fix):
            yield f'The missing capability "{name}" needs a reason and a fix.'
    if plugin.detect() != findings[plugin.name]:
        yield "mcp_detect answers differently each time, so the catalog would never settle."
    every = {**findings["host"], **findings[plugin.name]}
    collected = plugin.collect({name: f.value for name, f in every.items() if isinstance(f, Found)})
    entries: list[Entry[Any]] = [*collected.tools, *collected.resources, *collected.prompts]
    for entry in entries:
        if not entry.item.description:
            yield f"{entry.key} has no description; give its function a docstring."
        yield from (
            f'{entry.key} requires "{name}", which is never reported Found or Missing.'
            for name in entry.item.requires
            if name.partition(".")[0] in (plugin.name, "host") and name not in every
        )
    for tool in collected.tools:
        hints = "".join(hint.text for hint in collected.hints if hint.on == tool.key)
        yield from (f"{tool.key}: {problem}." for problem in _tool_problems(tool, hints))
        widget = tool.item.widget
        if widget and all(page.match(widget) is None for page in collected.resources):
            yield f'{tool.key} has the widget "{widget}", which mcp_resources does not return.'


def _tool_problems(tool: "ToolEntry", hints: str) -> Iterator[str]:
    from jsonschema import Draft202012Validator

    from mcp_host.loading.guidance import MAX_TEXT_BYTES
    from mcp_host.schema.json_schema import lint

    schema = tool.signature.input_schema
    if len(tool.key) > _LONGEST_NAME:
        yield f"its name is longer than {_LONGEST_NAME} characters"
    if len((tool.item.description + hints).encode()) > MAX_TEXT_BYTES - 60:
        yield "its description and hints pass the 2 kB that clients keep"
    yield from lint(schema)
    meta = Draft202012Validator(Draft202012Validator.META_SCHEMA)
    yield from (error.message for error in meta.iter_errors(schema))
    offset = tool.item.paging and tool.item.paging.offset
    for name in (*tool.item.writes_with, offset):
        if name and name not in schema.get("properties", {}):
            yield f'it has no argument "{name}"'
