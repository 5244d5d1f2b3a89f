"""From bytes to text: which encoding a file has, and reading it in pieces."""

import codecs
import glob
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from mcp_host.errors import ToolError

# UTF-32 first: its little-endian mark begins with UTF-16's.
_MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32", "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32", "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8-sig", "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16", "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16", "utf-16-be"),
]
_NOT_TEXT = {
    b"PK\x03\x04": "a zip archive or an Excel workbook",
    b"\xd0\xcf\x11\xe0": "an old Excel workbook",
    b"\x1f\x8b": "a gzip archive",
    b"PAR1\x15": "a Parquet file",
    b"%PDF-": "a PDF",
    b"\x89PNG": "an image",
    b"SQLite format 3\0": "a database",
}
_NOT_IN_1252 = re.compile(rb"[\x81\x8d\x8f\x90\x9d]")
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{4}")
_CHUNK_BYTES = 1 << 18


class WrongEncodingError(ToolError):
    """Bytes that the encoding cannot read. `load` looks at the whole file and may do better."""


@dataclass(frozen=True)
class Encoding:
    name: str
    """As it is reported, and as `Options.encoding` takes it."""
    codec: str
    """Reads and writes the bytes after the mark."""
    bom: str = ""
    """U+FEFF if the file begins with a byte-order mark."""
    note: str = ""


def detect_encoding(path: Path, head: bytes, given: str | None, *, whole: bool) -> Encoding:
    """The mark, else UTF-8, else Windows-1252. `whole` judges by every byte, not just `head`."""
    for magic, kind in _NOT_TEXT.items():
        if head.startswith(magic):
            raise ToolError(f"{path.name} is {kind}, not delimited text. Export it as CSV.")
    asked = codecs.lookup(given).name if given else None
    for mark, name, codec in _MARKS:
        if head.startswith(mark) and (asked is None or asked.startswith(codec[:5])):
            return Encoding(name, codec, "\ufeff")
    if given and asked != "utf-16":
        return Encoding(given.lower(), "utf-8" if asked == "utf-8-sig" else str(asked))
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if given or (max(even, odd) > len(head) / 8 and min(even, odd) < max(even, odd) / 8):
        codec = "utf-16-be" if even > odd else "utf-16-le"
        return Encoding(codec, codec, note="" if given else f"Read as {codec}, which has no mark.")
    if even + odd > max(8, len(head) / 2):
        raise ToolError(f"{path.name} is binary data, not delimited text. Export it as CSV.")
    return _eight_bit(path, _blocks(path) if whole else iter([head]), complete=whole)


def _eight_bit(path: Path, blocks: Iterator[bytes], *, complete: bool) -> Encoding:
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    valid = invalid = 0
    undefined = foreign = False
    for block in blocks:
        text = decoder.decode(block, final=complete and not block)
        if not (block.isascii() and text.isascii()):
            damaged = text.count("\ufffd") - block.count("\ufffd".encode())
            invalid += damaged
            valid += len(text) - len(text.encode("ascii", "ignore")) - damaged
            undefined = undefined or bool(_NOT_IN_1252.search(block))
            foreign = foreign or bool(_NOT_WESTERN.search(block))
    # Mostly valid UTF-8 is damaged UTF-8. Reading it stops at the first bad byte, with its line.
    if valid >= invalid:
        return Encoding("utf-8", "utf-8")
    name = "latin-1" if undefined else "windows-1252"
    doubt = (
        "Its letters do not look Western European, so the text is probably garbled: pass "
        "options.encoding (such as windows-1251, shift_jis or gbk)."
        if foreign or undefined
        else "If letters look wrong, pass options.encoding."
    )
    return Encoding(name, name, note=f"{path.name} is not UTF-8; read as {name}. {doubt}")


def decoded(path: Path, encoding: Encoding) -> Iterator[tuple[str, int]]:
    """Pieces of text, each with the number of bytes read so far. The last piece is empty."""
    decoder = codecs.getincrementaldecoder(encoding.codec)()
    position = len(encoding.bom.encode(encoding.codec))
    for block in _blocks(path, position):
        try:
            text = decoder.decode(block, final=not block)
        except UnicodeError:
            raise WrongEncodingError(
                f"Line {_first_bad_line(path, encoding)} of {path.name} is not {encoding.name} "
                "text: the file may mix encodings. Mend that line, or pass options.encoding "
                "(latin-1 reads any byte)."
            ) from None
        position += len(block)
        if text or not block:
            yield text, position


def sql_text(text: str) -> str:
    """Any text as a DuckDB expression."""
    parts = ("'" + part.replace("'", "''") + "'" for part in text.split("\0"))
    return f"({' || chr(0) || '.join(parts)})" if "\0" in text else next(parts)


def sql_path(path: Path) -> str:
    """A file for DuckDB to read, which would otherwise take the name a[1].csv for a pattern."""
    return sql_text(glob.escape(str(path)))


def _blocks(path: Path, start: int = 0) -> Iterator[bytes]:
    with path.open("rb") as stream:
        stream.seek(start)
        while block := stream.read(_CHUNK_BYTES):
            yield block
    yield b""


def _first_bad_line(path: Path, encoding: Encoding) -> int:
    bad = re.compile("[\udc80-\udcff]" if encoding.codec == "utf-8" else "\ufffd")
    errors = "surrogateescape" if encoding.codec == "utf-8" else "replace"
    with path.open(encoding=encoding.codec, errors=errors) as lines:
        return next((number for number, line in enumerate(lines, 1) if bad.search(line)), 1)
