"""The files that plugins are loaded from."""

import ast
import sysconfig
import threading
from collections.abc import Collection, Iterator
from contextlib import suppress
from importlib.metadata import entry_points
from importlib.util import cache_from_source, find_spec
from pathlib import Path

import watchfiles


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
    usual = watchfiles.DefaultFilter()

    def matters(change: watchfiles.Change, name: str) -> bool:
        file = Path(name)
        if ignored and file.parent == ignored.parent and ignored.name in file.name:
            return False  # the file itself, or the draft that replaces it
        inside = (file.relative_to(p.parent) for p in places if file.is_relative_to(p))
        return not file.is_dir() and any(usual(change, str(path)) for path in inside)

    # Editors save by renaming, which ends a watch on the file itself.
    folders = {place if place.is_dir() else place.parent for place in places}
    for batch in watchfiles.watch(
        *folders,
        watch_filter=matters,
        stop_event=stop,
        rust_timeout=300,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    ):
        yield {Path(name) for _change, name in batch}


def forget_bytecode(file: Path) -> None:
    """Python would miss an edit that keeps a file's size and comes within the same second."""
    with suppress(OSError):
        Path(cache_from_source(file)).unlink()


def syntax_error(file: Path) -> str | None:
    """Starting a plugin does not show a slip in a module that it imports on first use."""
    try:
        ast.parse(file.read_bytes(), file)
    except SyntaxError as error:
        return f"{file}:{error.lineno or 1}: {type(error).__name__}: {error.msg}."
    except ValueError as error:
        return f"{file}: {error}."
    except OSError:  # it was deleted
        pass
    return None
