"""Running the inspector on loopback until it is interrupted."""

import os
import secrets
import socket
from collections.abc import Callable

import click
import uvicorn

from mcp_host import mcp_servers
from mcp_host_devtools.inspector.app import application
from mcp_host_devtools.inspector.event_log import EventLog
from mcp_host_devtools.inspector.guard import Guard
from mcp_host_devtools.inspector.session import InspectedServer, SessionError


async def serve(target: mcp_servers.Server, port: int, announce: Callable[[str], object]) -> None:
    """`announce` gets the page's address, once the server has answered."""
    event_log = EventLog()
    session = InspectedServer(target, event_log)

    class Server(uvicorn.Server):
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            # uvicorn waits for the open responses, and running calls keep them open.
            await session.close()
            await super().shutdown(sockets)

    with _listen(port) as listener:
        try:
            await session.open()
        except SessionError as error:
            raise click.ClickException(str(error)) from None
        port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
        config = uvicorn.Config(
            Guard(application(session, event_log), port, token),
            lifespan="off",
            ws="none",
            log_level="warning",
            timeout_graceful_shutdown=2,
        )
        # A browser sends the part after # to nobody.
        announce(f"http://127.0.0.1:{port}/#token={token}")
        await Server(config).serve([listener])


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise click.ClickException(
            f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}. "
            "Leave out --port to get a free one."
        ) from None
