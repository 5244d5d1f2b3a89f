"""Linux's Landlock: the kernel refuses every file that was not listed, and TCP if asked."""

import os
import stat
import struct
import sys
from collections.abc import Iterable
from pathlib import Path

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_NO_NEW_PRIVILEGES = 38
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_FOLDER, _TRUNCATE = 1, 2, 4, 8, 1 << 14
_READING = _EXECUTE | _READ_FILE | _READ_FOLDER
_FOR_FILES = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
_TCP = 0b11


def version() -> int:
    """The kernel's Landlock version; 0 without it."""
    return max(0, _syscall(_CREATE_RULESET, 0, 0, 1)) if sys.platform == "linux" else 0


def restrict_thread(readable: Iterable[Path], writable: Iterable[Path], *, network: bool) -> None:
    """Restrict this thread, and every process that it starts, for good."""
    if sys.platform == "linux":
        import ctypes

        abi = version()
        # Versions 2 and 3 each added a right; naming one that the kernel lacks is an error.
        handled = (1 << (12 + min(abi, 3))) - 1
        handled_network = 0 if network or abi < 4 else _TCP
        attributes = struct.pack("=QQ", handled, handled_network)
        ruleset = _checked(_syscall(_CREATE_RULESET, attributes, len(attributes), 0))
        try:
            for paths, rights in ((readable, _READING), (writable, handled)):
                for path in filter(os.path.exists, paths):
                    descriptor = os.open(path, os.O_PATH)
                    is_folder = stat.S_ISDIR(os.fstat(descriptor).st_mode)
                    allowed = rights if is_folder else rights & _FOR_FILES
                    rule = struct.pack("=Qi", allowed, descriptor)
                    added = _syscall(_ADD_RULE, ruleset, 1, rule, 0)
                    os.close(descriptor)
                    _checked(added)
            ctypes.CDLL(None).prctl(_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0)))
            _checked(_syscall(_RESTRICT_SELF, ruleset, 0))
        finally:
            os.close(ruleset)


def _syscall(*arguments: int | bytes) -> int:
    import ctypes

    words = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    return int(ctypes.CDLL(None).syscall(*words))


def _checked(result: int) -> int:
    if result < 0:
        raise OSError("Landlock refused its rules; qsv.landlock=false turns it off")
    return result
