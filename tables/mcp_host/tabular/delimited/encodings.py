"""From bytes to text: which encoding a file has, and reading it in pieces."""

import codecs
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from mcp_host.errors import ToolError
from mcp_host.tabular.delimited.garbled import garbled_doubt
from mcp_host.tabular.doubts import Doubt
from mcp_host.tabular.notices import Notice

_MARKED = {
    "utf-8-sig": ["utf-8"],
    "utf-16": ["utf-16-le", "utf-16-be"],
    "utf-32": ["utf-32-le", "utf-32-be"],
}
_NOT_TEXT = {
    b"PK\x03\x04": "a zip archive or an Excel workbook",
    b"\xd0\xcf\x11\xe0": "an old Excel workbook",
    b"\x1f\x8b": "a gzip archive",
    b"PAR1\x15": "a Parquet file",
    b"%PDF-": "a PDF",
    b"\x89PNG": "an image",
    b"SQLite format 3\0": "a database",
}
_UNICODE = ("ascii", "utf-8", "utf-16-le", "utf-16-be")
_REPORTED_NAMES = {"ascii": "utf-8", "iso8859-1": "latin-1"}
# Files that are called Shift JIS come from Windows, which has more letters and keeps the backslash.
_AS_WINDOWS_WRITES = {"shift_jis": "cp932"}
# The second byte of an East Asian letter may be any from @ to ~.
_ACCENTED_WORD = re.compile(rb"[A-Za-z]{0,20}[\x80-\xff](?:[@-{}~\x80-\xff]|(?<=[\x81-\x9f])\|)*")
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
    note: Notice | None = None
    doubt: Doubt | None = None

    @property
    def is_splittable(self) -> bool:
        """Whether reading can start after any line feed byte."""
        return bool(re.fullmatch(r"utf-8|ascii|cp\d+|iso8859-\d+", codecs.lookup(self.codec).name))


class Piece(NamedTuple):
    text: str
    position: int
    """In the file, after it."""
    as_read: bytes | None = None
    """Its bytes, if they are UTF-8."""

    @property
    def utf8(self) -> bytes:
        return self.as_read or self.text.encode()


def detect_encoding(
    path: Path, head: bytes, given: str | None, legacy: Sequence[str], *, whole: bool
) -> Encoding:
    """The file's encoding, judged by `head` or, with `whole`, by every byte."""
    for magic, kind in _NOT_TEXT.items():
        if head.startswith(magic):
            raise ToolError(f"{path.name} is {kind}, not delimited text. Export it as CSV.")
    asked = _codec(given) if given else None
    marked = _marked_encoding(head)
    if marked and (asked is None or asked.startswith(marked.codec[:5])):
        return marked
    if given and asked != "utf-16":
        return Encoding(given.lower(), "utf-8" if asked == "utf-8-sig" else str(asked))

    sample = _sample(_blocks(path)) if whole else _sample([head])
    name = _guess(sample, legacy)
    if name is None and head.count(0) > max(8, len(head) / 2):
        raise ToolError(f"{path.name} is binary data, not delimited text. Export it as CSV.")
    if name in ("utf-16-le", "utf-16-be"):
        note = None if given else Notice("encoding", f"Read as {name}, which has no mark")
        return Encoding(name, name, note=note)
    if given:
        return Encoding("utf-16-le", "utf-16-le")
    words = _ACCENTED_WORD.findall(sample)
    # Damaged UTF-8 is not read as something else: reading stops at the bad byte, with its line.
    if name is None or name == "utf-8" or sum(map(_is_utf8, words)) >= len(words) / 2:
        return Encoding("utf-8", "utf-8")
    distinct = list(dict.fromkeys(words))
    if doubt := garbled_doubt(path.name, name, distinct):
        return Encoding(name, name, doubt=doubt)
    examples = ", ".join(word.decode(name, "replace")[:20] for word in distinct[:3])
    fact = f"{path.name} is not UTF-8; read as {name}, with words such as {examples}"
    return Encoding(name, name, note=Notice("encoding", fact, "{options}.encoding overrides this."))


