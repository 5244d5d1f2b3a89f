"""What icfpy passes in silence."""

import re
from collections.abc import Iterator
from typing import Any

from icfpy import IcfDocument

from mcp_host_icf.lines import indent
from mcp_host_icf.parsing import Problem
from mcp_host_icf.scan import Segment
from mcp_host_icf.values import find

_WINDOWS_PATH = re.compile(r"\b[A-Za-z]:\\\w[^\s,]*")


def check_lines(segment: Segment, data: dict[str, Any], escape: str) -> Iterator[Problem]:
    """Find the places where a record loses text without a word from the parser."""
    owners: list[tuple[int, tuple[str, ...]]] = [(-1, ())]
    seen: dict[tuple[str, ...], int] = {}
    for at, line in enumerate(segment.lines):
        if ":" not in line or at in segment.verbatim or (content := line.lstrip())[0] == "#":
            continue
        number = segment.line + at
        if ":\\" in line and escape == "\\" and (path_text := _WINDOWS_PATH.search(line)):
            message = f"{path_text[0]} loses its backslashes, which are escapes. Double them."
            yield Problem("UNESCAPED_BACKSLASH", message, number)
        if content[0] in "=-!@<":
            continue
        depth = indent(line)
        while owners[-1][0] >= depth:
            owners.pop()
        path = (*owners[-1][1], content.partition(":")[0].rstrip().removesuffix("[]"))
        owners.append((depth, path))
        # A continued row's "Topic:db" looks like an object too; the parsed data tells them apart.
        if path in seen and find(data, path) is not None:
            message = f"'{path[-1]}' replaces the one on line {seen[path]}, whose values are lost."
            yield Problem("REPEATED_OBJECT", f"{message} Merge the two.", number, is_error=True)
        seen[path] = number


def check_directives(frame: IcfDocument, record_count: int) -> Iterator[Problem]:
    metadata = frame.metadata
    if metadata.records is not None and metadata.records_as_int != record_count:
        message = f"@records says {metadata.records}, but the file has {record_count}."
        yield Problem("WRONG_RECORD_COUNT", message)
    if (metadata.encoding or "utf8").lower().replace("-", "") not in ("utf8", "ascii", "usascii"):
        yield Problem("IGNORED_ENCODING", f"@encoding is {metadata.encoding}; it is read as UTF-8.")
    if metadata.checksum:
        message = "@checksum is not verified, because ICF libraries compute it differently."
        yield Problem("UNVERIFIED_CHECKSUM", message)
