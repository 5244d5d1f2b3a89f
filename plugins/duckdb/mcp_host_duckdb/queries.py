"""What every engine is asked, and the one shape in which it answers."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NotRequired

from typing_extensions import TypedDict

from mcp_host import ToolError

MAX_CHARACTERS = 16_000_000
"""Of one result's rows as JSON. The server holds them all, whatever part fits in a reply."""

# Digits become zeros, and whatever can stand before a number in JSON a comma.
_NUMBER_STARTS = bytes.maketrans(b"123456789[:- \t\r\n", b"000000000,,,,,,,")


@dataclass(frozen=True)
class Query:
    text: str
    parameters: Sequence[Any] = ()
    limit: int = 1_000_000

    def __post_init__(self) -> None:
        if "\0" in self.text:
            raise ToolError("The query holds a NUL character. Remove it, or write chr(0).")


class Column(TypedDict):
    name: str
    type: str


class Result(TypedDict):
    columns: list[Column]
    rows: list[list[Any]]
    row_count: int
    truncated: bool
    warnings: NotRequired[list[str]]


def collect_rows(columns: list[Column], rows: Iterable[str], limit: int) -> Result:
    """Take rows, each a JSON array, up to the limit. One more tells whether any were left."""
    kept: list[str] = []
    size, truncated = 0, False
    for row in rows:
        size += len(row)
        if len(kept) == limit or size > MAX_CHARACTERS:
            truncated = True
            break
        kept.append(row)
    if truncated and not kept:
        raise ToolError(
            f"The first row has {size:,} characters; a result holds {MAX_CHARACTERS:,}. "
            "Select fewer columns, or part of a value with substr()."
        )
    result = Result(columns=columns, rows=_decode(kept), row_count=len(kept), truncated=truncated)
    if truncated and len(kept) < limit:
        result["warnings"] = [
            f"Stopped after {len(kept):,} rows: a result holds {MAX_CHARACTERS:,} characters."
        ]
    return result


def _decode(rows: list[str]) -> list[list[Any]]:
    """What JSON lacks (NaN) or a client would round (integers from 2^53) becomes a string."""
    text = f"[{','.join(rows)}]"
    # Judging each integer is slow, and few results have one of 16 digits.
    has_long_integer = b"," + b"0" * 16 in text.encode().translate(_NUMBER_STARTS)
    parse_int = _exact_integer if has_long_integer else None
    decoded: list[list[Any]] = json.loads(text, parse_int=parse_int, parse_constant=str)
    return decoded


def _exact_integer(digits: str) -> int | str:
    number = int(digits)
    return number if abs(number) < 2**53 else digits


def quote(name: str) -> str:
    """A name as an SQL identifier."""
    return '"' + name.replace('"', '""') + '"'


def literal(text: object) -> str:
    """A text or a path as an SQL string."""
    return "'" + str(text).replace("'", "''") + "'"