def _codec(name: str) -> str:
    codec = codecs.lookup(name).name
    return _AS_WINDOWS_WRITES.get(codec, codec)


def _marked_encoding(head: bytes) -> Encoding | None:
    if head[:4].isascii():
        return None
    import chardet

    name = chardet.detect(head[:4], compat_names=False)["encoding"] or ""
    # An edit writes the mark back, so its byte order must be known.
    for codec in _MARKED.get(name, ()):
        if head.startswith("\ufeff".encode(codec)):
            return Encoding(name, codec, "\ufeff")
    return None


def _sample(blocks: Iterable[bytes]) -> bytes:
    """What tells encodings apart: the accented words of each block that brings a new byte."""
    sample, seen = b"", set(range(128))
    for block in blocks:
        if not sample and block.count(0) > len(block) / 8:  # UTF-16 has no such words
            return block
        if block.translate(None, bytes(seen)):
            seen.update(block)
            sample += b" %s " % b" ".join(_ACCENTED_WORD.findall(block))
    return sample


def _guess(sample: bytes, legacy: Sequence[str]) -> str | None:
    if not sample:
        return "utf-8"
    import chardet

    try:
        codec = chardet.detect(
            sample,
            include_encodings=[*_UNICODE, *map(_codec, legacy), "latin-1"],
            no_match_encoding="latin-1",
            prefer_superset=True,
            compat_names=False,
            max_bytes=len(sample),
        )["encoding"]
    except ValueError as error:
        raise ToolError(f"host.legacy_encodings has one that cannot be detected: {error}") from None
    if codec is None:
        return None
    name = codecs.lookup(codec).name
    return _REPORTED_NAMES.get(name) or re.sub(r"^cp(?=125\d)", "windows-", name)


def _is_utf8(word: bytes) -> bool:
    return "\ufffd" not in word.decode(errors="replace")


def read_text(path: Path, encoding: Encoding, span: range | None = None) -> Iterator[Piece]:
    """The last piece is empty.

    `span` is the bytes to read, if not all that follow the byte-order mark.
    """
    decoder = codecs.getincrementaldecoder(encoding.codec)()
    span = span or range(len(encoding.bom.encode(encoding.codec)), sys.maxsize)
    position = span.start
    starts_line = True
    for block in _blocks(path, span):
        try:
            text = decoder.decode(block, final=not block)
        except UnicodeError:
            raise _wrong_encoding(path, encoding) from None
        position += len(block)
        ends_line = block.endswith(b"\n")
        is_same = encoding.codec == "utf-8" and starts_line and ends_line
        if text or not block:
            yield Piece(text, position, block if is_same else None)
        starts_line = ends_line


def _blocks(path: Path, span: range = range(sys.maxsize)) -> Iterator[bytes]:
    with path.open("rb") as stream:
        stream.seek(span.start)
        while block := stream.read(min(_CHUNK_BYTES, span.stop - stream.tell())):
            # Whole lines, so that no word is cut.
            yield block + stream.readline(min(_CHUNK_BYTES, span.stop - stream.tell()))
    yield b""


def _wrong_encoding(path: Path, encoding: Encoding) -> WrongEncodingError:
    bad = re.compile("[\udc80-\udcff]" if encoding.codec == "utf-8" else "\ufffd")
    errors = "surrogateescape" if encoding.codec == "utf-8" else "replace"
    with path.open(encoding=encoding.codec, errors=errors) as lines:
        line = next((number for number, text in enumerate(lines, 1) if bad.search(text)), 1)
    fact = f"Line {line} of {path.name} is not {encoding.name} text: the file may mix encodings"
    advice = "Fix that line, or pass {options}.encoding (latin-1 reads any byte)."
    return WrongEncodingError(Notice("encoding", fact, advice, lines=[line]))
