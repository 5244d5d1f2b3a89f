"""What the server and a worker say to each other: pickles, each after its length."""

from collections.abc import Callable
from enum import Enum, auto
from typing import IO, Any, NamedTuple

_LENGTH_BYTES = 8


class Job(NamedTuple):
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    streams: bool
    timeout_seconds: float


class Outcome(Enum):
    """An answer is one of these with a value. A job gets any number of items, and then one end."""

    ITEM = auto()
    DONE = auto()
    FAILED = auto()


def send(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(len(message).to_bytes(_LENGTH_BYTES))
    pipe.write(message)
    pipe.flush()


def receive(pipe: IO[bytes]) -> bytes:
    """Empty once the other side has ended."""
    length = int.from_bytes(pipe.read(_LENGTH_BYTES))
    message = pipe.read(length)
    return message if len(message) == length else b""
