"""A file's lines as ICF counts them: ended by LF, CRLF or CR, and by nothing else."""

import codecs
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

SYNTAX = {"delimiter", "escape"}
"""The directives that change how later lines are read."""

_HEADER_LINES = 10_000
_UNDECODED = re.compile("[\udc80-\udcff]")
_DIRECTIVE = re.compile(r"@([^ \t]*)(.*)")


class UnreadableError(Exception):
    """A file cannot be read at all. The message is a sentence, less the file's name in front."""


def bom_size(path: Path) -> int:
    with path.open("rb") as stream:
        start = stream.read(4)
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in start:
        raise UnreadableError("is UTF-16 or binary, but ICF is UTF-8 text. Save it as UTF-8.")
    return len(codecs.BOM_UTF8) if start.startswith(codecs.BOM_UTF8) else 0


def read_lines(path: Path) -> Iterator[str]:
    """Every line with its own ending, without the byte-order mark."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as stream:
            yield from stream
    except UnicodeDecodeError:
        # Decoding works a buffer at a time, so the error does not tell the line.
        with path.open(encoding="utf-8", errors="surrogateescape") as stream:
            line = next((n for n, text in enumerate(stream, 1) if _UNDECODED.search(text)), 1)
        raise UnreadableError(f"is not UTF-8 text (line {line}). Save it as UTF-8.") from None


def indent(line: str) -> int:
    return len(line) - len(line.lstrip(" \t"))


def directive(content: str) -> tuple[str, str]:
    """The name and value on a stripped line. Both are empty unless it starts with `@`."""
    match = _DIRECTIVE.match(content)
    return (match[1], match[2].strip()) if match else ("", "")


def declared_index(path: Path) -> str:
    """The header's `@index`, read without loading the parser."""
    target = ""
    with path.open(encoding="utf-8-sig", errors="replace") as stream:
        for line in islice(stream, _HEADER_LINES):
            name, value = directive(line.strip())
            if name in ("masters", "data", "record"):
                break
            if name == "index":
                target = value
    return target
