"""The byte scan: where each record starts and ends. It reads no values; icfpy does that."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from icfpy import IcfParser

from mcp_host_icf.lines import SYNTAX, bom_size, directive, indent, read_lines

_SECTIONS = {"metadata", "schema", "masters", "data"}
_DECISIVE = {"record", *_SECTIONS, *SYNTAX}
_OPENER = re.compile(r"<<([^ \t<>]+)")


@dataclass(slots=True)
class Segment:
    """One record, or the rows of one `@masters` section."""

    section: str
    line: int
    offset: int
    prelude: str
    """The schemas and syntax directives above it: all that icfpy needs to parse it alone."""
    size: int = 0
    lines: list[str] = field(default_factory=list)
    verbatim: set[int] = field(default_factory=set)
    """The positions in `lines` that lie in a text block."""

    @property
    def preamble(self) -> str:
        return f"{self.prelude}@{self.section}\n"


@dataclass(slots=True)
class _Block:
    start: int
    indent: int
    closer: str
    confirmed: bool = False


class Scanner:
    """Iterate once for the segments. `frame` then holds the other lines, with their numbers."""

    def __init__(self, path: Path) -> None:
        self.frame: list[tuple[int, str]] = []
        self._path = path
        self._offset = bom_size(path)
        self._section = "header"
        self._prelude: list[str] = []
        self._joined: str | None = ""
        self._block: _Block | None = None

    def __iter__(self) -> Iterator[Segment]:
        segment = None
        for number, line in enumerate(read_lines(self._path), 1):
            content = line.strip()
            if segment and self._block and self._is_verbatim(segment, self._block, line, content):
                segment.verbatim.add(len(segment.lines))
            elif content.startswith("@"):
                name, _ = directive(content)
                if segment and (name == "record" or name in _SECTIONS):
                    yield self._finish(segment)
                    segment = None
                segment = self._on_directive(name, number, line) or segment
            elif content and content[0] != "#":
                segment = self._on_content(segment, number, line, content)
            if segment:
                segment.lines.append(line)
            else:
                self._offset += len(line.encode())
        if segment:
            yield self._finish(segment)

    def _on_directive(self, name: str, number: int, line: str) -> Segment | None:
        if name == "record":
            if self._section != "data":
                self._section = "data"
                self.frame.append((number, "@record\n"))  # for icfpy to remark on
            return self._begin(number)
        if name in _SECTIONS:
            self._section = name
        self._keep(number, line, in_prelude=name == "schema" or name in SYNTAX)
        return None

    def _on_content(
        self, segment: Segment | None, number: int, line: str, content: str
    ) -> Segment | None:
        if self._section not in ("data", "masters"):
            self._keep(number, line, in_prelude=self._section == "schema")
            return None
        segment = segment or self._begin(number)
        if content[0] == "<" and self._section == "data" and (tag := _OPENER.fullmatch(content)):
            self._block = _Block(len(segment.lines), indent(line), f"{tag[1]}>>")
        return segment

    def _is_verbatim(self, segment: Segment, block: _Block, line: str, content: str) -> bool:
        if content == block.closer and indent(line) == block.indent:
            self._block = None
        elif (
            not block.confirmed
            and content.startswith(("@", "<<"))
            and (directive(content)[0] in _DECISIVE or _OPENER.fullmatch(content))
        ):
            # A misplaced <<TAG opens nothing. That depends on the schema, so icfpy is asked,
            # but only when a line could change where records start.
            text = segment.preamble + "".join(segment.lines[: block.start + 1])
            messages = IcfParser().parse(text).messages
            block.confirmed = any(message.code == "UNCLOSED_TEXT_BLOCK" for message in messages)
            self._block = block if block.confirmed else None
            return block.confirmed
        return True

    def _keep(self, number: int, line: str, *, in_prelude: bool) -> None:
        self.frame.append((number, line))
        if in_prelude:
            self._prelude.append(line)
            self._joined = None

    def _begin(self, number: int) -> Segment:
        if self._joined is None:
            self._joined = "".join(self._prelude)
        return Segment(self._section, number, self._offset, self._joined)

    def _finish(self, segment: Segment) -> Segment:
        segment.size = sum(map(len, map(str.encode, segment.lines)))
        self._offset += segment.size
        return segment
