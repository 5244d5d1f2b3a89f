"""One configured server, which is started again when it has died."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from typing import Any, Literal, TypeVar

import anyio
from mcp import Client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from mcp.types import INTERNAL_ERROR, METHOD_NOT_FOUND, PARSE_ERROR

from mcp_host.mcp_servers import HttpServer, Server
from mcp_host_agent.errors import ClientError, ServerError, one_line
from mcp_host_agent.session import Session

logger = logging.getLogger("mcp_host_agent")
T = TypeVar("T")
Kind = Literal["tools", "prompts", "resources", "resource_templates"]

RETRY_SECONDS = 10.0
"""How long listings leave a failed server alone."""

_MAX_PAGES = 1000
_NOT_A_REFUSAL = (INTERNAL_ERROR, PARSE_ERROR)
_MAY_HAVE_WRITTEN = " The call may have taken effect, so it was not repeated. Check before you do."


class Connection:
    def __init__(self, name: str, server: Server, timeout: float, connect_timeout: float) -> None:
        self.name = name
        self.error: str | None = None
        self.lists: dict[Kind, list[Any]] = {}
        """The latest lists. They outlast a failure, so that no name moves to another server."""
        self.is_open = False
        self._server = server
        self._timeout = timeout
        self._connect_timeout = connect_timeout
        self._sessions: list[Session] = []
        self._revisions: dict[Kind, object] = {}
        self._failed_at: float | None = None
        self._retry: asyncio.Task[bool] | None = None

    @property
    def instructions(self) -> str | None:
        session = self._sessions[-1] if self._sessions else None
        if session and session.usable and session.client:
            return session.client.instructions
        return None

    async def open(self) -> None:
        self.is_open = True
        await self._fetch("tools")

    async def close(self) -> None:
        self.is_open = False
        for session in self._sessions:
            session.close()
        tasks: list[asyncio.Task[Any]] = [session.task for session in self._sessions]
        if tasks and self._retry:
            tasks.append(self._retry)
        if tasks:
            await asyncio.wait(tasks)

    def is_current(self, kind: Kind) -> bool:
        return bool(self._sessions) and self._revisions.get(kind) == self._sessions[-1].revision

    async def refresh(self, kind: Kind) -> bool:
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
        attempts = 1 if writes else 2
        for _ in range(attempts):
            session = await self._session()
            try:
                with anyio.fail_after(seconds):
                    answer = await session.send(send)
            except TimeoutError:
                raise ServerError(
                    f'Server "{self.name}" did not answer within {seconds:g} seconds.{caution}'
                ) from None
            except (ConnectionClosedError, SessionNotFoundError):
                session.retire()
            except Exception as error:
                # A proxy's HTTP 504 or a malformed result may follow a write that went through.
                refused = isinstance(error, MCPError) and error.code not in _NOT_A_REFUSAL
                if refused or not writes:
                    raise
                cause = one_line(error).rstrip(".")
                raise ServerError(f'Server "{self.name}" failed: {cause}.{caution}') from error
            else:
                self.error = self._failed_at = None
                return answer
        raise ServerError(f'Server "{self.name}" stopped answering.{caution}')

    def _check_open(self) -> None:
        if not self.is_open:
            raise ClientError('The client is closed. Use it inside "async with".')

    async def _session(self) -> Session:
        self._check_open()
        if not (self._sessions and self._sessions[-1].usable):
            closing = [session for session in self._sessions if not session.task.done()]
            self._sessions = [*closing, Session(self._server, self._connect_timeout)]
        session = self._sessions[-1]
        await session.started.wait()
        self._check_open()
        if session.client is None:
            self._failed_at = time.monotonic()
            self._report(f'Server "{self.name}" is unavailable. {session.failure}')
            raise ServerError(self.error)
        return session

    async def _fetch(self, kind: Kind) -> bool:
        async def send(client: Client) -> tuple[object, list[Any]]:
            return self._sessions[-1].revision, await _all_pages(client, kind)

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


async def _all_pages(client: Client, kind: Kind) -> list[Any]:
    capability = "resources" if kind == "resource_templates" else kind
    if getattr(client.server_capabilities, capability) is None:
        return []
    items, cursor = [], None
    for _ in range(_MAX_PAGES):
        try:
            page = await getattr(client, f"list_{kind}")(cursor=cursor)
        except MCPError as error:
            # The resources capability does not say whether there are templates.
            if kind == "resource_templates" and error.code == METHOD_NOT_FOUND:
                return []
            raise
        items += getattr(page, kind)
        if not page.next_cursor:
            return items
        if page.next_cursor == cursor:
            break
        cursor = page.next_cursor
    raise ValueError("its pages never end.")
