"""Changing one member of a JSON text that may hold comments, and no other character of it."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from mcp_host.mcp_servers import blank_comments, plain_json

_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
_TOKEN = re.compile(rf"{_STRING}|[{{}}\[\]:,]|[^\s{{}}\[\]:,]+")


@dataclass(frozen=True)
class _Member:
    key: str
    start: int
    value: int
    end: int


def loads(text: str) -> Any:
    """As `json.loads`, but comments and trailing commas pass, and no content is an empty object."""
    bare = plain_json(text)
    return json.loads(bare) if bare.strip() else {}


def put(text: str, path: Sequence[str], value: Any) -> str:
    """Set the member at `path`, making the objects on the way to it."""
    newline = "\r\n" if "\r\n" in text else "\n"
    if not blank_comments(text).strip():
        text = f"{text.rstrip()}{newline}{{}}{newline}".lstrip()
    code = blank_comments(text)
    indented = re.search(r'^([ \t]+)"', code, re.MULTILINE)
    step = indented[1] if indented else "  "

    def render(data: Any, margin: str) -> str:
        return json.dumps(data, indent=step, ensure_ascii=False).replace("\n", newline + margin)

    opening, depth = code.index("{"), 0
    while member := _find(code, opening, path[depth]):
        opening, depth = member.value, depth + 1
        if depth == len(path):
            return text[:opening] + render(value, _margin(text, member.start)) + text[member.end :]
    for key in reversed(path[depth + 1 :]):
        value = {key: value}

    members = list(_members(code, opening))
    last = members[-1].end if members else opening + 1
    closing = code.index("}", last)
    end = len(text[:closing].rstrip())  # after any comment that follows the last member
    outer = _margin(text, opening)
    margin = outer + step
    if members:
        margin = max(_margin(text, members[-1].start), margin, key=len)
    trailing = "," if "," in code[last:closing] else ""
    comma = "," if members and not trailing else ""
    added = f"{newline}{margin}{json.dumps(path[depth])}: {render(value, margin)}{trailing}"
    gap = "" if "\n" in text[end:closing] else newline + outer
    return text[:last] + comma + text[last:end] + added + gap + text[end:]


def remove(text: str, path: Sequence[str]) -> str:
    """Take out the member at `path` with its comma. Comments around it stay."""
    code = blank_comments(text)
    member = _Member("", 0, code.index("{"), len(code))
    for key in path:
        if (inner := _find(code, member.value, key)) is None:
            return text
        member = inner
    after = len(code) - len(code[member.end :].lstrip())
    before = len(code[: member.start].rstrip()) - 1
    alone = re.match(r"[ \t]*,?[ \t]*\r?\n", text[member.end :])
    # Joining this line to the one above is safe only if nothing is left on it.
    start = len(text[: member.start].rstrip()) if alone else member.start
    cuts = [(start, member.end)]
    if code[after] == ",":
        cuts.append((after, after + 1))
    elif code[before] == ",":
        cuts.append((before, before + 1))
    for cut_start, cut_end in sorted(cuts, reverse=True):
        text = text[:cut_start] + text[cut_end:]
    return text


def _find(code: str, opening: int, key: str) -> _Member | None:
    return {member.key: member for member in _members(code, opening)}.get(key)


def _members(code: str, opening: int) -> Iterator[_Member]:
    tokens = _TOKEN.finditer(code, opening + 1)
    for key in tokens:
        if key[0] == "}":
            return
        if key[0] != ",":
            _colon, first = next(tokens), next(tokens)
            end = _value_end(first, tokens)
            yield _Member(json.loads(key[0]), key.start(), first.start(), end)


def _value_end(first: re.Match[str], tokens: Iterator[re.Match[str]]) -> int:
    """Consume the value that begins with the token `first`."""
    token, depth = first, 0
    while True:
        if token[0] in ("{", "["):
            depth += 1
        elif token[0] in ("}", "]"):
            depth -= 1
        if not depth:
            return token.end()
        token = next(tokens)


def _margin(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]
