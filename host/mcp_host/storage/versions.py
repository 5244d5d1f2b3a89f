"""What a file held before each write, kept in the user's state folder.

This is users' data: later releases must read it. docs/undo.md describes the format.
"""

import hashlib
import json
import os
import re
import shutil
import stat
import threading
import time
from collections.abc import Container, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from mcp_host.errors import ToolError
from mcp_host.storage.syncing import sync_file, sync_folder

FORMAT = 1

_NAME = re.compile(r"(\d+)-([0-9a-f]{32})-(\d+)-(\d+)\.json")
_DAY_NS = 86_400 * 10**9


class Slot(NamedTuple):
    """One version's files. Their name says all that trimming needs, so it opens none of them."""

    time_ns: int
    key: str
    number: int
    size: int
    folder: Path

    def file(self, suffix: str) -> Path:
        return self.folder / f"{self.time_ns}-{self.key}-{self.number}-{self.size}{suffix}"

    def record(self) -> dict[str, Any]:
        record: dict[str, Any] = json.loads(self.file(".json").read_bytes())
        return record

    def save(self, record: dict[str, Any]) -> None:
        """In place and in one write: truncating or renaming over it would make ext4 flush it."""
        descriptor = os.open(self.file(".json"), os.O_WRONLY | os.O_CREAT, 0o600)
        with open(descriptor, "wb") as stream:
            stream.write(json.dumps(record).encode().ljust(os.fstat(descriptor).st_size))

    def content(self) -> Path | None:
        """The kept bytes, if the write that they were kept for has happened."""
        if self.file(".data").exists():
            return self.file(".data")
        # The writer is at work, or was killed. Until it replaces the file, this may be a link to
        # the very file, which changes with it.
        with suppress(OSError, ValueError):
            record = self.record()
            live = Path(record["path"])
            is_replaced = not live.exists() or live.stat().st_ino != record["replaced"]["inode"]
            if is_replaced and self.file(".pending").exists():
                return self.file(".pending")
        return None

    def remove(self) -> None:
        for suffix in (".data", ".pending", ".tmp", ".json"):
            with suppress(OSError):
                self.file(suffix).unlink()


@dataclass(frozen=True)
class Version:
    """What a file held until a tool replaced it."""

    path: Path
    number: int
    """Counts up for each file, and is never used twice."""
    replaced_at: datetime
    tool: str
    """Empty if the write was not part of a call."""
    size_bytes: int
    _slot: Slot = field(repr=False)

    def _copy_to(self, draft: Path) -> None:
        content, record = self._slot.content(), self._slot.record()
        if content is None:
            raise ToolError(f"Version {self.number} of {self.path.name} has just expired.")
        shutil.copyfile(content, draft)
        if (content.stat().st_size, content.stat().st_mtime_ns) != (
            self.size_bytes,
            record["replaced"]["mtime_ns"],
        ):
            raise ToolError(
                f"Version {self.number} of {self.path.name} was altered after it was kept, perhaps "
                f"by a program that still had the file open. Nothing was changed. It is in "
                f"{content}, for the user to look at."
            )
        if not self.path.exists():
            draft.chmod(record["mode"])

    def _is_current(self) -> bool:
        """Whether the file is still as the write that replaced this version left it."""
        written: dict[str, int] = self._slot.record()["written"]
        return written.items() <= _stamp(self.path.stat(), with_ctime=True).items()


