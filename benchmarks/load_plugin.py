"""A slow tool with a child process, for bench_load.py to cancel."""

import subprocess
import sys

from mcp_host import Context, Tool, hookimpl


def linger(context: Context) -> None:
    """Wait for a child process that would run for ten minutes."""
    command = [sys.executable, "-IS", "-c", "import time; time.sleep(600)"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child, context.on_cancel(child.kill):
        context.progress(0)
        child.wait()


@hookimpl
def mcp_tools() -> list[Tool]:
    return [Tool(linger, read_only=True)]
