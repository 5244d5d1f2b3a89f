"""Patterns such as `exports/*.csv`. Only `*` and `?` are special, and case does not matter."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from mcp_host.errors import ToolError

if TYPE_CHECKING:
    from mcp_host.storage.workspace import Workspace

_OUTPUT_FOLDER = "output"
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def is_pattern(text: str) -> bool:
    return "*" in text or "?" in text


def as_regex(pattern: str) -> re.Pattern[str]:
    parts = re.split(r"(\*\*/|\*\*|\*|\?)", re.sub(r"\*{3,}", "**", pattern))
    return re.compile("".join(_WILDCARDS.get(part) or re.escape(part) for part in parts), re.I)


def natural_order(name: str) -> list[str | int]:
    """week2 comes before week10."""
    return [int(part) if at % 2 else part for at, part in enumerate(re.split("([0-9]+)", name))]


def matching_files(
    workspace: "Workspace", pattern: str, most: int, skipped: Collection[Path]
) -> list[Path]:
    parts = pattern.replace(os.sep, "/").split("/")
    fixed = next(at for at, part in enumerate(parts) if is_pattern(part))
    folder = workspace.folder("/".join([*parts[:fixed], "."]))
    wanted = as_regex("/".join(parts[fixed:]))
    is_deep = fixed < len(parts) - 1 or "**" in parts[-1]
    found: dict[Path, str] = {}
    for file in workspace.walk(folder=folder) if is_deep else _files_in(folder):
        name = file.relative_to(folder).as_posix()
        # A cleaned copy would be stacked on its source.
        is_copy = _OUTPUT_FOLDER in name.split("/")[:-1] and _OUTPUT_FOLDER not in parts
        if wanted.fullmatch(name) and not is_copy and not file.name.startswith("~$"):
            with suppress(ToolError):  # a link that leads outside, or one of the server's own
                real = workspace.resolve(file)
                if real not in skipped:
                    found.setdefault(real, name)
        if len(found) > most:
            raise ToolError(
                f'"{pattern}" matches more than {most:,} files. '
                "Narrow it, or raise the setting host.max_pattern_files."
            )
    if not found:
        raise ToolError(f'No file matches "{pattern}" in {folder}. Subfolders need **/ before it.')
    return [workspace.file(file) for file in sorted(found, key=lambda f: natural_order(found[f]))]


def _files_in(folder: Path) -> Iterator[Path]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_file() and not entry.name.startswith("."):
                yield Path(entry.path)
