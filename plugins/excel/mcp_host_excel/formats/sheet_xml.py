"""A sheet's XML in blocks of whole rows, in one spelling that byte patterns can search.

Parsing it would take twice as long as reading all its values. In that spelling no tag has a
prefix, and the first attribute of each row and cell is its address, in double quotes.
"""

import re
from collections.abc import Iterator
from typing import IO
from xml.etree import ElementTree

from mcp_host_excel.areas import Area, column_letters

_BLOCK_BYTES = 1 << 18
_SHEET_DATA = re.compile(rb"<(\w+:)?sheetData\b")


class UnusualSpellingError(Exception):
    """The sheet must be read through `respelled_blocks`."""


def blocks(stream: IO[bytes]) -> Iterator[bytes]:
    """For a sheet as nearly every program writes it."""
    pending = stream.read(_BLOCK_BYTES)
    start = _SHEET_DATA.search(pending)
    if start is None:
        raise UnusualSpellingError
    prefix = start[1] or b""
    row_end = b"</%brow>" % prefix
    while pending:
        more = stream.read(_BLOCK_BYTES)
        rows, end, rest = pending.rpartition(row_end)
        block, pending = (rows + end, rest + more) if more else (pending, b"")
        if prefix:
            block = block.replace(b"<" + prefix, b"<").replace(b"</" + prefix, b"</")
        yield block


def respelled_blocks(stream: IO[bytes]) -> Iterator[bytes]:
    """For any sheet, slowly."""
    row_number, block = 0, bytearray()
    for _, element in ElementTree.iterparse(stream):
        element.tag = element.tag.rpartition("}")[2]
        if element.tag == "row":
            row_number = int(element.get("r", row_number + 1))
            _add_addresses(element, row_number)
        if element.tag in ("row", "mergeCell"):
            block += ElementTree.tostring(element)
            element.clear()
        if len(block) > _BLOCK_BYTES:
            yield bytes(block)
            block.clear()
    yield bytes(block)


def _add_addresses(row: ElementTree.Element, number: int) -> None:
    row.attrib = {"r": str(number), "hidden": row.get("hidden", "0")}
    column = 0
    for cell in row.iter("c"):
        given = Area.parse(cell.attrib.pop("r", ""))
        column = given.left if given else column + 1
        cell.attrib = {"r": f"{column_letters(column)}{number}", **cell.attrib}
