"""Where an HTTP server listens, and the token that it asks for."""

import os
import socket
from dataclasses import dataclass, field
from ipaddress import ip_address
from typing import Self

from mcp_host.errors import StartupError

HOW_TO_MAKE_A_TOKEN = 'Make one with: python -c "import secrets; print(secrets.token_urlsafe())"'


@dataclass(frozen=True)
class Endpoint:
    name: str
    """The host as it was typed."""
    address: str
    port: int
    token: str | None = field(repr=False)

    @classmethod
    def checked(cls, name: str, port: int, token: str | None, *, oauth: bool = False) -> Self:
        """Resolve the name once, so that the address that is judged is the one that is used."""
        name = name.strip("[]")
        try:
            found = socket.getaddrinfo(name, port, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            raise StartupError(
                f'--host "{name}" is not an address. Pass one of this machine\'s, such as '
                "127.0.0.1, and the port with --port."
            ) from None
        # "localhost" often lists ::1 first, while most clients try 127.0.0.1.
        *_, (address, *_) = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        endpoint = cls(name, str(address), port, None if token is None else _usable(token.strip()))
        if not (endpoint.token or oauth) and not ip_address(address).is_loopback:
            raise StartupError(
                f"--host {name} would let other machines use your files. Set MCP_HOST_TOKEN to a "
                f"secret that clients must send, or use OAuth. {HOW_TO_MAKE_A_TOKEN}"
            )
        return endpoint

    def url(self, port: int) -> str:
        return f"http://{f'[{self.address}]' if ':' in self.address else self.address}:{port}/mcp"

    def listen(self) -> socket.socket:
        family = socket.AF_INET6 if ":" in self.address else socket.AF_INET
        try:
            listener = socket.create_server((self.address, self.port), family=family)
        except OSError as error:
            raise StartupError(
                f"Cannot listen on {self.address}, port {self.port}: "
                f"{os.strerror(error.errno or 0)}. Choose another --port or --host."
            ) from None
        # asyncio sets this only on sockets of its own making. Without it a reply waits 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener


def _usable(token: str) -> str:
    # An empty value is most often a secret that failed to load, so it must not mean "no token".
    if not token:
        raise StartupError(f"MCP_HOST_TOKEN is set but empty. {HOW_TO_MAKE_A_TOKEN}")
    if not (token.isascii() and token.isprintable()):
        raise StartupError(
            f"MCP_HOST_TOKEN has characters that a header cannot carry. {HOW_TO_MAKE_A_TOKEN}"
        )
    return token
