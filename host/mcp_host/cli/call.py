"""`mcp-host call`."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from mcp_host.cli.listing import json_option
from mcp_host.cli.options import RunOptions, run_options, started
from mcp_host.cli.render import complete_tool, own_stdout, printable, result_text

if TYPE_CHECKING:
    from mcp_host.calls.results import Reply

_EXAMPLES = """\b
Examples:
  mcp-host call preview_csv path=sales.csv limit=5 columns=region,amount
  mcp-host call inspect_csv path=sales.csv options.delimiter=semicolon
  mcp-host call query_csv path=sales.csv 'sort=[{"column":"amount"}]'
"""


@click.command(epilog=_EXAMPLES)
@click.argument("tool", shell_complete=complete_tool)
@click.argument("pairs", metavar="[KEY=VALUE]...", nargs=-1)
@run_options
@json_option
def call(tool: str, pairs: Sequence[str], options: RunOptions, as_json: bool) -> None:
    """Run one tool: a table on a terminal, JSON when piped.

    Write lists and objects as JSON. A list of texts may also be a,b,c, and a part of an object
    may be set as key.part=value. `mcp-host tools TOOL` shows the arguments. A tool's error goes
    to stderr, with exit code 1.
    """
    import asyncio

    from mcp_host.calls.dispatcher import Dispatcher
    from mcp_host.calls.notes import without_note
    from mcp_host.cli.terminal import TerminalChannel
    from mcp_host.server.process import until_signalled

    with own_stdout() as out, started(options) as engine:
        engine.background.wait(until=lambda: tool in engine.catalog.tools)
        schema = engine.catalog.tool_listings.get(tool, {}).get("inputSchema", {})
        given = parse_pairs(pairs, schema.get("properties", {}))
        with TerminalChannel() as channel:
            reply = asyncio.run(until_signalled(Dispatcher(engine).call_tool(tool, given, channel)))
        if reply is None:
            raise click.Abort
        if reply.is_error:
            raise click.ClickException(printable(reply.text))
        reply, note = without_note(reply)
        if note:
            click.echo(printable(note), err=True)
        # Without color, click strips escape codes.
        click.echo(_output(reply, as_json=as_json, terminal=out.isatty()), out, color=True)


def _output(reply: "Reply", *, as_json: bool, terminal: bool) -> str:
    from mcp_host.schema.json_values import encode

    if reply.data is not None and terminal and not as_json:
        return printable(result_text(reply.data))
    if any(block["type"] != "text" for block in reply.content):
        structured = {} if reply.data is None else {"structuredContent": reply.data}
        return json.dumps({"content": reply.content, **structured})
    if reply.data is not None:
        return encode(reply.data).decode()
    return printable(reply.text) if terminal else reply.text


def parse_pairs(pairs: Sequence[str], properties: Mapping[str, Any]) -> dict[str, Any]:
    """Values stay text here; the host decodes them where the schema wants no string."""
    given: dict[str, Any] = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not equals:
            raise click.UsageError(f'"{pair}" needs the form key=value.')
        value = _parse_value(text, properties.get(key, {}))
        *parents, last = [key] if key in properties else key.split(".", 2)
        target = given
        for parent in parents:
            target = target.setdefault(parent, {})
            if not isinstance(target, dict):
                raise click.UsageError(f'"{parent}" is given both whole and in parts.')
        if last in target:
            raise click.UsageError(f'"{key}" is given twice.')
        target[last] = value
    return given


def _parse_value(text: str, schema: Mapping[str, Any]) -> Any:
    from mcp_host.schema.json_schema import types_of

    types = types_of(schema)
    is_json_list = text.lstrip().startswith("[")
    if is_json_list and {"string", "array"} <= set(types):  # the host would take it for a string
        with suppress(ValueError):
            value = json.loads(text)
            if all(isinstance(item, str) for item in value):
                return value
    items = schema.get("items")
    holds_objects = isinstance(items, dict) and items.get("type") == "object"
    if schema.get("type") == "array" and not holds_objects and not is_json_list:
        return text.split(",")
    return text
