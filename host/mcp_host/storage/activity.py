"""What the running call has read and written, so that the host can tell, or run it again."""

import time
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from mcp_host.context import caller_tag
from mcp_host.storage.versions import Slot


@dataclass(frozen=True)
class Write:
    name: str
    tool: str
    kept: Slot | None
    """None if it made a new file, or versions are off."""
    caller: str = field(default_factory=caller_tag)
    time: float = field(default_factory=time.monotonic)


class Place(NamedTuple):
    """Somewhere that is being written, as the error of a full disk names it."""

    name: str
    folder: Path | None = None
    advice: str = ""


@dataclass(eq=False)
class Activity:
    tool: str = ""
    holds_files: bool = False
    """Whether writers wait for this call to finish with the files that it reads."""
    reads: dict[Path, int] = field(default_factory=dict)
    """The inode that each file had when the call first asked for it."""
    overtaken: set[Path] = field(default_factory=set)
    """The files that another call replaced while this one was reading them."""
    cache_entries: dict[Path, Callable[[Path], bool]] = field(default_factory=dict)
    """Each entry used, with the function that drops it if it is damaged, and says so."""
    writes: list[Write] = field(default_factory=list)
    places: list[Place] = field(default_factory=list)


current: ContextVar[Activity] = ContextVar("mcp_host.activity")


def running() -> Activity:
    """Outside a call, one that nobody looks at."""
    return current.get(None) or Activity()


def what_changed(call: Activity | None = None) -> str:
    """The sentence that ends the error of a failed write."""
    names = list(dict.fromkeys(write.name for write in (call or running()).writes))
    if not names:
        return "Nothing was changed."
    return f"{len(names):,} file(s) had been written by then, first {names[0]}."
