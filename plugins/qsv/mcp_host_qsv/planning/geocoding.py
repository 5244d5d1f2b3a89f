"""geocode needs an index of cities, which qsv downloads unasked when it has none."""

from pathlib import Path

from mcp_host import Found, Missing, ToolError
from mcp_host_qsv.binary.processes import Permissions
from mcp_host_qsv.settings import Settings


def index_folder(settings: Settings) -> Path:
    return settings.geocode_dir or Path.home() / ".qsv-cache"


def find_index(version: str, settings: Settings) -> Found | Missing:
    index = index_folder(settings) / f"qsv-{version}-geocode-index.rkyv"
    if settings.allow_network or index.is_file():
        return Found(str(index))
    return Missing(
        f"geocode would download its index, since there is no {index}.",
        "Pass --set qsv.allow_network=true, or run `qsv geocode index-load 15000` once yourself.",
    )


def geocode_permissions(version: str, settings: Settings) -> Permissions:
    if isinstance(index := find_index(version, settings), Missing):
        raise ToolError(f"{index.reason} {index.fix}")
    if not settings.allow_network:
        return Permissions(readable=(index_folder(settings),))
    index_folder(settings).mkdir(parents=True, exist_ok=True)
    return Permissions(network=True, writable=(index_folder(settings),))
