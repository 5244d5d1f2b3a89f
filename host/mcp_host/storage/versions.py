"""What a file held before each write, kept in the user's state folder.

This is users' data: later releases must read it. docs/undo.md describes the format.
"""

import hashlib
import json
import os
import re
import shutil
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from mcp_host.errors import ToolError

FORMAT = 1

_NAME = re.compile(r"(\d+)-([0-9a-f]{32})-(\d+)-(\d+)\.json")
_DAY_NS = 86_400 * 10**9


class NotKeptError(Exception):
    """Why a version cannot be kept. The write goes ahead without it."""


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
        draft = self.file(".tmp")
        draft.touch(0o600)
        draft.write_text(json.dumps(record))
        os.replace(draft, self.file(".json"))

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
    """Counts up for each file."""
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

    Past `max_bytes` or `max_days` the oldest versions go.
    """

    def __init__(
        self, state_dir: Path, *, enabled: bool = True, max_bytes: int, max_days: float
    ) -> None:
        self.top = (state_dir / "versions").resolve()
        self.enabled = enabled
        self._folder = self.top / f"v{FORMAT}"
        self._max_bytes = max_bytes
        self._max_age_ns = max_days * _DAY_NS

    def versions(self, file: Path | None = None) -> Iterator[Version]:
        """Those of one file or of all, newest first."""
        for slot in reversed(self._slots(file)):
            if self._is_expired(slot) or not slot.content():
                continue
            try:
                record = slot.record()
                path, tool = Path(record["path"]), record["tool"]
            except (OSError, ValueError, KeyError, TypeError):
                continue
            replaced_at = datetime.fromtimestamp(slot.time_ns / 1e9, UTC)
            yield Version(path, slot.number, replaced_at, tool, slot.size, slot)

    def prepare(self, file: Path, draft: Path, tool: str) -> Slot:
        """Set `file` aside, as `draft` is about to replace it. Raises `NotKeptError`."""
        old = file.stat()
        if old.st_size > self._max_bytes:
            raise NotKeptError(
                f"its {old.st_size:,} bytes are more than host.versions_max_bytes allows"
            )
        slot = self._next_slot(file, old.st_size)
        record: dict[str, Any] = {
            "format": FORMAT,
            "path": str(file),
            "tool": tool,
            "mode": stat.S_IMODE(old.st_mode),
            "replaced": _stamp(old),
            "written": _stamp(draft.stat()),
        }
        try:
            self.top.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._folder.mkdir(mode=0o700, exist_ok=True)
            slot.save(record)
            # Writing to a file's other name would change a linked version too.
            if old.st_nlink > 1 or not _link(file, slot.file(".pending")):
                _copy(file, slot.file(".tmp"))
                record["replaced"]["mtime_ns"] = slot.file(".tmp").stat().st_mtime_ns
                os.replace(slot.file(".tmp"), slot.file(".pending"))
                slot.save(record)
        except OSError as error:
            slot.remove()
            raise NotKeptError(
                f"{error.strerror} in {self.top}. Make room there, or set host.state_dir"
            ) from error
        return slot

    def confirm(self, slot: Slot, file: Path) -> None:
        """Finish a version whose file has been replaced. It counts even if this is cut short."""
        with suppress(OSError):
            os.replace(slot.file(".pending"), slot.file(".data"))
            slot.save(slot.record() | {"written": _stamp(file.stat(), with_ctime=True)})
            slot.file(".data").chmod(0o600)
        self._trim(spare=slot)

    def _next_slot(self, file: Path, size: int) -> Slot:
        """Also settles what a killed writer left, which only the holder of the lock may do."""
        earlier = self._slots(file)
        if not earlier:
            return Slot(time.time_ns(), _key(file), 1, size, self._folder)
        last = earlier[-1]
        if content := last.content():
            with suppress(OSError):
                os.replace(content, last.file(".data"))
        else:
            last.remove()
        # A clock that was put back must not change the order.
        time_ns = max(time.time_ns(), last.time_ns + 1)
        return Slot(time_ns, last.key, last.number + 1, size, self._folder)

    def _slots(self, file: Path | None = None) -> list[Slot]:
        """Oldest first."""
        try:
            names = os.listdir(self._folder)
        except OSError:
            return []
        key = _key(file) if file else ""
        slots = []
        for name in names:
            if key in name and (parts := _NAME.fullmatch(name)):
                slots.append(
                    Slot(int(parts[1]), parts[2], int(parts[3]), int(parts[4]), self._folder)
                )
        return sorted(slots)

    def _is_expired(self, slot: Slot) -> bool:
        return time.time_ns() - slot.time_ns > self._max_age_ns

    def _trim(self, spare: Slot) -> None:
        slots = self._slots()
        total = sum(slot.size for slot in slots)
        for slot in slots:
            if total <= self._max_bytes and not self._is_expired(slot):
                return
            if slot != spare:
                slot.remove()
                total -= slot.size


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


def _copy(file: Path, target: Path) -> None:
    target.touch(0o600)
    shutil.copyfile(file, target)
    with target.open("r+b") as stream:
        os.fsync(stream.fileno())
