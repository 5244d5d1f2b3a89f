"""Telling a full disk or a limit on file size from qsv's other failures."""

import errno
import os
import re
import shutil
import signal
import sys
from pathlib import Path

_NO_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# Rust reports the system's own numbers, which on Windows are not errno's.
_WINDOWS_CODES = {39: errno.ENOSPC, 112: errno.ENOSPC, 223: errno.EFBIG, 1295: errno.EDQUOT}
_OS_ERROR = re.compile(r"\(os error (\d+)\)|Os \{ code: (\d+)")


def check_process(code: int, messages: str, folder: Path) -> None:
    """Raise the `OSError` that a write of our own would have. `Cache.scratch` explains it."""
    if number := _error_number(code, messages, folder):
        raise OSError(number, os.strerror(number))


def _error_number(code: int, messages: str, folder: Path) -> int | None:
    if sys.platform != "win32" and code == -signal.SIGXFSZ:
        return errno.EFBIG
    if code and (reported := _OS_ERROR.search(messages)):
        number = int(reported[1] or reported[2])
        if sys.platform == "win32":
            number = _WINDOWS_CODES.get(number, 0)
        if number in _NO_SPACE:
            return number
    # On a full disk qsv cannot write its message either, and may miss that its last write failed.
    disk = shutil.disk_usage(folder)
    if disk.used and not disk.free:
        return errno.ENOSPC
    return None
