"""Running a function again when a write beside it, or a damaged cache entry, spoilt its run."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from mcp_host.errors import ToolError, describe
from mcp_host.storage import activity
from mcp_host.storage.activity import Activity, Place
from mcp_host.storage.space import explaining_no_room
from mcp_host.storage.workspace import Workspace

T = TypeVar("T")

_MOST_RUNS = 5


def run_reader(function: Callable[[], T], workspace: Workspace) -> T:
    """For a function that changes nothing. Its answer comes from one state of each file.

    The first run holds up no writer. A later one holds its files, so it is usually the last.
    """
    call = activity.running()
    for _ in range(_MOST_RUNS):
        try:
            result = _run_with_sound_cache(function, call, workspace, may_repeat=True)
        except Exception:
            replaced = _replaced_files(call)
            if call.writes or not replaced:
                raise
        else:
            replaced = _replaced_files(call)
            if call.writes or not replaced:
                return result
        call.holds_files = True
        call.overtaken.clear()
        call.reads.clear()
    raise ToolError(
        f"{workspace.display(min(replaced))} was replaced each of the {_MOST_RUNS} times that it "
        "was read. Try again when the writing has stopped."
    )


def run_writer(
    function: Callable[[], T], workspace: Workspace, *, holds_files: bool, is_local: bool
) -> T:
    """For a function that may have effects which must not happen twice, so writers wait for it."""
    call = activity.running()
    call.holds_files = holds_files
    try:
        return _run_with_sound_cache(function, call, workspace, may_repeat=is_local)
    except ToolError as error:
        if not call.overtaken:
            raise
        raise ToolError(
            f"Another call to this server replaced {workspace.display(min(call.overtaken))} while "
            f"this one was reading it. {activity.what_changed()} Try again."
        ) from error


def _run_with_sound_cache(
    function: Callable[[], T], call: Activity, workspace: Workspace, *, may_repeat: bool
) -> T:
    """Checksums are slow, so they are compared only after a failure."""
    with workspace._readers.watching(call), explaining_no_room(Place("a working file")):
        try:
            return function()
        except Exception as error:
            used = list(call.cache_entries.items())
            dropped = [entry for entry, drop_if_damaged in used if drop_if_damaged(entry)]
            if not dropped:
                raise
            if call.writes or not may_repeat:
                raise ToolError(
                    f"{describe(error)}\nA damaged copy in the cache may be the cause. "
                    "It has been removed, so try again."
                ) from error
        return function()


def _replaced_files(call: Activity) -> set[Path]:
    """A new inode shows the writes of other servers too."""
    replaced = set(call.overtaken)
    for file, inode in list(call.reads.items()):
        with suppress(OSError):
            if file.stat().st_ino != inode:
                replaced.add(file)
    return replaced
