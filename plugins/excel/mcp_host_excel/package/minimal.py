"""A workbook put together for a library to read: few parts, each under its usual name."""

import io
from collections import defaultdict
from xml.sax.saxutils import quoteattr
from zipfile import ZipFile

from mcp_host_excel.package.archive import CONTENT_TYPES, RELATIONSHIPS, SPREADSHEET_TYPE

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
_PACKAGE = "http://schemas.openxmlformats.org/package/2006"
_WORKBOOK = "workbook.xml"
_USUAL_NAMES = {"sheetMetadata": "metadata.xml"}


class MinimalPackage:
    def __init__(self, *, is_1904: bool) -> None:
        self._is_1904 = is_1904
        self._sheets = ""
        self._parts: dict[str, tuple[str, bytes]] = {}
        """Each one's kind and content, by its name in xl/."""
        self._links: dict[str, list[str]] = defaultdict(list)

    def add_sheet(self, name: str, content: bytes, tables: tuple[bytes, ...] = ()) -> None:
        """The sheet's tables get the relationships rId1, rId2 and so on."""
        member, number = f"sheet{len(self._parts)}.xml", len(self._links[_WORKBOOK]) + 1
        self._add(_WORKBOOK, "worksheet", member, content)
        self._sheets += f'<sheet name={quoteattr(name)} sheetId="{number}" r:id="rId{number}"/>'
        for table in tables:
            self._add(member, "table", f"table{len(self._parts)}.xml", table)

    def add(self, kind: str, content: bytes) -> None:
        """A part that a workbook has one of, such as its styles. Nothing, for no content."""
        if content:
            self._add(_WORKBOOK, kind, _USUAL_NAMES.get(kind, f"{kind}.xml"), content)

    def zipped(self, defined_names: str = "") -> bytes:
        workbook = (
            f'<workbook xmlns="{MAIN}" xmlns:r="{RELATIONSHIPS}">'
            f'<workbookPr date1904="{self._is_1904:d}"/><sheets>{self._sheets}</sheets>'
            f"<definedNames>{defined_names}</definedNames></workbook>"
        )
        parts = self._parts | {_WORKBOOK: ("sheet.main", workbook.encode())}
        types = "".join(
            f'<Override PartName="/xl/{member}" ContentType="{SPREADSHEET_TYPE.format(kind)}"/>'
            for member, (kind, _) in parts.items()
        )
        stream = io.BytesIO()
        with ZipFile(stream, "w") as archive:
            archive.writestr(
                CONTENT_TYPES, f'<Types xmlns="{_PACKAGE}/content-types">{types}</Types>'
            )
            archive.writestr("_rels/.rels", _relationships([("officeDocument", "xl/workbook.xml")]))
            for member, (_, content) in parts.items():
                archive.writestr(f"xl/{member}", content)
            for owner, members in self._links.items():
                links = [(parts[member][0], member) for member in members]
                archive.writestr(f"xl/_rels/{owner}.rels", _relationships(links))
        return stream.getvalue()

    def _add(self, owner: str, kind: str, member: str, content: bytes) -> None:
        self._parts[member] = kind, content
        self._links[owner].append(member)


def _relationships(links: list[tuple[str, str]]) -> str:
    elements = "".join(
        f'<Relationship Id="rId{number}" Type="{RELATIONSHIPS}/{kind}" Target="{target}"/>'
        for number, (kind, target) in enumerate(links, 1)
    )
    return f'<Relationships xmlns="{_PACKAGE}/relationships">{elements}</Relationships>'
