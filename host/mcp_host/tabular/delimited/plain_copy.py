"""The rows of any delimited file as strict comma-separated UTF-8, which all engines read alike."""

import csv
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
    with file.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream)
        if layout.columns:
            writer.writerow(layout.columns)
        for block in blocks:
            is_ended = block.text.endswith("\n")
            if can_convert and block.is_plain and is_ended and "\0" not in block.text:
                stream.write(_converted(block.text, layout.dialect.delimiter, layout.newline))
            else:
                writer.writerows(block.batch.rows)


def _converted(text: str, delimiter: str, newline: str) -> str:
    """Strict text with commas and CRLF, made without looking at each cell."""
    parts = text.split('"')
    outside = "\0".join(parts[::2])
    if delimiter == "," or "," not in outside:
        parts[::2] = outside.replace(delimiter, ",").replace(newline, "\r\n").split("\0")
        return '"'.join(parts)
    # Some bare cells hold commas, so every cell gets quotes. An empty part is a doubled quote.
    between = outside.replace(delimiter, '","').replace(newline, '"\r\n"').split("\0")
    parts[::2] = [between[0], *(part or '""' for part in between[1:])]
    return '"' + "".join(parts)[:-1]
