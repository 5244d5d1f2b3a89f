"""The files that plugins are loaded from."""

import sysconfig
import threading
from collections.abc import Collection, Iterator
from contextlib import suppress
from importlib.metadata import entry_points
from importlib.util import cache_from_source, find_spec
from pathlib import Path

import watchfiles

from mcp_host import FileIdentity


def plugin_sources(chosen: Collection[str]) -> list[Path]:
    """Each plugin's package or module, found without importing it, unless it is a mere copy."""
    installed = Path(sysconfig.get_path("purelib")).resolve()
    places: set[Path] = set()
    for point in entry_points(group="mcp_host.plugins"):
        wanted = not chosen or point.name in chosen
        if wanted and (spec := find_spec(point.module.partition(".")[0])):
            found = spec.submodule_search_locations or filter(None, [spec.origin])
            places.update(Path(place).resolve() for place in found)
    return sorted(place for place in places if not place.is_relative_to(installed))


def changes(
    places: Collection[Path], ignored: Path | None, stop: threading.Event
) -> Iterator[set[Path]]:
    """Batches of changed files, and an empty one for each quiet moment, until `stop` is set."""
    folders = [place for place in places if place.is_dir()]
    # A lone file is polled: editors save by renaming, which ends a watch on it, and its folder
    # may be the whole home.
    known = {place: _identity(place) for place in places if place not in folders}
    for batch in _watch(folders, ignored, stop):
        before, known = known, {file: _identity(file) for file in known}
        yield batch | {file for file in known if known[file] != before[file]}


def _watch(folders: list[Path], ignored: Path | None, stop: threading.Event) -> Iterator[set[Path]]:
    usual = watchfiles.DefaultFilter()

    def matters(change: watchfiles.Change, name: str) -> bool:
        file = Path(name)
        if file in folders:
            return change == watchfiles.Change.deleted
        if file == ignored or file.suffix == ".tmp":
            return False
        inside = (file.relative_to(folder) for folder in folders if file.is_relative_to(folder))
        return not file.is_dir() and any(usual(change, str(path)) for path in inside)

    # A watch ends with its folder, which a change of branch may remove and make again.
    changed: set[Path] = set()
    while not stop.is_set():
        absent = [folder for folder in folders if not folder.is_dir()]
        with suppress(FileNotFoundError):
            for batch in watchfiles.watch(
                *(folder for folder in folders if folder not in absent),
                watch_filter=matters,
                stop_event=stop,
                rust_timeout=300,
                yield_on_timeout=True,
                ignore_permission_denied=True,
            ):
                files = {Path(name) for _change, name in batch} | set(filter(Path.is_dir, absent))
                changed |= files
                if not files.isdisjoint(folders):
                    break
                yield changed
                changed = set()


def _identity(file: Path) -> FileIdentity | None:
    try:
        return FileIdentity.of(file)
    except OSError:
        return None


def forget_bytecode(file: Path) -> None:
    """Python would miss an edit that keeps a file's size and comes within the same second."""
    with suppress(OSError):
        Path(cache_from_source(file)).unlink()


def syntax_error(file: Path) -> str | None:
    """Starting a plugin does not show a slip in a module that it imports on first use."""
    try:
        # Parsing alone would pass an `await` outside an async function.
        compile(file.read_bytes(), file, "exec", dont_inherit=True)
    except SyntaxError as error:
        return f"{file}:{error.lineno or 1}: {type(error).__name__}: {error.msg}."
    except ValueError as error:
        return f"{file}: {error}."
    except OSError:  # it was deleted
        pass
    return None
