"""Renaming, which on Windows fails while a virus scanner or Excel holds a file for a moment."""

import os
import time
from collections.abc import Callable
from contextlib import suppress

_RETRY_DELAYS = (0.05, 0.1, 0.2, 0.4, 0.8, 1.6) if os.name == "nt" else ()


def patiently(rename: Callable[[], None]) -> None:
    for delay in _RETRY_DELAYS:
        with suppress(PermissionError):
            return rename()
        time.sleep(delay)
    rename()
