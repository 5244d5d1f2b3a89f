"""Counting in strict delimited text without parsing it, by deleting all but its structure."""

from collections.abc import Collection, Mapping
from functools import cache

# It stands for the delimiter after a cell that counts. UTF-8 never has this byte.
_MARK = b"\xff"


def count_byte(data: bytes, byte: bytes) -> int:
    """Thrice as quick as `data.count(byte)`, for one that is not in most cells."""
    return len(data) - len(data.replace(byte, b""))


def count_rows(data: bytes) -> tuple[int, int]:
    """The rows and the lines, which differ where a quoted cell has a line break."""
    if b'"' not in data:
        lines = count_byte(data, b"\n")
        return lines, lines
    structure = data.translate(None, _all_but(b'"\n'))
    return _outside_quotes(structure).count(b"\n"), structure.count(b"\n")


def count_cells(
    data: bytes, delimiter: str, width: int, words: Mapping[int, Collection[str]]
) -> dict[int, int]:
    """For some columns, how many cells are one of that column's words, which need no quotes.

    No column may hold another's word unless that is among its own too.
    """
    if not words:
        return {}
    end = delimiter.encode()
    cells = end + data.replace(b"\r", b"").replace(b"\n", end)
    forms = {word.encode() for own in words.values() for word in own}
    if b'"' in cells:
        forms |= {b'"%s"' % form for form in forms}
    cells = _marked(cells, end, forms, end)
    ends = _ends_of(cells, end)
    # Neighbours share a delimiter, so a cell that follows a marked one may have been missed.
    if any(_MARK in ends[at::width] for at in words):
        ends = _ends_of(_marked(cells, _MARK, forms, end), end)
    return {at: ends[at + 1 :: width].count(_MARK) for at in words}


def _marked(cells: bytes, start: bytes, forms: Collection[bytes], end: bytes) -> bytes:
    for form in forms:
        cells = cells.replace(start + form + end, start + form + _MARK)
    return cells


def _ends_of(cells: bytes, end: bytes) -> bytes:
    """One byte for each cell."""
    return _outside_quotes(cells.translate(None, _all_but(b'"' + end + _MARK)))


def _outside_quotes(structure: bytes) -> bytes:
    if b'"' not in structure:
        return structure
    return b"".join(structure.replace(b'""', b"").split(b'"')[::2])


@cache
def _all_but(kept: bytes) -> bytes:
    return bytes(range(256)).translate(None, kept)
