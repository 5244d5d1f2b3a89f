"""The client's one connection, handed from each version of the server to the next."""

import json
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, BinaryIO, TypeVar

from mcp_host_devtools.dev.backend import Backend, Message

T = TypeVar("T")

_INTERNAL_ERROR = -32603
_SUBSCRIPTION = "io.modelcontextprotocol/subscriptionId"
_ACKNOWLEDGED = "notifications/subscriptions/acknowledged"


class Relay:
    """Passes messages both ways. A call ends in the version where it began."""

    def __init__(self, command: Sequence[str], output: BinaryIO) -> None:
        self._command = command
        self._output = output
        self._lock = threading.RLock()
        self._opening: Message | None = None
        """The request that settled the client's era: `initialize`, or else its first."""
        self._calls: dict[Any, Backend] = {}
        self._questions: dict[Any, Backend] = {}
        self._subscriptions: dict[Any, Message] = {}
        self._acknowledged: set[Any] = set()
        self._retired: set[Backend] = set()
        with self._lock:
            self._current = self._start()

    @property
    def is_down(self) -> bool:
        return self._current.ended

    def from_client(self, line: bytes) -> None:
        with self._lock:
            message = _parse(line)
            backend = self._route(message)
            backend.send_line(line)
            if backend.ended:
                self._fail_calls(backend)
            self._stop_idle()

    def probe(self, examine: Callable[[Backend], T]) -> T:
        """Examine the source as it is now, in a process that serves nobody."""
        backend = self._start()
        try:
            return examine(backend)
        finally:
            backend.stop()

    def reload(self, examine: Callable[[Backend], T]) -> T:
        """Start a new version, and hand the client over to it unless `examine` raises."""
        while True:
            opening, candidate = self._opening, self._start()
            try:
                if opening and opening["method"] == "initialize":
                    candidate.initialize(opening.get("params", {}))
                findings = examine(candidate)
            except BaseException:
                candidate.stop()
                raise
            with self._lock:
                if opening is not None and opening is self._opening:
                    self._switch_to(candidate)
                    return findings
                # Examining it has settled its era, and the client's may be the other one.
                candidate.stop()
                if self._opening is None:
                    self._switch_to(self._start())
                    return findings

    def close(self) -> None:
        with self._lock:
            backends = [self._current, *self._retired]
            for backend in backends:
                backend.stop()
        for backend in backends:
            backend.wait()

    def _start(self) -> Backend:
        return Backend(self._command, self._from_backend)

    def _route(self, message: Message) -> Backend:
        method, number = message.get("method"), message.get("id")
        if method is None:
            return self._questions.pop(number, self._current)
        if method == "notifications/cancelled":
            number = message.get("params", {}).get("requestId")
            self._forget_subscription(number)
            return self._calls.pop(number, self._current)
        if number is not None:
            self._calls[number] = self._current
            if method == "initialize" or self._opening is None:
                self._opening = message
            if method == "subscriptions/listen":
                self._subscriptions[number] = message
        return self._current

    def _from_backend(self, backend: Backend, message: Message | None) -> None:
        with self._lock:
            if message is None:
                self._fail_calls(backend)
            elif "method" not in message:
                self._respond(backend, message)
            elif backend is self._current or backend in self._retired:
                self._forward(backend, message)
            self._stop_idle()

    def _respond(self, backend: Backend, response: Message) -> None:
        number = response.get("id")
        if number is None or self._calls.get(number) is backend:
            self._calls.pop(number, None)
            self._forget_subscription(number)
            self._write(response)

    def _forward(self, backend: Backend, message: Message) -> None:
        if "id" in message:
            self._questions[message["id"]] = backend
        elif message["method"] == _ACKNOWLEDGED:
            number = message["params"]["_meta"][_SUBSCRIPTION]
            if number in self._acknowledged:  # by an earlier version
                return
            self._acknowledged.add(number)
        self._write(message)

    def _switch_to(self, backend: Backend) -> None:
        self._retired.add(self._current)
        self._current = backend
        for number, request in self._subscriptions.items():
            self._calls[number] = backend
            backend.send(request)
        self._stop_idle()
        for kind in ("tools", "resources", "prompts"):
            notice = {"method": f"notifications/{kind}/list_changed"}
            if self._opening and self._opening["method"] == "initialize":
                self._write(notice)
            for number in self._acknowledged & self._subscriptions.keys():
                if self._subscriptions[number]["params"]["notifications"].get(f"{kind}ListChanged"):
                    self._write(notice | {"params": {"_meta": {_SUBSCRIPTION: number}}})

    def _stop_idle(self) -> None:
        for backend in self._retired - set(self._calls.values()):
            self._retired.remove(backend)
            backend.stop()

    def _fail_calls(self, backend: Backend) -> None:
        """Subscriptions stay open, for the next version."""
        why = "The server has ended; see its stderr. `mcp-host dev` starts it again once it can."
        for number in [n for n in self._calls if n not in self._subscriptions]:
            self._respond(
                backend, {"id": number, "error": {"code": _INTERNAL_ERROR, "message": why}}
            )

    def _forget_subscription(self, number: Any) -> None:
        self._subscriptions.pop(number, None)
        self._acknowledged.discard(number)

    def _write(self, message: Message) -> None:
        with suppress(OSError):  # the client has gone, and its input ends too
            self._output.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            self._output.flush()


def _parse(line: bytes) -> Message:
    """Empty for what is not JSON-RPC, which is the server's to answer."""
    with suppress(ValueError, AttributeError):
        message: Message = json.loads(line)
        numbers = (message.get("id"), message.get("params", {}).get("requestId"))
        if all(isinstance(number, str | int | None) for number in numbers):
            return message
    return {}
