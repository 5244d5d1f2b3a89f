"""Reports, help and results as text for a terminal."""

import json
import os
import re
import sys
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TextIO

import click

from mcp_host.cli.options import RunOptions, started
from mcp_host.loading.discovery import HOW_TO_INSTALL

if TYPE_CHECKING:
    from mcp_host.loading.status import Status

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_NUMBER = re.compile(r"-?\d+([.,]\d{3})*([.,]\d+)?|")


def printable(text: str) -> str:
    """Spell out control characters, so that a cell cannot command the terminal."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


@contextmanager
def own_stdout() -> Iterator[TextIO]:
    """Standard output as UTF-8 for the command alone: what plugins print goes to stderr."""
    sys.stdout.flush()
    with open(os.dup(1), "w", encoding="utf-8") as out:
        os.dup2(2, 1)
        try:
            yield out
        finally:
            sys.stdout.flush()
            os.dup2(out.fileno(), 1)


def complete_tool(_context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    with own_stdout(), started(RunOptions()) as engine:
        return [name for name in engine.catalog.tools if name.startswith(typed)]


def plugin_lines(status: "Status", *, settings: bool) -> Iterator[str]:
    mode = " (read-only)" if status["read_only"] else ""
    yield f"mcp-host {status['version']}{mode}"
    yield f"Folders: {', '.join(status['roots']) or 'none; pass --root DIR'}"
    if not status["plugins"]:
        yield f"No plugins are installed. {HOW_TO_INSTALL}"
    entries: list[Mapping[str, Any]] = list(status["plugins"])
    if settings:
        entries.append(status["host"])
    for plugin in entries:
        origin = f" ({plugin['distribution']} {plugin['version']})" if "version" in plugin else ""
        yield f"\n{plugin['name']}: {plugin['state'].replace('_', ' ')}{origin}"
        for label, text in _details(plugin, settings):
            if text:
                yield textwrap.fill(
                    f"{label}: {text}".strip(),
                    100,
                    initial_indent="  ",
                    subsequent_indent="    ",
                    break_long_words=False,
                    break_on_hyphens=False,
                )
    if settings:
        cache = status["cache"]
        yield f"\nCache: {cache['folder']} ({cache['size_bytes'] / 1e6:,.1f} MB)"


def _details(plugin: Mapping[str, Any], settings: bool) -> Iterator[tuple[str, str]]:
    for key in ("error", "reason", "fix"):
        yield key, plugin.get(key, "")
    for key in ("tools", "resources", "prompts", "middleware"):
        yield key, ", ".join(plugin.get(key, ()))
    hidden: dict[str, list[str]] = {}
    for item in plugin.get("hidden", ()):
        hidden.setdefault(f"{item['reason']} {item['fix']}", []).append(item["name"])
    for why, names in hidden.items():
        yield "hidden", f"{', '.join(names)}. {why}"
    if settings:
        findings = plugin.get("capabilities", {})
        yield "found", ", ".join(name for name, finding in findings.items() if finding["found"])
        for name, finding in findings.items():
            if not finding["found"]:
                yield "missing", f"{name}. {finding['reason']} {finding['fix']}"
        values = plugin.get("settings", {}).items()
        yield "settings", ", ".join(f"{key}={_json(value)}" for key, value in values)


def tool_help(listing: Mapping[str, Any]) -> str:
    paragraphs = [textwrap.fill(line, 100) for line in listing["description"].split("\n")]
    arguments = list(_argument_lines(listing["inputSchema"], "  "))
    return "\n".join(
        [listing["name"], "", *paragraphs, "", "Arguments:", *(arguments or ["  none"])]
    )


def _argument_lines(schema: Mapping[str, Any], indent: str) -> Iterator[str]:
    for name, given in schema.get("properties", {}).items():
        part = given if isinstance(given, dict) else {}  # `true` is a schema too
        notes = [type_name(part)]
        if name in schema.get("required", ()):
            notes.append("required")
        if "default" in part:
            notes.append(f"default {_json(part['default'])}")
        line = f"{name} ({', '.join(notes)})  {part.get('description', '')}"
        yield textwrap.fill(line, 100, initial_indent=indent, subsequent_indent=indent + "    ")
        inner = (part.get(key) for key in ("items", "additionalProperties"))
        yield from _argument_lines(
            next((p for p in inner if isinstance(p, dict)), part), indent + "  "
        )


def type_name(part: Mapping[str, Any]) -> str:
    if "enum" in part:
        return " | ".join(map(str, part["enum"]))
    if part.get("type") == "array" and isinstance(part.get("items", {}), dict):
        return f"list of {type_name(part.get('items', {}))}"
    types = part.get("type", "any")
    return types if isinstance(types, str) else " or ".join(types)


def result_text(data: Mapping[str, Any]) -> str:
    """Lists of rows as tables, then the other keys a line each."""
    tables, lines = [], []
    for key, value in data.items():
        if key == "columns" and data.get("rows"):  # the table's header shows them
            continue
        if table := _as_rows(value, data.get("columns") if key == "rows" else None):
            tables.append(_table(table) + "\n")
        elif key in ("warnings", "result") and isinstance(value, list):
            label = "warning: " if key == "warnings" else ""
            lines += [f"{label}{_cell(item)}" for item in value]
        elif key == "truncation":
            lines.append(
                f"truncation: {value.get('message') if isinstance(value, dict) else value}"
            )
        else:
            lines.append(f"{key}: {value if isinstance(value, str) else _json(value)}")
    return "\n".join([*tables, *lines])


def _as_rows(items: Any, columns: Any) -> list[list[Any]] | None:
    from mcp_host.calls.results import as_table

    return as_table(items, columns) if isinstance(items, list) and items else None


def _table(rows: list[list[Any]]) -> str:
    import tabulate

    tabulate.MIN_PADDING = 0  # a header is no wider than its name
    header, *body = [[printable(_cell(value)) for value in row] for row in rows]
    alignment = [_alignment(cells) for cells in zip(*body, strict=True)]
    return tabulate.tabulate(
        body, header, colalign=alignment, disable_numparse=True, preserve_whitespace=True
    )


def _alignment(cells: Sequence[str]) -> str:
    return "right" if all(map(_NUMBER.fullmatch, cells)) else "left"


def _cell(value: Any) -> str:
    if value is None:
        return ""
    text = value if isinstance(value, str) else _json(value)
    return text.replace("\n", "\\n").replace("\t", "\\t")


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
