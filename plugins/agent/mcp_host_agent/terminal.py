"""What the person sees. The model's text goes to stdout, and everything else to stderr."""

import asyncio
import json
import re
import shutil
import signal
import sys

import click

from mcp_host_agent.events import Event, Token, ToolCall, ToolResult

# Control characters, and those that reorder text: either could disguise what is being approved.
_UNSAFE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class Terminal:
    def __init__(self) -> None:
        self.is_interactive = all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr))
        self._mid_line = False

    def show(self, event: Event) -> None:
        match event:
            case Token(text):
                click.echo(_escape_controls(text.replace("\r", "")), nl=False)
                self._mid_line = not text.endswith("\n")
            case ToolCall(name=name, arguments=arguments):
                self.note(_truncate(" ".join([f"  [{name}]", *_pairs(arguments)])))
            case ToolResult(text=text, is_error=True):
                self.note(_truncate(f"    {' '.join(text[:1000].split())}"), color="yellow")

    def note(self, text: str, color: str | None = None) -> None:
        self.end_line()
        click.secho(_escape_controls(text), err=True, fg=color, dim=color is None)

    def end_line(self) -> None:
        if self._mid_line:
            click.echo()
            self._mid_line = False

    def read(self) -> str:
        """The next request. Raises EOFError when there are no more."""
        if sys.stdin is None:
            raise EOFError
        if not self.is_interactive:
            return input().removeprefix("\ufeff")
        if sys.stdout.isatty():
            return input("\n> ")
        click.echo("\n> ", err=True, nl=False)
        return input()

    async def approve(self, call: ToolCall) -> bool:
        if not self.is_interactive:
            self.note("    Declined, as there is no terminal to ask on. --yes allows it.", "yellow")
            return False
        _discard_typing()
        lines = [f"{call.name} may change your data:", *_pairs(call.arguments)]
        self.note("\n  ".join(lines), "cyan")
        # The event loop's handler would only note a Ctrl-C, and leave the question waiting.
        stop_turn = signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            click.echo("Allow it? [y/N] ", err=True, nl=False)
            return sys.stdin.readline().strip().lower() in ("y", "yes")
        except KeyboardInterrupt:
            pass
        finally:
            signal.signal(signal.SIGINT, stop_turn)
        signal.raise_signal(signal.SIGINT)
        return await asyncio.Future[bool]()  # until the turn's cancellation arrives


def _discard_typing() -> None:
    """A "y" that was typed or pasted before the question would allow a call that nobody saw."""
    if sys.platform == "win32":
        import msvcrt

        while msvcrt.kbhit():
            msvcrt.getwch()
    else:
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)


def _pairs(arguments: dict[str, object]) -> list[str]:
    return [f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in arguments.items()]


def _truncate(line: str) -> str:
    width = max(shutil.get_terminal_size((120, 0)).columns, 40) - 1
    return line if len(line) <= width else f"{line[: width - 3]}..."


def _escape_controls(text: str) -> str:
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)
