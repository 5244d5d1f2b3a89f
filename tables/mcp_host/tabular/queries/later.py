"""Work that only makes later calls faster, done after the reply."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from mcp_host.context import Context
from mcp_host.errors import Cancelled, ToolError

if TYPE_CHECKING:
    from mcp_host.services import Host


class Later:
    def __init__(self, host: "Host") -> None:
        self._host = host
        self._context = Context()
        self._busy = threading.Lock()
        self._has_run = False

    def run(self, work: Callable[[Context], None]) -> None:
        """Start `work`, unless other work is running. A call that needs it then does it itself."""
        if not self._busy.acquire(blocking=False):
            return
        if not self._has_run:
            self._has_run = True
            self._host.on_close(self._stop)
        threading.Thread(target=self._work, args=[work], daemon=True).start()

    def _work(self, work: Callable[[Context], None]) -> None:
        try:
            with suppress(Cancelled, ToolError, OSError):  # that call will say what went wrong
                work(self._context)
        finally:
            self._busy.release()

    def _stop(self) -> None:
        self._context.cancel()
        with self._busy:
            pass
