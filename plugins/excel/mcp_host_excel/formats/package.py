"""The zip package of xlsx and xlsb: members that point to each other."""

import posixpath
from typing import IO, NamedTuple
from urllib.parse import unquote
from xml.etree import ElementTree
from zipfile import ZipFile


class Relationship(NamedTuple):
    kind: str
    member: str


class Package:
    def __init__(self, archive: ZipFile) -> None:
        self.archive = archive
        self._members = {name.replace("\\", "/").lower(): name for name in archive.namelist()}

    def name_of(self, member: str) -> str:
        """As the archive spells it: names in a package have no case."""
        return self._members[member.lower()]

    def has(self, member: str) -> bool:
        return member.lower() in self._members

    def open(self, member: str) -> IO[bytes]:
        return self.archive.open(self.name_of(member))

    def read(self, member: str) -> bytes:
        """Nothing, if there is no such member."""
        return self.archive.read(self.name_of(member)) if self.has(member) else b""

    def xml(self, member: str) -> ElementTree.Element:
        return ElementTree.fromstring(self.read(member) or b"<missing/>")

    def relationships(self, member: str) -> dict[str, Relationship]:
        folder, name = posixpath.split(member)
        found = {}
        for link in self.xml(f"{folder}/_rels/{name}.rels"):
            target = posixpath.normpath(posixpath.join(folder, unquote(link.get("Target", ""))))
            kind = posixpath.basename(link.get("Type", ""))
            found[link.get("Id", "")] = Relationship(kind, target.lstrip("/"))
        return found
