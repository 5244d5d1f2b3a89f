"""The loop of requests and answers behind both commands."""

import asyncio
import io
import logging
import signal
import sys
from collections.abc import Mapping
from contextlib import aclosing, suppress
from importlib import import_module

import click

from mcp_host.mcp_servers import Server
from mcp_host_agent.agent import MCPAgent
from mcp_host_agent.client import MCPClient
from mcp_host_agent.errors import AgentError
from mcp_host_agent.options import ChatOptions
from mcp_host_agent.terminal import Terminal

_HELP = "/tools lists the tools, /clear forgets the chat, /quit ends it. Ctrl-C stops an answer."
_INTERRUPTED = 130


class Chat:
    """The event loop runs only during a turn. Between turns the prompt has the main thread, so
    line editing and Ctrl-C work as they do in any Python program."""

    def __init__(self, servers: Mapping[str, Server], options: ChatOptions) -> None:
        self._options = options
        self._terminal = Terminal()
        self._runner = asyncio.Runner()
        self._ending = False
        self._client = MCPClient(servers, timeout=options.timeout)
        self._agent = MCPAgent(
            self._client,
            options.model,
            base_url=options.base_url,
            approve=(lambda _call: True) if options.yes else self._terminal.approve,
            max_steps=options.max_steps,
            max_memory_chars=options.max_memory_chars,
        )

    def run(self) -> int:
        """Answer the request, or chat if there is none. Returns the exit code."""
        self._set_up_process()
        with self._runner:
            try:
                self._runner.run(self._client.__aenter__())
                if len(self._client.errors) == len(self._client.servers):
                    raise click.ClickException("No server is available.")
                if self._options.request is None:
                    return self._chat()
                return self._answer(self._options.request)
            except KeyboardInterrupt:
                return _INTERRUPTED
            finally:
                # Stopping the servers takes bounded time, and one left half stopped would stay.
                signal.signal(signal.SIGINT, signal.SIG_IGN)
                self._runner.run(self._client.__aexit__())

    def _set_up_process(self) -> None:
        def end(_number: int, _frame: object) -> None:
            self._ending = True
            signal.raise_signal(signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        for name in ("SIGTERM", "SIGHUP"):
            if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
                signal.signal(getattr(signal, name), end)
        for stream in (sys.stdin, sys.stdout):
            if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
                stream.reconfigure(encoding="utf-8", errors="replace")
        # The SDK logs a traceback for each stray line that a server prints.
        logging.getLogger("mcp").setLevel(logging.CRITICAL)

    def _chat(self) -> int:
        if self._terminal.is_interactive:
            with suppress(ImportError):
                import_module("readline")  # gives input() editing and history
            self._terminal.note(f"{self._options.model} on {', '.join(self._client.servers)}")
            self._terminal.note(_HELP)
        exit_code = 0
        while not self._ending:
            try:
                line = self._terminal.read().strip()
                if line in ("/quit", "/exit"):
                    break
                exit_code = max(exit_code, self._handle_line(line))
            except EOFError:
                break
            except KeyboardInterrupt:
                if self._ending or not self._terminal.is_interactive:
                    raise
                self._terminal.note("\n/quit ends the chat.")
        if self._ending:
            return _INTERRUPTED
        return 0 if self._terminal.is_interactive else exit_code

    def _handle_line(self, line: str) -> int:
        if line == "/clear":
            self._agent.forget()
            self._terminal.note("Forgotten.")
        elif line == "/tools":
            tools = self._runner.run(self._client.list_tools())
            self._terminal.note(", ".join(tool.name for tool in tools))
        elif line.startswith("/") and line[1:].isalpha():
            self._terminal.note(_HELP)
        elif line:
            return self._answer(line)
        return 0

    def _answer(self, request: str) -> int:
        try:
            self._runner.run(self._stream(request))
        except AgentError as error:
            self._terminal.note(f"Error: {error}", "red")
            return 1
        except KeyboardInterrupt:
            self._terminal.note("Stopped.")
            # The rest of a script may depend on the request that was stopped.
            if not self._terminal.is_interactive:
                self._ending = True
            return _INTERRUPTED
        self._terminal.end_line()
        return 0

    async def _stream(self, request: str) -> None:
        async with aclosing(self._agent.stream(request)) as events:
            async for event in events:
                self._terminal.show(event)
