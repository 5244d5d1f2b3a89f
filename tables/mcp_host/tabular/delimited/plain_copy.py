"""The rows of any delimited file as strict comma-separated UTF-8, which all engines read alike."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from mcp_host.tabular.delimited.blocks import TextBlock
from mcp_host.tabular.delimited.dialects import PLAIN, is_standard, split_lines
from mcp_host.tabular.delimited.layout import Layout
from mcp_host.tabular.delimited.quoting import delimited_text
from mcp_host.tabular.delimited.records import Batch, margins


def is_plain(layout: Layout) -> bool:
    """Whether the file needs no copy, provided that every block is plain."""
    if not (
        layout.dialect == PLAIN
        and (layout.encoding.codec, layout.encoding.bom) == ("utf-8", "")
        and layout.path.suffix == ".csv"
        and (layout.first_line, layout.last_line) == (2, None)
        and layout.header == layout.columns
        and layout.newline != "\r"
    ):
        return False
    header = margins(layout)[1]
    return Batch(layout, 1, [header], [list(layout.header)], [1]).is_plain


def write_plain_copy(layout: Layout, blocks: Iterable[TextBlock], file: Path) -> None:
    with file.open("wb") as stream:
        stream.write(plain_header(layout))
        for block in blocks:
            data = block.text.encode()
            stream.write(plain_rows(layout, data, None if block.is_plain else block.batch))


def write_numbered_copy(names: Sequence[str], blocks: Iterable[TextBlock], file: Path) -> None:
    """With each row's line in the source as a last cell."""
    with file.open("w", encoding="utf-8", newline="") as stream:
        stream.write(delimited_text([names]))
        for block in blocks:
            numbered = zip(block.batch.rows, map(str, block.source_lines), strict=True)
            stream.write(delimited_text([[*row, line] for row, line in numbered]))


def plain_header(layout: Layout) -> bytes:
    return delimited_text([layout.columns]).encode() if layout.columns else b""


def plain_rows(layout: Layout, data: bytes, batch: Batch | None) -> bytes:
    """`data` is a block in UTF-8. One that is not plain must come with its `batch`."""
    can_convert = is_standard(layout.dialect) and layout.newline != "\r"
    is_strict = can_convert and (batch is None or batch.is_plain)
    if is_strict and data.endswith(b"\n") and b"\0" not in data:
        return _converted(data, layout.dialect.delimiter.encode(), layout.newline.encode())
    rows = batch.rows if batch else list(layout.dialect.reader(split_lines(data.decode())))
    return delimited_text(rows).encode()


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
