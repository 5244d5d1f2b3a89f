"""The last step of a write: the draft takes the file's place, and the old content is kept."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from mcp_host.context import check_cancelled
from mcp_host.errors import ToolError
from mcp_host.storage.activity import Write, running, what_changed
from mcp_host.storage.readers import Readers
from mcp_host.storage.renaming import rename
from mcp_host.storage.versions import NotKeptError, VersionStore


def commit(
    draft: Path, file: Path, name: str, readers: Readers, store: VersionStore | None
) -> None:
    before = _state(file)
    with draft.open("r+b") as stream:
        os.fsync(stream.fileno())
    if before:
        _copy_rights(file, draft)
    with readers.replacing(file):
        kept, why_not_kept = None, ""
        if before and store and store.enabled:
            try:
                kept = store.prepare(file, draft, running().tool)
            except NotKeptError as error:
                why_not_kept = str(error)
        try:
            check_cancelled()
            # Waiting and copying take time, and the tool's own checks are behind it.
            if _state(file) != before:
                raise ToolError(
                    f"{name} was changed by another program meanwhile. {what_changed()} Try again."
                )
            rename(draft, file)
        except BaseException:
            if store and kept:
                store.discard(kept)
            raise
    running().writes.append(Write(name, kept, why_not_kept))
    if store and kept:
        store.confirm(kept, file)
    _sync_folder(file.parent)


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


def _sync_folder(folder: Path) -> None:
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
