"""The last step of a write: the draft takes the file's place, and the old content is kept."""

import os
import shutil
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from mcp_host.context import unless_cancelled
from mcp_host.errors import ToolError
from mcp_host.storage.activity import Write, running, what_changed
from mcp_host.storage.readers import Readers
from mcp_host.storage.renaming import patiently
from mcp_host.storage.syncing import sync_file, sync_folder
from mcp_host.storage.versions import Slot, VersionStore


def commit(
    draft: Path,
    file: Path,
    name: str,
    readers: Readers,
    store: VersionStore | None,
    on_written: Callable[[Write], None],
) -> None:
    """All that takes time comes before the rename: a caller who cancels after it hears nothing."""
    call, before, kept = running(), _state(file), None

    def replace() -> None:
        # Waiting and copying take time, and the tool's own checks are behind it.
        if _state(file) != before:
            raise ToolError(
                f"{name} was changed by another program meanwhile. {what_changed()} Try again."
            )
        with unless_cancelled():
            os.replace(draft, file)
            call.writes.append(Write(name, call.tool, kept))
            on_written(call.writes[-1])

    sync_file(draft)
    if before:
        _copy_rights(file, draft)
    with readers.replacing(file):
        if before and store and store.enabled:
            kept = _keep(file, draft, name, store)
        try:
            patiently(replace)
        except BaseException:
            if store and kept:
                store.discard(kept)
            raise
    if store and kept:
        store.confirm(kept, file)
    threading.Thread(target=sync_folder, args=[file.parent]).start()


def _keep(file: Path, draft: Path, name: str, store: VersionStore) -> Slot:
    call = running()
    try:
        spared = {write.kept for write in call.writes if write.kept}
        return store.prepare(file, draft, call.tool, spared)
    except OSError as error:
        raise ToolError(
            f"{name} was not replaced, because its old content cannot be kept for undo: "
            f"{error.strerror} in {store.top}. {what_changed()} Make room there, or set "
            "host.state_dir. The setting host.keep_versions=false writes without undo."
        ) from error


def _state(file: Path) -> tuple[int, int, int] | None:
    """Not a `FileIdentity`, which the link to a kept version would change."""
    try:
        status = file.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def _copy_rights(file: Path, draft: Path) -> None:
    old = file.stat()
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(draft, old.st_uid, old.st_gid)
    shutil.copymode(file, draft)
