"""One set of names for the tools, prompts and resources of several servers."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

SEPARATOR = "__"


class Entry(NamedTuple):
    server: str
    item: Any
    """A tool, prompt, resource or template, under the name that its server gave it."""

    @property
    def qualified(self) -> str:
        return f"{self.server}{SEPARATOR}{self.item.name}"


class Names:
    """A name is `server__name` where two servers share it, and otherwise as it came."""

    def __init__(self, lists: Mapping[str, Sequence[Any]]) -> None:
        self.entries: list[Entry] = []
        owners: Counter[str] = Counter()
        for server, items in lists.items():
            self.entries += [Entry(server, item) for item in items]
            owners.update({item.name for item in items})
        shared = {name for name, count in owners.items() if count > 1}
        # A plain name may look like another's qualified name, and must not hide it.
        self._taken = shared | {entry.qualified for entry in self.entries}

    def of(self, entry: Entry) -> str:
        return entry.qualified if entry.item.name in self._taken else entry.item.name

    def listed(self, entry: Entry) -> Any:
        return entry.item.model_copy(update={"name": self.of(entry)})

    def find(self, name: str) -> list[Entry]:
        """What the name may mean, once for each server. A qualified name is always accepted."""
        found = [entry for entry in self.entries if entry.qualified == name]
        if not found:
            found = [entry for entry in self.entries if entry.item.name == name]
        return list({entry.server: entry for entry in found}.values())
