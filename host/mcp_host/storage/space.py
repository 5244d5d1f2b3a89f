"""The errors of a write that found no room."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from mcp_host.errors import ToolError
from mcp_host.storage.activity import what_changed

_WAYS_OUT = {
    errno.ENOSPC: "Free some space on that disk",
    errno.EDQUOT: "Free some space within your quota",
    errno.EFBIG: "Raise the limit on a file's size (ulimit -f), or use a disk without one",
}


def way_out(error: OSError) -> str:
    """A sentence with a space before it, or "" if lack of room is not the cause."""
    if error.errno in _WAYS_OUT:
        return f" {_WAYS_OUT[error.errno]}."
    return ""


@contextmanager
def explaining_no_room(place: str, advice: str = "") -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if not way_out(error):
            raise
        raise ToolError(
            f"Could not write {place}: {error.strerror}. {what_changed()}{way_out(error)}{advice}"
        ) from error
