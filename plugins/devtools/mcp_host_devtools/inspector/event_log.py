"""What has happened, for every open page: messages with their timings, and open questions."""

import json
import secrets
import time
from collections import deque
from itertools import count
from typing import Any, Literal

from mcp_host_devtools.connection import Json

Direction = Literal["sent", "received"]

_MAX_ENTRIES = 500
_MAX_BODY_BYTES = 200_000


class EventLog:
    """Pages poll it. A stream for each would use up a browser's six connections to one address."""

    def __init__(self) -> None:
        self._launch = secrets.token_hex(8)
        self._revision = 1
        self._catalog_revision = 1
        self._entries: deque[Json] = deque(maxlen=_MAX_ENTRIES)
        self._numbers = count(1)
        self._unanswered: dict[tuple[Direction, Any], tuple[Json, float]] = {}
        self._questions: dict[str, Json] = {}

    def news(self, launch: str = "", revision: int = 0) -> Json | None:
        """What a page lacks that has seen this revision of this launch. None if nothing."""
        seen = revision if launch == self._launch else 0
        if seen == self._revision:
            return None
        return {
            "launch": self._launch,
            "revision": self._revision,
            "catalog_revision": self._catalog_revision,
            "changed": [entry for entry in self._entries if entry["revision"] > seen],
            "kept": [entry["number"] for entry in self._entries],
            "questions": self._questions,
        }

    def catalog_changed(self) -> None:
        self._catalog_revision = self._revise()

    def open_question(self, question: str, params: Json) -> None:
        self._questions[question] = params
        self._revise()

    def close_question(self, question: str) -> None:
        del self._questions[question]
        self._revise()

    def clear(self) -> None:
        self._entries.clear()
        self._revise()

    def add_stderr(self, line: str) -> None:
        self._add({"kind": "stderr", "title": line[:_MAX_BODY_BYTES]})

    def message(self, direction: Direction, message: Json) -> None:
        """A response, and progress, join the entry of their request."""
        params = message.get("params", {})
        if "method" not in message:
            asker: Direction = "received" if direction == "sent" else "sent"
            failed = "error" in message or message["result"].get("isError")
            self._finish((asker, message.get("id")), "error" if failed else "ok", message)
            return
        if message["method"] == "notifications/progress" and self._add_progress(params):
            return
        subject = params.get("name") or params.get("uri") or ""
        entry: Json = {"kind": direction, "title": f"{message['method']} {subject}".strip()}
        entry["message"] = _body(message)
        entry["progress_token"] = (params.get("_meta") or {}).get("progressToken")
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

    def _revise(self) -> int:
        self._revision += 1
        return self._revision

    def _add(self, entry: Json) -> None:
        entry |= {"number": next(self._numbers), "time": time.time(), "revision": self._revise()}
        self._entries.append(entry)

    def _add_progress(self, params: Json) -> bool:
        """False if no request asked for it."""
        token = params.get("progressToken")
        running = (entry for entry, _ in self._unanswered.values())
        for entry in (*running, *reversed(self._entries)):
            if token is not None and entry.get("progress_token") == token:
                notices = entry.get("progress", {}).get("notices", 0) + 1
                entry["progress"] = {"notices": notices, "last": _body(params)}
                entry["revision"] = self._revise()
                return True
        return False

    def _finish(self, key: tuple[Direction, Any], outcome: str, response: Json | None) -> None:
        if key not in self._unanswered:
            return
        entry, began = self._unanswered.pop(key)
        entry |= {"outcome": outcome, "milliseconds": (time.perf_counter() - began) * 1000}
        if response:
            entry |= {"response": _body(response), "bytes": size(response)}
        entry["revision"] = self._revise()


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
