"""A workbook's cell styles. They are only ever added to, so no other cell changes its look."""

from collections.abc import Callable
from copy import deepcopy
from functools import cached_property

from lxml import etree

from mcp_host_excel.number_formats import BUILT_IN, Meaning, format_code, meaning_by_number
from mcp_host_excel.package import xml
from mcp_host_excel.package.archive import Package
from mcp_host_excel.package.xml import Element

FONT_SWITCHES = {"b": "bold", "i": "italic", "u": "underline", "strike": "strike"}
_ORDER = (
    "numFmts", "fonts", "fills", "borders", "cellStyleXfs", "cellXfs", "cellStyles", "dxfs",
    "tableStyles", "colors", "extLst",
)  # fmt: skip
_LISTS = {"font": "fonts", "fill": "fills", "border": "borders", "xf": "cellXfs", "dxf": "dxfs"}
_FIRST_CUSTOM_FORMAT = 164
_NO_STYLES = (
    '<styleSheet xmlns="{}"><fonts count="1"><font><sz val="11"/><name val="Calibri"/></font>'
    '</fonts><fills count="2"><fill><patternFill patternType="none"/></fill><fill>'
    '<patternFill patternType="gray125"/></fill></fills><borders count="1"><border/></borders>'
    '<cellXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellXfs>'
    "</styleSheet>"
)


class Styles:
    """A style is a number: its place among the `xf` elements."""

    def __init__(self, package: Package, workbook: str) -> None:
        self._package, self._workbook = package, workbook
        self._member = next(iter(package.related(workbook, "styles")), "")
        self._root = package.xml(self._member)
        if not self._member:
            namespace = etree.QName(package.xml(workbook)).namespace
            self._root = xml.parse(_NO_STYLES.format(namespace).encode())
        self._all = self._root.findall("{*}cellXfs/{*}xf")
        self._custom = {
            int(entry.attrib["numFmtId"]): entry.get("formatCode", "")
            for entry in self._root.iterfind("{*}numFmts/{*}numFmt")
        }
        self._with_format: dict[tuple[int, str], int] = {}

    def element(self, style: int) -> Element:
        return self._all[style] if style < len(self._all) else xml.parse(b"<xf/>")

    def number_format(self, style: int) -> str:
        return format_code(int(self.element(style).get("numFmtId", 0)), self._custom)

    @cached_property
    def meanings(self) -> list[Meaning]:
        """Of each style that the file has."""
        return [meaning_by_number(int(xf.get("numFmtId", 0)), self._custom) for xf in self._all]

    def is_locked(self, style: int) -> bool:
        return xml.is_set(self.element(style).find("{*}protection"), "locked", default=True)

    def aspect(self, style: Element, tag: str) -> Element | None:
        """A style's font, fill or border."""
        known = self._root.findall(f"{{*}}{_LISTS[tag]}/{{*}}{tag}")
        index = int(style.get(f"{tag}Id", 0))
        return known[index] if index < len(known) else None

    def changed(self, style: int, change: Callable[[Element], None]) -> int:
        """The style that is like this one after `change`."""
        element = deepcopy(self._all[style]) if style < len(self._all) else self.new("xf")
        change(element)
        index = self.add(element)
        self._all = self._root.findall("{*}cellXfs/{*}xf")
        return index

    def with_number_format(self, style: int, code: str) -> int:
        if (style, code) not in self._with_format:
            attributes = {"numFmtId": str(self.format_number(code)), "applyNumberFormat": "1"}
            self._with_format[style, code] = self.changed(
                style, lambda xf: xf.attrib.update(attributes)
            )
        return self._with_format[style, code]

    def format_number(self, code: str) -> int:
        for number, known in (BUILT_IN | self._custom).items():
            if known == code:
                return number
        # Conditional formats number theirs from the same series.
        taken = [int(entry.get("numFmtId", 0)) for entry in self._root.iter("{*}numFmt")]
        number = max([_FIRST_CUSTOM_FORMAT - 1, *taken]) + 1
        formats = self._list("numFmts")
        xml.append(formats, "numFmt", numFmtId=str(number), formatCode=code)
        formats.set("count", str(len(formats)))
        self._custom[number] = code
        return number

    def new(self, tag: str) -> Element:
        """An empty font, fill, border, xf or dxf, for `add`."""
        return self._root.makeelement(etree.QName(etree.QName(self._root).namespace, tag))

    def add(self, element: Element) -> int:
        """Its place in its list. One that is there already is not added again."""
        known = self._list(_LISTS[xml.local_name(element)])
        wanted = _content(element)
        for index, other in enumerate(known):
            if _content(other) == wanted:
                return index
        known.append(element)
        known.set("count", str(len(known)))
        return len(known) - 1

    def _list(self, tag: str) -> Element:
        if not self._member:
            self._member = self._package.free_name("xl/styles{}.xml")
            self._package.add(self._workbook, "styles", self._member, xml.serialize(self._root))
            self._root = self._package.xml(self._member)
        return xml.ensure(self._root, tag, _ORDER)


def _content(element: Element) -> list[tuple[object, dict[str, str]]]:
    return [(part.tag, dict(part.items())) for part in element.iter()]
