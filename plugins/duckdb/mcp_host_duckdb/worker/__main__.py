"""Answers pickled jobs from standard input, and ends when the server does."""

import os
import pickle
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import duckdb

from mcp_host import ToolError
from mcp_host_duckdb.jobs import CaseClashError, DatabaseJob, ParseJob
from mcp_host_duckdb.worker.database import AttachedDatabase
from mcp_host_duckdb.worker.errors import as_tool_error
from mcp_host_duckdb.worker.files import query_files
from mcp_host_duckdb.worker.statements import Parser

# Calls come in bursts, and those after the first find the catalog and the data in memory.
_STAY_ATTACHED_SECONDS = 0.25


def main() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the server's to handle
    sys.setrecursionlimit(5000)  # for the syntax tree of the deepest query that DuckDB takes
    with suppress(OSError):  # when Linux runs out of memory, let it choose us and not the server
        Path("/proc/self/oom_score_adj").write_text("1000")

    def send(message: object) -> None:
        answers.write(pickle.dumps(message))
        answers.flush()

    messages: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_listen, args=[messages], daemon=True).start()
    send(os.getpid())
    limits = messages.get()
    database, parser = AttachedDatabase(limits), Parser(limits)
    while True:
        database.prepare_cursor()
        try:
            job = messages.get(timeout=_STAY_ATTACHED_SECONDS)
        except Empty:
            database.release()
            job = messages.get()
        try:
            if isinstance(job, DatabaseJob):
                send((database.query(job),))
            elif isinstance(job, ParseJob):
                send((parser.tree_of(job.query),))
            else:
                database.release()
                send((query_files(job, limits),))
        except CaseClashError as clash:
            send(clash)
        except ToolError as error:
            send(ToolError(str(error)))  # a subclass would make the server import the engine
        except Exception as error:
            if isinstance(error, duckdb.FatalException | duckdb.InternalException):
                database.close()  # such an instance refuses all further work
            send(as_tool_error(error))


def _listen(messages: SimpleQueue[Any]) -> None:
    """The pipe closes however the server ends, even if it is killed during a query."""
    try:
        while True:
            messages.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


if __name__ == "__main__":
    main()
