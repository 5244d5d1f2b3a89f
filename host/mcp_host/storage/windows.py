"""When a file last changed. On Windows, Python's `st_ctime` is when it was made."""

import ctypes
import sys
from pathlib import Path

if sys.platform == "win32":
    import _winapi
    from ctypes import wintypes

    _READ_ATTRIBUTES, _SHARE_ALL, _MAY_BE_A_FOLDER = 0x80, 0x7, 0x0200_0000
    _BASIC_INFO, _CHANGE_TIME = 0, 3
    _TICKS_BEFORE_1970 = 116_444_736_000_000_000

    _kernel = ctypes.WinDLL("kernel32")
    _kernel.CreateFileW.restype = wintypes.HANDLE

    def change_time_ns(path: Path) -> int | None:
        """None where the file system keeps no such time, or the file cannot be opened."""
        mode = (_READ_ATTRIBUTES, _SHARE_ALL, None, _winapi.OPEN_EXISTING, _MAY_BE_A_FOLDER, None)
        handle = wintypes.HANDLE(_kernel.CreateFileW(str(path), *mode))
        if handle.value == wintypes.HANDLE(-1).value:
            return None
        info = (ctypes.c_int64 * 5)()  # FILE_BASIC_INFO: four times, and the attributes
        try:
            _kernel.GetFileInformationByHandleEx(handle, _BASIC_INFO, info, ctypes.sizeof(info))
        finally:
            _kernel.CloseHandle(handle)
        ticks: int = info[_CHANGE_TIME]
        return (ticks - _TICKS_BEFORE_1970) * 100 if ticks else None
