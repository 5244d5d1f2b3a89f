"""The `host` argument of the hooks: the host's services for plugins."""

from collections.abc import Callable
from dataclasses import dataclass

from mcp_host.storage.cache import Cache
from mcp_host.storage.workspace import Workspace
from mcp_host.workers.pool import Workers


@dataclass(frozen=True, kw_only=True)
class Host:
    workspace: Workspace
    cache: Cache
    workers: Workers
    max_result_bytes: int
    """The limit of a reply's text and data. Data travels twice, so it gets about half of this."""
    timeout_seconds: float
    """How long a call may run."""
    serves: Callable[[str], bool]
    """Whether a tool of this name is served right now, for a message that points to it."""
    refresh: Callable[[], object]
    """Detect again now and tell clients of any change. Call it from a tool, not from a hook."""
    resource_changed: Callable[[str], None]
    """Tell the clients that subscribed to this URI that it now has other content."""
    on_close: Callable[[Callable[[], object]], None]
    """Register a function, sync or async, to call when the server stops."""
    legacy_encodings: tuple[str, ...]
    """What a text file may be in if it is not Unicode."""
    max_unpacked_bytes: int
    max_pattern_files: int
    """These two bound what a table reference may unpack to and match."""
    max_media_bytes: int
    """The limit of a reply's images, sound and `_meta` together."""
    single_user: bool
    """False over HTTP, where several clients share the server."""
    on_start: Callable[[Callable[[], object]], None]
    """Run a function, sync or async, once and in the background. It may `refresh()` when ready."""
