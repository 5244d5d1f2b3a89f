"""Every table in a folder, at a glance."""

import os
import threading
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path
from textwrap import shorten
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field
from typing_extensions import TypedDict

from mcp_host import Cancelled, Context, Host
from mcp_host_files.settings import Settings

if TYPE_CHECKING:
    from mcp_host_files.shapes import Shape

_MOST_COLUMNS, _MOST_NOTES, _MOST_NAMES = 25, 3, 5
_NOTE_CHARACTERS = 200
_SHARE_OF_TIMEOUT = 1 / 8


class Described(TypedDict):
    tables: list[dict[str, Any]]
    total: int
    has_more: bool
    other_files: dict[str, int]
    warnings: list[str]


@dataclass(frozen=True)
class Overview:
    host: Host
    settings: Settings

    def describe_files(
        self,
        context: Context,
        path: str = ".",
        limit: Annotated[int, Field(ge=1)] = 50,
        offset: Annotated[int, Field(ge=0)] = 0,
    ) -> Described:
        """Start here: every table in a folder and below (CSV, sheets, Parquet, JSON, archives),
        with its rows, columns, types and problems. Files of one shape share a pattern."""
        from mcp_host import tabular  # start-up needs none of it

        workspace, most = self.host.workspace, self.settings.max_described_files
        start = workspace.resolve(path)
        walk = (
            [workspace.file(path)]
            if start.is_file()
            else workspace.walk((), workspace.folder(path))
        )
        files = list(islice(walk, self.settings.max_entries))
        suffixes = tabular.table_suffixes()
        data = [f for f in files if f.suffix.lower() in suffixes and not f.name.startswith("~$")]
        groups: dict[object, list[Shape]] = {}
        for done, file in enumerate(data[:most]):
            context.progress(done, len(data), f"Reading {file.name}")
            for shape in _shapes(self.host, file, context):
                groups.setdefault(_group_key(shape), []).append(shape)
        names: dict[str, list[str]] = {}
        for name in map(workspace.display, files):
            names.setdefault(os.path.dirname(name), []).append(name)
        page = list(groups.values())[offset : offset + limit]
        warnings = []
        if len(data) > most or len(files) == self.settings.max_entries:
            warnings.append(
                f"Only the first {min(len(data), most):,} data files were read. Name a subfolder, "
                "or raise the settings files.max_described_files and files.max_entries."
            )
        return Described(
            tables=[_entry(shapes, names) for shapes in page],
            total=len(groups),
            has_more=offset + len(page) < len(groups),
            other_files=Counter(file.suffix.lower() for file in set(files) - set(data)),
            warnings=warnings,
        )


def _shapes(host: Host, file: Path, context: Context) -> list["Shape"]:
    """Whatever one file does, the others are described."""
    from mcp_host import tabular
    from mcp_host_files.shapes import Shape, ShapeReader

    seconds, own_context = host.timeout_seconds * _SHARE_OF_TIMEOUT, Context()
    deadline = threading.Timer(seconds, own_context.cancel)
    deadline.start()
    try:
        return list(ShapeReader(tabular.Tables(host, own_context)).shapes(file))
    except Cancelled:
        context.check_cancelled()
        problem = f"Not read within {seconds:g} seconds. inspect_csv allows it longer."
    except Exception as error:
        problem = f"Unreadable: {str(error) or type(error).__name__}"
    finally:
        deadline.cancel()
    return [Shape(host.workspace.display(file), attention=[problem])]


def _group_key(shape: "Shape") -> object:
    if not shape.columns:
        return shape.file, shape.part, shape.attention[:1] and shape.attention[0]
    file, names = Path(shape.file), frozenset(name.strip().casefold() for name in shape.columns)
    return file.parent, file.suffix.lower(), shape.part, names


def _entry(shapes: Sequence["Shape"], by_folder: Mapping[str, list[str]]) -> dict[str, Any]:
    first, files = shapes[0], [shape.file for shape in shapes]
    part = f"#{first.part}" if first.part else ""
    pattern = files[0] if len(files) == 1 else _pattern(files, by_folder[os.path.dirname(files[0])])
    entry: dict[str, Any] = {"table": (pattern or files[0]) + part}
    if len(files) > 1:
        entry["files"] = len(files)
    if pattern is None:
        entry["same_shape"] = [file + part for file in files[1 : _MOST_NAMES + 1]]
    if all(shape.rows is not None for shape in shapes):
        entry["rows"] = sum(shape.rows or 0 for shape in shapes)
    if any(shape.is_estimate for shape in shapes):
        entry["estimated"] = True
    if first.columns:
        entry["columns"] = _columns(shapes)
    if notes := _notes(shapes):
        entry["attention"] = notes
    return entry


def _pattern(files: Sequence[str], siblings: Sequence[str]) -> str | None:
    """One that matches these files and no others."""
    start = _common_start(files).rstrip("0123456789")
    ends = [file[len(start) :][::-1] for file in files]
    pattern = f"{start}*{_common_start(ends)[::-1]}"
    literal = pattern.lower().replace("[", "[[]")
    matches = [file for file in siblings if fnmatchcase(file.lower(), literal)]
    return pattern if {f for f in matches if "~$" not in f} == set(files) else None


def _common_start(texts: Sequence[str]) -> str:
    return os.path.commonprefix(texts)  # noqa: RUF071 - by character is what is wanted


def _columns(shapes: Sequence["Shape"]) -> str:
    kinds: dict[str, set[str]] = {}
    for shape in shapes:
        for name, kind in shape.columns.items():
            kinds.setdefault(name.strip().casefold(), set()).add(kind)
    texts = []
    for name in list(shapes[0].columns)[:_MOST_COLUMNS]:
        known = sorted(kinds[name.strip().casefold()] - {"unknown"})
        texts.append(f"{name} ({' or '.join(known)})" if known else name)
    more = len(shapes[0].columns) - len(texts)
    return ", ".join([*texts, f"and {more:,} more"] if more else texts)


def _notes(shapes: Sequence["Shape"]) -> list[str]:
    notes: dict[str, str] = {}
    for shape in shapes:
        prefix = f"{Path(shape.file).name}: " if len(shapes) > 1 else ""
        for note in shape.attention:
            notes.setdefault(note, shorten(prefix + note, _NOTE_CHARACTERS, placeholder="..."))
    shown, more = list(notes.values())[:_MOST_NOTES], len(notes) - _MOST_NOTES
    return [*shown, f"And {more:,} more."] if more > 0 else shown
