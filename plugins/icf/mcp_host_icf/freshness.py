"""Whether an index was made from the file as it is now."""

import hashlib
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from icfpy import IcfMetadata

# An editor or git may have changed the line ends or added a byte-order mark, and icfpy hashes
# the text with LF ends. No value changes with them, and we use no positions.
_READINGS = [("utf-8", ""), ("utf-8", None), ("utf-8-sig", None)]


def check_freshness(index: IcfMetadata, source: IcfMetadata, path: Path) -> tuple[str, str]:
    """`fresh`, `stale` or `unverified`, and why. Of the checksums, only the file's is portable."""
    method, _, digest = (index.source_file_checksum or "").lower().rpartition(":")
    method = method or (index.hash_method or "sha256").lower()
    if digest and method in ("sha256", "md5", "crc32"):
        if any(_digest(method, blocks) == digest for blocks in _readings(path)):
            return "fresh", ""
        return "stale", "its @sourcefilechecksum is not the file's"
    size = index.source_bytes
    if size and all(str(sum(map(len, blocks))) != size for blocks in _readings(path)):
        return "stale", f"its @sourcebytes is {size}, but the file has {path.stat().st_size}"
    if index.source_revision and source.revision not in (None, index.source_revision):
        return "stale", f"it is of revision {index.source_revision}, not {source.revision}"
    return "unverified", "it has no sha256, md5 or crc32 @sourcefilechecksum"


def _readings(path: Path) -> Iterator[Iterator[bytes]]:
    for encoding, newline in _READINGS:
        with path.open(encoding=encoding, newline=newline) as stream:
            yield map(str.encode, iter(partial(stream.read, 1 << 20), ""))


def _digest(method: str, blocks: Iterator[bytes]) -> str:
    if method == "crc32":
        checksum = 0
        for block in blocks:
            checksum = zlib.crc32(block, checksum)
        return f"{checksum:08x}"
    digest = hashlib.new(method, usedforsecurity=False)
    for block in blocks:
        digest.update(block)
    return digest.hexdigest()
