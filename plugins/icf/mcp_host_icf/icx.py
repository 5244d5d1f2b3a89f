"""Reading the rows of an ICX file, whichever of the allowed shapes it has."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from icfpy import IcfMetadata, split_tags

from mcp_host_icf import values
from mcp_host_icf.lines import UnreadableError
from mcp_host_icf.parsing import Problem, parse_frame, parse_rows
from mcp_host_icf.scan import Scanner, Segment

# The specification writes a + in a tag as \+ and the libraries as \\+. Parsing turns the first
# into a bare +, which splits the tag, so it passes through as this non-character.
_PLUS = "\uffff"
# Most of a generated row is its position and checksum. Only their presence is used, and icfpy
# reads by the character, so they are shortened first.
_POSITION = re.compile(r", \d+, \d+, \d+, sha256:[0-9a-f]{64}")
_COUNTS = re.compile(r"expects (\d+) value\(s\) but found (\d+)")


class Row(NamedTuple):
    """What the index says about one record. Positions are left out: they cannot be trusted."""

    table: str
    id: str
    uuid: str = ""
    tags: Sequence[str] = ()
    summary: str = ""
    has_line: bool = False
    has_checksum: bool = False


class Icx:
    def __init__(self, path: Path) -> None:
        scan = Scanner(path)
        self._segments = [segment for segment in scan if segment.section == "data"]
        frame, problems = parse_frame(scan.frame)
        nodes = list(values.schema_nodes(frame.schemas))
        if any(len(path) > values.MAX_DEPTH - 2 for _, path, _ in nodes):
            raise UnreadableError("nests too deeply to be an ICX index.")
        columns = {field.lower() for _, _, node in nodes for field in node.fields}
        # Quote nothing from such a file: @index may name any file in the roots.
        if not columns & {"recordid", "recordids"}:
            raise UnreadableError("is not an ICX index: its schema has no RecordID column.")
        self.metadata: IcfMetadata = frame.metadata
        self.is_generated = frame.metadata.source_checksum is not None
        self.problems: list[Problem] = list(filter(_loses_data, problems))

    def rows(self, report: Callable[[float], None]) -> Iterator[Row]:
        """The rows under `@data`. Their faults are added to `problems` on the way."""
        size, before = sum(segment.size for segment in self._segments), 0
        escape = self.metadata.get_escape_char()
        for segment in self._segments:
            lines = _prepared(segment, escape, self.is_generated)
            for (document, problems), done in parse_rows(segment, lines):
                self.problems += filter(_loses_data, problems)
                for record in document.records:
                    for table, cells in _tables("", values.plain(record.data)):
                        yield from _rows(table, cells, escape)
                report((before + done * segment.size) / size)
            before += segment.size


def _prepared(segment: Segment, escape: str, is_generated: bool) -> list[str]:
    def hide(match: re.Match[str]) -> str:
        return _PLUS if match[0].endswith("+") else match[0]

    pair, mark = re.compile(re.escape(escape) + "."), escape + "+"
    lines = []
    for line in segment.lines:
        if mark in line:
            line = pair.sub(hide, line)
        if is_generated:
            line = _POSITION.sub(",1,,,1", line)
        lines.append(line)
    return lines


def _tables(name: str, data: Any) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row with its table's name, and its cells by lower-case column."""
    if isinstance(data, list):
        for row in data:
            yield from _tables(name, row)
    elif isinstance(next(iter(data.values()), None), dict | list):
        for child, value in data.items():
            yield from _tables(child, value)
    else:
        yield name, {column.lower(): value or "" for column, value in data.items()}


def _rows(table: str, cells: dict[str, str], escape: str) -> Iterator[Row]:
    def cell(column: str) -> str:
        return cells.get(column, "").replace(_PLUS, "+")

    if "recordids" in cells and cell("tag"):
        names = _split(cells["recordids"], escape)
        yield from (Row(table, name, tags=(cell("tag"),)) for name in names)
    elif "recordid" in cells:
        tags = _split(cells.get("tags", ""), escape)
        marks = (bool(cells.get("line")), bool(cells.get("checksum")))
        yield Row(table, cell("recordid"), cell("uuid"), tags, cell("summary"), *marks)


def _split(cell: str, escape: str) -> list[str]:
    parts = split_tags(cell, escape) if escape in cell else cell.split("+")
    return [part.replace(_PLUS, "+") for part in map(str.strip, parts) if part]


def _loses_data(problem: Problem) -> bool:
    """A short row does not: the specification's own example leaves out the last columns."""
    counts = _COUNTS.search(problem.message) if problem.code == "FIELD_COUNT_MISMATCH" else None
    return problem.is_error and not (counts and int(counts[2]) < int(counts[1]))
