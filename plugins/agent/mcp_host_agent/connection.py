"""One server of a config: its lists, its errors, and which requests may be repeated."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import anyio
from mcp import Client
from mcp.shared.exceptions import MCPError
from mcp.types import INTERNAL_ERROR, PARSE_ERROR

from mcp_host.client import ListKind, LostError, ReconnectingClient, UnavailableError, list_all
from mcp_host.mcp_servers import HttpServer, Server
from mcp_host_agent.errors import ClientError, ServerError, one_line

logger = logging.getLogger("mcp_host_agent")
T = TypeVar("T")

RETRY_SECONDS = 10.0
"""How long listings leave a failed server alone."""

_NOT_A_REFUSAL = (INTERNAL_ERROR, PARSE_ERROR)
_MAY_HAVE_WRITTEN = " The call may have taken effect, so it was not repeated. Check before you do."


class ConfiguredServer:
    def __init__(self, name: str, server: Server, timeout: float, connect_timeout: float) -> None:
        self.name = name
        self.error: str | None = None
        self.lists: dict[ListKind, list[Any]] = {}
        """The latest lists. They outlast a failure, so that no name moves to another server."""
        self.is_open = False
        self._server = server
        self._timeout = timeout
        self._connect_timeout = connect_timeout
        self._revisions: dict[ListKind, object] = {}
        self._failed_at: float | None = None
        self._retry: asyncio.Task[bool] | None = None
        self._client = self._new_client()

    @property
    def instructions(self) -> str | None:
        client = self._client.connected
        return client.instructions if client else None

    async def open(self) -> None:
        self._client, self.is_open = self._new_client(), True
        await self._fetch("tools")

    async def close(self) -> None:
        self.is_open = False
        await self._client.close()
        if self._retry:
            await asyncio.wait([self._retry])

    def is_current(self, kind: ListKind) -> bool:
        return self._revisions.get(kind) == self._revision()

    async def refresh(self, kind: ListKind) -> bool:
        """Fetch a list into `lists`. A failed server is retried aside, so that it delays nobody."""
        self._check_open()
        if self._failed_at is None:
            return await self._fetch(kind)
        waited = time.monotonic() - self._failed_at
        if waited >= RETRY_SECONDS and (self._retry is None or self._retry.done()):
            self._retry = asyncio.create_task(self._fetch("tools"))
        return False

    async def request(
        self,
        send: Callable[[Client], Awaitable[T]],
        *,
        writes: bool = False,
        timeout: float | None = None,
    ) -> T:
        """Send a request. If the server is lost, a read is sent once more, and a write never."""
        seconds = self._timeout if timeout is None else timeout
        caution = _MAY_HAVE_WRITTEN if writes else ""
        if writes and isinstance(self._server, HttpServer):
            # Nothing tells us of an HTTP server's restart, so let a read find it out.
            await self.request(lambda client: client.list_tools(), timeout=seconds)
        self._check_open()

        async def send_in_time(client: Client) -> T:
            with anyio.fail_after(seconds):
                return await send(client)

        try:
            answer = await self._client.request(send_in_time, repeatable=not writes)
        except UnavailableError as error:
            self._check_open()
            self._failed_at = time.monotonic()
            self._report(f'Server "{self.name}" is unavailable. {error}')
            raise ServerError(self.error) from None
        except TimeoutError:
            raise ServerError(
                f'Server "{self.name}" did not answer within {seconds:g} seconds.{caution}'
            ) from None
        except LostError as error:
            lost = f'Server "{self.name}" stopped answering. {error}'.strip()
            raise ServerError(f"{lost}{caution}") from None
        except Exception as error:
            # A proxy's HTTP 504 or a malformed result may follow a write that went through.
            refused = isinstance(error, MCPError) and error.code not in _NOT_A_REFUSAL
            if refused or not writes:
                raise
            cause = one_line(error).rstrip(".")
            raise ServerError(f'Server "{self.name}" failed: {cause}.{caution}') from error
        self.error = self._failed_at = None
        return answer

    def _new_client(self) -> ReconnectingClient:
        timeout = self._connect_timeout
        return ReconnectingClient(self._server, name="mcp-host-agent", connect_timeout=timeout)

    def _revision(self) -> object:
        return self._client.connection.revision if self._client.connection else object()

    def _check_open(self) -> None:
        if not self.is_open:
            raise ClientError('The client is closed. Use it inside "async with".')

    async def _fetch(self, kind: ListKind) -> bool:
        async def send(client: Client) -> tuple[object, list[Any]]:
            return self._revision(), await list_all(client, kind)

        try:
            listed = await self.request(send, timeout=self._connect_timeout)
        except ServerError as error:
            self._failed_at = time.monotonic()
            self._report(str(error))
            return False
        except Exception as error:
            self._report(f'Server "{self.name}" could not list its {kind}: {one_line(error)}')
            return False
        self._revisions[kind], self.lists[kind] = listed
        return True

    def _report(self, error: str) -> None:
        if self.is_open and error != self.error:
            logger.warning("%s", error)
            self.error = error
