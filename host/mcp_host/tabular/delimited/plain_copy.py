"""The rows of any delimited file as strict comma-separated UTF-8, which all engines read alike."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

from mcp_host.tabular.delimited.blocks import BlockSize, TextBlock
from mcp_host.tabular.delimited.dialects import PLAIN, is_standard
from mcp_host.tabular.delimited.layout import Layout
from mcp_host.tabular.delimited.records import Batch, margins


def is_plain(layout: Layout, blocks: Sequence[BlockSize]) -> bool:
    """Whether the file needs no copy."""
    if not (
        layout.dialect == PLAIN
        and (layout.encoding.codec, layout.encoding.bom) == ("utf-8", "")
        and layout.path.suffix == ".csv"
        and (layout.first_line, layout.last_line) == (2, None)
        and layout.header == layout.columns
        and layout.newline != "\r"
        and all(block.is_plain for block in blocks)
    ):
        return False
    header = margins(layout)[1]
    return Batch(layout, 1, [header], [list(layout.header)], [1]).is_plain


def write_plain_copy(layout: Layout, blocks: Iterable[TextBlock], file: Path) -> None:
    can_convert = is_standard(layout.dialect) and layout.newline != "\r"
    delimiter, newline = layout.dialect.delimiter.encode(), layout.newline.encode()
    with file.open("wb") as stream:
        if layout.columns:
            stream.write(_encoded([layout.columns]))
        for block in blocks:
            is_ended = block.text.endswith("\n")
            if can_convert and block.is_plain and is_ended and "\0" not in block.text:
                stream.write(_converted(block.text.encode(), delimiter, newline))
            else:
                stream.write(_encoded(block.batch.rows))


def _encoded(rows: Iterable[Sequence[str]]) -> bytes:
    text = io.StringIO(newline="")
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()


def _converted(data: bytes, delimiter: bytes, newline: bytes) -> bytes:
    """Strict text with commas and CRLF, made without looking at each cell."""
    parts = _split(data, b'"')
    outside = b"\0".join(parts[::2])
    if delimiter == b"," or b"," not in outside:
        parts[::2] = _split(outside.replace(delimiter, b",").replace(newline, b"\r\n"), b"\0")
        return b'"'.join(parts)
    # Some bare cells hold commas, so every cell gets quotes. An empty part is a doubled quote.
    between = _split(outside.replace(newline, b'"\r\n"').replace(delimiter, b'","'), b"\0")
    parts[::2] = [between[0], *(part or b'""' for part in between[1:])]
    return b'"' + b"".join(parts)[:-1]


def _split(data: bytes, mark: bytes) -> list[bytes]:
    """Finding that a byte is not there is many times quicker than splitting at it."""
    return data.split(mark) if mark in data else [data]
