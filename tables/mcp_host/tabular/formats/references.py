"""Table references: a file, a part of one after `#`, or a pattern for many."""

import os
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from mcp_host.errors import ToolError
from mcp_host.storage.identity import FileIdentity
from mcp_host.tabular.areas import Area
from mcp_host.tabular.delimited.parsing import Progress
from mcp_host.tabular.formats import archives, registry
from mcp_host.tabular.formats.drivers import choose_part
from mcp_host.tabular.formats.patterns import Wildcards, is_pattern, matching_files, natural_order
from mcp_host.tabular.options import Limits

if TYPE_CHECKING:
    from mcp_host.storage.cache import Cache
    from mcp_host.storage.workspace import Workspace

_DEEPEST_NESTING = 3


@dataclass(frozen=True)
class Source:
    """One table in one file."""

    name: str
    """A reference to it that any tool takes back."""
    file: Path
    """The user's file."""
    identity: FileIdentity
    """That file's, from before it was read."""
    path: Path
    """What to read: `file`, or what was unpacked from it."""
    format: str
    """The suffix of its driver, or "csv" for any delimited text."""
    part: str = ""
    is_match: bool = False
    """A pattern found it."""

    @property
    def is_text_file(self) -> bool:
        """Whether the reference names just a file of delimited text."""
        return self.format == registry.TEXT and self.path == self.file and not self.is_match

    @property
    def name_without_part(self) -> str:
        return self.name.removesuffix(f"#{self.part}") if self.part else self.name

    def with_part(self, part: str) -> "Source":
        return replace(self, name=f"{self.name_without_part}#{part}", part=part)

    @property
    def has_changed(self) -> bool:
        return not self.file.exists() or FileIdentity.of(self.file) != self.identity


@dataclass(frozen=True)
class Resolver:
    workspace: "Workspace"
    cache: "Cache"
    limits: Limits
    most_matches: int
    progress: Progress | None = None

    def resolve(self, reference: str, skipped: Collection[Path] = ()) -> list[Source]:
        path, part = self.split(reference)
        if not is_pattern(path) or self._exists(path):
            return self._unpack(self.source(self.workspace.file(path)), part)
        sources = []
        for file in matching_files(self.workspace, path, self.most_matches, skipped):
            sources += self._unpack(replace(self.source(file), is_match=True), part)
            self._check_count(reference, len(sources))
        return sources

    def split(self, reference: str) -> tuple[str, str]:
        """The path and the part. A file that exists under a name always wins."""
        marks = [at for at, character in enumerate(reference) if character == "#"]
        if not marks or self._exists(reference):
            return reference, ""
        cut = next((at for at in reversed(marks) if self._exists(reference[:at])), None)
        if cut is None:  # a pattern, or a name to report as missing
            after_suffix = (
                at for at in marks if Path(reference[:at]).suffix or "*" in reference[:at]
            )
            cut = next(after_suffix, len(reference))
        return reference[:cut], reference[cut + 1 :]

    def source(self, file: Path) -> Source:
        """A file as it is, even if it is an archive."""
        name = self.workspace.display(file)
        identity = FileIdentity.settled(file)
        self.limits.check_size(name, identity.size)
        return Source(name, file, identity, file, registry.format_of(file))

    def _exists(self, path: str) -> bool:
        try:
            return os.path.isfile(self.workspace.resolve(path))
        except ToolError:
            return False

    def _unpack(self, source: Source, part: str, depth: int = 0) -> list[Source]:
        if source.format not in registry.ARCHIVES:
            if part and source.format == registry.TEXT and not Area.parse(part):
                raise ToolError(
                    f'{source.name} is text, so it has no "#{part}". A range, such as #A7:D20, '
                    "names some of its lines and cells."
                )
            return [source.with_part(part) if part else source]
        if depth == _DEEPEST_NESTING:
            raise ToolError(f"{source.name} holds archives within archives. Unpack it first.")
        if source.format == "gz":
            inner = archives.gunzip(source.path, self.cache, self.limits, self.progress)
            return self._unpack(_holding(source, source.name, inner), part, depth + 1)
        members, inner_part, are_matches = self._members(source, part)
        sources = []
        files = archives.unzip(source.path, members, self.cache, self.limits, self.progress)
        for member, inner in zip(members, files, strict=True):
            unpacked = _holding(source, f"{source.name}#{member}", inner)
            unpacked = replace(unpacked, is_match=source.is_match or are_matches)
            sources += self._unpack(unpacked, inner_part, depth + 1)
        return sources

    def _members(self, source: Source, part: str) -> tuple[list[str], str, bool]:
        """The members that `part` names, what it names within them, and whether by a pattern."""
        names = archives.zip_members(source.path)
        member, _, inner_part = (part, "", "") if part in names else part.partition("#")
        if member not in names and is_pattern(member):
            matches = sorted(filter(Wildcards(member).fullmatch, names), key=natural_order)
            self._check_count(f"{source.name}#{part}", len(matches))
            if matches:
                return matches, inner_part, True
        if not member:  # a README beside the table is no reason to ask
            suffixes = tuple(registry.table_suffixes())
            names = [name for name in names if name.lower().endswith(suffixes)] or names
        return [choose_part(source.name, member, names)], inner_part, False

    def _check_count(self, reference: str, count: int) -> None:
        if count > self.most_matches:
            raise ToolError(
                f'"{reference}" matches more than {self.most_matches:,} tables. '
                "Narrow it, or raise the setting host.max_pattern_files."
            )


def _holding(archive: Source, name: str, inner: Path) -> Source:
    return replace(archive, name=name, path=inner, format=registry.format_of(inner))
