"""What icfpy passes in silence, or cannot see in one part of a file."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from icfpy import IcfDocument, IcfNode, SchemaNode

from mcp_host_icf.lines import indent
from mcp_host_icf.parsing import Problem
from mcp_host_icf.scan import Piece

_WINDOWS_PATH = re.compile(r"\b[A-Za-z]:\\\w[^\s,]*")


def check_lines(piece: Piece, data: dict[str, Any], escape: str) -> Iterator[Problem]:
    """Find the places where a record loses text without a word from the parser."""
    owners: list[tuple[int, tuple[str, ...]]] = [(-1, ())]
    seen: dict[tuple[str, ...], int] = {}
    for at, line in enumerate(piece.lines):
        if ":" not in line or at in piece.verbatim or (content := line.lstrip())[0] == "#":
            continue
        number = piece.line + at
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
        if path in seen and _is_object(data, path):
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


def unique_fields(node: SchemaNode) -> list[str]:
    return [field for field, rules in node.constraints().items() if "unique" in rules]


class UniqueValues:
    """The `unique` constraint, across all the parts of a file."""

    def __init__(self) -> None:
        self._seen: defaultdict[tuple[object, ...], set[str]] = defaultdict(set)

    def check(
        self, schema: str, path: tuple[str, ...], field: str, rows: IcfNode, line: int | None
    ) -> Iterator[Problem]:
        seen = self._seen[schema, path, field]
        for row in rows.elements() if rows.is_array() else [rows]:
            value = row.path(field).text_value
            if value in seen:
                message = f"'{path[-1]}.{field}' value \"{value}\" violates the unique constraint."
                yield Problem("UNIQUE_CONSTRAINT_VIOLATION", message, line)
            elif value:
                seen.add(value)


def _is_object(data: Any, path: tuple[str, ...]) -> bool:
    for name in path:
        data = data.get(name) if isinstance(data, dict) else None
    return isinstance(data, dict | list)
