"""Telling a full disk or a limit on file size from other failures."""

import errno
import re
import shutil
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mcp_host import ToolError

_FREE_SPACE = "Free some space, or set host.cache_dir to a folder on another disk."
_CAUSES = {
    errno.ENOSPC: ("the disk is full", _FREE_SPACE),
    errno.EDQUOT: ("the disk quota is used up", _FREE_SPACE),
    errno.EFBIG: ("a file passed the system's size limit", "Ask for less, or raise that limit."),
}
# Rust reports the system's own numbers, which on Windows are not errno's.
_WINDOWS_CODES = {39: errno.ENOSPC, 112: errno.ENOSPC, 223: errno.EFBIG, 1295: errno.EDQUOT}
_OS_ERROR = re.compile(r"\(os error (\d+)\)|Os \{ code: (\d+)")


class NoSpaceError(ToolError):
    def __init__(self, number: int, folder: Path) -> None:
        cause, fix = _CAUSES[number]
        super().__init__(
            f"qsv's working files in {folder} could not be written: {cause}. {fix} "
            "Nothing was changed."
        )


def check_process(code: int, messages: str, folder: Path) -> None:
    """Raise if a qsv that worked in `folder` could not write all that it had to."""
    if sys.platform != "win32" and code == -signal.SIGXFSZ:
        raise NoSpaceError(errno.EFBIG, folder.parent)
    if code and (reported := _OS_ERROR.search(messages)):
        number = int(reported[1] or reported[2])
        if sys.platform == "win32":
            number = _WINDOWS_CODES.get(number, 0)
        if number in _CAUSES:
            raise NoSpaceError(number, folder.parent)
    # On a full disk qsv cannot write its message either, and it ignores a last write that fails.
    disk = shutil.disk_usage(folder)
    if disk.used and not disk.free:
        raise NoSpaceError(errno.ENOSPC, folder.parent)


@contextmanager
def reporting_no_space(folder: Path) -> Iterator[None]:
    """The same error for our own writes below `folder`."""
    try:
        yield
    except OSError as error:
        if error.errno not in _CAUSES:
            raise
        raise NoSpaceError(error.errno, folder) from None
