"""gzip and zip. What they hold is unpacked into the cache, never beside them."""

import gzip
import json
import lzma
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, TYPE_CHECKING

from mcp_host.errors import ToolError
from mcp_host.tabular.delimited.parsing import Progress
from mcp_host.tabular.options import Limits

if TYPE_CHECKING:
    from mcp_host.storage.cache import Cache

_CHUNK_BYTES = 1 << 20


def zip_members(path: Path) -> list[str]:
    """Its files, without what macOS and Office add."""
    with _explained(path), zipfile.ZipFile(path) as archive:
        names = [info.filename for info in archive.infolist() if not info.is_dir()]
    return [
        name
        for name in dict.fromkeys(names)
        if not name.startswith("__MACOSX/") and not PurePosixPath(name).name.startswith((".", "~$"))
    ]


def unzip(
    path: Path, members: Sequence[str], cache: "Cache", limits: Limits, progress: Progress | None
) -> list[Path]:
    names = [f"{number}/{_safe_name(member)}" for number, member in enumerate(members)]

    def build(folder: Path) -> None:
        with _explained(path), zipfile.ZipFile(path) as archive:
            infos = list(map(archive.getinfo, members))
            limits.check_unpacked(path.name, sum(info.file_size for info in infos))
            for info, name in zip(infos, names, strict=True):
                if info.flag_bits & 1:
                    raise ToolError(f"{path.name} is encrypted. Unpack it with its password first.")
                (folder / name).parent.mkdir()
                with archive.open(info) as packed:
                    _copy(packed, folder / name, path.name, info.file_size, limits, progress)

    folder = cache.entry("tabular-unpacked", path, build, key=json.dumps(members))
    return [folder / name for name in names]


def gunzip(path: Path, cache: "Cache", limits: Limits, progress: Progress | None) -> Path:
    name = _safe_name(path.stem if path.suffix.lower() == ".gz" else path.name)

    def build(folder: Path) -> None:
        with _explained(path), path.open("rb") as stream:
            stream.seek(-4, 2)
            stated = int.from_bytes(stream.read(), "little")  # less than the truth past 4 GiB
            if stated < 1100 * path.stat().st_size:  # no gzip packs tighter; this one is cut off
                limits.check_unpacked(path.name, stated)
            stream.seek(0)
            with gzip.open(stream) as packed:
                _copy(packed, folder / name, path.name, stated, limits, progress)

    return cache.entry("tabular-unpacked", path, build) / name


def _safe_name(member: str) -> str:
    """A member's own name may lead anywhere, or be one that this system refuses."""
    name = "".join(c if c.isalnum() or c in "._- " else "_" for c in PurePosixPath(member).name)
    return name[-60:].strip(". ") or "table"


def _copy(
    packed: IO[bytes] | gzip.GzipFile,
    target: Path,
    name: str,
    size: int,
    limits: Limits,
    progress: Progress | None,
) -> None:
    with target.open("wb") as unpacked:
        while chunk := packed.read(_CHUNK_BYTES):
            unpacked.write(chunk)
            limits.check_unpacked(name, unpacked.tell())
            if progress:
                progress(unpacked.tell(), max(size, unpacked.tell()))


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except NotImplementedError as error:
        raise ToolError(
            f"{path.name} cannot be unpacked here ({error}). Unpack it first."
        ) from None
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, lzma.LZMAError, EOFError) as error:
        raise ToolError(
            f"{path.name} is a damaged archive ({error}). Save or download it again."
        ) from None
