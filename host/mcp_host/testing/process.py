"""A server in its own process, spoken to in raw JSON-RPC. Pipes show faults that memory hides."""

import json
import os
import subprocess
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, Self

from mcp_host.testing.session import Era, unpack

Json = dict[str, Any]

_CLIENT = {"name": "mcp-host-testing", "version": "1"}
_MODERN = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientInfo": _CLIENT,
    "io.modelcontextprotocol/clientCapabilities": {},
}


class ServerProcess:
    """Starts any stdio MCP server. A line on its stdout that is not JSON fails the test."""

    def __init__(
        self,
        command: Sequence[str | Path],
        *,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        era: Era = "modern",
        timeout: float = 60,
    ) -> None:
        self._errors = tempfile.TemporaryFile("a+b")  # noqa: SIM115 - closed in __exit__
        self._state = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        env = {"MCP_HOST_STATE_DIR": self._state.name, **(os.environ if env is None else env)}
        self.process = subprocess.Popen(
            command,
            cwd=cwd,
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
        )
        self.lines: list[bytes] = []
        """Everything that the server has written to stdout."""
        self.notifications: list[Json] = []
        self._replies: dict[Any, Json] = {}
        self._ended = False
        self._corrupt: list[bytes] = []
        self._timeout = timeout
        self._meta = _MODERN if era == "modern" else {}
        self._ids = count(1)
        self._arrived = threading.Condition()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        if era == "legacy":
            hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": _CLIENT}
            self.request("initialize", hello)
            self.notify("notifications/initialized")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        try:
            self.close()
        finally:
            self.process.kill()
            self.process.wait()
            self._errors.close()
            self._state.cleanup()

    @property
    def stderr(self) -> str:
        self._errors.seek(0)
        return self._errors.read().decode(errors="replace")

    def send(self, method: str, params: Mapping[str, Any] | None = None) -> int:
        """Send a request that asks for progress, and return its id without waiting."""
        number = next(self._ids)
        meta = {"_meta": {**self._meta, "progressToken": number}}
        self._write({"id": number, "method": method, "params": {**(params or {}), **meta}})
        return number

    def notify(self, method: str, params: Mapping[str, Any] | None = None) -> None:
        self._write({"method": method, "params": params or {}})

    def reply(self, number: int) -> Json:
        """Wait for the whole response, with its `result` or `error`."""
        self._wait(lambda: number in self._replies)
        return self._replies.pop(number)

    def request(self, method: str, params: Mapping[str, Any] | None = None) -> Any:
        response = self.reply(self.send(method, params))
        assert "result" in response, response
        return response["result"]

    def start(self, tool: str, /, **arguments: Any) -> int:
        """Begin a call, for `finish` or `cancel`."""
        return self.send("tools/call", {"name": tool, "arguments": arguments})

    def finish(self, number: int) -> Any:
        return unpack(self.reply(number)["result"])

    def cancel(self, number: int) -> None:
        self.notify("notifications/cancelled", {"requestId": number})

    def call(self, tool: str, /, **arguments: Any) -> Any:
        """As `Session.call`."""
        return self.finish(self.start(tool, **arguments))

    def tools(self) -> dict[str, Json]:
        return {tool["name"]: tool for tool in self.request("tools/list")["tools"]}

    def notification(self, method: str) -> Json:
        """Wait until a notification of this kind has come, and return the first."""
        self._wait(lambda: any(note["method"] == method for note in self.notifications))
        return next(note for note in self.notifications if note["method"] == method)

    def close(self) -> int:
        """Close the server's input, wait for it to end, and return its exit code."""
        assert self.process.stdin
        with suppress(OSError):
            self.process.stdin.close()
        code = self.process.wait(self._timeout)
        self._reader.join(self._timeout)
        assert not self._corrupt, f"Not JSON-RPC on stdout: {self._corrupt}"
        return code

    def _write(self, message: Json) -> None:
        assert self.process.stdin
        with suppress(BrokenPipeError):  # waiting for the reply then reports the server's stderr
            self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            self.process.stdin.flush()

    def _wait(self, happened: Callable[[], bool]) -> None:
        with self._arrived:
            self._arrived.wait_for(lambda: happened() or self._ended, self._timeout)
        assert happened(), f"The server {'ended' if self._ended else 'is silent'}:\n{self.stderr}"

    def _read(self) -> None:
        assert self.process.stdout
        with self.process.stdout as lines:
            for line in lines:
                with self._arrived:
                    self._file(line)
                    self._arrived.notify_all()
        with self._arrived:
            self._ended = True
            self._arrived.notify_all()

    def _file(self, line: bytes) -> None:
        self.lines.append(line)
        try:
            message = json.loads(line)
            if "method" in message:
                self.notifications.append(message)
            else:
                self._replies[message["id"]] = message
        except (ValueError, TypeError, KeyError):
            self._corrupt.append(line)
