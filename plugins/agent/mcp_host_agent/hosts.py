"""Starting mcp-host itself as one of the client's servers."""

import os
import re
import sys

from mcp_host import RunOptions
from mcp_host.mcp_servers import StdioServer

_SECRET = re.compile(r"(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASSWORD|CREDENTIALS?)(_|$)", re.IGNORECASE)
_SETTING = re.compile(r"MCP_HOST_|\w+_MCP_")


def host_server(options: RunOptions) -> StdioServer:
    """`mcp-host run` as it would be in this shell, but without the keys to any model."""
    # Any plugin may name its own variables, so there is no list of those to pass on.
    env = {k: v for k, v in os.environ.items() if _SETTING.match(k) or not _SECRET.search(k)}
    # Without -P, a csv.py among the user's data would be imported in place of Python's.
    words = ["-P", "-m", "mcp_host", "run", *options.arguments()]
    return StdioServer(command=sys.executable, args=words, env=env)