class VersionStore:
    """A write calls `prepare`, replaces the file, then calls `confirm`, all under the file's lock.

    Past `max_bytes` or `max_days` the oldest versions go, but never those of the running call.
    """

    def __init__(
        self, state_dir: Path, *, enabled: bool = True, max_bytes: int, max_days: float
    ) -> None:
        self.top = (state_dir / "versions").resolve()
        self.enabled = enabled
        self._folder = self.top / f"v{FORMAT}"
        self._numbers = self._folder / "numbers"
        self._max_bytes = max_bytes
        self._max_age_ns = max_days * _DAY_NS
        self._lock = threading.Lock()
        self._listed: list[Slot] = []
        self._counted: int | None = None

    def versions(self, file: Path | None = None) -> Iterator[Version]:
        """Those of one file or of all, newest first."""
        key = _key(file) if file else None
        for slot in reversed(self._slots()):
            if key not in (None, slot.key) or self._is_expired(slot) or not slot.content():
                continue
            try:
                record = slot.record()
                path, tool = Path(record["path"]), record["tool"]
            except (OSError, ValueError, KeyError, TypeError):
                continue
            replaced_at = datetime.fromtimestamp(slot.time_ns / 1e9, UTC)
            yield Version(path, slot.number, replaced_at, tool, slot.size, slot)

    def prepare(self, file: Path, draft: Path, tool: str, spared: Container[Slot]) -> Slot:
        """Have `file` on disk here, as `draft` is about to replace it. Raises `OSError`."""
        old = file.stat()
        record: dict[str, Any] = {
            "format": FORMAT,
            "path": str(file),
            "tool": tool,
            "mode": stat.S_IMODE(old.st_mode),
            "replaced": _stamp(old),
            "written": _stamp(draft.stat()),
        }
        slot = self._add(record, _key(file), old.st_size)
        try:
            # Writing to a file's other name would change a linked version too.
            if old.st_nlink > 1 or not _link(file, slot.file(".pending")):
                slot.file(".tmp").touch(0o600)
                shutil.copyfile(file, slot.file(".tmp"))
                record["replaced"]["mtime_ns"] = slot.file(".tmp").stat().st_mtime_ns
                slot.save(record)
                os.replace(slot.file(".tmp"), slot.file(".pending"))
            with suppress(PermissionError):  # on Windows, a program holds it: the rename says so
                sync_file(slot.file(".pending"))
            sync_file(slot.file(".json"))
            sync_folder(self._folder)
            self._trim(spared)
        except OSError:
            self.discard(slot)
            raise
        return slot

    def discard(self, slot: Slot) -> None:
        """Drop a version whose write did not happen."""
        with self._lock:
            slot.remove()
            self._counted = None

    def confirm(self, slot: Slot, file: Path) -> None:
        """Finish a version whose file has been replaced. It counts even if this is cut short."""
        with suppress(OSError):
            os.replace(slot.file(".pending"), slot.file(".data"))
            slot.save(slot.record() | {"written": _stamp(file.stat(), with_ctime=True)})
            slot.file(".data").chmod(0o600)

    def _add(self, record: dict[str, Any], key: str, size: int) -> Slot:
        """Save a new version's record."""
        self.top.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._folder.mkdir(mode=0o700, exist_ok=True)
        self._numbers.mkdir(mode=0o700, exist_ok=True)
        # Listing thousands of versions takes longer than a small edit. So each writer adds a byte
        # to the counter, and lists only if another process has added one.
        descriptor = os.open(
            self._folder / "counter", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600
        )
        with open(descriptor, "ab", buffering=0) as counter, self._lock:
            count = os.fstat(descriptor).st_size
            if count != self._counted:
                self._listed = self._slots()
            self._counted = None
            slot = self._next_slot(key, size)
            slot.save(record)
            counter.write(b".")
            self._listed.append(slot)
            self._counted = count + 1
        return slot

    def _next_slot(self, key: str, size: int) -> Slot:
        """Also settles what a killed writer left, which only the holder of the lock may do."""
        number, time_ns = 0, time.time_ns()
        if last := next((slot for slot in reversed(self._listed) if slot.key == key), None):
            # A clock that was put back must not change the order.
            number, time_ns = last.number, max(time_ns, last.time_ns + 1)
            content = last.content()
            if content is None:
                self._retire(last)
            elif content.suffix == ".pending":
                with suppress(OSError):
                    os.replace(content, last.file(".data"))
        with suppress(FileNotFoundError):
            number = max(number, (self._numbers / key).stat().st_size)
        return Slot(time_ns, key, number + 1, size, self._folder)

    def _slots(self) -> list[Slot]:
        """Oldest first."""
        try:
            names = os.listdir(self._folder)
        except OSError:
            return []
        slots = []
        for parts in filter(None, map(_NAME.fullmatch, names)):
            slots.append(Slot(int(parts[1]), parts[2], int(parts[3]), int(parts[4]), self._folder))
        return sorted(slots)

    def _is_expired(self, slot: Slot) -> bool:
        return time.time_ns() - slot.time_ns > self._max_age_ns

    def _trim(self, spared: Container[Slot]) -> None:
        with self._lock:
            total = sum(slot.size for slot in self._listed)
            for slot in list(self._listed):
                if total <= self._max_bytes and not self._is_expired(slot):
                    break
                is_being_written = not slot.file(".data").exists() and not self._is_expired(slot)
                if slot not in spared and not is_being_written:
                    self._retire(slot)
                    total -= slot.size

    def _retire(self, slot: Slot) -> None:
        """Remove a version and remember its number, as the size of a file, which only grows."""
        descriptor = os.open(self._numbers / slot.key, os.O_WRONLY | os.O_CREAT, 0o600)
        with open(descriptor, "wb") as stream:
            stream.seek(slot.number - 1)
            stream.write(b".")
        slot.remove()
        self._listed.remove(slot)


def _key(file: Path) -> str:
    return hashlib.sha256(os.fsencode(os.path.normcase(file))).hexdigest()[:32]


def _stamp(status: os.stat_result, *, with_ctime: bool = False) -> dict[str, int]:
    """Linking and renaming move a file's ctime, so it is left out until they are done."""
    stamp = {"inode": status.st_ino, "size": status.st_size, "mtime_ns": status.st_mtime_ns}
    if with_ctime:
        stamp["ctime_ns"] = status.st_ctime_ns
    return stamp


def _link(file: Path, target: Path) -> bool:
    try:
        os.link(file, target)
    except OSError:  # another file system, or one without links
        return False
    return True
