"""What one server's names and URIs become here."""

import hashlib
import re
from dataclasses import dataclass
from urllib.parse import quote

_LONGEST_NAME = 64
WIDGET = "ui://"


@dataclass(frozen=True)
class Names:
    key: str
    prefix: str

    def name(self, theirs: str) -> str:
        """A name that every client takes."""
        whole = f"{self.prefix}_{theirs}" if self.prefix else theirs
        clean = re.sub(r"[^A-Za-z0-9_-]", "_", whole)
        if len(clean) <= _LONGEST_NAME and whole.isascii():
            return clean
        digest = hashlib.sha256(whole.encode(errors="replace")).hexdigest()[:8]
        return f"{clean[: _LONGEST_NAME - len(digest) - 1]}_{digest}"

    def uri(self, theirs: str) -> str:
        """For a URI or a template. A widget's page must stay at `ui://`, or no client shows it."""
        server = quote(self.key, safe="")
        if theirs.startswith(WIDGET):
            return f"{WIDGET}{server}/{theirs.removeprefix(WIDGET)}"
        return f"mount://{server}/{theirs}"


def their_uri(ours: str) -> str:
    rest = ours.split("/", 3)[3]
    return WIDGET + rest if ours.startswith(WIDGET) else rest
