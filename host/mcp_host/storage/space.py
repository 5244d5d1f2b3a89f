"""The errors of a write that found no room."""

import errno
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from mcp_host.errors import ToolError
from mcp_host.storage.activity import Place, running, what_changed

_WAYS_OUT = {
    errno.ENOSPC: "Free some space on that disk",
    errno.EDQUOT: "Free some space within your quota",
    errno.EFBIG: "Raise the limit on a file's size (ulimit -f), or use a disk without one",
}


@contextmanager
def explaining_no_room(place: Place) -> Iterator[None]:
    """Such an error names no file. Of the places being written, the fullest is taken for it."""
    places = running().places
    places.append(place)
    try:
        yield
    except OSError as error:
        if error.errno not in _WAYS_OUT:
            raise
        fullest = min(reversed(places), key=_free_bytes)
        raise ToolError(
            f"Could not write {fullest.name}: {error.strerror}. {what_changed()} "
            f"{_WAYS_OUT[error.errno]}.{fullest.advice}"
        ) from error
    finally:
        places.remove(place)


def _free_bytes(place: Place) -> float:
    with suppress(OSError):
        if place.folder:
            return shutil.disk_usage(place.folder).free
    return float("inf")
