"""A worker's side: it runs the jobs on its standard input, and ends when the server does."""

import ctypes
import faulthandler
import os
import pickle
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import IO

from mcp_host.errors import ToolError, describe
from mcp_host.garbage import collect_less_garbage
from mcp_host.workers.messages import Outcome, receive, send

_GRACE_SECONDS = 5


def main() -> None:
    _end_with(server=int(sys.argv[1]))
    collect_less_garbage()
    requests, answers = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the server's to handle
    with suppress(OSError):  # when Linux runs out of memory, let it choose us and not the server
        Path("/proc/self/oom_score_adj").write_text("1000")
    inbox: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=[requests, inbox], daemon=True).start()
    with suppress(OSError):  # the server has ended
        send(answers, b"%d" % os.getpid())
        while True:
            for answer in _answers_to(inbox.get()):
                send(answers, answer)


def _answers_to(request: bytes) -> Iterator[bytes]:
    try:
        job = pickle.loads(request)
        # The last resort, as on macOS for a job that never lets `_listen` run: it needs no GIL.
        deadline = min(job.timeout_seconds + _GRACE_SECONDS, threading.TIMEOUT_MAX)
        faulthandler.dump_traceback_later(deadline, exit=True)
        result = job.function(*job.arguments)
        if job.streams:
            for item in result:
                yield pickle.dumps((Outcome.ITEM, item))
            result = None
        end = pickle.dumps((Outcome.DONE, result))
    except BaseException as error:
        end = pickle.dumps((Outcome.FAILED, _portable(error)))
    yield end
    faulthandler.cancel_dump_traceback_later()


def _portable(error: BaseException) -> Exception:
    """The error itself if it survives pickling, and otherwise its words."""
    if not isinstance(error, Exception):  # such as a panic of Rust code
        return ToolError(f"The input could not be processed: {describe(error)}")
    if not isinstance(error, ToolError):
        error.add_note(f"In the worker:\n{traceback.format_exc()}")
    with suppress(Exception):
        if str(pickle.loads(pickle.dumps(error))) == str(error):
            return error
    if isinstance(error, ToolError):
        return ToolError(str(error))
    return RuntimeError(describe(error))


def _listen(requests: IO[bytes], inbox: SimpleQueue[bytes]) -> None:
    """The pipe closes however the server ends."""
    try:
        while request := receive(requests):
            inbox.put(request)
    finally:
        os._exit(0)


def _end_with(server: int) -> None:
    """Have the system end this process, since native code that spins may hold the GIL."""
    if sys.platform == "linux":
        set_parent_death_signal = 1
        ctypes.CDLL(None).prctl(set_parent_death_signal, signal.SIGKILL)
    elif sys.platform == "win32":
        synchronize, forever, only_once = 0x0010_0000, -1, 0x8
        kernel = ctypes.WinDLL("kernel32")
        kernel.OpenProcess.restype = ctypes.c_void_p
        handle = ctypes.c_void_p(kernel.OpenProcess(synchronize, False, server))
        kernel.RegisterWaitForSingleObject(
            ctypes.byref(ctypes.c_void_p()), handle, kernel.ExitProcess, None, forever, only_once
        )


if __name__ == "__main__":
    main()
