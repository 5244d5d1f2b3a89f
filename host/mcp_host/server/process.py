"""The process itself: keeping its standard streams from plugins, and ending it cleanly."""

import asyncio
import os
import signal
import sys
import threading
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")


class Wire(NamedTuple):
    """Private descriptors for what were standard input and output."""

    input: int
    output: int


def claim_wire() -> Wire:
    """From here on, whatever a plugin or its child prints goes to stderr, and it reads nothing."""
    sys.stdout.flush()
    wire = Wire(os.dup(0), os.dup(1))
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    if sys.platform == "win32":
        import msvcrt

        for descriptor in wire:
            msvcrt.setmode(descriptor, os.O_BINARY)
    return wire


async def until_signalled(work: Coroutine[Any, Any, T]) -> T | None:
    """Run `work`. SIGTERM, SIGINT or SIGHUP cancels it, and then the result is None."""
    loop = asyncio.get_running_loop()
    task = asyncio.create_task(work)

    def stop(_number: int, _frame: object) -> None:
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(task.cancel)

    for name in ("SIGTERM", "SIGINT", "SIGHUP"):
        number = getattr(signal, name, None)
        under_nohup = name == "SIGHUP" and number and signal.getsignal(number) == signal.SIG_IGN
        if number and not under_nohup:
            try:
                loop.add_signal_handler(number, task.cancel)
            except NotImplementedError:  # Windows
                signal.signal(number, stop)
    with suppress(asyncio.CancelledError):
        return await task
    return None


def leave_nothing_running(exit_code: int) -> None:
    """Kill the children that plugins left, and exit even if one left a thread running."""
    import psutil

    me = psutil.Process()
    left = me.children(recursive=True)
    # A client usually starts us in a session of our own, and then orphans in it are ours too.
    if sys.platform != "win32" and os.getsid(0) == me.pid:
        for process in psutil.process_iter():
            with suppress(OSError):
                # macOS lists a process 0, and getpgid takes that number for the caller's.
                if process.pid not in (0, me.pid) and os.getpgid(process.pid) == me.pid:
                    left.append(process)
    for process in left:
        with suppress(psutil.Error):
            process.kill()
    watchdog = threading.Timer(1, os._exit, [exit_code])
    watchdog.daemon = True
    watchdog.start()
