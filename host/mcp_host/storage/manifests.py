"""Telling whether the files of a cache entry are still as they were built."""

import json
import time
import zlib
from pathlib import Path
from typing import NamedTuple

from mcp_host.context import check_cancelled

_NAME = ".manifest.json"
_CHUNK_BYTES = 1 << 20
# A link moves a file's ctime too, and some plugins make one in every call.
_SMALL_BYTES = 1 << 20
# Large files are spared a second look, so that a run of mistyped calls stays quick.
_LARGE_BYTES = 32 << 20
_TRUSTED_SECONDS = 60
_UNREADABLE = (OSError, ValueError, KeyError, TypeError, AttributeError)


class _Built(NamedTuple):
    size: int
    mtime_ns: int
    ctime_ns: int
    crc32: int


class Manifests:
    def __init__(self) -> None:
        self._verified: dict[Path, float] = {}
        """When each large file last matched its checksum."""

    def write(self, folder: Path, kind: str) -> None:
        files = {}
        for file in folder.rglob("*"):
            if file.is_file():
                status = file.stat()
                files[file.relative_to(folder).as_posix()] = _Built(
                    status.st_size, status.st_mtime_ns, status.st_ctime_ns, _crc32(file)
                )
        (folder / _NAME).write_text(json.dumps({"kind": kind, "files": files}))

    def looks_intact(self, folder: Path) -> bool:
        """Quick: only a small file is read, and only if something has touched it."""
        try:
            for file, built in _read(folder).items():
                status = file.stat()
                if (status.st_size, status.st_mtime_ns) != (built.size, built.mtime_ns):
                    return False
                is_touched = status.st_ctime_ns != built.ctime_ns
                if is_touched and built.size <= _SMALL_BYTES and _crc32(file) != built.crc32:
                    return False
        except _UNREADABLE:
            return False
        return True

    def is_intact(self, folder: Path) -> bool:
        """Thorough: it also finds what a disk has spoilt without changing any date."""
        try:
            return all(self._matches(file, built) for file, built in _read(folder).items())
        except _UNREADABLE:
            return False

    def _matches(self, file: Path, built: _Built) -> bool:
        if time.monotonic() - self._verified.get(file, float("-inf")) < _TRUSTED_SECONDS:
            return True
        if _crc32(file) != built.crc32:
            return False
        if built.size > _LARGE_BYTES:
            self._verified[file] = time.monotonic()
        return True


def _read(folder: Path) -> dict[Path, _Built]:
    files = json.loads((folder / _NAME).read_bytes())["files"]
    return {folder / name: _Built(*facts) for name, facts in files.items()}


def _crc32(file: Path) -> int:
    checksum = 0
    with file.open("rb") as stream:
        while chunk := stream.read(_CHUNK_BYTES):
            check_cancelled()
            checksum = zlib.crc32(chunk, checksum)
    return checksum
