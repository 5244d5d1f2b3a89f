"""One version of the plugins: a `mcp-host run` process, spoken to in raw JSON-RPC."""

import json
import subprocess
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from itertools import count
from typing import Any

Message = dict[str, Any]

_TIMEOUT_SECONDS = 60
_OWN_ID = "mcp-host-dev-"
_MODERN = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientInfo": {"name": "mcp-host-dev", "version": "1"},
    "io.modelcontextprotocol/clientCapabilities": {},
}


class BackendError(Exception):
    """Why a version cannot serve."""


class Backend:
    """`deliver` gets each message that is meant for the client, and None when the process ends."""

    def __init__(
        self, command: Sequence[str], deliver: Callable[["Backend", Message | None], None]
    ) -> None:
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._deliver = deliver
        self._numbers = count()
        self._pending: dict[str, Future[Message | None]] = {}
        self._meta: Message = {"_meta": _MODERN}
        self.ended = False
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def send(self, message: Message) -> None:
        self.send_line(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    def send_line(self, line: bytes) -> None:
        assert self._process.stdin
        with suppress(OSError, ValueError):  # it has ended, which `_read` reports
            self._process.stdin.write(line)
            self._process.stdin.flush()

    def initialize(self, params: Message) -> None:
        """Repeat a legacy client's `initialize`. A connection stays in the era that it began in."""
        self._meta = {}
        self.request("initialize", params)
        self.send({"method": "notifications/initialized"})

    def request(self, method: str, params: Message) -> Any:
        """A request of our own, whose answer the client never sees."""
        number = f"{_OWN_ID}{next(self._numbers)}"
        answer = self._pending[number] = Future()
        self.send({"id": number, "method": method, "params": params | self._meta})
        try:
            response = None if self.ended else answer.result(_TIMEOUT_SECONDS)
        except TimeoutError:
            raise BackendError(f"It was silent for {_TIMEOUT_SECONDS} seconds.") from None
        if response is None:
            raise BackendError("It did not start, for the reason above.")
        if "error" in response:
            raise BackendError(response["error"]["message"])
        return response["result"]

    def stop(self) -> None:
        """Close its input, on which the host ends by itself."""
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.close()

    def wait(self) -> None:
        """After `stop`: pass on its last messages, and make sure that it has ended."""
        self._reader.join(5)
        self._process.kill()

    def _read(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines, suppress(ValueError):  # a last line may be cut short
            for message in map(json.loads, lines):
                if "method" not in message and message.get("id") in self._pending:
                    self._pending.pop(message["id"]).set_result(message)
                else:
                    self._deliver(self, message)
        self._process.wait()
        self.ended = True
        for answer in list(self._pending.values()):
            answer.set_result(None)
        self._deliver(self, None)
