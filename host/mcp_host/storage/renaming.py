"""Renaming, which on Windows fails while a virus scanner or Excel holds a file for a moment."""

import os
import time
from contextlib import suppress
from pathlib import Path

_RETRY_DELAYS = (0.05, 0.1, 0.2, 0.4, 0.8, 1.6) if os.name == "nt" else ()


def rename(old: Path, new: Path) -> None:
    """As `os.replace`."""
    for delay in _RETRY_DELAYS:
        with suppress(PermissionError):
            return os.replace(old, new)
        time.sleep(delay)
    os.replace(old, new)
