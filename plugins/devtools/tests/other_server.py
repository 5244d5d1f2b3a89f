"""A server on the SDK alone, whose schemas have references and titles."""

import os
import sys

from mcp.server.mcpserver import MCPServer
from pydantic import BaseModel

server = MCPServer("geometry")


class Point(BaseModel):
    x: int
    y: int


@server.tool()
def mirror(point: Point, label: str | None = None) -> Point:
    """Swap the axes."""
    print(f"Mirroring {label}", file=sys.stderr, flush=True)
    return Point(x=point.y, y=point.x)


@server.tool()
def crash() -> None:
    os._exit(1)


if __name__ == "__main__":
    server.run()
