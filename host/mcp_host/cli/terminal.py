"""Progress and questions for a person who runs a tool by hand."""

import asyncio
import sys
import time
from typing import Any, Self

import click

from mcp_host.calls.runner import Channel
from mcp_host.cli.render import printable
from mcp_host.context import Progress, Question
from mcp_host.loading.threads import in_thread
from mcp_host.schema.arguments import check, decode


class TerminalChannel(Channel):
    def __init__(self) -> None:
        self._redraws = sys.stderr.isatty()
        self._shown_at = float("-inf")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        if self._redraws:
            click.echo("\r\x1b[K", err=True, nl=False)

    async def progress(self, progress: Progress) -> None:
        amount = (
            f"{progress.done / progress.total:.0%}" if progress.total else f"{progress.done:,g}"
        )
        line = printable(f"{progress.message or 'Working'}: {amount}")
        if self._redraws:
            click.echo(f"\r\x1b[K{line}", err=True, nl=False)
        elif time.monotonic() - self._shown_at >= 1:
            self._shown_at = time.monotonic()
            click.echo(line, err=True)

    async def ask(self, question: Question) -> dict[str, Any] | None:
        if not sys.stdin.isatty():
            return await super().ask(question)
        return await asyncio.wrap_future(in_thread(lambda: _prompt(question)))


def _prompt(question: Question) -> dict[str, Any] | None:
    click.echo(printable(question.message), err=True)
    typed: dict[str, Any] = {}
    try:
        for name, part in question.schema.get("properties", {}).items():
            label = printable(part.get("description", name))
            if part.get("type") == "boolean":
                typed[name] = click.confirm(label, default=part.get("default", False), err=True)
            elif text := click.prompt(label, default=str(part.get("default", "")), err=True):
                typed[name] = text
    except click.Abort:
        return None
    answer: dict[str, Any] = check(decode(typed, question.schema), question.schema, None)
    return answer
