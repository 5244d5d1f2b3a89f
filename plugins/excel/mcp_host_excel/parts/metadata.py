"""The cell metadata that marks an array formula as one that spills."""

from copy import deepcopy

from mcp_host_excel.package import xml
from mcp_host_excel.parts.document import Document

SPILL_METADATA = (
    b'<metadata xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main" '
    b'xmlns:xda="http://schemas.microsoft.com/office/spreadsheetml/2017/dynamicarray">'
    b'<metadataTypes count="1"><metadataType name="XLDAPR" minSupportedVersion="120000" copy="1" '
    b'pasteAll="1" pasteValues="1" merge="1" splitFirst="1" rowColShift="1" clearFormats="1" '
    b'clearComments="1" assign="1" coerce="1" cellMeta="1"/></metadataTypes>'
    b'<futureMetadata name="XLDAPR" count="1"><bk><extLst>'
    b'<ext uri="{bdbb8cdc-fa1e-496e-a857-3c3f30c029c3}">'
    b'<xda:dynamicArrayProperties fDynamic="1" fCollapsed="0"/></ext></extLst></bk>'
    b'</futureMetadata><cellMetadata count="1"><bk><rc t="1" v="0"/></bk></cellMetadata></metadata>'
)
_ORDER = (
    "metadataTypes", "metadataStrings", "mdxMetadata", "futureMetadata", "cellMetadata",
    "valueMetadata", "extLst",
)  # fmt: skip


def spill_mark(document: Document) -> str:
    """The `cm` attribute for a cell whose formula spills. The workbook gets what that needs."""
    package = document.package
    if not document.part("sheetMetadata"):
        member = "xl/metadata.xml"
        member = package.free_name("xl/metadata{}.xml") if package.has(member) else member
        package.add(document.member, "sheetMetadata", member, xml.DECLARATION + SPILL_METADATA)
    root = package.xml(document.part("sheetMetadata"))
    types = xml.ensure(root, "metadataTypes", _ORDER)
    if "XLDAPR" not in [entry.get("name") for entry in types]:
        of_type, properties, _ = xml.parse(SPILL_METADATA)
        types.append(deepcopy(of_type[0]))
        types.set("count", str(len(types)))
        root.replace(xml.insert(root, "futureMetadata", _ORDER), deepcopy(properties))
    wanted = {"t": str([entry.get("name") for entry in types].index("XLDAPR") + 1), "v": "0"}
    blocks = xml.ensure(root, "cellMetadata", _ORDER)
    for number, block in enumerate(blocks, 1):
        if [dict(record.items()) for record in block] == [wanted]:
            return str(number)
    xml.append(xml.append(blocks, "bk"), "rc", **wanted)
    blocks.set("count", str(len(blocks)))
    return str(len(blocks))
