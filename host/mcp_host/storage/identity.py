"""Telling cheaply whether a file is still the same file."""

import os
import sys
import time
from pathlib import Path
from typing import NamedTuple, Self

_SECOND = 1_000_000_000


class FileIdentity(NamedTuple):
    """Changes whenever a file is written or replaced, even if its size and date are put back."""

    device: int
    inode: int
    size: int
    mtime_ns: int
    ctime_ns: int

    @classmethod
    def of(cls, path: Path) -> Self:
        stat = os.stat(path)
        changed = stat.st_ctime_ns
        if sys.platform == "win32":
            from mcp_host.storage.windows import change_time_ns

            changed = change_time_ns(path) or changed
        return cls(stat.st_dev, stat.st_ino, stat.st_size, stat.st_mtime_ns, changed)

    @classmethod
    def settled(cls, path: Path) -> Self:
        """The identity, once the file system's clock has moved past the file's last change.

        Two writes within one tick get the same time, so an earlier identity could miss the second.
        Call this before reading a file whose content you will remember.
        """
        identity = cls.of(path)
        changed = max(identity.mtime_ns, identity.ctime_ns)
        # Whole seconds mean a coarse file system; FAT counts in twos.
        is_coarse = identity.mtime_ns % _SECOND == 0 and changed % _SECOND == 0
        tick = 2 * _SECOND if is_coarse else _SECOND // 50
        age = time.time_ns() - changed
        if not 0 <= age < tick:
            return identity
        time.sleep((tick - age) / _SECOND)
        return cls.of(path)
