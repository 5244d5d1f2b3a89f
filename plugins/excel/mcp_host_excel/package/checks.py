"""Whether a package that we wrote has a fault that its source lacked."""

import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote
from xml.parsers import expat
from zipfile import ZipFile

from mcp_host_excel.package.archive import CONTENT_TYPES, Package

_CHUNK_BYTES = 1 << 20
_ROOT = re.compile(rb"<[^?!][^>]*>")
_IGNORABLE = re.compile(rb':Ignorable="([^"]*)"')
_USED_ID = re.compile(rb' r:(?:id|embed|link)="([^"]+)"')


def new_faults(source: ZipFile, written: Path) -> list[str]:
    with ZipFile(written) as archive:
        old = {entry.filename: entry.CRC for entry in source.infolist()}
        changed = [e.filename for e in archive.infolist() if old.get(e.filename) != e.CRC]
        faults = set(_faults(Package(archive), changed))
    if faults:
        faults -= set(_faults(Package(source), [name for name in changed if name in old]))
    return sorted(faults)


def _faults(package: Package, changed: list[str]) -> Iterator[str]:
    for member in changed:
        if member.lower().endswith((".xml", ".rels", ".vml")):
            yield from _xml_faults(package, member)
    yield from _content_type_faults(package)
    for member in ["", *package.members]:
        for link in package.relationships(member).values():
            if not link.is_external and not package.has(link.member):
                yield f"{member} points to {link.member}, which is missing"


def _xml_faults(package: Package, member: str) -> Iterator[str]:
    parser, start = expat.ParserCreate(namespace_separator=" "), b""
    used: set[bytes] = set()
    try:
        with package.open(member) as stream:
            while chunk := stream.read(_CHUNK_BYTES):
                start = start or chunk
                parser.Parse(chunk)
                used.update(_USED_ID.findall(chunk))
        parser.Parse(b"", True)
    except expat.ExpatError as error:
        yield f"{member} is not well-formed ({expat.ErrorString(error.code)})"
    root = _ROOT.search(start)
    if root and (ignorable := _IGNORABLE.search(root[0])):
        for prefix in ignorable[1].split():
            if b"xmlns:%b=" % prefix not in root[0]:
                yield f"{member} does not declare the prefix {prefix.decode()}"
    for name in {name.decode() for name in used} - package.relationships(member).keys():
        yield f"{member} uses the relationship {name}, which is missing"


def _content_type_faults(package: Package) -> Iterator[str]:
    types = package.xml(CONTENT_TYPES)
    suffixes = {entry.get("Extension", "").lower() for entry in types.iterfind("{*}Default")}
    named = [unquote(entry.get("PartName", "")).lower() for entry in types.iterfind("{*}Override")]
    if len(named) != len(set(named)):
        yield "a part has two content types"
    for name in named:
        if not package.has(name):
            yield f"{name} has a content type, and is missing"
    for member in map(str.lower, package.members):
        has_type = f"/{member}" in named or member.rpartition(".")[2] in suffixes
        if not has_type and not member.endswith("/"):
            yield f"{member} has no content type"
