"""Counting in strict delimited text without parsing it, by deleting all but its structure."""

from collections.abc import Collection, Mapping
from functools import cache

# UTF-8 never has this byte.
_MARK = b"\xff"


def count_rows(data: bytes) -> tuple[int, int]:
    """The rows and the lines, which differ where a quoted cell has a line break."""
    if b'"' not in data:
        lines = len(data) - len(data.replace(b"\n", b""))  # thrice as quick as count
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
    cells = end + data.translate(bytes.maketrans(b"\n", end), b"\r")
    forms = {word.encode() for own in words.values() for word in own}
    if b'"' in cells:
        forms |= {b'"%s"' % form for form in forms}
    for form in forms:
        whole_cell, marked = end + form + end, end + _MARK + end
        # Neighbours share a delimiter, so one pass finds only every other one.
        if (once := cells.replace(whole_cell, marked)) != cells:
            cells = once.replace(whole_cell, marked)
    structure = _outside_quotes(cells[1:].translate(None, _all_but(b'"' + end + _MARK)))
    byte_for_each_cell = structure.replace(_MARK + end, _MARK)
    return {at: byte_for_each_cell[at::width].count(_MARK) for at in words}


def _outside_quotes(structure: bytes) -> bytes:
    return b"".join(structure.replace(b'""', b"").split(b'"')[::2])


@cache
def _all_but(kept: bytes) -> bytes:
    return bytes(range(256)).translate(None, kept)
