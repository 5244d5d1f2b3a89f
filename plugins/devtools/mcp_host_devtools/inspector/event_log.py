"""What has happened, for every open page: messages with their timings, and other events."""

import asyncio
import json
import time
from collections import deque
from collections.abc import AsyncIterator
from itertools import count
from typing import Any, Literal

from mcp_host_devtools.connection import Json

Direction = Literal["sent", "received"]

_MAX_ENTRIES = 500
_MAX_BODY_BYTES = 200_000


class EventLog:
    def __init__(self) -> None:
        self._entries: deque[Json] = deque(maxlen=_MAX_ENTRIES)
        self._numbers = count(1)
        self._unanswered: dict[tuple[Direction, Any], tuple[Json, float]] = {}
        self._subscribers: set[asyncio.Queue[Json | None]] = set()

    async def subscribe(self) -> AsyncIterator[Json]:
        """The log so far, then each event as it comes."""
        queue: asyncio.Queue[Json | None] = asyncio.Queue()
        self._subscribers.add(queue)
        try:
            yield {"event": "history", "entries": list(self._entries)}
            while event := await queue.get():
                yield event
        finally:
            self._subscribers.remove(queue)

    def publish(self, event: str, **details: Any) -> None:
        for queue in self._subscribers:
            queue.put_nowait({"event": event, **details})

    def close(self) -> None:
        for queue in self._subscribers:
            queue.put_nowait(None)

    def clear(self) -> None:
        self._entries.clear()
        self.publish("cleared")

    def add_stderr(self, line: str) -> None:
        self._add({"kind": "stderr", "title": line[:_MAX_BODY_BYTES]})

    def message(self, direction: Direction, message: Json) -> None:
        """A response joins the entry of its request."""
        params = message.get("params", {})
        if "method" not in message:
            asker: Direction = "received" if direction == "sent" else "sent"
            failed = "error" in message or message["result"].get("isError")
            self._finish((asker, message.get("id")), "error" if failed else "ok", message)
            return
        subject = params.get("name") or params.get("uri") or ""
        entry: Json = {"kind": direction, "title": f"{message['method']} {subject}".strip()}
        entry["message"] = _body(message)
        if _is_routine(message["method"], params):
            entry["routine"] = True
            earlier = (
                e for e in self._entries if e.get("routine") and e["title"] == entry["title"]
            )
            if replaced := next(earlier, None):
                self._entries.remove(replaced)
        if "id" in message:
            entry["outcome"] = "open"
            self._unanswered[direction, message["id"]] = (entry, time.perf_counter())
        self._add(entry)
        if message["method"] == "notifications/cancelled":
            self._finish((direction, params.get("requestId")), "cancelled", None)

    def _add(self, entry: Json) -> None:
        entry |= {"number": next(self._numbers), "time": time.time()}
        self._entries.append(entry)
        self.publish("entry", entry=entry)

    def _finish(self, key: tuple[Direction, Any], outcome: str, response: Json | None) -> None:
        if key not in self._unanswered:
            return
        entry, began = self._unanswered.pop(key)
        entry |= {"outcome": outcome, "milliseconds": (time.perf_counter() - began) * 1000}
        if response:
            entry |= {"response": _body(response), "bytes": size(response)}
        self.publish("entry", entry=entry)


def _is_routine(method: str, params: Json) -> bool:
    """What the page asks by itself. Only the latest of each kind is kept."""
    is_status = (params.get("name"), params.get("arguments")) == ("host_status", {"detail": True})
    return is_status or method.endswith("/list") or method == "completion/complete"


def size(value: Any) -> int:
    """Bytes of compact JSON."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return len(text.encode(errors="replace"))


def _body(message: Json) -> Json | str:
    length = size(message)
    return (
        message if length <= _MAX_BODY_BYTES else f"{length:,} bytes, too many to keep in the log"
    )
