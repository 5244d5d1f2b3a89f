"""Handing a file to icfpy in small parts, since a whole parse takes 13 times its size in memory.

Each part goes behind the schemas alone. That also spares icfpy's check of references, which
reads a whole master table for each one.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from icfpy import IcfDocument, IcfParser, Severity, ValidationMessage

from mcp_host_icf.lines import SYNTAX, directive, indent
from mcp_host_icf.scan import Segment

_BATCH_BYTES = 50_000
_CHUNK_LINES = 200
# These need the whole file, so rules.py and links.py make them.
_WHOLE_FILE_CODES = {"UNRESOLVED_MASTER_REFERENCE", "UNIQUE_CONSTRAINT_VIOLATION"}


class Problem(NamedTuple):
    code: str
    message: str
    line: int | None = None
    is_error: bool = False


class Parsed(NamedTuple):
    document: IcfDocument
    problems: list[Problem]


def batches(segments: Iterable[Segment]) -> Iterator[list[Segment]]:
    """Group adjacent records. A `@masters` segment is always alone."""
    batch: list[Segment] = []
    for segment in segments:
        if batch and not _continues(batch, segment):
            yield batch
            batch = []
        batch.append(segment)
    if batch:
        yield batch


def parse_records(batch: list[Segment]) -> Parsed:
    text = "".join(["".join(segment.lines) for segment in batch])
    return _parse(batch[0].preamble, text, batch[0].line)


def parse_rows(segment: Segment, lines: list[str]) -> Iterator[tuple[Parsed, float]]:
    """Parse long tables a few rows at a time. With each part comes the share that is done."""
    for owners, start, end in _chunks(lines):
        text = "".join(lines[start:end])
        yield _parse(segment.preamble + owners, text, segment.line + start), end / len(lines)


def parse_frame(frame: list[tuple[int, str]]) -> Parsed:
    """The directives, metadata and schemas of the whole file."""
    result = IcfParser().parse("".join(line for _, line in frame))
    problems = []
    for message in result.messages:
        line = frame[message.line - 1][0] if message.line else None
        problems.append(_problem(message, line))
    return Parsed(result.document, problems)


def _continues(batch: list[Segment], segment: Segment) -> bool:
    first, last = batch[0], batch[-1]
    return (
        first.section == segment.section == "data"
        and last.offset + last.size == segment.offset < first.offset + _BATCH_BYTES
        and first.prelude is segment.prelude
    )


def _chunks(lines: list[str]) -> Iterator[tuple[str, int, int]]:
    """Ranges that start at a table or a row, each with the earlier lines that it depends on."""
    owners: list[str] = []
    syntax, carried, start, annotated = "", "", 0, False
    for at, line in enumerate(lines):
        content = line.strip()
        mark = content[:1]
        is_owner = mark not in "=-!#@" and content.endswith(":") and not content.endswith("\\:")
        annotated = mark == "!" or (annotated and mark != "-" and not is_owner)
        is_row = mark == "-" or (mark == "=" and not annotated)
        if is_owner:
            owners = [owner for owner in owners if indent(owner) < indent(line)]
        if (is_owner and not indent(line) and at) or (is_row and at - start >= _CHUNK_LINES):
            yield carried, start, at
            carried, start = syntax + "".join(owners), at
        if is_owner:
            owners.append(line)
        elif mark == "@" and directive(content)[0] in SYNTAX:
            syntax += line
    yield carried, start, len(lines)


def _parse(preamble: str, text: str, first_line: int) -> Parsed:
    result = IcfParser().parse(preamble + text)
    skipped = preamble.count("\n") + preamble.count("\r") - preamble.count("\r\n")
    problems = [
        _problem(message, first_line + message.line - skipped - 1)
        for message in result.messages
        if message.line > skipped and message.code not in _WHOLE_FILE_CODES
    ]
    return Parsed(result.document, problems)


def _problem(message: ValidationMessage, line: int | None) -> Problem:
    return Problem(message.code, message.message, line, message.severity is Severity.ERROR)
