"""Patterns such as `exports/*.csv`. Only `*` and `?` are special, and case does not matter."""

import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from mcp_host.errors import ToolError

if TYPE_CHECKING:
    from mcp_host.storage.workspace import Workspace

_OUTPUT_FOLDER = "output"
_WILDCARDS = {"**/": b"(?:.*/)?", "**": b".*", "*": b"[^/]*", "?": b"[^/]"}
_LONGEST_PATTERN = 1000


def is_pattern(text: str) -> bool:
    return "*" in text or "?" in text


class Wildcards:
    """Matched by RE2, which takes linear time whatever the pattern."""

    def __init__(self, pattern: str) -> None:
        import re2

        if len(pattern) > _LONGEST_PATTERN:
            raise ToolError(f"A pattern may have {_LONGEST_PATTERN:,} characters. Shorten it.")
        parts = re.split(r"(\*\*/|\*\*|\*|\?)", re.sub(r"\*{3,}", "**", pattern))
        regex = b"".join(_WILDCARDS.get(part) or re2.escape(_utf8(part)) for part in parts)
        self._regex = re2.compile(b"(?is)" + regex)

    def fullmatch(self, name: str) -> bool:
        return self._regex.fullmatch(_utf8(name)) is not None


def _utf8(name: str) -> bytes:
    return name.encode(errors="replace")  # a file's name may hold lone surrogates


def natural_order(name: str) -> list[str | int]:
    """week2 comes before week10."""
    return [int(part) if at % 2 else part for at, part in enumerate(re.split("([0-9]+)", name))]


def matching_files(
    workspace: "Workspace", pattern: str, most: int, skipped: Collection[Path]
) -> list[Path]:
    parts = pattern.replace(os.sep, "/").split("/")
    fixed = next(at for at, part in enumerate(parts) if is_pattern(part))
    folder = workspace.folder("/".join([*parts[:fixed], "."]))
    wanted = Wildcards("/".join(parts[fixed:]))
    is_deep = fixed < len(parts) - 1 or "**" in parts[-1]
    found: dict[Path, str] = {}
    for file in workspace.walk(folder=folder, recursive=is_deep):
        name = "/".join(file.parts[len(folder.parts) :])
        # A cleaned copy would be stacked on its source.
        is_copy = _OUTPUT_FOLDER in name.split("/")[:-1] and _OUTPUT_FOLDER not in parts
        if wanted.fullmatch(name) and not is_copy and not file.name.startswith("~$"):
            real = workspace.resolve(file) if file.is_symlink() else file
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
