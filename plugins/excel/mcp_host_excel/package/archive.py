"""A package of parts that point to each other. A part that nobody changes keeps its bytes."""

import io
import posixpath
from collections.abc import Iterable, Iterator, Mapping
from itertools import count
from pathlib import Path
from typing import IO, NamedTuple
from urllib.parse import unquote
from zipfile import ZIP_DEFLATED, ZipFile

from mcp_host_excel.package import xml
from mcp_host_excel.package.xml import Element

CONTENT_TYPES = "[Content_Types].xml"
RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
NO_RELATIONSHIPS = (
    b'<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships"/>'
)
SPREADSHEET_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.{}+xml"
_CHUNK_BYTES = 1 << 20
# Level 6 makes a sheet a tenth smaller, in three times the time.
_COMPRESSION_LEVEL = 3


class Relationship(NamedTuple):
    kind: str
    member: str
    """For an external one, its address."""
    is_external: bool = False


class Package:
    def __init__(self, archive: ZipFile) -> None:
        self.archive = archive
        self._members = {_key(name): name for name in archive.namelist()}
        self._written: dict[str, bytes] = {}
        self._trees: dict[str, tuple[Element, bytes]] = {}
        """Each part that was parsed, and how it serialized before any change."""

    @property
    def members(self) -> list[str]:
        return list(self._members.values())

    def name_of(self, member: str) -> str:
        """As the archive spells it: names in a package have no case."""
        return self._members[_key(member)]

    def has(self, member: str) -> bool:
        return _key(member) in self._members

    def size(self, member: str) -> int:
        return self.archive.getinfo(self.name_of(member)).file_size if self.has(member) else 0

    def open(self, member: str) -> IO[bytes]:
        if _key(member) in self._written:
            return io.BytesIO(self._written[_key(member)])
        return self.archive.open(self.name_of(member))

    def read(self, member: str) -> bytes:
        """With its changes so far. Nothing, if there is no such member."""
        if not self.has(member):
            return b""
        if changed := self._changed_tree(member):
            return changed
        with self.open(member) as stream:
            return stream.read()

    def xml(self, member: str) -> Element:
        """The part's tree. A change to it is a change to the package."""
        if not self.has(member):
            return xml.parse(b"<missing/>")
        if _key(member) not in self._trees:
            root = xml.parse(self.read(member))
            self._trees[_key(member)] = root, xml.serialize(root)
        return self._trees[_key(member)][0]

    def write(self, member: str, content: bytes) -> None:
        self._members.setdefault(_key(member), member)
        self._written[_key(member)] = content
        self._trees.pop(_key(member), None)

    def relationships(self, member: str) -> dict[str, Relationship]:
        """Those of a part by their ids, or with "" those of the package."""
        found = {}
        for link in self.xml(relationships_of(member)).iterfind("{*}Relationship"):
            kind, target = posixpath.basename(link.get("Type", "")), link.get("Target", "")
            is_external = link.get("TargetMode") == "External"
            if not is_external:
                target = posixpath.join(posixpath.dirname(member), target.replace("\\", "/"))
                target = posixpath.normpath(target).lstrip("/")
                target = target if self.has(target) else unquote(target)
            found[link.get("Id", "")] = Relationship(kind, target, is_external)
        return found

    def related(self, member: str, *kinds: str) -> list[str]:
        """The parts of these kinds that a part points to."""
        links = self.relationships(member).values()
        return [link.member for link in links if link.kind in kinds and self.has(link.member)]

    def add(self, owner: str, kind: str, member: str, content: bytes) -> str:
        """Add a SpreadsheetML part that `owner` points to. Return the relationship's id."""
        self.write(member, content)
        content_type = SPREADSHEET_TYPE.format(kind)
        types = self.xml(CONTENT_TYPES)
        xml.append(types, "Override", PartName=f"/{member}", ContentType=content_type)
        if not self.has(relationships_of(owner)):
            self.write(relationships_of(owner), NO_RELATIONSHIPS)
        links, taken = self.xml(relationships_of(owner)), self.relationships(owner)
        # A strict workbook has another namespace for them.
        usual = [link.get("Type", "") for link in links if "/worksheet" in link.get("Type", "")]
        namespace = posixpath.dirname(usual[0]) if usual else RELATIONSHIPS
        name = next(name for n in count(1) if (name := f"rId{n}") not in taken)
        target = posixpath.relpath(f"/{member}", f"/{posixpath.dirname(owner)}")
        xml.append(links, "Relationship", Id=name, Type=f"{namespace}/{kind}", Target=target)
        return name

    def free_name(self, pattern: str) -> str:
        """The first member such as sheet{}.xml that neither exists nor was removed."""
        taken = {*self._members, *self._written, *map(_key, self.archive.namelist())}
        return next(name for n in count(1) if _key(name := pattern.format(n)) not in taken)

    def unlink(self, owner: str, member: str) -> None:
        """Remove a relationship, and every part that only it led to."""
        before = self._reachable()
        links = self.relationships(owner)
        for link in self.xml(relationships_of(owner)).findall("{*}Relationship"):
            if _key(links[link.get("Id", "")].member) == _key(member):
                xml.remove(link)
        gone = before - self._reachable()
        for override in self.xml(CONTENT_TYPES).findall("{*}Override"):
            if _key(unquote(override.get("PartName", ""))) in gone:
                xml.remove(override)
        for part in gone:
            self._members.pop(part, None)
            self._members.pop(relationships_of(part), None)

    def save(self, target: Path, streamed: Mapping[str, Iterable[bytes]]) -> None:
        """`streamed` gives the new content of parts that are too large to hold twice."""
        contents = {_key(member): chunks for member, chunks in streamed.items()}
        with ZipFile(target, "w", ZIP_DEFLATED, compresslevel=_COMPRESSION_LEVEL) as archive:
            for key, name in self._members.items():
                with archive.open(name, "w") as stream:
                    stream.writelines(contents.get(key) or self._chunks(name))

    def _chunks(self, member: str) -> Iterator[bytes]:
        if changed := self._changed_tree(member):
            yield changed
            return
        with self.open(member) as stream:
            yield from iter(lambda: stream.read(_CHUNK_BYTES), b"")

    def _changed_tree(self, member: str) -> bytes | None:
        if _key(member) not in self._trees:
            return None
        root, unchanged = self._trees[_key(member)]
        content = xml.serialize(root)
        return None if content == unchanged else content

    def _reachable(self) -> set[str]:
        found, waiting = set(), [""]
        while waiting:
            for link in self.relationships(waiting.pop()).values():
                if self.has(link.member) and _key(link.member) not in found:
                    found.add(_key(link.member))
                    waiting.append(link.member)
        return found


def relationships_of(member: str) -> str:
    folder, name = posixpath.split(member)
    return posixpath.join(folder, "_rels", f"{name}.rels")


def _key(member: str) -> str:
    return member.replace("\\", "/").lstrip("/").lower()
