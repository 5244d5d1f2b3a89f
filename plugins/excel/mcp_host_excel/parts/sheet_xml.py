"""The one reader of a sheet's XML: its rows in blocks, in a spelling that patterns can search.

Parsing it would take twice as long as reading all its values. In that spelling no tag has a
prefix, and the first attribute of each row and cell is its address, in double quotes.
"""

import re
from collections.abc import Iterator
from html import escape
from typing import IO

from mcp_host_excel.areas import Area, column_letters

ADDRESS = rb'<c r="([A-Z]++)(\d++)"'
FORMULA = re.compile(
    ADDRESS + rb"([^>]*+)>\s*+<f\b([^>]*+)(?:(?<=/)>|>([^<]*+)</f>)\s*+(<(?:v|is)\b[^>]*+>[^<]*+)?"
)
"""A cell's column, row and attributes; its formula's attributes and text; its result, with tag."""
HIDDEN_ROW = re.compile(rb'<row r="(\d+)"[^>]*?(?:hidden="(?:1|true)"|\bht="0(?:\.0+)?")')
ATTRIBUTE = re.compile(rb"""([\w:]+)\s*=\s*(?:"([^"]*)"|'([^']*)')""")

_INHERITED = ("s", "customFormat", "ht", "customHeight", "outlineLevel")
_BLOCK_BYTES = 1 << 18
_SHEET_DATA = re.compile(rb"<(\w+:)?sheetData\b[^>]*?(/?)>")
_TAG = re.compile(rb"<(row|c|f)(\s[^>]*?)?(/?)>")
_UNPREFIXED = re.compile(rb"<(/?)(?=\w+[\s/>])")
_CDATA = re.compile(rb"<!\[CDATA\[(.*?)\]\]>|<!--.*?-->", re.DOTALL)


class SheetXml:
    """Go through `blocks` once. Then `head` and `tail` hold what stands around the rows."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        start = stream.read(_BLOCK_BYTES)
        while not (found := _SHEET_DATA.search(start)):
            if not (more := stream.read(len(start))):
                raise ValueError("a sheet has no sheetData")
            start += more
        self.prefix = found[1] or b""
        self.head, self.tail = start[: found.start()], b""
        self._end = b"</%bsheetData" % self.prefix
        self._pending = (self._end + b">" if found[2] else b"") + start[found.end() :]
        self._row = self._column = 0

    def blocks(self) -> Iterator[bytes]:
        """Each holds whole rows."""
        pending, row_end = self._pending, b"</%brow>" % self.prefix
        while more := self._stream.read(max(_BLOCK_BYTES, len(pending))):
            rows, end, rest = pending.rpartition(row_end)
            # An extension after the rows may have such a tag too, as a control's anchor has.
            if self._end in rows:
                pending += more + self._stream.read()
                break
            pending = rest + more
            yield self._in_usual_spelling(rows + end)
        rows, end, rest = pending.partition(self._end)
        if not end:
            raise EOFError("a sheet ends too early")
        self.tail = rest.partition(b">")[2]
        yield self._in_usual_spelling(rows)

    @property
    def without_rows(self) -> bytes:
        return b"%b<%bsheetData/>%b" % (self.head, self.prefix, self.tail)

    def _in_usual_spelling(self, block: bytes) -> bytes:
        if self.prefix:
            block = block.replace(b"<" + self.prefix, b"<").replace(b"</" + self.prefix, b"</")
        if b"!" in block and b"<!" in block:
            block = _CDATA.sub(lambda m: escape((m[1] or b"").decode(), False).encode(), block)
        has_addresses = block.count(b"<c") == block.count(b'<c r="')
        if not has_addresses or block.count(b"<row") != block.count(b'<row r="'):
            return _TAG.sub(self._respelled, block)
        if (last := block.rfind(b'<row r="')) >= 0:
            self._row = int(block[last + 8 : block.index(b'"', last + 8)])
        return block

    def _respelled(self, tag: re.Match[bytes]) -> bytes:
        attributes = attributes_of(tag[2] or b"")
        if tag[1] == b"row":
            self._row, self._column = int(attributes.pop("r", self._row + 1)), 0
            attributes = {"r": str(self._row), **attributes}
        elif tag[1] == b"c":
            given = Area.parse(attributes.pop("r", ""))
            self._column = given.left if given else self._column + 1
            attributes = {"r": f"{column_letters(self._column)}{self._row}", **attributes}
        return b"<%b%b%b>" % (tag[1], spelled(attributes), tag[3])


def with_prefix(rows: bytes, prefix: bytes) -> bytes:
    """Rows in the sheet's own spelling again."""
    return _UNPREFIXED.sub(rb"<\1" + prefix, rows) if prefix else rows


def attributes_of(tag: bytes) -> dict[str, str]:
    """Their values stay escaped."""
    return {name.decode(): (a or b).decode() for name, a, b in ATTRIBUTE.findall(tag)}


def inherited(of_row: bytes) -> bytes:
    """Those of a row's attributes that a new row below it gets."""
    return spelled({k: v for k, v in attributes_of(of_row).items() if k in _INHERITED})


def spelled(attributes: dict[str, str]) -> bytes:
    return "".join(f' {name}="{value}"' for name, value in attributes.items()).encode()
